import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import gdag
from gdag import Exact, Flat, Precision, Prior, Sd, Variance


def test_the_example_of_gdagsim():
    model = gdag.Model()
    x0, x1 = model.latent(1, Precision(2)), model.latent(3, Precision(4))
    x2 = model.latent(x0 + 2 * x1, Precision(1))
    model.observe(20, x1 + x2 + 5, Variance(2))
    posterior = model.posterior()
    assert posterior.mean(x0) == pytest.approx(33 / 23)
    assert posterior.variance(x0) == pytest.approx(21 / 46)
    assert posterior.expected_square(x0) == pytest.approx(21 / 46 + (33 / 23) ** 2)
    assert posterior.log_marginal_likelihood == pytest.approx(-3.967452)
    assert posterior.accuracy.arithmetic == "double"


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csc_array, scipy.sparse.coo_matrix])
def test_arrays_agree_with_dense_algebra(rng, form):
    within, design = np.tril(rng.normal(0, 0.3, (6, 6)), -1), rng.normal(size=(4, 6))
    intercepts, sds, values = rng.normal(size=6), rng.uniform(1, 2, 6), rng.normal(size=4)
    model = gdag.Model()
    x = model.latent(intercepts, Sd(sds), coefficients=form(within))
    model.observe(values, form(design) @ x, Sd(0.5))
    posterior = model.posterior()

    inverse = np.linalg.inv(np.eye(6) - within)
    mean, covariance = inverse @ intercepts, inverse @ np.diag(sds**2) @ inverse.T
    seen = design @ covariance @ design.T + 0.25 * np.eye(4)
    likelihood = scipy.stats.multivariate_normal(design @ mean, seen).logpdf(values)
    gain = covariance @ design.T @ np.linalg.inv(seen)
    mean, covariance = (
        mean + gain @ (values - design @ mean),
        covariance - gain @ design @ covariance,
    )
    assert posterior.log_marginal_likelihood == pytest.approx(likelihood)
    assert_allclose(posterior.mean(x), mean)
    assert_allclose(posterior.variances()[x.index], np.diag(covariance))
    assert_allclose(posterior.covariance(x[:, None], x), covariance)
    assert_allclose(posterior.sd(design @ x) ** 2, np.diag(design @ covariance @ design.T))
    draw = posterior.sample(1)
    density = scipy.stats.multivariate_normal(mean, covariance).logpdf(draw[x])
    assert posterior.log_density(draw) == pytest.approx(density)
    assert_allclose(np.cov(posterior.samples(40_000, 1)[x].T), covariance, atol=0.05)
    estimates, errors = posterior.estimate_variances(400, 1)
    assert np.all(abs(estimates - posterior.variances()) <= 4 * errors)


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: x[1, ::-2],
        lambda x: x[[0, 2], [1, 3]],
        lambda x: x[np.arange(12).reshape(3, 4) % 5 == 0],
        lambda x: x[..., None, -1].T.reshape(3),
        lambda x: x[:0],
        lambda x: 1 - x / 4 + np.arange(4) * x[:, :1],
        lambda x: np.float32(2) * x - [[1], [2], [3]],
        lambda x: np.arange(6).reshape(2, 3) @ x,
        lambda x: x @ np.arange(4),
        lambda x: np.arange(3) @ x @ np.ones((4, 2)),
        lambda x: x @ scipy.sparse.eye_array(4, 2),
        lambda x: pd.Series([1, 2, 3, 4]) * x[0],
        lambda x: x.sum(0) + np.sum(x, axis=-1)[1] + x.sum(),
        lambda x: sum(x),
        lambda x: np.concatenate([x, 2 * x[:1], np.ones((1, 4))]),
        lambda x: np.stack([x[0], -x[1]], axis=1),
    ],
)
def test_expressions_behave_like_numpy_arrays(rng, operation):
    model, means = gdag.Model(), rng.normal(size=(3, 4))
    x = model.latent(means, Sd(1))
    posterior, draw = model.step(seed=1)
    assert operation(x).shape == operation(means).shape
    assert_allclose(posterior.mean(operation(x)), operation(means))
    assert_allclose(draw[operation(x)], operation(draw[x]))


