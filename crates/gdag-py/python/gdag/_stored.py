"""Pickles that later releases can open.

A pickle names each class as `gdag.Name`, and holds a version beside the state. Those of 0.1.0 have
no version, and name the private modules in which the classes then were.
"""

from __future__ import annotations

from typing import Any

from ._errors import Error

#: Raise it when a state changes its meaning, teach `_restore` the older one, and store a sample.
VERSION = 1

_KEY = "gdag_pickle_version"


class Stored:
    """A result or a setting that pickles."""

    def _state(self) -> Any:
        return vars(self)

    def _restore(self, state: Any, version: int) -> None:
        """Takes what `_state` gave at that `version`, which is 0 for release 0.1.0."""
        vars(self).update(state)

    def __getstate__(self) -> dict[str, Any]:
        return {_KEY: VERSION, "state": self._state()}

    def __setstate__(self, stored: Any) -> None:
        if not (isinstance(stored, dict) and _KEY in stored):
            stored = {_KEY: 0, "state": stored}
        if stored[_KEY] > VERSION:
            raise Error(
                f"the pickle is of version {stored[_KEY]}, and this gdag reads up to {VERSION}; "
                "upgrade gdag"
            )
        self._restore(stored["state"], stored[_KEY])
