import sys
import types

import arviz
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdag
from gdag import Prior


def conjugate():
    """A model in which the parameter's posterior is N(2, 2), and the level's mean is 3."""
    model = gdag.Model()
    mean = model.parameter("mean", Prior.normal(0, 2))
    level = model.latent(mean, gdag.Variance(2))
    model.observe(4, level, gdag.Variance(2))
    return model, mean, level


@pytest.mark.parametrize("method", ["independence", "random_walk", "nuts", "gibbs"])
def test_every_method_finds_the_posterior(method):
    model, _, level = conjugate()
    samples = model.sample(2000, method=method, record={"level": level}, average=[level])
    variables = samples.variables
    assert samples.method == method
    assert np.all(abs(variables["mean"] - [2, 3]) < 4 * variables["mcse_mean"])
    assert_allclose(variables["sd"] ** 2, [2, 1.5], rtol=0.15)
    assert_allclose([samples.means, samples.variances], [[3], [1.5]], rtol=0.1)


def test_gibbs_takes_an_update_in_python():
    model, mean, level = conjugate()
    updates = {mean: lambda given, rng: rng.normal(given[2 * level / 3], (4 / 3) ** 0.5)}
    samples = model.sample(1000, chains=2, method="gibbs", updates=updates)
    row = samples.variables.loc["mean"]
    assert abs(row["mean"] - 2) < 4 * row["mcse_mean"]


def test_a_checkpoint_resumes_the_same_draws(tmp_path):
    model, path = conjugate()[0], tmp_path / "run"
    model.sample(50, checkpoint=path)
    assert path.exists()
    assert model.sample(100, checkpoint=path).draws.equals(model.sample(100).draws)


def test_arviz_loads_the_draws_and_agrees_on_the_diagnostics(series):
    model, x = series
    samples = model.sample(200, method="nuts", record={"x": x[:6].reshape(2, 3)})
    data = samples.to_arviz()
    assert data.posterior["x"].shape == (4, 200, 2, 3)
    assert_array_equal(data.posterior["x"][1, :, 1, 0], samples.draws.loc[1, "x[1,0]"])
    assert data.sample_stats["diverging"].dtype == bool
    assert len(arviz.summary(data)) == 8
    row = samples.variables.loc["rho"]
    assert float(arviz.rhat(data)["rho"]) == pytest.approx(row["rhat"])
    assert float(arviz.ess(data)["rho"]) == pytest.approx(row["ess_bulk"], rel=0.01)
    assert gdag.diagnose({"rho": samples["rho"]}).variables.loc["rho"].equals(row)


def test_chains_that_disagree_are_not_converged(rng):
    diagnosis = gdag.diagnose({"a": rng.normal([[0], [5]], 1, (2, 500))})
    assert not diagnosis.converged
    assert diagnosis.variables.loc["a", "rhat"] > 1.5


def test_a_formula_samples_around_its_fit_and_loads_in_arviz(grouped):
    fit = gdag.fit("y ~ x + (1 | g)", grouped)
    samples = gdag.sample("y ~ x + (1 | g)", grouped, seed=1)
    assert samples.converged
    assert list(samples.draws) == [*fit.fixed.index, *fit.parameters.index]
    assert samples["x"].mean() == pytest.approx(fit.fixed.loc["x", "mean"], abs=0.01)
    assert_array_equal(samples.to_arviz().posterior["residual_sd"], samples["residual_sd"])


def test_sampled_predictions_average_over_the_noise(grouped):
    grouped.loc[0, "y"] = np.nan
    fit, samples = gdag.fit("y ~ x", grouped), gdag.sample("y ~ x", grouped, predict=True)
    # Given the noise, a regression's means are fixed and their sds proportional to it.
    scale = np.mean(samples["residual_sd"] ** 2) ** 0.5 / fit.residual_sd
    assert_allclose(samples.fitted, fit.fitted, rtol=1e-6)
    assert_allclose(samples.fitted_sd, scale * fit.fitted_sd, rtol=0.05)


def test_a_diagnosis_has_the_names_of_the_command_line(rng):
    draws = rng.normal(size=(3, 200))
    diagnosis = gdag.diagnose({"x": draws})
    assert diagnosis.chains == 3
    assert_allclose(
        diagnosis.variables.loc["x", ["q5", "median", "q95"]], np.quantile(draws, [0.05, 0.5, 0.95])
    )


def test_names_suit_the_trees_of_arviz_1(series, monkeypatch):
    xarray = pytest.importorskip("xarray", minversion="2024.10")

    def from_dict(groups):
        def dataset(group):
            return xarray.Dataset({name: (("chain", "draw"), group[name]) for name in group})

        return xarray.DataTree.from_dict({name: dataset(groups[name]) for name in groups})

    arviz = types.SimpleNamespace(__version__="1.0.0", from_dict=from_dict)
    monkeypatch.setitem(sys.modules, "arviz", arviz)
    model, x = series
    samples = model.sample(20, record={"I(x/10)": x[0] / 10, "draw": x[1]})
    posterior = samples.to_arviz()["posterior"]
    assert (posterior["I(x÷10)"].to_numpy() == samples["I(x/10)"]).all()
    assert (posterior["draw_"].to_numpy() == samples["draw"]).all()