@pytest.mark.parametrize(
    "values",
    [
        np.array([1, 0, 2, 0, 3], np.int8)[::2],
        np.array([3, 2, 1], ">f4")[::-1],
        np.rec.fromarrays([[0, 0, 0], [1, 2, 3]], formats="i1,f8")["f1"],
        pd.Series([1, 2, 3], dtype="Int64"),
        range(1, 4),
    ],
)
def test_any_dtype_and_stride_will_do(values):
    model = gdag.Model()
    x = model.latent(values, Variance(values))
    model.observe(values, values * x, Exact)
    assert_allclose(model.posterior().mean(x), 1)


@pytest.mark.parametrize(
    "values",
    [[2, None], pd.array([2, pd.NA]), np.ma.array([2, 7], mask=[False, True]), [2, np.nan]],
)
def test_a_missing_value_is_predicted(values):
    model = gdag.Model()
    readings = model.observe(values, model.latent(0, Flat), Sd(1))
    assert_allclose(model.posterior().mean(readings), [2, 2])
    assert_allclose(model.posterior().variance(readings), [0, 2])


def test_constraints_hold_in_the_prior_and_announcements_change_nothing():
    model = gdag.Model()
    x = model.latent(0, Sd(1), shape=4)
    model.constrain(x.sum(), 4)
    model.observe(9, x[0], Sd(1))
    model.announce(x[1:] - x[0])
    prior = model.prior().posterior()
    assert_allclose(prior.mean(x), 1)
    assert_allclose(prior.variance(x[1:] - x[0]), 2)


def test_a_posterior_outlives_changes_to_its_model_and_solver(series):
    model, x = series
    expected = model.copy().posterior()
    first, other = model.posterior(), model.posterior({"rho": -0.5})
    model.set("sigma", 3)
    later = model.observe(100, x[0], Exact)
    assert model.posterior().mean(x[0]) == pytest.approx(100)
    for _ in range(2):
        assert_allclose(first.mean(x), expected.mean(x))
        assert not np.allclose(other.mean(x), expected.mean(x))
        assert_allclose(first.gradient(), expected.gradient())
        assert_allclose(first.samples(2, 1).values, expected.samples(2, 1).values)
    with pytest.raises(gdag.Error, match="another model"):
        first.mean(later)


def test_a_step_is_a_posterior_and_its_draw(series):
    model, x = series
    posterior, draw = model.step([0.2, 2], seed=5)
    assert_allclose(draw[x], posterior.sample(5)[x])
    assert draw[model.parameters[1] * x[3]] == 2 * draw[x[3]]
    assert_array_equal(model.values, [0.7, 1])


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.exp(a) / (1 + b**2) - 1 / b + 2**a + b**a,
        lambda a, b: np.tanh(a) * np.log1p(b) + np.arctan(abs(-a)) + np.square(a - b),
        lambda a, b: max(a, b) + np.sum(np.sqrt(a * np.array([1.0, 2.0]))) + (a - 0.5) ** 2,
        lambda a, b: [a * b, 3, np.float64(2) - np.cos(b)],
    ],
)
def test_derived_values_have_exact_gradients(function):
    model = gdag.Model()
    a = model.parameter("a", Prior.flat(), value=0.5)
    b = model.parameter("b", Prior.flat(), value=1.5)
    model.observe(1, model.latent(model.derive([a, b], function).sum(), Sd(1)), Sd(1))

    def expected(values):
        return -scipy.stats.norm(np.sum(function(*values)), 2**0.5).logpdf(1)

    value, gradient = model.objective(model.values)
    assert value == pytest.approx(expected(model.values))
    assert_allclose(gradient, scipy.optimize.approx_fprime(model.values, expected), rtol=1e-5)


def test_scipy_finds_the_same_maximum(series):
    model, _ = series
    estimates = model.maximise_likelihood()
    found = scipy.optimize.minimize(model.objective, model.values, jac=True, bounds=model.bounds())
    assert estimates.converged
    assert_allclose(estimates.values, found.x, atol=1e-3)
    assert model.posterior(estimates).log_marginal_likelihood == pytest.approx(-found.fun)
    assert estimates["rho"] == estimates.parameters.loc["rho", "estimate"]
    assert "sigma" in repr(estimates)
    mode = model.maximise_posterior()
    assert model.log_prior(mode) > model.log_prior(estimates)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_the_average_of_nodes_is_that_of_their_values(series, axis):
    model, x = series
    table, draw = x.reshape(8, 10), model.simulate(1)
    assert_allclose(draw[np.mean(table, axis)], draw[table].mean(axis))
