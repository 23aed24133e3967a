"""The solver's settings, and what a model costs."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from . import _native
from ._handles import ModelBase
from ._stored import VERSION, Stored

_Settings: TypeAlias = tuple[float, str, int, int | None]


class Cost(NamedTuple):
    """What conditioning a model takes.

    Attributes:
        entries: Nonzeros of the Cholesky factor.
        flops: Floating-point operations of one factorisation.
        inverse_flops: Further operations for all variances or a gradient.
        bytes: The memory of a factorisation.
        inverse_bytes: Further memory for all variances or a gradient.
    """

    entries: int
    flops: int
    inverse_flops: int
    bytes: int
    inverse_bytes: int


class Solver(Stored):
    """Settings for conditioning, with the analysis and memory of the last model conditioned.

    Every `Model` has one. Models that differ only in their numbers can share one, and then share
    its analysis. Threads that share one take turns.

    Args:
        tolerance: The relative error that every answer is within, from 1e-12 to 0.01.
        ordering: How the variables are ordered. The default tries several ways.
        workers: The number of cores that the ordering is chosen for. See also `set_threads`.
        memory_limit: The bytes past which work is refused; by default, those available.
    """

    def __init__(
        self,
        *,
        tolerance: float = 1e-6,
        ordering: Literal["automatic", "natural", "minimum_degree", "dissection"] = "automatic",
        workers: int = 4,
        memory_limit: float | None = None,
    ) -> None:
        limit = None if memory_limit is None else int(memory_limit)
        self._restore((tolerance, ordering, workers, limit), VERSION)

    # A copy or a pickle has the settings, but not the analysis.
    def _state(self) -> _Settings:
        return self._settings

    def _restore(self, state: _Settings, version: int) -> None:
        self._settings = state
        self._native = _native.Solver(*state)

    def __repr__(self) -> str:
        text = "Solver(tolerance={!r}, ordering={!r}, workers={!r}, memory_limit={!r})"
        return text.format(*self._settings)

    def analyse(self, model: ModelBase) -> Cost:
        """Orders and analyses `model`, and says what conditioning it will take."""
        return Cost(*self._native.analyse(model._native))
