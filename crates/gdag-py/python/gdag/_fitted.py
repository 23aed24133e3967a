"""A formula at the estimates of its parameters."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from . import _native
from ._answers import Answers, as_json, as_query, index_of, typed_like
from ._figure import Figure
from ._problem import Problem
from ._solver import Solver
from ._stored import Stored

if TYPE_CHECKING:
    from ._native import Formula, Frame, _Answered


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


class Fitted(Stored, Answers):
    """A formula at the estimates of its parameters. Print it for a summary.

    It pickles, or `save` writes it for any interface, with the columns that it was fitted to.

    Attributes:
        formula: As R would print it.
        method: "reml", "ml", "posterior_mode" if a parameter has a prior, or "integrated".
        log_marginal_likelihood: With flat fixed effects, this is lme4's REML log likelihood.
        residual_sd: The noise of a row of weight 1, or None if the noise was known.
        converged: Whether the estimates are a maximum. If not, they are the best point found.
        evaluations: How often the likelihood was evaluated.
        observed: The number of rows that were fitted.
        predicted: The number of other rows that have a prediction.
        fixed: By name, each fixed effect's `mean`, `sd`, 95% interval from `lower` to `upper`,
            Satterthwaite's `df` and `p_value`.
        parameters: By name, each standard deviation, correlation and range: its `estimate`, `sd`,
            `lower`, `upper` and `status`.
        aliased: The fixed effects that were dropped, since earlier ones span them.
        notes: What else a reader should know, such as which rows were left out.
    """

    #: The bytes of the saved fit, in one that was unpickled and has not yet needed them.
    _saved: bytes | None = None

    def __init__(self, problem: Problem, native: _native.Fitted | None = None) -> None:
        self._problem = problem
        self._native = native or problem.fit(problem.frame(problem.table))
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
        self.fixed = _effects(summary["fixed"])
        self.parameters = _by_name(summary["parameters"], "estimate", "status")
        self.aliased: list[str] = summary["aliased"]
        self.notes: list[str] = summary["notes"]

    @cached_property
    def _native(self) -> _native.Fitted:
        if self._saved is not None:
            return _native.Fitted.from_bytes(self._saved, self._problem.solver._native)
        # A pickle of 0.1.0 holds its results and its estimates, but not their covariance.
        return self._problem.fit(self._problem.frame(self._problem.table))

    @cached_property
    def fitted(self) -> pd.Series[float]:
        """The linear predictor of each row, which is a prediction where the response is missing."""
        return pd.Series(self._native.means(), self._problem.rows, name="fitted")

    @cached_property
    def fitted_sd(self) -> pd.Series[float]:
        """The standard deviation of each `fitted` value. It leaves out a new response's noise."""
        return pd.Series(self._native.sds(), self._problem.rows, name="fitted_sd")

    @cached_property
    def residuals(self) -> pd.Series[float]:
        """The response, after any transformation, less its `fitted` value or its expectation."""
        if self.to_dict().get("link", "identity") != "identity":
            expected: pd.Series[float] = self.predict()["response"]
        else:
            expected = self.fitted
        return (-expected + self._native.response()).rename("residual")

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

    def plot(self, data: Any = None, *, without: str | Sequence[str] = ()) -> Figure:
        """The terms and the residuals, and a map or a series of the predictions for `data`."""
        query = as_query(without)
        new, _ = self._new_rows(data, query)
        return Figure(partial(self._native.plot, new, as_json(query)))

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, unless the fit has priors or did not converge."""
        return self.to_dict().get("aic")

    @property
    def log_evidence(self) -> float | None:
        """The likelihood's integral over the priors, of a fit with `integrate`."""
        return dict(self.to_dict().get("integration") or {}).get("log_evidence")

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of the fixed effects."""
        return pd.DataFrame(self._native.covariance(), self.fixed.index, self.fixed.index)

    def contrast(self, *contrasts: str) -> pd.DataFrame:
        """Sums of multiples of fixed effects, such as "dietC - dietB", in the form of `fixed`."""
        return _effects({text: json.loads(self._native.contrast(text)) for text in contrasts})

    def test(self, *hypotheses: str) -> pd.DataFrame:
        """The `f`, `df`, `denominator_df` and `p_value` of a joint test of each hypothesis.

        That is a whole term, such as "diet", or contrasts with commas between them.
        """
        rows = [json.loads(self._native.test(text)) for text in hypotheses]
        return pd.DataFrame(rows, list(hypotheses), dtype=float)

    def profile(self, *names: str) -> pd.DataFrame:
        """The `lower` and `upper` end of the 95% profile interval of these or all parameters."""
        chosen = list(names or self.parameters.index)
        return pd.DataFrame(map(self._native.profile, chosen), chosen, ["lower", "upper"])

    def to_dict(self) -> dict[str, Any]:
        """The summary as `gdag fit --json` prints it."""
        return dict(json.loads(self._json))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fit for `gdag.load`, `gdag predict`, R or Rust. It holds the data too."""
        self._native.save(path)

    def _is_legacy(self) -> bool:
        return self._saved is None and "_native" not in vars(self)

    def _formula(self) -> Formula:
        return self._problem.formula if self._is_legacy() else self._native.formula()

    def _answer(self, new: Frame | None, query: str) -> _Answered:
        if not self._is_legacy():
            return self._native.answer(new, query)
        problem = self._problem
        data = problem.frame(problem.table), problem.solver._native
        found = problem.formula.log_marginal_likelihood(*data, self._values)
        if math.isclose(found, self.log_marginal_likelihood, abs_tol=1e-4):
            return problem.formula.answer(*data, [(1.0, self._values)], new, query)
        answered = self._native.answer(new, query)
        answered[3].append("The formula has changed its meaning, and was fitted again.")
        return answered

    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = vars(self) | {
            "_problem": self._problem.state(has_data=self._is_legacy())
        }
        if "_native" in state:
            state["_saved"] = state.pop("_native").to_bytes()
        return state

    def _restore(self, state: dict[str, Any], version: int) -> None:
        vars(self).update(state)
        self._problem = self._problem.upgraded() if version == 0 else Problem.of(state["_problem"])

    def __repr__(self) -> str:
        return self._text


def load(path: str | os.PathLike[str], *, solver: Solver | None = None) -> Fitted:
    """Opens a fit that any interface saved, without fitting again. Its rows count from 0."""
    solver = solver or Solver()
    native = _native.Fitted.open(path, solver._native)
    table, rows = pd.DataFrame(columns=native.columns()), pd.RangeIndex(len(native.response()))
    return Fitted(Problem.of({"table": table, "rows": rows, "solver": solver}), native)


def compare(*fits: Fitted) -> pd.DataFrame:
    """The `aic` and `bic` of each fit, and a likelihood-ratio test against the next smaller.

    Fits whose likelihoods do not mean the same are refused, such as REML fits with other fixed
    effects. The table's `attrs["notes"]` say what else a reader should know.
    """
    found = json.loads(_native.Fitted.compare([fit._native for fit in fits]))
    table = pd.DataFrame(found["fits"]).set_index("formula").astype(float)
    table.attrs["notes"] = found["notes"]
    return table


def _effects(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    return _by_name(rows, "mean", "df", "p_value").astype(float)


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
            else:
                labels = typed_like(data, labels)
            levels.append(labels[positions.ravel()])
    return index_of(levels)
