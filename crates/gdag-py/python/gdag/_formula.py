"""Fitting and sampling a formula."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from . import _native
from ._answers import Answers
from ._errors import Error
from ._fitted import Fitted
from ._prior import Prior
from ._problem import Problem
from ._samples import Method, Samples, Settings
from ._solver import Solver


class Scores(NamedTuple):
    """The means over the held-out rows, on the scale of the response as the formula writes it.

    Attributes:
        log_score: The log predictive density. Higher is better.
        crps: The continuous ranked probability score. Lower is better.
        rmse: The root mean square error.
        coverage: The share of readings within their 95% intervals.
        rows: The rows scored, which must agree between models that are compared.
        folds: The number of fits.
        unconverged: How many of them did not converge.
    """

    log_score: float
    crps: float
    rmse: float
    coverage: float
    rows: int
    folds: int
    unconverged: int


class FormulaSamples(Samples, Answers):
    """The `Samples` of a formula's fixed effects and parameters.

    Its predictions average over the draws of the parameters.

    Attributes:
        notes: What else a reader should know, such as which rows were left out.
    """

    def __init__(self, problem: Problem, settings: Settings, predict: bool) -> None:
        frame, solver = problem.frame(problem.table), problem.solver._native
        run, self.notes, self._points = problem.formula.sample(frame, solver, settings)
        super().__init__(run)
        self._problem = problem
        self._rows: pd.DataFrame | None = self.predict() if predict else None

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

    def _formula(self) -> _native.Formula:
        if "_problem" not in vars(self):
            raise Error("these draws were stored without their data; sample again to predict")
        return self._problem.formula

    def _answer(self, new: _native.Frame | None, query: str) -> _native._Answered:
        problem = self._problem
        frame, solver = problem.frame(problem.table), problem.solver._native
        return problem.formula.answer(frame, solver, self._points, new, query)

    def _state(self) -> dict[str, Any]:
        kept = vars(self).get("_problem")
        return vars(self) | ({"_problem": kept.state(has_data=True)} if kept else {})

    def _restore(self, state: dict[str, Any], version: int) -> None:
        vars(self).update(state)
        if "_problem" in state:
            self._problem = Problem.of(state["_problem"])

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])


def fit(
    formula: str,
    data: Any,
    *,
    weights: str | ArrayLike | None = None,
    noise_sd: str | ArrayLike | None = None,
    family: str | None = None,
    link: str | None = None,
    ml: bool | None = None,
    laplace: bool = False,
    dispersion: str | None = None,
    zero_inflation: str | None = None,
    censored_below: str | ArrayLike | None = None,
    censored_above: str | ArrayLike | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    graphs: Mapping[str, Any] | None = None,
    hold: Mapping[str, float] | None = None,
    integrate: bool = False,
    solver: Solver | None = None,
) -> Fitted:
    """Fits a formula, as in `fit("y ~ x + (1 | g) + ar1(day)", data)`.

    A row with a missing response is predicted, and one with a missing predictor is left out.

    Args:
        formula: R's notation, with lme4's random effects and terms for series and fields.
        data: A pandas or polars DataFrame, a dict of arrays, or an xarray grid.
        weights: A column, an expression or an array that divides each row's residual variance.
        noise_sd: A column, an expression, an array or a number that is each row's known noise.
        family: "gaussian", "poisson", "negative-binomial", "binomial", "gamma", "beta", "tweedie"
            or "student".
        link: "identity", "log", "logit", "probit" or "cloglog", if not the family's usual one.
        ml: Whether to fit by ML and not by REML. By default only a Gaussian fit is by REML.
        laplace: Keeps Laplace's approximation, even where the default would correct it.
        dispersion: Fixed effects, such as "~ sex", for the logarithm of the noise's sd or of the
            family's dispersion.
        zero_inflation: Fixed effects for the logit of an extra chance of zero.
        censored_below: A condition or an array that holds where the response is only a limit
            that the reading lies below.
        censored_above: Likewise, above.
        priors: Priors by the names in the summary. The fit is then the posterior mode.
        graphs: What `graph = "name"` in the formula stands for, in place of a file: pairs of
            regions, a dict from each region to its neighbours, or a sparse adjacency matrix of the
            regions 0, 1, ... An island has no neighbours, or a pair whose second is missing.
        hold: Values at which to hold parameters, by the names in the summary.
        integrate: Whether to average the effects and predictions over the parameters' posterior.
        solver: The settings to condition with.
    """
    problem = Problem(
        formula,
        data,
        weights=weights,
        noise_sd=noise_sd,
        family=family,
        link=link,
        ml=ml,
        laplace=laplace,
        dispersion=dispersion,
        zero_inflation=zero_inflation,
        censored_below=censored_below,
        censored_above=censored_above,
        priors=priors,
        graphs=graphs,
        hold=hold,
        solver=solver,
    )
    return Fitted(problem, problem.fit(problem.frame(problem.table), integrate))


def validate(formula: str, data: Any, hold_out: str, *, folds: int = 5, **options: Any) -> Scores:
    """Holds rows out, fits the rest afresh, and scores its predictions of them.

    Args:
        formula: As for `fit`.
        data: As for `fit`.
        hold_out: A condition such as "year > 2020", or groups such as "station".
        folds: The groups are dealt at random into at most so many, each held out in turn.
        options: Those of `fit`.
    """
    problem = Problem(formula, data, keep=[hold_out], **options)
    frame, solver = problem.frame(problem.table), problem.solver._native
    return Scores(**json.loads(problem.formula.validate(frame, solver, hold_out, folds)))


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
    **options: Any,
) -> FormulaSamples:
    """Draws a formula's parameters and fixed effects from their posterior.

    With `predict`, the result also has each row's `fitted` value and `fitted_sd`. The other
    arguments are those of `fit` and of `Model.sample`.
    """
    settings = Settings(
        draws, chains, seed, method, warmup, target_acceptance, checkpoint, checkpoint_interval
    ).checked()
    return FormulaSamples(Problem(formula, data, **options), settings, predict)
