"""From a pandas or polars frame, or a dict of arrays, to a pandas frame of one's own."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from pandas.api import types

from . import _native
from ._errors import Error

KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty"], "numbers"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "times"),
    **dict.fromkeys(["timedelta64", "timedelta"], "durations"),
    "boolean": "booleans",
    "categorical": "categories",
    "period": "periods",
    "string": "text",
}


def kind_of(column: pd.Series[Any]) -> str:
    inferred = types.infer_dtype(column)
    return KINDS.get(inferred, inferred)


def as_label(value: object) -> str:
    """A missing value turns integers into floats, which must not change their labels."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def is_indexed(column: object) -> TypeGuard[pd.Series[Any]]:
    return isinstance(column, pd.Series)


def column_names(data: Any) -> list[Any]:
    if isinstance(data, Mapping):
        return list(data)
    if isinstance(data, pd.DataFrame) or hasattr(data, "get_column"):
        return list(data.columns)
    raise TypeError(
        f"the data are a {type(data).__name__}; expected a pandas or polars DataFrame, "
        "or a dict of arrays"
    )


def used_columns(data: Any, formula: _native.Formula, others: dict[str, Any]) -> pd.DataFrame:
    """A copy of the columns that the formula may need and of `others`, with the rows' labels."""
    names = column_names(data)
    used = {str(name): data[name] for name in names if formula.uses(str(name))} | others
    arrays = {name: _series(name, one) for name, one in used.items() if not types.is_scalar(one)}
    indexed = {name: arrays[name] for name, one in used.items() if is_indexed(one)}
    lengths = {name: len(array) for name, array in arrays.items()}
    rows: pd.Index[Any]
    if isinstance(data, pd.DataFrame):
        rows = data.index
    elif own := [name for name in indexed if name not in others]:
        rows = indexed[own[0]].index
        _check_order(indexed, [name for name in arrays if name not in indexed])
    else:
        # `y ~ 1` uses no column of the rows that it predicts, and scalars alone are one row.
        unused = (len(data[name]) for name in names if not types.is_scalar(data[name]))
        rows, indexed = pd.RangeIndex(max(lengths.values()) if lengths else next(unused, 1)), {}
    for name, column in indexed.items():
        arrays[name], lengths[name] = _aligned(name, column, rows), len(rows)
    if set(lengths.values()) - {len(rows)}:
        raise Error(f"the columns differ in length: {lengths}")
    columns = used | {name: array.array for name, array in arrays.items()}
    return pd.DataFrame(columns, rows, copy=True)


def _check_order(indexed: dict[str, pd.Series[Any]], plain: list[str]) -> None:
    """Series of a dict are matched by index, which leaves no order for a plain array to follow."""
    (first, column), *rest = indexed.items()
    for name, other in rest:
        is_same = other.index.equals(column.index)
        if not is_same and (plain or len(other) != len(column)):
            raise Error(
                f"the series `{first}` and `{name}` differ in their index; "
                "put all the columns in one DataFrame"
            )


def _aligned(name: str, column: pd.Series[Any], rows: pd.Index[Any]) -> pd.Series[Any]:
    if column.index.equals(rows):
        return column
    if column.index.is_unique and rows.isin(column.index).all():
        return column.reindex(rows)
    raise Error(
        f"the index of `{name}` does not match that of the data; give it the same, "
        "or pass its `.to_numpy()` to match them by position"
    )


def _series(name: str, column: Any) -> pd.Series[Any]:
    if type(column).__module__.startswith("polars"):
        return _from_polars(column)
    if np.ndim(column) != 1:
        raise Error(f"the column `{name}` has shape {np.shape(column)}; expected one dimension")
    if isinstance(column, np.ndarray) and column.dtype == "datetime64[M]":
        return pd.Series(pd.DatetimeIndex(column.astype("datetime64[s]")).to_period("M"))
    series = pd.Series(column)
    # A missing value would turn integers into doubles, which merge long identifiers.
    if (
        isinstance(column, list | tuple)
        and series.hasnans
        and types.infer_dtype(column) == "integer"
    ):
        return pd.Series(column, dtype=object)
    return series


def _from_polars(column: Any) -> pd.Series[Any]:
    """polars' own conversion needs pyarrow."""
    values = column.to_numpy()
    if type(column.dtype).__name__ == "Enum":
        return pd.Series(pd.Categorical(values, list(column.dtype.categories)))
    if column.dtype.is_integer() and column.null_count():
        # NumPy would hold them as doubles, which merge long identifiers.
        return pd.Series(pd.array(column.to_list()))
    if zone := getattr(column.dtype, "time_zone", None):
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(zone)
    return pd.Series(values)


def in_zone_of(known: pd.Series[Any], new: pd.Series[Any]) -> pd.Series[Any]:
    """New times on the clock of the data's, if those have a zone."""
    if isinstance(known.dtype, pd.DatetimeTZDtype) and kind_of(new) in ("times", "text"):
        # Text that is not ISO's is left for Rust to read, or to refuse.
        with contextlib.suppress(ValueError):
            times = pd.to_datetime(new, format="ISO8601")
            move = times.dt.tz_convert if times.dt.tz else times.dt.tz_localize
            return move(known.dt.tz)
    return new
