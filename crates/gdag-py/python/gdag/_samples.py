"""The draws of Markov chains, and their diagnostics."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, Shape, as_seed, count, floats
from ._errors import Error
from ._stored import Stored

Method: TypeAlias = Literal["automatic", "independence", "random_walk", "nuts", "gibbs"]

ARVIZ_STATISTICS = {
    "lp": "log_density",
    "acceptance_rate": "acceptance",
    "diverging": "divergent",
    "step_size": "step_size",
}


class Settings(NamedTuple):
    draws: int
    chains: int
    seed: int
    method: Method
    warmup: int | None
    target_acceptance: float
    checkpoint: str | os.PathLike[str] | None
    checkpoint_interval: float

    def checked(self) -> Settings:
        count(self.draws, "`draws`")
        count(self.chains, "`chains`")
        count(self.warmup or 0, "`warmup`")
        if self.method not in get_args(Method):
            raise Error(f"the method is {self.method!r}; expected one of {get_args(Method)}")
        return self._replace(seed=as_seed(self.seed))


class Diagnosis(Stored):
    """Estimates and diagnostics of draws, as in R's `posterior`. It prints a table and a verdict.

    Attributes:
        variables: By name, each `mean`, `sd`, `rhat`, `ess_bulk`, `ess_tail` and `mcse_mean`, and
            the 5%, 50% and 95% quantiles `q5`, `median` and `q95`. NaN is undefined.
        chains: The number of chains.
        warnings: Each reason not to trust the draws, with what to do about it.
        converged: Whether there are no warnings.
    """

    def __init__(self, found: dict[str, Any]) -> None:
        self._text: str = found["text"]
        self.variables = pd.DataFrame(found["variables"], found["names"], dtype=float)
        self.chains: int = found["chains"]
        self.warnings: list[str] = found["warnings"]
        self.converged = not self.warnings

    def __repr__(self) -> str:
        return self._text


class Samples(Diagnosis):
    """The draws of a sampler, with their `Diagnosis`. Indexing by a name gives chains by draws.

    Attributes:
        draws: A row for each `chain` and `draw`, and a column for each variable.
        statistics: What the sampler did for each of those rows.
        method: The method that ran, which is never "automatic".
        warmup: The iterations that each chain discarded.
        means: The posterior means of the expressions that were given as `average`.
        variances: Their variances. Both have the parameters integrated out.
    """

    def __init__(
        self,
        run: dict[str, Any],
        shapes: Mapping[str, Shape] | None = None,
        averaged: Shape = (-1,),
    ) -> None:
        super().__init__(run["diagnosis"])
        names = self.variables.index
        self._extents = (self.chains, len(run["values"]) // (self.chains * len(names)))
        rows = pd.MultiIndex.from_product(list(map(range, self._extents)), names=["chain", "draw"])
        self._shapes = dict.fromkeys(names, ()) if shapes is None else shapes
        self.draws = pd.DataFrame(run["values"].reshape(len(rows), -1), rows, names)
        self.statistics = pd.DataFrame(run["statistics"], rows).astype({"step_size": float})
        self.method: Method = run["method"]
        self.warmup: int = run["warmup"]
        self.means: Floats = run["means"].reshape(averaged)
        self.variances: Floats = run["variances"].reshape(averaged)

    def __getitem__(self, name: str) -> Floats:
        if name not in self._shapes and name not in self.draws:
            raise KeyError(f"{name!r} is not among the variables, {list(self._shapes)}")
        shape = self._shapes.get(name, ())
        return self.draws[element_names(name, shape)].to_numpy().reshape(self._extents + shape)

    def to_arviz(self) -> Any:
        """The draws and the sampler's statistics for ArviZ, which must be installed.

        A variable called `chain` or `draw` gains an underscore. From ArviZ 1, whose trees allow no
        slash in a name, `I(x/10)` becomes `I(x÷10)`.
        """
        import arviz

        is_old = arviz.__version__.startswith("0.")
        posterior: dict[str, Floats] = {}
        for name in self._shapes:
            label = name if is_old else name.replace("/", "÷")
            while label in ("chain", "draw") or (label != name and label in self._shapes):
                label += "_"
            posterior[label] = self[name]
        groups = {
            "posterior": posterior,
            "sample_stats": {
                theirs: self.statistics[ours].to_numpy().reshape(self._extents)
                for theirs, ours in ARVIZ_STATISTICS.items()
                if self.statistics[ours].notna().any()
            },
        }
        return arviz.from_dict(**groups) if is_old else arviz.from_dict(groups)


def element_names(name: str, shape: Shape) -> list[str]:
    if not shape:
        return [name]
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(shape)]


def diagnose(draws: Mapping[str, ArrayLike]) -> Diagnosis:
    """Diagnoses any sampler's draws: for each name, an array of chains by draws."""
    arrays = [np.atleast_2d(floats(values)) for values in draws.values()]
    if len({array.shape for array in arrays}) != 1 or arrays[0].ndim != 2:
        raise Error("expected an array of chains by draws for each variable, all of one shape")
    return Diagnosis(_native.diagnose(list(draws), len(arrays[0]), np.stack(arrays, -1).ravel()))
