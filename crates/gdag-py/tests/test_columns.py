import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdag


def slope(*arguments, **options):
    return gdag.fit("y ~ x", *arguments, **options).fixed.loc["x", "mean"]


def test_series_are_matched_by_their_index(grouped):
    data = grouped.assign(w=1 + grouped.index % 7)
    expected = np.polyfit(data.x, data.y, 1, w=np.sqrt(data.w))[0]
    assert slope(data.sort_values("x"), weights=data.w) == pytest.approx(expected)
    shuffled = {"y": data.y, "x": data.x.sort_values()}
    assert slope(shuffled, weights=data.w[::-1]) == pytest.approx(expected)
    assert slope(data[10:], weights=data.w) == pytest.approx(slope(data[10:], weights="w"))


def test_series_that_cannot_be_matched_are_refused(grouped):
    with pytest.raises(gdag.Error, match="to_numpy"):
        slope(grouped[10:], weights=pd.Series(np.ones(len(grouped) - 10)))
    with pytest.raises(gdag.Error, match="one DataFrame"):
        slope({"y": grouped.y, "x": grouped.x[::-1]}, weights=np.ones(len(grouped)))


@pytest.mark.parametrize("hold", [list, lambda ids: pd.Series(ids, dtype=object)])
def test_long_identifiers_stay_apart_beside_a_missing_one(rng, hold):
    ids = [10**16 + row % 40 for row in range(200)]
    fit = gdag.fit("y ~ (1 | g)", {"y": rng.normal(size=201), "g": hold([*ids, None])})
    assert sorted(fit.components["g"].index.get_level_values("g")) == sorted(set(ids))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Chicago"])
@pytest.mark.parametrize("kind", ["zoned", "objects"])
def test_times_keep_their_local_days_and_steps(rng, zone, kind):
    local = pd.date_range("2023-03-01 02:30", periods=60, freq="12h") + pd.Timedelta(hours=5)
    y = 5.0 * (local.day_name() == "Monday") + rng.normal(0, 0.1, 60)
    times = local.tz_localize(zone)
    if kind == "objects":
        times = pd.Series(
            [datetime.datetime.fromisoformat(str(own)) for own in times], dtype=object
        )
    for formula in ["y ~ weekdays(t)", "y ~ rw1(t)"]:
        zoned, plain = (gdag.fit(formula, {"y": y, "t": t}) for t in [times, local])
        assert_allclose(zoned.fixed, plain.fixed)
        assert zoned.log_marginal_likelihood == pytest.approx(plain.log_marginal_likelihood)
