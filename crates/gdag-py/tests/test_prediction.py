import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import gdag


@pytest.fixture
def stations(rng):
    """Eight stations on twelve days, with a smooth field."""
    days = pd.date_range("2024-01-01", periods=12)
    places = pd.DataFrame(rng.random((8, 2)), columns=["east", "north"])
    data = places.merge(pd.DataFrame({"day": days}), how="cross")
    return data.assign(y=np.sin(3 * data.east + data.day.dt.day / 2) + rng.normal(0, 0.2, 96))


def forbid_fitting(monkeypatch):
    monkeypatch.delattr(gdag._native.Formula, "fit")


def assert_predicts_as_a_joint_fit(predicted, together):
    expected = np.column_stack([together.fitted, together.fitted_sd])[-len(predicted) :]
    assert_allclose(predicted, expected, rtol=1e-6)


def test_new_groups_are_predicted_without_another_fit(grouped, monkeypatch):
    new = pd.DataFrame({"x": [0.5, 1.0], "g": ["g03", "unseen"]}, index=["old", "new"])
    data = grouped.assign(weight=1 + grouped.index % 2)
    together = gdag.fit("y ~ x + (1 | g)", pd.concat([data, new]), weights="weight")
    fit = gdag.fit("y ~ x + (1 | g)", data, weights="weight")
    forbid_fitting(monkeypatch)
    predicted = fit.predict(new.assign(y=1e6))
    assert_predicts_as_a_joint_fit(predicted, together)
    assert predicted.loc["new", "fitted_sd"] > predicted.loc["old", "fitted_sd"]


def test_new_places_and_times_are_kriged_at_the_estimates(stations, monkeypatch):
    fit = gdag.fit("y ~ 0 + matern(east, north, smoothness = 0.5):ar1(day)", stations, noise_sd=0.2)
    new = pd.DataFrame({"east": 0.5, "north": 0.4, "day": pd.date_range("2023-12-30", periods=17)})
    forbid_fitting(monkeypatch)
    predicted = fit.predict(new)

    sd, rho, extent = (
        fit.parameters["estimate"].filter(regex=f"_{role}$").item()
        for role in ["sd", "rho", "range"]
    )
    rows = pd.concat([stations, new])
    east, north, days = (
        np.subtract.outer(values, values)
        for values in [rows.east.to_numpy(), rows.north.to_numpy(), rows.day.to_numpy()]
    )
    steps = abs(days / np.timedelta64(1, "D"))
    covariance = sd**2 * np.exp(-2 * np.hypot(east, north) / extent) * rho**steps
    shared = covariance[:96, 96:]
    weights = np.linalg.solve(covariance[:96, :96] + 0.04 * np.eye(96), shared)
    assert_allclose(predicted["fitted"], stations.y @ weights, rtol=1e-6)
    assert_allclose(predicted["fitted_sd"] ** 2, sd**2 - (shared * weights).sum(0), rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ ar1(day)", "y ~ (0 + scale(east) | day)"])
def test_finer_steps_and_other_scales_leave_the_fit_alone(stations, formula, monkeypatch):
    new = pd.DataFrame({"east": 9.0, "day": pd.date_range("2024-01-01 12:00", periods=12)})
    together = gdag.fit(formula, pd.concat([stations, new]))
    fit = gdag.fit(formula, stations)
    assert fit.parameters.equals(together.parameters)
    forbid_fitting(monkeypatch)
    assert_predicts_as_a_joint_fit(fit.predict(new), together)


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ .", "I(y - x) ~ x"])
def test_prediction_keeps_every_predictor_and_ignores_the_response(grouped, formula):
    fit = gdag.fit(formula, grouped)
    assert_allclose(fit.predict(grouped[:3].assign(y=1e6))["fitted"], fit.fitted[:3])


@pytest.mark.parametrize(
    "known",
    [
        lambda days: days,
        lambda days: days.astype(str),
        lambda days: days.dt.tz_localize("Asia/Tokyo"),
    ],
)
def test_new_dates_may_be_of_any_kind(stations, known):
    fit = gdag.fit("y ~ rw1(day)", stations.assign(day=known(stations.day)))
    day = pd.Timestamp("2024-01-03")
    for new in [day, day.date(), "2024-01-03", pl.Series([day.date()])]:
        assert fit.predict({"day": new})["fitted"].item() == pytest.approx(fit.fitted[2])


@pytest.mark.parametrize("dtype", [int, "category"])
def test_a_named_group_may_join_numbered_ones(grouped, dtype):
    fit = gdag.fit("y ~ (1 | g)", grouped.assign(g=(grouped.index // 10).astype(dtype)))
    expected = [fit.fitted[30], fit.fixed["mean"].item()]
    for groups in [[3, 99], [3.0, 99.0], ["03", "99"], ["3", "new"], pd.Categorical([3, 99])]:
        assert_allclose(fit.predict({"g": groups})["fitted"], expected)


def test_rows_that_cannot_be_predicted_are_explained(grouped):
    fit = gdag.fit("y ~ x + g", grouped)
    with pytest.warns(UserWarning, match="1 of the new rows .* at 1"):
        predicted = fit.predict({"x": 1, "g": ["g01", "G01"]})
    assert list(predicted["fitted"].isna()) == [False, True]
    with pytest.raises(gdag.Error, match=r"lack the columns \['g'\]"):
        fit.predict({"x": [1]})
    with pytest.raises(gdag.Error, match="`g` holds numbers in the new rows, but text"):
        fit.predict({"x": 1, "g": 1})
    with pytest.raises(gdag.Error, match="row 2: `6o`"):
        fit.predict({"x": ["5", "6o"], "g": "g01"})


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_a_season_of_months_stays_one_whatever_days_are_asked_for(rng, frequency):
    months = pd.date_range("2015-01-01", periods=48, freq=frequency)
    data = {"date": months, "y": months.month + rng.normal(0, 0.1, 48)}
    fit = gdag.fit("y ~ seasonal(date, period = 12)", data)
    new = {"date": pd.to_datetime(["2019-04-15", "2019-10-31"])}
    assert_allclose(fit.predict(new)["fitted"], [4, 10], atol=0.25)
