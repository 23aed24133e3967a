"""Fitting and sampling a formula."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._errors import Error
from ._frame import appended, column_names, native_frame, used_columns
from ._prior import Prior
from ._samples import Method, Samples, Settings
from ._solver import Solver


class _Problem:
    """A formula with its settings and a copy of its data."""

    def __init__(
        self,
        formula: str,
        data: Any,
        weights: str | None,
        noise_sd: str | float | None,
        priors: Mapping[str, Prior | str] | None,
        graphs: Mapping[str, Any] | None,
        solver: Solver | None,
    ) -> None:
        if not isinstance(noise_sd, str | float | int | None):
            raise TypeError("`noise_sd` must be a number, a column's name or an expression")
        written = [(name, str(prior)) for name, prior in (priors or {}).items()]
        known = None if noise_sd is None else str(noise_sd)
        self.formula = _native.Formula(formula, weights, known, written)
        self.names = column_names(data)
        self.table = used_columns(data, self.formula)
        self.graphs = graphs or {}
        self.solver = (solver or Solver())._native

    def frame(self, table: pd.DataFrame) -> _native.Frame:
        return native_frame(table, self.names, self.graphs)

    def fit(self, table: pd.DataFrame) -> _native.Fitted:
        return self.formula.fit(self.frame(table), self.solver)


class Fitted:
    """A formula at the estimates of its parameters. Print it for a summary.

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

    def __init__(self, problem: _Problem) -> None:
        self._problem = problem
        self._native = problem.fit(problem.table)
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
            table = pd.DataFrame({"mean": means, "sd": sds}, _labels(dimensions))
            # The terms of `(x || g)` share a name.
            tables[name] = pd.concat([tables[name], table]) if name in tables else table
        return tables

    def predict(self, data: Any) -> pd.DataFrame:
        """The `fitted` value and `fitted_sd` of new rows, whose responses are ignored.

        New times and places add nodes to the model, so this fits it again. Rows that are given to
        `fit` with a missing response are predicted without that cost.
        """
        problem, known = self._problem, len(self._problem.table)
        rows = used_columns(data, problem.formula)
        sides = self.formula.split("~", 1)
        response, predictors = (
            _columns_in(problem.table, side) for side in (f"{sides[0]} ~ 1", f"I(0) ~ {sides[1]}")
        )
        # A `.` among the predictors claims the response too.
        ignored = response - predictors or response
        if missing := sorted(predictors - ignored - set(rows)):
            raise Error(f"the new rows lack the columns {missing}")
        fitted = problem.fit(appended(problem.table, rows.drop(columns=list(ignored & set(rows)))))
        columns = {"fitted": fitted.means()[known:], "fitted_sd": fitted.sds()[known:]}
        return pd.DataFrame(columns, rows.index)

    def to_dict(self) -> dict[str, Any]:
        """The summary as `gdag fit --json` prints it."""
        return dict(json.loads(self._json))

    def __repr__(self) -> str:
        return self._text


class FormulaSamples(Samples):
    """The `Samples` of a formula's fixed effects and parameters.

    Attributes:
        notes: What else a reader should know, such as which rows were left out.
    """

    def __init__(self, problem: _Problem, settings: Settings, predict: bool) -> None:
        frame = problem.frame(problem.table)
        run, self.notes, *moments = problem.formula.sample(frame, problem.solver, settings, predict)
        super().__init__(run, settings.chains)
        columns = dict(zip(["fitted", "fitted_sd"], moments, strict=True))
        self._rows = pd.DataFrame(columns, problem.table.index) if predict else None

    @property
    def fitted(self) -> pd.Series[float]:
        """The posterior mean of each row, which is a prediction where the response is missing."""
        return self._column("fitted")

    @property
    def fitted_sd(self) -> pd.Series[float]:
        """The standard deviation of each `fitted` value, with the parameters' uncertainty."""
        return self._column("fitted_sd")

    def _column(self, name: str) -> pd.Series[float]:
        if self._rows is None:
            raise AttributeError(f"`{name}` is found only by `sample(..., predict=True)`")
        return self._rows[name]

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])


def fit(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    noise_sd: str | float | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    graphs: Mapping[str, Any] | None = None,
    solver: Solver | None = None,
) -> Fitted:
    """Fits a formula by REML, as in `fit("y ~ x + (1 | g) + ar1(day)", data)`.

    A row with a missing response is predicted, and one with a missing predictor is left out.

    Args:
        formula: R's notation, with lme4's random effects and terms for series and fields.
        data: A pandas or polars DataFrame, or a dict of arrays.
        weights: A column or an expression that divides each row's residual variance.
        noise_sd: A column, an expression or a number that is each row's known noise.
        priors: Priors by the names in the summary. The fit is then the posterior mode.
        graphs: What `graph = "name"` in the formula stands for, in place of a file: pairs of
            regions, or a dict from each region to its neighbours.
        solver: The settings to condition with.
    """
    return Fitted(_Problem(formula, data, weights, noise_sd, priors, graphs, solver))


def sample(
    formula: str,
    data: Any,
    *,
    predict: bool = False,
    draws: int = 1000,
    chains: int = 4,
    seed: int = 0,
    method: Method = "automatic",
    warmup: int | None = None,
    target_acceptance: float = 0.9,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_interval: float = 60.0,
    weights: str | None = None,
    noise_sd: str | float | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    graphs: Mapping[str, Any] | None = None,
    solver: Solver | None = None,
) -> FormulaSamples:
    """Draws a formula's parameters and fixed effects from their posterior.

    With `predict`, the result also has each row's `fitted` value and `fitted_sd`. The other
    arguments are those of `fit` and of `Model.sample`.
    """
    settings = Settings(
        draws, chains, seed, method, warmup, target_acceptance, checkpoint, checkpoint_interval
    ).checked()
    problem = _Problem(formula, data, weights, noise_sd, priors, graphs, solver)
    return FormulaSamples(problem, settings, predict)


def _columns_in(table: pd.DataFrame, formula: str) -> set[str]:
    return set(filter(_native.Formula(formula, None, None, []).uses, table.columns))


def _by_name(rows: dict[str, dict[str, Any]], centre: str, *others: str) -> pd.DataFrame:
    numbers = [centre, "sd", "lower", "upper"]
    table = pd.DataFrame(list(rows.values()), list(rows), [*numbers, *others])
    return table.astype(dict.fromkeys(numbers, float))


def _labels(dimensions: list[list[_native._Coordinate]]) -> pd.Index[Any]:
    """The coordinates of each element of an array whose last index runs fastest."""
    shape = [len(coordinates[0][2]) for coordinates in dimensions]
    levels: list[pd.Index[Any]] = []
    for coordinates, positions in zip(dimensions, np.indices(shape), strict=True):
        for name, is_time, values in coordinates:
            labels: pd.Index[Any] = pd.Index(values, name=name)
            if is_time:
                # Seconds since 1970 are too rough for nanoseconds.
                labels = pd.to_datetime(labels, unit="s").round("us")
            levels.append(labels[positions.ravel()])
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
