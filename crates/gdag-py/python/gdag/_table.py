"""From a pandas or polars frame, or a dict of arrays, to a pandas frame of one's own."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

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
    lengths = {name: len(array) for name, array in arrays.items()}
    if len(set(lengths.values())) > 1:
        raise Error(f"the columns differ in length: {lengths}")
    # `y ~ 1` uses no column of the rows that it predicts, and scalars alone are one row.
    unused = (len(data[name]) for name in names if not types.is_scalar(data[name]))
    length = max(lengths.values()) if lengths else next(unused, 1)
    rows = data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(length)
    columns = used | {name: array.array for name, array in arrays.items()}
    return pd.DataFrame(columns, rows, copy=True)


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
    if column.dtype.is_integer() and column.null_count():
        # NumPy would hold them as doubles, which merge long identifiers.
        return pd.Series(pd.array(column.to_list()))
    if zone := getattr(column.dtype, "time_zone", None):
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(zone)
    return pd.Series(values)


def stacked(rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """New `rows` above those of `table`, with its columns, kinds of value and order of levels."""

    def column(name: str) -> pd.Series[Any]:
        known = table[name].reset_index(drop=True)
        if name not in rows or rows[name].isna().all():
            return known.reindex(range(-len(rows), len(known))).reset_index(drop=True)
        new = rows[name].astype(object) if rows[name].dtype == "category" else rows[name]
        if known.dtype != "category":
            return pd.concat(_alike(name, new, known), ignore_index=True)
        new, levels = _alike(name, new, pd.Series(known.cat.categories))
        known = known.cat.rename_categories(list(levels))
        known = known.cat.add_categories(list(new[~new.isin(levels)].dropna().unique()))
        return pd.concat([new.astype(known.dtype), known], ignore_index=True)

    return pd.DataFrame({name: column(name) for name in table.columns})


def _alike(name: str, new: pd.Series[Any], known: pd.Series[Any]) -> list[pd.Series[Any]]:
    """Both columns with one kind of value, in which equal labels are equal."""
    kinds = kind_of(new), kind_of(known)
    if "times" in kinds and set(kinds) <= {"times", "text"}:
        with contextlib.suppress(ValueError):
            new, known = (pd.to_datetime(times, format="ISO8601") for times in (new, known))
            zone = known.dt.tz
            return [new.dt.tz_convert(zone) if new.dt.tz else new.dt.tz_localize(zone), known]
    elif kinds == ("text", "numbers"):
        with contextlib.suppress(ValueError):
            return [pd.to_numeric(new), known]
        # A group called "new" among numbered ones. In a covariate, Rust refuses the text.
        return [new, known.astype(object).map(as_label, na_action="ignore")]
    elif kinds[0] == kinds[1]:
        return [new, known]
    raise Error(f"the column `{name}` holds {kinds[0]} in the new rows, but {kinds[1]} in the data")
