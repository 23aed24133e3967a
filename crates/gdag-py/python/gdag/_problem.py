"""A formula with its settings and a copy of its data, all of which pickle."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _native
from ._arrays import vector
from ._errors import Error, expect
from ._frame import native_frame
from ._graph import read_graph
from ._prior import Prior
from ._solver import Solver
from ._table import column_names, stacked, used_columns


class Problem:
    def __init__(
        self,
        formula: str,
        data: Any,
        weights: str | ArrayLike | None,
        noise_sd: str | ArrayLike | None,
        priors: Mapping[str, Prior | str] | None,
        graphs: Mapping[str, Any] | None,
        solver: Solver | None,
    ) -> None:
        expect(formula, str, "the formula", 'text such as "y ~ x"')
        expect(priors, Mapping | None, "`priors`", "a dict from names to priors")
        expect(graphs, Mapping | None, "`graphs`", "a dict from names in the formula to graphs")
        arrays: dict[str, Any] = {}

        def as_text(name: str, value: str | ArrayLike | None) -> str | None:
            if value is None or np.ndim(value) == 0:
                return None if value is None else str(value)
            arrays[f"({name})"] = vector(value, f"`{name}`")
            return f"`({name})`"

        self._text = formula
        self._noise = as_text("weights", weights), as_text("noise_sd", noise_sd)
        self._priors = [(name, str(prior)) for name, prior in (priors or {}).items()]
        self._graphs = {name: read_graph(graph) for name, graph in (graphs or {}).items()}
        self.table = used_columns(data, self.formula, arrays)
        self._names = [*map(str, column_names(data)), *arrays]
        self.solver = Solver() if solver is None else copy.copy(solver)

    @property
    def formula(self) -> _native.Formula:
        return _native.Formula(self._text, *self._noise, self._priors)

    def frame(self, table: pd.DataFrame) -> _native.Frame:
        frame = native_frame(table, self._names)
        for name, graph in self._graphs.items():
            frame.add_graph(name, *graph)
        return frame

    def with_rows(self, data: Any) -> tuple[_native.Frame, pd.Index[Any]]:
        """The frame with new rows that have no response, and their labels.

        They come first, so that an error counts them from 1.
        """
        rows = used_columns(data, self.formula, {})
        sides = self._text.split("~", 1)
        response, predictors = (
            set(filter(_native.Formula(side, None, None, []).uses, self.table.columns))
            for side in (f"{sides[0]} ~ 1", f"I(0) ~ {sides[1]}")
        )
        # A `.` among the predictors claims the response too.
        ignored = response - predictors or response
        if missing := sorted(predictors - ignored - set(rows)):
            raise Error(f"the new rows lack the columns {missing}")
        return self.frame(stacked(rows[list(predictors - ignored)], self.table)), rows.index
