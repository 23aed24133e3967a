"""Observations with other likelihoods, against SciPy's densities and direct integration."""

import pickle

import numpy as np
import pytest
from scipy import special, stats

import gdag
from gdag import Family


def test_one_model_mixes_families_with_arrays_of_arguments() -> None:
    model = gdag.Model()
    size = model.parameter("size", gdag.Prior.flat_positive(), value=2.0)
    level = model.latent(0.4, gdag.Exact)
    model.observe([1, np.nan, 4], level, Family.negative_binomial(size * np.array([1, 2, 3])))
    model.observe([2, 0], level, Family.binomial([5, 3]).link("probit").weighted([1, 2]))
    model.observe(0, level, Family.poisson().zero_inflated(0.25))
    model.observe(1.5, level, Family.student(2.0, 4.0))
    mean, sizes = np.exp(0.4), np.array([2, 6])
    expected = (
        stats.nbinom.logpmf([1, 4], sizes, sizes / (sizes + mean)).sum()
        + stats.binom.logpmf([2, 0], [5, 3], stats.norm.cdf(0.4)) @ [1, 2]
        + np.log(0.25 + 0.75 * np.exp(-mean))
        + stats.t.logpdf(1.5, 4, 0.4, 2)
    )
    assert model.posterior().log_marginal_likelihood == pytest.approx(expected, abs=1e-9)


def test_a_fit_of_binary_pairs_has_the_exact_likelihood() -> None:
    tests = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [50, 10, 10, 30], axis=0)
    model = gdag.Model()
    sd = model.parameter("sd", gdag.Prior.flat_positive())
    intercept = model.latent(0.0, gdag.Flat)
    model.maximise_over(intercept)
    patients = model.effects("patient", 100, sd)
    model.observe(tests.T, intercept + patients, Family.binomial())
    fit = model.maximise_likelihood()
    assert fit.approximation is not None and fit.approximation["method"] == "quadrature"
    assert pickle.loads(pickle.dumps(fit)).approximation == fit.approximation

    z = np.linspace(-9, 9, 721)
    chance = special.expit(model.posterior(fit).mean(intercept) + fit["sd"] * z)
    positive = tests.sum(axis=1)[:, None]
    each = chance**positive * (1 - chance) ** (2 - positive) @ stats.norm.pdf(z) * (z[1] - z[0])
    assert fit.log_marginal_likelihood == pytest.approx(np.log(each).sum(), abs=1e-5)
    assert model.maximise_likelihood(laplace=True)["sd"] < 0.85 * fit["sd"]


def test_a_bad_value_is_named_and_leaves_the_model_usable() -> None:
    model = gdag.Model()
    level = model.latent(0.0, gdag.Sd(1))
    with pytest.raises(gdag.Error, match=r"`cases\[1\]` has the value 2.5; expected a count"):
        model.observe([1, 2.5], level, Family.poisson(), name="cases")
    with pytest.raises(gdag.Error, match="must be latent and flat"):
        model.maximise_over(level)
    assert len(model) == 1 and model.posterior().mean(level) == 0
