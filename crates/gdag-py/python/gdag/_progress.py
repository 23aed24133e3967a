"""The line that shows progress. Rust calls `show` ten times a second, and then `clear`."""

import sys
import threading

PATIENCE_SECONDS = 2.0


class _Line(threading.local):
    width = 0


_line = _Line()
_wanted: bool | None = None


def set_progress(wanted: bool | None) -> None:
    """Says whether work that takes over two seconds shows its progress on standard error.

    `None`, the default, shows it in a terminal or a notebook.
    """
    global _wanted
    _wanted = wanted


def _is_watched() -> bool:
    is_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "marimo"))
    return is_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def show(status: str, seconds: float) -> None:
    if seconds >= PATIENCE_SECONDS and (_is_watched() if _wanted is None else _wanted):
        text = f"{status} ({seconds:.0f} s)".ljust(_line.width)
        print(f"\r{text}", end="", file=sys.stderr, flush=True)
        _line.width = len(text)


def clear() -> None:
    if _line.width:
        print(f"\r{' ' * _line.width}\r", end="", file=sys.stderr, flush=True)
        _line.width = 0
