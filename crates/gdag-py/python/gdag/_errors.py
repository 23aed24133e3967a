"""The exception that carries Rust's messages, and the check of an argument's type."""

from typing import Any


class Error(ValueError):
    """A model, a formula or data that gdag refuses. The message says what to do.

    Attributes:
        node: The index of the node at fault, if one is.
        is_recoverable: Whether other values of the parameters might succeed, so that a sampler
            may reject this proposal and continue.
    """

    __module__ = "gdag"

    def __init__(self, message: str, node: int | None = None, is_recoverable: bool = False) -> None:
        super().__init__(message)
        self.node = node
        self.is_recoverable = is_recoverable


def expect(value: object, kind: Any, what: str, expected: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{what} has the type {type(value).__name__}; expected {expected}")
