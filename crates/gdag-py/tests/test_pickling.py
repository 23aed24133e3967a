import multiprocessing
import pickle

import numpy as np
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import gdag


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
