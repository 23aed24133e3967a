"""A formula at the estimates of its parameters."""

from __future__ import annotations

import contextlib
import json
import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from . import _native
from ._errors import Error
from ._problem import Problem


class LeaveOneOut(NamedTuple):
    """The scores of exact leave-one-out cross-validation.

    Attributes:
        log_score: The sum of the responses' log predictive densities. Higher is better.
        rmse: The root mean square of the errors of prediction.
        rows: The number of rows scored. One that alone determines a fixed effect is not.
    """

    log_score: float
    rmse: float
    rows: int


class Fitted:
    """A formula at the estimates of its parameters. Print it for a summary.

    It pickles with all its results and the columns that it was fitted to, so it can still predict.

    Attributes:
        formula: As R would print it.
        method: "reml", or "posterior_mode" if a parameter has a prior.
        log_marginal_likelihood: With flat fixed effects, this is lme4's REML log likelihood.
        residual_sd: The noise of a row of weight 1, or None if the noise was known.
        converged: Whether the estimates are a maximum. If not, they are the best point found.
        evaluations: How often the likelihood was evaluated.
        observed: The number of rows that were fitted.
        predicted: The number of other rows that have a prediction.
        fixed: By name, each fixed effect's `mean`, `sd`, and 95% interval from `lower` to `upper`.
        parameters: By name, each standard deviation, correlation and range: its `estimate`, `sd`,
            `lower`, `upper` and `status`.
        aliased: The fixed effects that were dropped, since earlier ones span them.
        notes: What else a reader should know, such as which rows were left out.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._values = self._native.values()
        self._json, self._text = self._native.summary()
        summary = self.to_dict()
        self.formula: str = summary["formula"]
        self.method: str = summary["method"]
        self.log_marginal_likelihood: float = summary["log_marginal_likelihood"]
        self.residual_sd: float | None = summary["residual_sd"]
        self.converged: bool = summary["converged"]
        self.evaluations: int = summary["evaluations"]
        self.observed: int = summary["observed"]
        self.predicted: int = summary["predicted"]
        self.fixed = _by_name(summary["fixed"], "mean")
        self.parameters = _by_name(summary["parameters"], "estimate", "status")
        self.aliased: list[str] = summary["aliased"]
        self.notes: list[str] = summary["notes"]

    @cached_property
    def _native(self) -> _native.Fitted:
        return self._problem.fit(self._problem.frame(self._problem.table))

    @cached_property
    def fitted(self) -> pd.Series[float]:
        """The mean of each row, which is a prediction where the response is missing."""
        return pd.Series(self._native.means(), self._problem.table.index, name="fitted")

    @cached_property
    def fitted_sd(self) -> pd.Series[float]:
        """The standard deviation of each `fitted` value. It leaves out a new response's noise."""
        return pd.Series(self._native.sds(), self._problem.table.index, name="fitted_sd")

    @cached_property
    def residuals(self) -> pd.Series[float]:
        """The response, after any transformation, less the `fitted` value."""
        return (-self.fitted + self._native.response()).rename("residual")

    @cached_property
    def components(self) -> dict[str, pd.DataFrame]:
        """For each random term, the `mean` and `sd` of its values, by group, time or place."""
        tables: dict[str, pd.DataFrame] = {}
        for name, dimensions, means, sds in self._native.components():
            table = pd.DataFrame(
                {"mean": means, "sd": sds}, _labels(dimensions, self._problem.table)
            )
            # The terms of `(x || g)` share a name.
            tables[name] = pd.concat([tables[name], table]) if name in tables else table
        return tables

    @cached_property
    def leave_one_out(self) -> LeaveOneOut:
        """How well each response is predicted from the others, at the estimated parameters.

        Unlike REML's likelihood, this compares models with different fixed effects.
        """
        return LeaveOneOut(*self._native.leave_one_out())

    def predict(self, data: Any) -> pd.DataFrame:
        """The `fitted` value and `fitted_sd` of new rows, whose responses are ignored.

        They may have new groups, times and places. Nothing is fitted again.
        """
        problem = self._problem
        new, rows = problem.new_rows(data)
        if "_native" in vars(self):
            means, sds, notes = self._native.predict(new)
        else:
            frame, solver = problem.frame(problem.table), problem.solver._native
            means, sds, notes = problem.formula.predict(frame, solver, self._values, new)
        if len(lacking := rows[np.isnan(means)]):
            count = f"{len(lacking)} of the new rows are not predicted, the first at {lacking[0]}."
            notes = [count, *notes]
        if notes:
            warnings.warn(" ".join(notes), stacklevel=2)
        return pd.DataFrame({"fitted": means, "fitted_sd": sds}, rows)

    def to_dict(self) -> dict[str, Any]:
        """The summary as `gdag fit --json` prints it."""
        return dict(json.loads(self._json))

    def __getstate__(self) -> dict[str, Any]:
        # The factor does not pickle, so everything that needs it is asked for now. What is refused
        # now will be refused by the loaded fit too, after it has fitted again.
        for name in ["fitted", "fitted_sd", "residuals", "components", "leave_one_out"]:
            with contextlib.suppress(Error):
                getattr(self, name)
        state = vars(self).copy()
        state.pop("_native", None)
        return state

    def __repr__(self) -> str:
        return self._text


def _by_name(rows: dict[str, dict[str, Any]], centre: str, *others: str) -> pd.DataFrame:
    numbers = [centre, "sd", "lower", "upper"]
    table = pd.DataFrame(list(rows.values()), list(rows), [*numbers, *others])
    return table.astype(dict.fromkeys(numbers, float))


def _labels(dimensions: list[list[_native._Coordinate]], data: pd.DataFrame) -> pd.Index[Any]:
    """The coordinates of each element of an array whose last index runs fastest."""
    shape = [len(coordinates[0][2]) for coordinates in dimensions]
    levels: list[pd.Index[Any]] = []
    for coordinates, positions in zip(dimensions, np.indices(shape), strict=True):
        for name, is_time, values in coordinates:
            labels: pd.Index[Any] = pd.Index(values, name=name)
            if is_time:
                # Seconds since 1970 are too rough for nanoseconds.
                labels = pd.to_datetime(labels, unit="s").round("us")
            elif name in data:
                labels = _typed_like(data[name], labels)
            levels.append(labels[positions.ravel()])
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def _typed_like(column: pd.Series[Any], labels: pd.Index[Any]) -> pd.Index[Any]:
    """Rust names groups by text, but users look them up and join them by the column's values."""
    values = column.cat.categories if column.dtype == "category" else column
    # A graph may have further regions, whose names are of another kind.
    with contextlib.suppress(ValueError):
        if types.is_any_real_numeric_dtype(values):
            return pd.Index(pd.to_numeric(list(labels)), name=labels.name)
        if types.is_datetime64_dtype(values):
            return pd.DatetimeIndex(labels)
    return labels
