"""Likelihoods other than the normal one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from ._expression import Linear

Link: TypeAlias = Literal["identity", "log", "logit", "probit", "cloglog"]


@dataclass(frozen=True, eq=False)
class Family:
    """The distribution of an observation given its predictor, in place of the noise in `observe`.

    Each argument is a number, a product of parameters, or an array of either. Below, `mu` is the
    inverse link of the predictor.
    """

    _name: str
    _arguments: tuple[Linear, ...] = ()
    _trials: ArrayLike = 1.0
    _link: Link | None = None
    _extra_zeros: Linear | None = None
    _weight: ArrayLike = 1.0

    @staticmethod
    def poisson() -> Family:
        """Counts with the mean and the variance `mu`. The link is the logarithm."""
        return Family("poisson")

    @staticmethod
    def negative_binomial(size: Linear) -> Family:
        """Counts with the variance `mu + mu**2 / size`. The link is the logarithm."""
        return Family("negative_binomial", (size,))

    @staticmethod
    def binomial(trials: ArrayLike = 1.0) -> Family:
        """The successes in so many `trials`, each with the chance `mu`. The link is the logit."""
        return Family("binomial", (), trials)

    @staticmethod
    def gamma(shape: Linear) -> Family:
        """Positive amounts with the variance `mu**2 / shape`. The link is the logarithm."""
        return Family("gamma", (shape,))

    @staticmethod
    def beta(precision: Linear) -> Family:
        """Proportions with the variance `mu * (1 - mu) / (1 + precision)`, by the logit."""
        return Family("beta", (precision,))

    @staticmethod
    def tweedie(dispersion: Linear, power: Linear) -> Family:
        """Amounts that may be 0, with the variance `dispersion * mu**power`, by the logarithm."""
        return Family("tweedie", (dispersion, power))

    @staticmethod
    def student(scale: Linear, degrees: Linear) -> Family:
        """`mu` plus `scale` times Student's t with so many `degrees` of freedom."""
        return Family("student", (scale, degrees))

    @staticmethod
    def normal(sd: Linear) -> Family:
        """Normal readings, for use with another link than the identity."""
        return Family("normal", (sd,))

    @staticmethod
    def censored_below(sd: Linear) -> Family:
        """Normal readings that are only known to lie below the observed values."""
        return Family("censored_below", (sd,))

    @staticmethod
    def censored_above(sd: Linear) -> Family:
        """Normal readings that are only known to lie above the observed values."""
        return Family("censored_above", (sd,))

    def link(self, link: Link) -> Family:
        """The same family with another link."""
        return replace(self, _link=link)

    def zero_inflated(self, probability: Linear) -> Family:
        """The same family, but with this `probability` the value is 0 whatever the predictor."""
        return replace(self, _extra_zeros=probability)

    def weighted(self, weight: ArrayLike) -> Family:
        """The same family with its log density multiplied by `weight`."""
        return replace(self, _weight=weight)

    def __repr__(self) -> str:
        return f"<gdag.Family {self._name}>"
