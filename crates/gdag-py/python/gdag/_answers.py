"""Questions about rows, which a fit and a sample answer alike."""

from __future__ import annotations

import contextlib
import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from . import _native
from ._grids import as_table, shaped_like
from ._problem import Problem
from ._table import kind_of


class Answers:
    _problem: Problem

    def _formula(self) -> _native.Formula:
        raise NotImplementedError

    def _answer(self, new: _native.Frame | None, query: str) -> _native._Answered:
        raise NotImplementedError

    def predict(
        self,
        data: Any = None,
        *,
        without: str | Sequence[str] = (),
        intervals: bool = False,
        exceeds: float | None = None,
        residuals: bool = False,
        draws: int = 0,
        replicates: int = 0,
        seed: int = 0,
    ) -> Any:
        """The `fitted` value and `fitted_sd` of new rows, or else of the data's.

        New rows may have new groups, times and places. Nothing is fitted again. The result is a
        DataFrame, or an xarray Dataset for a grid.

        Args:
            data: A DataFrame, a dict of arrays or an xarray grid.
            without: Random terms to leave out, whose columns the rows need not have.
            intervals: Adds `response`, the mean on the data's scale, with `response_lower` and
                `response_upper`, and a new reading's `reading_lower` and `reading_upper`.
            exceeds: Adds `exceeds` and `reading_exceeds`, the chances that they pass this limit.
            residuals: Adds the data's quantile `residual`, standard normal if the model is right.
            draws: Adds so many joint draws of `fitted`, as `draw_1` and so on.
            replicates: Adds so many joint draws of new readings, as `replicate_1` and so on.
            seed: Decides every draw.
        """
        asked = {"intervals": intervals, "exceeds": exceeds, "residuals": residuals}
        query = as_query(without, draws=draws, replicates=replicates, seed=seed, **asked)
        new, rows = self._new_rows(data, query)
        columns, _, _, notes = self._answer(new, as_json(query))
        table = pd.DataFrame(dict(columns), rows.index, copy=False)
        if data is not None:
            _warn(table["fitted"], notes)
        return shaped_like(data, table)

    def summarise(
        self,
        data: Any,
        by: str = "1",
        *,
        area: str | None = None,
        without: str | Sequence[str] = (),
        exceeds: float | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """The `mean` and `total` of the rows' `response` by group, with sds and 95% intervals.

        Args:
            data: The rows, as for `predict`.
            by: The groups, such as "region:year". By default all the rows are one.
            area: A column or an expression that weighs each row.
            without: As for `predict`.
            exceeds: Adds `exceeds`, the chance that the group's mean passes this limit.
            seed: Decides the draws that the intervals come from.
        """
        query = as_query(without, by=by, area=area, exceeds=exceeds, seed=seed)
        new, rows = self._new_rows(data, query)
        columns, labels, groups, notes = self._answer(new, as_json(query))
        _warn(pd.Series(columns[0][1], rows.index), notes)
        levels = [typed_like(rows, pd.Index(values, name=name)) for name, values in labels]
        return pd.DataFrame(dict(groups), index_of(levels) if levels else None)

    def _new_rows(
        self, data: Any, query: dict[str, Any]
    ) -> tuple[_native.Frame | None, pd.DataFrame]:
        if data is None:
            return None, pd.DataFrame(index=self._problem.rows)
        kept = [query[key] for key in ("by", "area") if query.get(key)]
        formula = self._formula().keep(kept)
        return self._problem.new_rows(as_table(data), formula, bool(query["without"]))


def as_query(without: str | Sequence[str], **asked: Any) -> dict[str, Any]:
    return {"without": [without] if isinstance(without, str) else list(without)} | asked


def as_json(query: dict[str, Any]) -> str:
    return json.dumps(query, allow_nan=False, default=lambda number: number.item())


def index_of(levels: list[pd.Index[Any]]) -> pd.Index[Any]:
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def typed_like(data: pd.DataFrame, labels: pd.Index[Any]) -> pd.Index[Any]:
    """Rust names groups by text, but users look them up and join them by the column's values."""
    if labels.name not in data:
        return labels
    column = data[labels.name]
    values = pd.Series(column.cat.categories) if column.dtype == "category" else column
    # A graph may have further regions, whose names are of another kind.
    with contextlib.suppress(ValueError):
        if kind_of(values) == "numbers" and values.dtype != object:
            return pd.Index(pd.to_numeric(list(labels)), name=labels.name)
        if types.infer_dtype(values) == "integer":
            return pd.Index(list(map(int, labels)), name=labels.name)
        if types.is_datetime64_dtype(values):
            return pd.DatetimeIndex(labels)
    return labels


def _warn(fitted: pd.Series[float], notes: list[str]) -> None:
    if len(lacking := fitted.index[np.isnan(fitted)]):
        count = f"{len(lacking)} of the new rows are not predicted, the first at {lacking[0]}."
        notes = [count, *notes]
    if notes:
        warnings.warn(" ".join(notes), stacklevel=3)
