"""Point estimates of a model's parameters."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd

from ._arrays import Floats
from ._expression import Parameter
from ._stored import Stored


class Estimates(Stored):
    """The result of a search for a maximum. Print it for a table, or index it by a parameter.

    It knows the parameters by name, so it pickles, and serves a model that is built again.

    Attributes:
        values: The estimates, in the order of `Model.parameters`.
        parameters: By name, each `estimate`, its standard error `sd` and its `standing`. There is
            no standard error on a bound, or where the likelihood is flat.
        covariance: The covariance matrix of the estimates that have standard errors.
        log_marginal_likelihood: At the estimates, without the parameters' priors.
        converged: Whether the estimates are a maximum. If not, they are the best point found.
        convergence: Why the search ended.
        evaluations: How often the likelihood and its gradient were evaluated.
        approximation: For a model with families, the `method` that integrated the nodes out, the
            `laplace_shift` and `estimated_error` in standard errors, and whether it is `trusted`.
    """

    # Earlier pickles lack it.
    approximation: dict[str, Any] | None = None

    def __init__(self, parameters: list[str], found: dict[str, Any]) -> None:
        names = pd.Index(parameters)
        self._text: str = found["text"]
        self.values: Floats = np.array(found["values"])
        self.covariance = pd.DataFrame(found["covariance"], names, names, dtype=float)
        sds = np.sqrt(np.diag(self.covariance))
        columns = {"estimate": self.values, "sd": sds, "standing": found["standings"]}
        self.parameters = pd.DataFrame(columns, names)
        self.log_marginal_likelihood: float = found["log_marginal_likelihood"]
        self.converged: bool = found["converged"]
        self.convergence: str = found["convergence"]
        self.evaluations: int = found["evaluations"]
        self.approximation = json.loads(found["approximation"])

    def __getitem__(self, parameter: Parameter | str) -> float:
        name = parameter.name if isinstance(parameter, Parameter) else parameter
        if name not in self.parameters.index:
            raise KeyError(f"{name!r} is not among the parameters, {list(self.parameters.index)}")
        return float(self.parameters["estimate"][name])

    def __repr__(self) -> str:
        return self._text
