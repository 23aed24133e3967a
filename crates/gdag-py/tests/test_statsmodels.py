"""statsmodels as an independent peer."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gdag
from gdag import Prior, Process, Sd, Variance


@pytest.mark.parametrize("effects", ["1", "1 + x"])
def test_reml_agrees_with_mixedlm(grouped, effects):
    fit = gdag.fit(f"y ~ x + ({effects} | g)", grouped)
    peer = smf.mixedlm("y ~ x", grouped, groups="g", re_formula=effects).fit(gtol=1e-8)
    assert fit.converged
    assert fit.log_marginal_likelihood == pytest.approx(peer.llf, abs=1e-5)
    assert fit.residual_sd == pytest.approx(peer.scale**0.5, rel=1e-3)
    assert_allclose(fit.fixed["mean"], peer.fe_params, rtol=1e-3)
    assert_allclose(fit.fitted, peer.fittedvalues, atol=1e-3)
    assert_allclose(fit.residuals, peer.resid, atol=1e-3)
    modes = fit.components["g"]["mean"].loc["g03"]
    assert_allclose(modes, peer.random_effects["g03"], atol=1e-3)


def test_leaving_one_out_agrees_with_the_press_residuals_of_least_squares(grouped):
    press = smf.ols("y ~ x + g", grouped).fit().get_influence().resid_press
    scores = gdag.fit("y ~ x + g", grouped).leave_one_out
    assert scores.rows == 200
    assert scores.rmse == pytest.approx(np.mean(press**2) ** 0.5)


def test_a_mixed_model_built_by_hand_agrees_with_mixedlm(grouped):
    model, design = gdag.Model(), sm.add_constant(grouped["x"])
    noise, *sds = (model.parameter(name, Prior.half_normal(1)) for name in ["noise", "a", "b"])
    correlation = model.parameter("correlation", Prior.uniform(-1, 1))
    fixed, effects = model.fixed_effects(design), model.effects("g", 20, sds, [correlation])
    means = design.to_numpy() @ fixed + (effects[grouped["g"].factorize()[0]] * design).sum(1)
    model.observe(grouped["y"], means, Sd(noise))
    peer = smf.mixedlm("y ~ x", grouped, groups="g", re_formula="1 + x").fit(gtol=1e-8)
    estimates = model.maximise_likelihood()
    assert estimates.log_marginal_likelihood == pytest.approx(peer.llf, abs=1e-5)
    assert_allclose(estimates.values[1:3], np.diag(peer.cov_re) ** 0.5, rtol=1e-3)


def test_a_local_linear_trend_agrees_with_unobserved_components(rng):
    values = np.cumsum(np.cumsum(rng.normal(0, 0.1, 300))) + rng.normal(size=300)
    values[100:120] = np.nan
    model = gdag.Model()
    noise, level, slope = (model.parameter(name, Prior.flat_positive()) for name in "abc")
    trend = Process.dynamic(model, 300, [[1, 1], [0, 1]], [[level, 0], [0, slope]])
    states = model.field("trend", trend, Sd(1))
    model.observe(values, states[:, 0], Variance(noise))

    variances = [1.1, 0.2, 0.01]
    peer = sm.tsa.UnobservedComponents(values, "local linear trend", use_exact_diffuse=True)
    posterior, smoothed = model.posterior(variances), peer.smooth(variances)
    assert_allclose(posterior.mean(states), smoothed.smoothed_state.T, rtol=1e-6)
    assert_allclose(posterior.variance(states), np.diagonal(smoothed.smoothed_state_cov), rtol=1e-6)
    # Each of the two flat starts counts as density 1, where the peer has 1/√(2π).
    assert posterior.log_marginal_likelihood == pytest.approx(smoothed.llf + np.log(2 * np.pi))
    assert_allclose(posterior.gradient(), peer.score(variances), rtol=1e-5)


def test_a_random_walk_agrees_with_unobserved_components_on_the_nile():
    nile = sm.datasets.nile.load_pandas().data
    fit = gdag.fit("volume ~ rw1(year)", nile)
    peer = sm.tsa.UnobservedComponents(
        nile["volume"].to_numpy(), "local level", use_exact_diffuse=True
    )
    smoothed = peer.fit(method="nm", maxiter=1000, disp=False)
    assert fit.residual_sd**2 == pytest.approx(smoothed.params[0], rel=1e-3)
    assert_allclose(fit.fitted, smoothed.level.smoothed, rtol=1e-3)
    assert_allclose(fit.fitted_sd**2, smoothed.level.smoothed_cov, rtol=1e-3)
