"""Prior distributions of single parameters."""

from __future__ import annotations

from . import _native
from ._stored import Stored


class Prior(Stored):
    """The prior of one parameter, from one of the static methods. Its support also bounds a fit."""

    def __init__(self, family: str, *numbers: float) -> None:
        self._native = _native.Prior(family, numbers)
        self._family, self._numbers = family, tuple(map(float, numbers))

    @staticmethod
    def normal(mean: float, sd: float) -> Prior:
        """A normal distribution."""
        return Prior("normal", mean, sd)

    @staticmethod
    def half_normal(scale: float) -> Prior:
        """The absolute value of a normal with mean zero and standard deviation `scale`."""
        return Prior("half_normal", scale)

    @staticmethod
    def log_normal(mean: float, sd: float) -> Prior:
        """A positive number whose logarithm is normal with this mean and standard deviation."""
        return Prior("log_normal", mean, sd)

    @staticmethod
    def uniform(lower: float, upper: float) -> Prior:
        """A uniform distribution between two finite bounds."""
        return Prior("uniform", lower, upper)

    @staticmethod
    def beta(alpha: float, beta: float) -> Prior:
        """A beta distribution on the unit interval, with mean `alpha / (alpha + beta)`."""
        return Prior("beta", alpha, beta)

    @staticmethod
    def gamma(shape: float, rate: float) -> Prior:
        """A gamma distribution with mean `shape / rate`, the conjugate prior of a precision."""
        return Prior("gamma", shape, rate)

    @staticmethod
    def exponential(rate: float) -> Prior:
        """An exponential distribution with mean `1 / rate`."""
        return Prior("exponential", rate)

    @staticmethod
    def pc_sd(above: float, probability: float) -> Prior:
        """The penalised-complexity prior of an sd that is `above` with this probability."""
        return Prior("pc_sd", above, probability)

    @staticmethod
    def pc_range(below: float, probability: float) -> Prior:
        """That of a range in two dimensions that is `below` with this probability."""
        return Prior("pc_range", below, probability)

    @staticmethod
    def pc_cor0(beyond: float, probability: float) -> Prior:
        """That of a correlation that shrinks to 0, and whose size is `beyond` with this chance."""
        return Prior("pc_cor0", beyond, probability)

    @staticmethod
    def pc_cor1(above: float, probability: float) -> Prior:
        """That of a correlation that shrinks to 1, and is `above` with this probability."""
        return Prior("pc_cor1", above, probability)

    @staticmethod
    def flat() -> Prior:
        """The improper prior whose density is one everywhere."""
        return Prior("flat")

    @staticmethod
    def flat_positive() -> Prior:
        """The improper prior whose density is one from zero upwards."""
        return Prior("flat_positive")

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the support, which are infinite where it has none."""
        return self._native.bounds()

    def log_density(self, value: float) -> float:
        """The normalised log density, which is minus infinity outside the support."""
        return self._native.log_density(value)

    def _state(self) -> tuple[str, tuple[float, ...]]:
        return self._family, self._numbers

    def _restore(self, state: tuple[str, tuple[float, ...]], version: int) -> None:
        Prior.__init__(self, state[0], *state[1])

    def __repr__(self) -> str:
        return f"{self._family}({', '.join(map(repr, self._numbers))})"
