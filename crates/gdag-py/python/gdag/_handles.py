"""The part of `Model` that knows its handles, which is all that its results need of it."""

from __future__ import annotations

from . import _native
from ._errors import Error
from ._expression import Expression, Origins, expression


class ModelBase:
    """Any `Model`."""

    def __init__(self) -> None:
        self._native = _native.Model()
        # What new handles carry. A copy also accepts those that were made before it.
        self._origins: Origins = frozenset([object()])
        self._accepted = self._origins

    def __len__(self) -> int:
        return sum(self._native.counts())

    def _own(self, value: object) -> Expression:
        found = expression(value)
        self._expect_own(found._origins)
        return found

    def _expect_own(self, origins: Origins) -> None:
        if not origins <= self._accepted:
            raise Error(
                "the call mentions a node or parameter of another model; "
                "use the handles that this model returned"
            )
