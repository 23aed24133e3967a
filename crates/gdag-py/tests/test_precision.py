import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
import scipy.stats
from numpy.testing import assert_allclose

import gdag
from gdag import precision

RING = np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)
TRUTH = 3 * np.eye(5) - RING


@pytest.fixture
def samples():
    return precision.Factor.from_precision(scipy.sparse.csr_array(TRUTH)).sample(5000, seed=1)


def test_a_factor_is_that_of_numpy(samples):
    factor = precision.Factor.from_precision(TRUTH)
    assert_allclose(factor.matrix.toarray(), np.linalg.cholesky(TRUTH).T, atol=1e-12)
    assert_allclose(factor.standardise(samples), samples @ factor.matrix.T, atol=1e-12)
    assert_allclose(np.cov(samples.T), np.linalg.inv(TRUTH), atol=0.03)
    rows, columns = factor.pattern.positions[5:].T
    assert_allclose(factor.theta[5:], factor.matrix.toarray()[rows, columns])
    again = precision.Factor.from_theta(factor.pattern, factor.theta)
    assert_allclose(again.precision.toarray(), TRUTH, atol=1e-12)


def test_a_full_pattern_gives_the_inverse_of_the_sample_covariance(samples):
    estimate = precision.fit(np.triu(np.ones((5, 5))), samples + 1, mean="estimated")
    covariance = np.cov(samples.T, bias=True)
    assert_allclose(estimate.precision.toarray(), np.linalg.inv(covariance))
    density = scipy.stats.multivariate_normal(estimate.mean, covariance).logpdf(samples + 1)
    assert estimate.negative_log_likelihood == pytest.approx(-density.sum())


def test_scipy_minimises_the_likelihood_at_the_closed_form(samples):
    pattern = precision.FactorPattern.from_graph(RING, "fill_reducing")
    likelihood, estimate = precision.Likelihood(pattern, samples), precision.fit(pattern, samples)
    start = np.zeros(pattern.parameters)
    found = scipy.optimize.minimize(likelihood.value_and_gradient, start, jac=True)
    assert_allclose(found.x, estimate.theta, atol=1e-5)
    assert likelihood.value(found.x) == pytest.approx(estimate.negative_log_likelihood)


def test_selection_matches_the_samples_on_the_graph_and_predicts(samples):
    estimate = precision.select(RING, samples)
    matrix, on_graph = estimate.precision.toarray(), TRUTH != 0
    assert np.all(matrix[~on_graph] == 0)
    assert_allclose(np.linalg.inv(matrix)[on_graph], (samples.T @ samples / 5000)[on_graph], 1e-6)
    model, nodes = estimate.model([np.nan, 1, 1, 1, 1])
    assert model.posterior().mean(nodes[0]) == pytest.approx(-matrix[0, 1:].sum() / matrix[0, 0])


def test_errors_name_the_columns(samples):
    table = pd.DataFrame(samples, columns=list("abcde")).assign(a=lambda table: table["b"])
    with pytest.raises(gdag.Error, match="`a`"):
        precision.fit(np.triu(RING), table)
    with pytest.raises(gdag.Error, match="below the diagonal"):
        precision.fit(RING, samples)
    assert np.all(np.isfinite(precision.fit(np.triu(RING), table, prior=1).theta))
