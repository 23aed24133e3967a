"""A figure that shows itself in a notebook."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path


class Figure:
    """The panels that `gdag fit --plot` draws. A notebook shows it."""

    def __init__(self, draw: Callable[[str], bytes]) -> None:
        self._draw = draw
        self._png = draw("png")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a PNG or an SVG file, as its name ends."""
        extension = Path(path).suffix.removeprefix(".")
        Path(path).write_bytes(self._png if extension == "png" else self._draw(extension))

    def _repr_png_(self) -> bytes:
        return self._png
