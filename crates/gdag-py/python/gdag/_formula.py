"""Fitting and sampling a formula."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ._fitted import Fitted
from ._prior import Prior
from ._problem import Problem
from ._samples import Method, Samples, Settings
from ._solver import Solver


class FormulaSamples(Samples):
    """The `Samples` of a formula's fixed effects and parameters.

    Attributes:
        notes: What else a reader should know, such as which rows were left out.
    """

    def __init__(self, problem: Problem, settings: Settings, predict: bool) -> None:
        frame, solver = problem.frame(problem.table), problem.solver._native
        run, self.notes, *moments = problem.formula.sample(frame, solver, settings, predict)
        super().__init__(run)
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
    weights: str | ArrayLike | None = None,
    noise_sd: str | ArrayLike | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    graphs: Mapping[str, Any] | None = None,
    solver: Solver | None = None,
) -> Fitted:
    """Fits a formula by REML, as in `fit("y ~ x + (1 | g) + ar1(day)", data)`.

    A row with a missing response is predicted, and one with a missing predictor is left out.

    Args:
        formula: R's notation, with lme4's random effects and terms for series and fields.
        data: A pandas or polars DataFrame, or a dict of arrays.
        weights: A column, an expression or an array that divides each row's residual variance.
        noise_sd: A column, an expression, an array or a number that is each row's known noise.
        priors: Priors by the names in the summary. The fit is then the posterior mode.
        graphs: What `graph = "name"` in the formula stands for, in place of a file: pairs of
            regions, a dict from each region to its neighbours, or a sparse adjacency matrix of the
            regions 0, 1, ... An island has no neighbours, or a pair whose second is missing.
        solver: The settings to condition with.
    """
    return Fitted(Problem(formula, data, weights, noise_sd, priors, graphs, solver))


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
    weights: str | ArrayLike | None = None,
    noise_sd: str | ArrayLike | None = None,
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
    problem = Problem(formula, data, weights, noise_sd, priors, graphs, solver)
    return FormulaSamples(problem, settings, predict)
