import json
import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import gdag

STORED = Path(__file__).parents[3] / "tests/stored"


def reloaded(value):
    return pickle.loads(pickle.dumps(value))


def test_a_fit_comes_back_from_another_process_and_still_predicts(grouped, monkeypatch):
    formula, new = 'y ~ x + besag(g, graph = "row")', {"x": 1, "g": ["g03", "g20"]}
    options = {
        "graphs": {"row": [(f"g{each:02}", f"g{each + 1:02}") for each in range(20)]},
        "weights": 1 + grouped.index % 2,
        "priors": {"residual_sd": gdag.Prior.gamma(50, 10)},
        "solver": gdag.Solver(ordering="natural"),
    }
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        fit = reloaded(pool.apply_async(gdag.fit, [formula, grouped], options).get(120))
    expected = gdag.fit(formula, grouped, **options)
    monkeypatch.delattr(gdag._native.Formula, "fit")
    assert repr(fit) == repr(expected)
    for name in ["fitted", "fitted_sd", "residuals"]:
        assert_series_equal(getattr(fit, name), getattr(expected, name))
    assert fit.leave_one_out == expected.leave_one_out
    assert_frame_equal(fit.components["besag(g)"], expected.components["besag(g)"])
    assert_frame_equal(fit.predict(new), expected.predict(new))


def test_a_solver_keeps_its_settings():
    solver = reloaded(gdag.Solver(tolerance=1e-9, memory_limit=1e6))
    assert "tolerance=1e-09" in repr(solver)
    assert "memory_limit=1000000" in repr(solver)


def test_loaded_estimates_serve_the_model(series):
    model = series[0]
    estimates = model.maximise_likelihood()
    loaded = reloaded(estimates)
    assert loaded[model.parameters[1]] == loaded["sigma"] == estimates.values[1]
    likelihood = model.posterior(loaded).log_marginal_likelihood
    assert_allclose(likelihood, estimates.log_marginal_likelihood)


def test_samples_keep_their_draws_and_predictions(grouped):
    samples = gdag.sample("y ~ x", grouped, draws=50, predict=True)
    loaded = reloaded(samples)
    assert_array_equal(loaded["x"], samples["x"])
    assert_series_equal(loaded.fitted, samples.fitted)


def test_an_estimated_precision_keeps_its_order(rng):
    star = scipy.sparse.coo_array((np.ones(4), ([0] * 4, range(1, 5))), shape=(5, 5))
    estimate = gdag.precision.select(star, rng.normal(size=(30, 5)))
    factor = reloaded(estimate).factor
    assert list(factor.pattern.order) == list(estimate.factor.pattern.order) != list(range(5))
    assert_allclose(factor.precision.toarray(), estimate.precision.toarray(), atol=1e-12)


@pytest.mark.parametrize("version", ["version-0", "version-1"])
@pytest.mark.parametrize("passage", [lambda objects: objects, reloaded])
def test_stored_pickles_give_their_values_without_fitting(version, passage, monkeypatch):
    monkeypatch.delattr(gdag._native.Formula, "fit")
    objects = passage(pickle.loads((STORED / f"pickles/{version}.pickle").read_bytes()))
    expected = json.loads((STORED / f"pickles/{version}.json").read_text())
    fit, estimate = objects["fit"], objects["precision"]
    assert fit.formula == expected["formula"] and fit.formula in repr(fit)
    assert fit.log_marginal_likelihood == expected["log_marginal_likelihood"]
    assert_allclose(fit.predict(expected["rows"]).fitted, expected["fitted"], rtol=1e-9)
    assert len(fit.residuals) == len(fit.fitted_sd) == fit.leave_one_out.rows == 120
    assert len(fit.components["site"]) == 12
    assert_allclose(objects["samples"].draws.to_numpy().sum(), expected["sum_of_draws"])
    assert objects["samples"]["x"].shape[0] == objects["samples"].chains
    assert estimate.negative_log_likelihood == expected["negative_log_likelihood"]
    assert_allclose(estimate.factor.theta, estimate.theta)
    assert objects["estimates"]["sigma"] == objects["estimates"].values[0]
    assert objects["prior"].bounds == (0, np.inf)
    assert "automatic" in repr(objects["solver"])


def test_a_pickle_names_no_private_module_and_has_a_version(grouped):
    objects = pickle.loads((STORED / "pickles/version-0.pickle").read_bytes())
    fit = gdag.fit("y ~ x + (1 | g)", grouped)
    assert b"gdag._" not in pickle.dumps([objects, fit, fit.leave_one_out, gdag.fit])
    with pytest.raises(gdag.Error, match="upgrade"):
        fit.__setstate__(fit.__getstate__() | {"gdag_pickle_version": 1000})


def test_a_saved_fit_is_loaded_without_fitting(grouped, tmp_path, monkeypatch):
    fit, new = gdag.fit("y ~ x + (1 | g)", grouped), {"x": 1, "g": ["g03", "new"]}
    fit.save(tmp_path / "model.fit")
    monkeypatch.delattr(gdag._native.Formula, "fit")
    loaded = reloaded(gdag.load(tmp_path / "model.fit"))
    assert repr(loaded) == repr(fit)
    assert_frame_equal(loaded.predict(new), fit.predict(new))
    assert_frame_equal(loaded.components["g"], fit.components["g"])
    assert_array_equal(loaded.residuals, fit.residuals)


def test_a_fit_from_the_shell_predicts():
    rows = pd.read_csv(STORED / "fits/version-1.csv", dtype={"region": str})
    predicted = gdag.load(STORED / "fits/version-1.fit").predict(rows)
    assert_frame_equal(predicted, rows[["fitted", "fitted_sd"]])
