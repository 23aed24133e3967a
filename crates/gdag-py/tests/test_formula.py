import datetime
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import gdag

STEPS = np.delete(np.arange(60), [7, 8, 30])


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.convert_dtypes(),
        lambda data: data.astype({"g": "category", "x": object}),
        lambda data: data.to_dict("list"),
        lambda data: {name: np.array(list(data[name])) for name in data},
        lambda data: pl.DataFrame(data.to_dict("list"), nan_to_null=True).fill_nan(None),
        lambda data: pl.DataFrame(data.to_dict("list")).cast({"g": pl.Categorical}),
    ],
)
def test_every_kind_of_frame_gives_the_same_fit(grouped, convert):
    data = grouped.assign(flag=grouped.index % 3 == 0, unused=1.5)
    data.loc[3, "y"] = data.loc[5, "x"] = np.nan
    expected, fit = (gdag.fit("y ~ x + flag + (1 | g)", each) for each in (data, convert(data)))
    assert fit.to_dict() == expected.to_dict()
    assert list(fit.fixed.index) == ["(Intercept)", "x", "flagTRUE"]
    assert (fit.observed, fit.predicted) == (198, 1)
    assert list(np.flatnonzero(fit.fitted.isna())) == [5]


def test_categories_keep_their_order_and_missing_labels_are_left_out(rng):
    sizes, order = ["low", "mid", "high", None] * 5, ["mid", "low", "high"]
    y = rng.normal(size=20)
    for column in [pd.Categorical(sizes, order), pl.Series(sizes, dtype=pl.Enum(order))]:
        fit = gdag.fit("y ~ size", {"y": y, "size": column})
        assert list(fit.fixed.index) == ["(Intercept)", "sizelow", "sizehigh"]
        assert fit.observed == 15
        assert fit.predict({"size": ["mid"]})["fitted"].item() == pytest.approx(y[1::4].mean())


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-03-01", periods=60),
        pd.date_range("2024-03-01", periods=60, tz="Europe/London"),
        pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/London"),
        pd.date_range("2024-01-01", periods=60, freq="MS"),
        pd.period_range("2024-01", periods=60, freq="M"),
        pd.period_range("2024-01", periods=60, freq="Q"),
        pd.period_range("2024-01", periods=60, freq="W"),
        pd.timedelta_range(0, periods=60, freq="6h"),
        pd.date_range("2024-03-01", periods=60).date,
        pd.date_range("2024-03-01", periods=60).strftime("%Y-%m-%d"),
        np.datetime64("2024-01") + np.arange(60),
        pl.date_range(datetime.date(2024, 3, 1), datetime.date(2024, 4, 29), eager=True),
        pl.Series(
            np.datetime64("2024-03-01", "ms") + np.arange(60) * 86_400_000
        ).dt.replace_time_zone("Europe/London"),
    ],
)
def test_times_count_in_steps_with_their_gaps(rng, times):
    y = np.cumsum(rng.normal(size=57)) + rng.normal(size=57)
    expected, fit = (gdag.fit("y ~ rw1(t)", {"y": y, "t": t}) for t in (STEPS, times[STEPS]))
    assert fit.log_marginal_likelihood == pytest.approx(expected.log_marginal_likelihood)


def test_results_carry_the_labels_of_the_data(rng):
    days = pd.date_range("2024-01-01", periods=30)
    data = pd.MultiIndex.from_product([["a", "b"], days], names=["site", "day"]).to_frame()
    data["y"] = np.cumsum(rng.normal(size=60))
    fit = gdag.fit("y ~ 0 + iid(site):ar1(day)", data, noise_sd=0.1)
    (field,) = fit.components.values()
    assert fit.residual_sd is None
    assert fit.fitted.index.equals(data.index)
    assert field.loc[("b", days[4]), "mean"] == pytest.approx(fit.fitted["b", days[4]])
    assert fit.formula in repr(fit)


@pytest.mark.parametrize("dtype", [int, float, "Int16", "category"])
def test_numbered_groups_are_labelled_by_their_numbers(grouped, dtype):
    numbers = grouped["g"].str[1:].astype(int).astype(dtype)
    expected, fit = (gdag.fit("y ~ (1 | g)", grouped.assign(g=g)) for g in (grouped["g"], numbers))
    assert_allclose(fit.components["g"].loc[12], expected.components["g"].loc["g12"])


def test_long_identifiers_stay_distinct(grouped):
    identifiers = [None, *(10**18 + int(label[1:]) for label in grouped["g"][1:])]
    expected = gdag.fit("y ~ (1 | g)", grouped[1:]).components["g"].loc["g12"]
    for column in [pd.array(identifiers), pl.Series(identifiers)]:
        fit = gdag.fit("y ~ (1 | g)", {"y": grouped["y"], "g": column})
        assert_allclose(fit.components["g"].loc[10**18 + 12], expected)


