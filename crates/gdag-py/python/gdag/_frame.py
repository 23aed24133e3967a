"""From a pandas or polars frame, or a dict of arrays, to Rust's typed columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from . import _native
from ._arrays import Floats, floats
from ._errors import Error

NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def used_columns(data: Any, formula: _native.Formula) -> pd.DataFrame:
    """A copy of the columns that the formula may need, with the rows' labels."""
    names = column_names(data)
    originals = {str(name): name for name in names if formula.uses(str(name))}
    columns = {name: _series(name, data[original]) for name, original in originals.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise Error(f"the columns differ in length: {lengths}")
    # `y ~ 1` uses no column of the rows that it predicts.
    length = max(lengths.values()) if lengths else len(data[names[0]]) if names else 0
    rows = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(length)
    return pd.DataFrame({name: column.array for name, column in columns.items()}, rows, copy=True)


def column_names(data: Any) -> list[Any]:
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, pd.DataFrame) or hasattr(data, "get_column"):
        return list(data.columns)
    raise TypeError(
        f"the data are a {type(data).__name__}; expected a pandas or polars DataFrame, "
        "or a dict of arrays"
    )


def appended(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Both tables' rows. Unlike pandas, this keeps the order of categories that differ."""
    joined = pd.concat([table, rows])
    for name in table.select_dtypes("category"):
        levels = dict.fromkeys([*table[name].cat.categories, *joined[name].dropna().unique()])
        joined[name] = pd.Categorical(joined[name], list(levels))
    return joined


def native_frame(table: pd.DataFrame, names: list[Any], graphs: Mapping[str, Any]) -> _native.Frame:
    frame = _native.Frame()
    for name in map(str, names):
        if name in table:
            _add_column(frame, name, table[name])
        else:
            frame.add_unused(name)
    for name, graph in graphs.items():
        _add_graph(frame, name, graph)
    return frame


def _series(name: str, column: Any) -> pd.Series[Any]:
    if type(column).__module__.startswith("polars"):
        return _from_polars(column)
    if np.ndim(column) != 1:
        raise Error(f"the column `{name}` has shape {np.shape(column)}; expected one dimension")
    if isinstance(column, np.ndarray) and column.dtype == "datetime64[M]":
        return pd.Series(pd.DatetimeIndex(column.astype("datetime64[s]")).to_period("M"))
    return pd.Series(column)


def _from_polars(column: Any) -> pd.Series[Any]:
    """polars' own conversion needs pyarrow."""
    values = column.to_numpy()
    if type(column.dtype).__name__ == "Enum":
        return pd.Series(pd.Categorical(values, list(column.dtype.categories)))
    if zone := getattr(column.dtype, "time_zone", None):
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(zone)
    return pd.Series(values)


def _add_column(frame: _native.Frame, name: str, column: pd.Series[Any]) -> None:
    kind = types.infer_dtype(column)
    if kind == "categorical":
        levels = [_label(level) for level in column.cat.categories]
        frame.add_categories(name, levels, np.asarray(column.cat.codes, np.int64))
    elif kind == "boolean":
        frame.add_booleans(name, floats(column))
    elif kind in NUMBERS:
        frame.add_numbers(name, floats(column))
    elif kind == "period":
        _add_periods(frame, name, pd.PeriodIndex(column))
    elif kind in ("datetime64", "datetime", "date"):
        frame.add_times(name, _seconds(pd.DatetimeIndex(column)))
    elif kind in ("timedelta64", "timedelta"):
        frame.add_numbers(name, floats(pd.TimedeltaIndex(column) / pd.Timedelta(days=1)))
    elif kind == "string":
        codes, labels = pd.factorize(column)
        frame.add_text(name, list(labels), codes.astype(np.int64))
    else:
        raise TypeError(
            f"the column `{name}` holds {kind} values; expected numbers, text, dates or categories"
        )


def _add_periods(frame: _native.Frame, name: str, periods: pd.PeriodIndex) -> None:
    starts = periods.to_timestamp()
    if periods.freqstr.lstrip("0123456789")[0] in "MQYA":
        frame.add_months(name, floats((starts.year - 1970) * 12 + starts.month - 1))
    else:
        frame.add_times(name, _seconds(starts))


def _seconds(times: pd.DatetimeIndex) -> Floats:
    if times.tz is not None:
        local = times.tz_localize(None)
        # Days are a step apart even when the clocks change, but hours follow real time.
        is_daily = (local - local.normalize()).nunique() <= 1
        times = local if is_daily else times.tz_convert(None)
    return floats((times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _label(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _add_graph(frame: _native.Frame, name: str, graph: Any) -> None:
    if isinstance(graph, Mapping):
        pairs = [(region, other) for region, others in graph.items() for other in others]
    else:
        pairs = list(graph.to_numpy() if hasattr(graph, "to_numpy") else graph)
    if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise Error(f"the graph `{name}` must be pairs of regions, or a dict of their neighbours")
    edges = [(_label(first), _label(second)) for first, second in pairs]
    frame.add_graph(name, edges, list(map(_label, graph)) if isinstance(graph, Mapping) else [])
