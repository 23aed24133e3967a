"""How far a node may stray from its mean. A bare number would be ambiguous, so each has a type."""

from __future__ import annotations

import math
from typing import ClassVar

from ._expression import Linear, expression


class Noise:
    """One of `Precision`, `Variance`, `Sd`, `Exact` and `Flat`.

    Its value is a number, a product of parameters, or an array of either.
    """

    _measure: ClassVar[str]

    def __init__(self, value: Linear) -> None:
        self._value = expression(value)
        self._given = value

    def __repr__(self) -> str:
        return f"{self._measure}({self._given!r})"


class Precision(Noise):
    """Noise with this precision, the reciprocal of its variance. 0 is flat and infinity exact."""

    _measure = "Precision"


class Variance(Noise):
    """Noise with this variance. 0 is exact and infinity flat."""

    _measure = "Variance"


class Sd(Noise):
    """Noise with this standard deviation. 0 is exact and infinity flat."""

    _measure = "Sd"


#: No noise: the node equals its mean.
Exact: Noise = Precision(math.inf)

#: A flat prior, whose density counts as 1.
Flat: Noise = Precision(0.0)


def checked(noise: object) -> Noise:
    if not isinstance(noise, Precision | Variance | Sd):
        raise TypeError(
            f"the noise is {noise!r}; expected Sd(x), Variance(x), Precision(x), Exact or Flat"
        )
    return noise
