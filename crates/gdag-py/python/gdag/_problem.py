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
from ._table import column_names, in_zone_of, is_indexed, used_columns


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
        expect(solver, Solver | None, "`solver`", "a gdag.Solver")
        self._names = list(map(str, column_names(data)))
        arrays: dict[str, Any] = {}

        def as_text(option: str, value: str | ArrayLike | None) -> str | None:
            if value is None or np.ndim(value) == 0:
                return None if value is None else str(value)
            name = option
            while name in map(str.lower, self._names):
                name += "_"
            self._names.append(name)
            numbers = vector(value, f"`{option}`")
            arrays[name] = pd.Series(numbers, value.index) if is_indexed(value) else numbers
            return name

        self._text = formula
        self._noise = as_text("weights", weights), as_text("noise_sd", noise_sd)
        self._priors = [(name, str(prior)) for name, prior in (priors or {}).items()]
        self._graphs = {name: read_graph(graph) for name, graph in (graphs or {}).items()}
        self.table = used_columns(data, self.formula, arrays)
        self.solver = Solver() if solver is None else copy.copy(solver)

    @property
    def formula(self) -> _native.Formula:
        return _native.Formula(self._text, *self._noise, self._priors)

    def frame(self, table: pd.DataFrame) -> _native.Frame:
        frame = native_frame(table, self._names)
        for name, graph in self._graphs.items():
            frame.add_graph(name, *graph)
        return frame

    def fit(self, frame: _native.Frame) -> _native.Fitted:
        return self.formula.fit(frame, self.solver._native)

    def new_rows(self, data: Any) -> tuple[_native.Frame, pd.Index[Any]]:
        """The predictors of rows to predict, and the rows' labels."""
        rows = used_columns(data, self.formula, {})
        needed = list(filter(self.formula.predictor_needs, self.table.columns))
        if missing := [name for name in needed if name not in rows]:
            raise Error(f"the new rows lack the columns {missing}")
        columns = {name: in_zone_of(self.table[name], rows[name]).array for name in needed}
        # The column without a name gives `y ~ 1` its number of rows.
        table = pd.DataFrame({"": np.zeros(len(rows))} | columns)
        return native_frame(table, list(table.columns)), rows.index
