"""xarray's grids as tables and back. xarray is never imported, so it need not be installed."""

from __future__ import annotations

from typing import Any

import pandas as pd


def _is_grid(data: object) -> bool:
    return type(data).__module__.startswith("xarray")


def as_table(data: Any) -> Any:
    """A grid's cells as rows, with its coordinates as columns. Other data are unchanged."""
    if not _is_grid(data):
        return data
    dimensions = list(data.sizes)
    if hasattr(data, "to_dataset"):
        data = data.to_dataset(name=data.name or "")
    table = data.to_dataframe(dimensions)
    return table.assign(**{name: table.index.get_level_values(name) for name in dimensions})


def shaped_like(data: Any, table: pd.DataFrame) -> Any:
    """The columns of a table with a row for each cell, on the grid if `data` is one."""
    if not _is_grid(data):
        return table
    dimensions, shape = list(data.sizes), list(data.sizes.values())
    cells = {name: (dimensions, table[name].to_numpy().reshape(shape)) for name in table}
    return data.coords.to_dataset().assign(cells)
