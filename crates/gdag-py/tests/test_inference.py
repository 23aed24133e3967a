"""Intervals, tests and comparisons, against what lmerTest and emmeans give for one trial."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

import gdag

TRIAL = pd.read_csv(Path(__file__).parents[2] / "gdag-cli/tests/data/trial.csv")
FULL = "weight ~ day + diet + (day | animal)"


def test_contrasts_and_tests_match_lmertest() -> None:
    fit = pickle.loads(pickle.dumps(gdag.fit(FULL, TRIAL)))
    assert fit.fixed["df"]["day"] == pytest.approx(14.0546, 2e-3)
    assert fit.covariance["dietb"]["dietc"] == pytest.approx(1.250329, 2e-3)
    assert fit.contrast("dietb - dietc")["upper"].item() == pytest.approx(3.84, 3e-3)
    assert list(fit.test("diet").loc["diet"]) == pytest.approx([0.7128, 2, 12.0524, 0.5098], 2e-3)
    assert list(fit.profile().loc["animal_sd"]) == pytest.approx([1.617893, 3.905225], 2e-3)


def test_fits_are_compared_or_refused() -> None:
    full, level = gdag.fit(FULL, TRIAL), gdag.fit("weight ~ day + diet + (1 | animal)", TRIAL)
    table = gdag.compare(full, level, full)
    assert list(table["aic"]) == pytest.approx([289.891, 279.575], 1e-5)
    assert table["chi_squared"][FULL] == pytest.approx(14.316, 1e-3)
    with pytest.raises(gdag.Error, match="same fixed effects"):
        gdag.compare(full, gdag.fit("weight ~ day + (day | animal)", TRIAL))

    held = gdag.fit(FULL, TRIAL, hold={"animal_sd": 3.905225})
    assert gdag.compare(full, held)["p_value"].iloc[1] == pytest.approx(0.05, 1e-3)


def test_integration_agrees_with_sampling() -> None:
    fit = gdag.fit(FULL, TRIAL, integrate=True)
    samples = gdag.sample(FULL, TRIAL, draws=2000, predict=True)
    assert fit.converged
    assert fit.log_evidence is not None
    assert ((fit.fitted - samples.fitted) / samples.fitted_sd).abs().max() < 0.1
    assert list(fit.fitted_sd) == pytest.approx(list(samples.fitted_sd), 0.05)
