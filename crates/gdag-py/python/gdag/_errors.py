"""The exception that carries Rust's messages."""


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
