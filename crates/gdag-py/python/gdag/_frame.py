"""From a pandas frame to Rust's typed columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from . import _native
from ._arrays import Floats, floats
from ._table import as_label, kind_of

#: Longer integers are identifiers, which doubles would merge.
LONGEST_NUMBER = 2**53


def native_frame(table: pd.DataFrame, names: list[str]) -> _native.Frame:
    """The `names` that the table lacks serve as suggestions for a misspelt one."""
    frame = _native.Frame()
    for name in names:
        if name in table:
            _add_column(frame, name, table[name])
        else:
            frame.add_unused(name)
    return frame


def _add_column(frame: _native.Frame, name: str, column: pd.Series[Any]) -> None:
    match kind_of(column):
        case "categories":
            levels = [as_label(level) for level in column.cat.categories]
            frame.add_categories(name, levels, np.asarray(column.cat.codes, np.int64))
        case "booleans":
            frame.add_booleans(name, floats(column))
        case "numbers" if not _holds_identifiers(column):
            frame.add_numbers(name, floats(column))
        case "numbers" | "text":
            codes, labels = pd.factorize(column)
            frame.add_text(name, list(map(str, labels.tolist())), codes.astype(np.int64))
        case "periods":
            _add_periods(frame, name, pd.PeriodIndex(column))
        case "times":
            _add_times(frame, name, column)
        case "durations":
            frame.add_numbers(name, floats(pd.TimedeltaIndex(column) / pd.Timedelta(days=1)))
        case other:
            raise TypeError(
                f"the column `{name}` holds {other} values; "
                "expected numbers, text, dates or categories"
            )


def _holds_identifiers(column: pd.Series[Any]) -> bool:
    return types.infer_dtype(column) == "integer" and bool(
        (abs(floats(column)) >= LONGEST_NUMBER).any()
    )


def _add_periods(frame: _native.Frame, name: str, periods: pd.PeriodIndex) -> None:
    starts = periods.to_timestamp()
    if periods.freqstr.lstrip("0123456789")[0] in "MQYA":
        frame.add_months(name, floats((starts.year - 1970) * 12 + starts.month - 1))
    else:
        frame.add_times(name, _seconds(starts))


def _add_times(frame: _native.Frame, name: str, column: pd.Series[Any]) -> None:
    if column.dtype == object and any(getattr(time, "tzinfo", None) for time in column):
        # Each of Python's own times has an offset of its own.
        local = pd.DatetimeIndex(column.map(lambda own: own.replace(tzinfo=None), "ignore"))
        times = pd.DatetimeIndex(pd.to_datetime(column, utc=True))
    else:
        times = pd.DatetimeIndex(column)
        local = times.tz_localize(None)
    if times.tz is None:
        frame.add_times(name, _seconds(times))
    else:
        seconds = _seconds(times.tz_convert(None))
        frame.add_zoned_times(name, seconds, np.round(_seconds(local) - seconds))


def _seconds(times: pd.DatetimeIndex) -> Floats:
    return floats((times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
