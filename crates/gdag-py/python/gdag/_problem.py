"""A formula with its settings and a copy of its data, all of which pickle."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _native
from ._arrays import vector
from ._errors import Error, expect
from ._frame import native_frame
from ._graph import Graph, read_graph
from ._grids import as_table
from ._prior import Prior
from ._solver import Solver
from ._table import column_names, in_zone_of, is_indexed, used_columns


class Problem:
    def __init__(
        self,
        formula: str,
        data: Any,
        *,
        weights: str | ArrayLike | None = None,
        noise_sd: str | ArrayLike | None = None,
        family: str | None = None,
        link: str | None = None,
        ml: bool | None = None,
        laplace: bool = False,
        dispersion: str | None = None,
        zero_inflation: str | None = None,
        censored_below: str | ArrayLike | None = None,
        censored_above: str | ArrayLike | None = None,
        priors: Mapping[str, Prior | str] | None = None,
        hold: Mapping[str, float] | None = None,
        graphs: Mapping[str, Any] | None = None,
        solver: Solver | None = None,
        keep: Sequence[str] = (),
    ) -> None:
        expect(formula, str, "the formula", 'text such as "y ~ x"')
        expect(priors, Mapping | None, "`priors`", "a dict from names to priors")
        expect(hold, Mapping | None, "`hold`", "a dict from names to numbers")
        expect(graphs, Mapping | None, "`graphs`", "a dict from names in the formula to graphs")
        expect(solver, Solver | None, "`solver`", "a gdag.Solver")
        if weights is not None and noise_sd is not None:
            raise Error("give either `weights` or `noise_sd`, not both")
        data = as_table(data)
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
        options = {
            "weights": weights,
            "noise_sd": noise_sd,
            "family": family,
            "link": link,
            "method": None if ml is None else "ml" if ml else "reml",
            "laplace": "true" if laplace else None,
            "dispersion": dispersion,
            "zero_inflation": zero_inflation,
            "censored_below": censored_below,
            "censored_above": censored_above,
        }
        self._settings = _given({key: as_text(key, value) for key, value in options.items()})
        self._settings += [(f"prior {name}", str(prior)) for name, prior in (priors or {}).items()]
        self._settings += [(f"prior {name}", str(value)) for name, value in (hold or {}).items()]
        self._graphs = {name: read_graph(graph) for name, graph in (graphs or {}).items()}
        self.table = used_columns(data, self.formula.keep(list(keep)), arrays)
        self.rows = self.table.index
        self.solver = Solver() if solver is None else copy.copy(solver)

    def state(self, has_data: bool) -> dict[str, Any]:
        """Plain values for a pickle. Beside a saved fit, the types of the columns are enough."""
        if not has_data:
            return {"table": self.table.iloc[:0], "rows": self.rows, "solver": self.solver}
        return vars(self) | {"_graphs": {name: tuple(one) for name, one in self._graphs.items()}}

    @staticmethod
    def of(state: dict[str, Any]) -> Problem:
        problem = object.__new__(Problem)
        vars(problem).update(state)
        problem._graphs = {name: Graph(*one) for name, one in state.get("_graphs", {}).items()}
        return problem

    def upgraded(self) -> Problem:
        """This problem from a pickle of 0.1.0, in which longitudes and latitudes were plane."""
        self.rows = self.table.index
        noise, priors = vars(self).pop("_noise"), vars(self).pop("_priors")
        self._settings = _given(dict(zip(["weights", "noise_sd"], noise, strict=True)))
        self._settings += [(f"prior {name}", prior) for name, prior in priors]
        self._text = re.sub(
            r"(matern\s*\((?:[^()]|\([^()]*\))*)\)", r"\1, sphere = FALSE)", self._text
        )
        return self

    @property
    def formula(self) -> _native.Formula:
        return _native.Formula(self._text, self._settings)

    def frame(self, table: pd.DataFrame) -> _native.Frame:
        frame = native_frame(table, self._names)
        for name, graph in self._graphs.items():
            frame.add_graph(name, *graph)
        return frame

    def fit(self, frame: _native.Frame, integrate: bool = False) -> _native.Fitted:
        return self.formula.fit(frame, self.solver._native, integrate)

    def new_rows(
        self, data: Any, formula: _native.Formula, may_lack: bool
    ) -> tuple[_native.Frame, pd.DataFrame]:
        """The columns of rows to predict, for Rust and with the rows' labels."""
        rows = used_columns(data, formula, {})
        needed = filter(formula.predictor_needs, self.table.columns)
        if not may_lack and (missing := [name for name in needed if name not in rows]):
            raise Error(f"the new rows lack the columns {missing}")
        columns = {
            name: in_zone_of(self.table.get(name, rows[name]), rows[name]).array
            for name in filter(formula.new_rows_need, rows.columns)
        }
        # The column without a name gives `y ~ 1` its number of rows.
        table = pd.DataFrame({"": np.zeros(len(rows))} | columns)
        return native_frame(table, list(table.columns)), rows


def _given(options: dict[str, str | None]) -> list[tuple[str, str]]:
    return [(key, text) for key, text in options.items() if text is not None]
