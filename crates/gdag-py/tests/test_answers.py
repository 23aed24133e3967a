import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import gdag


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.arange(120) % 12, "t": np.arange(120) // 12})
    table["y"] = rng.normal(size=12)[table.g] + np.sin(table.t / 2) + 0.3 * rng.normal(size=120)
    return table


@pytest.fixture(scope="module")
def fit(data):
    return gdag.fit("y ~ (1 | g) + ar1(t)", data)


def test_a_group_s_interval_is_that_of_its_joint_draws(fit):
    new = pd.DataFrame({"t": [10, 11, 12, 13], "year": [2020, 2020, 2021, 2021], "area": 2.0})
    rows = fit.predict(new, without="g", draws=np.int64(4000))
    groups = fit.summarise(new, "year", area="area", without="g", seed=1)
    draws = rows.filter(like="draw_").groupby(new.year).mean()
    assert list(groups.index) == [2020, 2021]
    np.testing.assert_allclose(groups["total"], 2 * rows.fitted.groupby(new.year).sum())
    np.testing.assert_allclose(groups["mean_sd"], draws.std(axis=1), rtol=0.08)


def test_a_grid_goes_in_and_comes_out(data, fit):
    grid = data.set_index(["t", "g"]).y.to_xarray()
    on_grid = gdag.fit("y ~ (1 | g) + ar1(t)", grid)
    assert on_grid.log_marginal_likelihood == pytest.approx(fit.log_marginal_likelihood)
    found = on_grid.predict(xr.Dataset(coords={"g": [5, 2, 3], "t": [11, 4]}))
    expected = fit.predict({"g": [2], "t": [11]}).fitted[0]
    assert found.fitted.shape == (3, 2)
    assert float(found.fitted.sel(g=2, t=11)) == pytest.approx(expected, abs=1e-4)


def test_a_sample_predicts_after_pickling(data, fit):
    samples = gdag.sample("y ~ (1 | g) + ar1(t)", data, draws=200, chains=2)
    new = {"g": [1], "t": [3]}
    found = pickle.loads(pickle.dumps(samples)).predict(new, intervals=True)
    pd.testing.assert_frame_equal(found, samples.predict(new, intervals=True))
    assert found.fitted[0] == pytest.approx(fit.predict(new).fitted[0], abs=0.05)


def test_held_out_rows_are_scored_by_a_fit_without_them(data):
    table = data.assign(late=data.t >= 8)
    scores = gdag.validate("y ~ (1 | g) + ar1(t)", table, "late")
    rows = gdag.fit("y ~ (1 | g) + ar1(t)", table[~table.late]).predict(table[table.late])
    assert scores.rows == 24
    assert scores.rmse == pytest.approx(np.sqrt(((rows.fitted - data.y) ** 2).mean()))


def test_a_figure_keeps_users_text_as_text(data, tmp_path):
    figure = gdag.fit("y ~ (1 | g)", data.assign(g="<b>&" + data.g.astype(str))).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    figure.save(tmp_path / "fit.svg")
    text = (tmp_path / "fit.svg").read_text()
    assert "&lt;b&gt;&amp;3" in text
    assert "<b>" not in text
    with pytest.raises(gdag.Error, match="svg"):
        figure.save(tmp_path / "fit.pdf")


def test_counts_have_a_rate_ratio():
    table = {"y": [3, 9, 20, 10], "years": [1, 2, 1, 1.5], "arm": ["a", "a", "b", "b"]}
    fit = gdag.fit("y ~ arm + offset(log(years))", table, family="poisson")
    assert fit.method == "ml"
    assert np.exp(fit.fixed.loc["armb", "mean"]) == pytest.approx(3)
    assert pickle.loads(pickle.dumps(fit)).predict(table).response[2] == pytest.approx(12.2, 0.01)


def test_censoring_may_be_an_array(data):
    table = data.assign(y=data.y.clip(lower=0))
    by_array = gdag.fit("y ~ t", table, censored_below=table.y == 0, ml=True)
    by_text = gdag.fit("y ~ t", table, censored_below="y <= 0", ml=True)
    assert by_array.log_marginal_likelihood == by_text.log_marginal_likelihood
    assert by_array.residual_sd > gdag.fit("y ~ t", table).residual_sd