@pytest.mark.parametrize("option", ["weights", "noise_sd"])
def test_an_array_serves_like_a_column(grouped, option):
    values = 1 + grouped.index % 3
    expected = gdag.fit("y ~ .", grouped.assign(w=values), **{option: "w"})
    assert gdag.fit("y ~ .", grouped, **{option: values}).to_dict() == expected.to_dict()
    namesake = gdag.fit("y ~ .", grouped.rename(columns={"x": option}), **{option: values})
    assert_allclose(namesake.fixed, expected.fixed)


def test_a_graph_in_memory_is_like_one_in_a_file(rng, tmp_path):
    """Six regions in a row, and an island."""
    data = {"region": np.repeat(np.arange(7), 5), "y": np.cumsum(rng.normal(size=35))}
    edges = pd.DataFrame({"from": [0, 1, 2, 3, 4, 6], "to": pd.array([1, 2, 3, 4, 5, None])})
    edges.to_csv(tmp_path / "edges.csv", index=False)
    expected = gdag.fit(f'y ~ besag(region, graph = "{tmp_path / "edges.csv"}")', data)
    for graph in [
        edges,
        pl.read_csv(tmp_path / "edges.csv"),
        [(str(region), region + 1) for region in range(5)] + [(6, 6)],
        {region: [region + 1] for region in range(5)} | {6: []},
        scipy.sparse.diags_array([1.0, 1, 1, 1, 1, 0], offsets=1),
    ]:
        fit = gdag.fit('y ~ besag(region, graph = "map")', data, graphs={"map": graph})
        assert fit.log_marginal_likelihood == expected.log_marginal_likelihood


def test_priors_move_the_estimates(grouped):
    priors = {"x": gdag.Prior.normal(-5, 1e-6), "residual_sd": "uniform(20, 21)"}
    fit = gdag.fit("y ~ x", grouped, priors=priors)
    assert fit.fixed.loc["x", "mean"] == pytest.approx(-5)
    assert 20 <= fit.residual_sd <= 21


@pytest.mark.parametrize(
    ("formula", "data", "kind", "message"),
    [
        ("y ~ hieght", {"y": [1, 2], "height": [1, 2]}, gdag.Error, "`height`"),
        ("y ~ (x |", {}, gdag.Error, r"\^"),
        ("y ~ x", {"y": [1, 2], "x": [1]}, gdag.Error, "differ in length"),
        ("y ~ x", {"y": [1, 2], "x": np.eye(2)}, gdag.Error, "`x` has shape"),
        ("y ~ x", {"y": [1, 2], "x": [1, "a"]}, TypeError, "`x` holds mixed"),
        ({"y": [1, 2]}, "y ~ x", TypeError, "the formula has the type dict"),
        ("y ~ x", np.eye(2), TypeError, "DataFrame"),
    ],
)
def test_bad_data_are_explained(formula, data, kind, message):
    with pytest.raises(kind, match=message):
        gdag.fit(formula, data)


def test_far_more_columns_than_rows_are_refused(rng):
    data = {f"x{index}": own for index, own in enumerate(rng.normal(size=(30_000, 50)))}
    with pytest.raises(gdag.Error, match="from 50 rows"):
        gdag.fit("x0 ~ .", data)


def test_a_column_of_identifiers_is_refused(rng):
    x, y = rng.normal(size=(2, 8000))
    with pytest.raises(gdag.Error, match="exactly"):
        gdag.fit("y ~ .", {"id": [f"s{row}" for row in range(8000)], "x": x, "y": y})


def test_thousands_of_fixed_levels_are_their_means(rng):
    y = rng.normal(size=(4000, 5))
    fit = gdag.fit("y ~ 0 + factor(g)", {"g": np.arange(y.size) // 5, "y": y.ravel()})
    assert_allclose(fit.fixed["mean"], y.mean(axis=1), atol=1e-9)


def test_an_adjacency_matrix_is_the_graph_of_its_entries(rng):
    names = ["d", "b", "c", "a"]
    data = {"region": names * 5, "y": np.tile([0, 1, 2, 4], 5) + rng.normal(size=20)}
    path = pd.DataFrame(np.eye(4, k=1) + np.eye(4, k=-1), names, names)
    graphs = [path, list(itertools.pairwise(names))]
    fits = [gdag.fit('y ~ besag(region, graph = "W")', data, graphs={"W": own}) for own in graphs]
    assert fits[0].log_marginal_likelihood == pytest.approx(fits[1].log_marginal_likelihood)
