"""Gaussian priors on arrays, which `Model.field` adds to a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Matrix, Shape, count, floats, integers, native_matrix, with_dimensions
from ._errors import Error, expect
from ._expression import Linear, Origins, expression
from ._graph import read_graph
from ._handles import ModelBase
from ._meshes import Mesh, Spline
from ._table import as_label


class Neighbours:
    """An undirected graph on sites, from an adjacency matrix with one triangle or both."""

    def __init__(self, adjacency: Matrix) -> None:
        self._native = _native.Neighbours(native_matrix(adjacency))

    @staticmethod
    def of_regions(regions: Iterable[object], graph: Any) -> Neighbours:
        """The graph whose sites are these `regions`, in their order.

        `graph` is pairs of regions, or a dict of their neighbours. Any other region is an island.
        """
        sites, (named, ends) = pd.Index([as_label(one) for one in regions]), read_graph(graph)
        if not sites.is_unique:
            raise Error(f"the regions repeat `{sites[sites.duplicated()][0]}`; list each one once")
        positions = sites.get_indexer(pd.Index(named))
        if (positions < 0).any():
            raise Error(f"the graph has `{named[positions.argmin()]}`, which is not a region")
        first, second = positions[ends].reshape(-1, 2).T
        entries = (first != second).astype(float), (first, second)
        return Neighbours(scipy.sparse.csr_array(entries, shape=(len(sites), len(sites))))

    @staticmethod
    def lattice(cells: ArrayLike) -> Neighbours:
        """The graph of `cells`, rows of two whole numbers, that share a side."""
        graph = object.__new__(Neighbours)
        graph._native = _native.Neighbours.lattice(integers(cells, 2, "the cells"))
        return graph

    @property
    def sites(self) -> int:
        """The number of sites."""
        return self._native.sites()

    def __repr__(self) -> str:
        return f"<gdag.Neighbours of {self.sites} sites>"


class Process:
    """A Gaussian prior with mean zero and unit scale on an array, from one of the static methods.

    Coefficients such as `rho` are numbers or parameters. A method that takes a model derives
    coefficients in it, so the process serves only that one. An adjacency matrix may stand for its
    `Neighbours`.
    """

    def __init__(self, native: _native.Process, origins: Origins = frozenset()) -> None:
        self._native = native
        self._origins = origins

    @property
    def shape(self) -> Shape:
        """The extent of each index."""
        return tuple(self._native.shape())

    @property
    def starts(self) -> list[int]:
        """The offsets of the flat starting values of random walks and seasons."""
        return self._native.starts()

    def by(self, other: Process) -> Process:
        """The separable product, whose indices are this process's and then the other's."""
        expect(other, Process, "the other factor", "a gdag.Process")
        return Process(self._native.by(other._native), self._origins | other._origins)

    def pin(self, starts: Iterable[int]) -> Process:
        """The process with these `starts` held at zero, for when an intercept spans them."""
        return Process(
            self._native.pin([count(start, "a start") for start in starts]), self._origins
        )

    @staticmethod
    def independent(length: int) -> Process:
        """Independent standard normal values."""
        return Process(_native.Process.independent(_length(length)))

    @staticmethod
    def random_walk(length: int, order: int = 1) -> Process:
        """Values whose differences of this order are standard normal, after a flat start."""
        return Process(_native.Process.random_walk(_length(length), count(order, "the order")))

    @staticmethod
    def seasonal(length: int, period: int) -> Process:
        """Values of which every `period` consecutive ones sum to a standard normal."""
        return Process(_native.Process.seasonal(_length(length), count(period, "the period")))

    @staticmethod
    def ar1(model: ModelBase, length: int, rho: Linear) -> Process:
        """A stationary series with variance 1 and correlation `rho` between neighbours."""
        native = _native.Process.ar1(model._native, _length(length), model._own(rho)._flat)
        return Process(native, model._origins)

    @staticmethod
    def ar1_at(model: ModelBase, steps: ArrayLike, rho: Linear) -> Process:
        """The values of `ar1` at these ascending steps alone. A gap costs nothing."""
        at = integers(steps, 1, "the steps")
        native = _native.Process.ar1_at(model._native, at, model._own(rho)._flat)
        return Process(native, model._origins)

    @staticmethod
    def autoregression(model: ModelBase, length: int, partials: Linear) -> Process:
        """A stationary autoregression with variance 1, from its partial autocorrelations."""
        flat = model._own(partials)._flat
        native = _native.Process.autoregression(model._native, _length(length), flat)
        return Process(native, model._origins)

    @staticmethod
    def arma(model: ModelBase, length: int, ar: Linear = (), ma: Linear = ()) -> Process:
        """A stationary ARMA series with these coefficients, whose innovations have variance 1."""
        lags = model._own(ar)._flat, model._own(ma)._flat
        return Process(_native.Process.arma(model._native, _length(length), *lags), model._origins)

    @staticmethod
    def dynamic(
        model: ModelBase,
        length: int,
        transition: Linear,
        covariance: Linear,
        initial: Linear | None = None,
    ) -> Process:
        """The states `x[t] = transition @ x[t-1] + N(0, covariance)`, by time and element.

        The first has the `initial` covariance, or else a flat prior. Entries that are the number 0
        make the model sparse, and on a diagonal make an element deterministic.
        """

        def rows(matrix: Linear) -> list[_native.Expressions]:
            return [row._flat for row in model._own(matrix)]

        matrices = rows(transition), rows(covariance), None if initial is None else rows(initial)
        native = _native.Process.dynamic(model._native, _length(length), *matrices)
        return Process(native, model._origins)

    @staticmethod
    def star(times: int, cells: ArrayLike, alpha: Linear) -> Process:
        """GDAGsim's lattice model, by time and cell.

        Each layer adds standard normals to `alpha` times a local average of the one before, which
        weighs a cell, its sides and its corners as 4, 2 and 1.
        """
        weight, listed = expression(alpha), integers(cells, 2, "the cells")
        return Process(_native.Process.star(_length(times), listed, weight._flat), weight._origins)

    @staticmethod
    def starma(
        times: int,
        neighbours: Neighbours | Matrix,
        ar: Sequence[tuple[Linear, Linear]] = (),
        ma: Sequence[tuple[Linear, Linear]] = (),
    ) -> Process:
        """A space-time ARMA process, by time and site, which is zero before the first time.

        Each lag is a pair: the weight of a site's own value, and that of its neighbours' average.
        """
        first, second = expression(ar), expression(ma)
        if any(lags.size and lags.shape[1:] != (2,) for lags in (first, second)):
            raise Error("`ar` and `ma` must be lists of pairs `(own, neighbours)`")
        graph = _graph(neighbours)
        native = _native.Process.starma(_length(times), graph, first._flat, second._flat)
        return Process(native, first._origins | second._origins)

    @staticmethod
    def matern(
        model: ModelBase,
        points: ArrayLike,
        range: Linear,
        *,
        smoothness: Linear = 1.5,
        stretch: tuple[Linear, Linear] = (0.0, 0.0),
        neighbours: int = 15,
    ) -> Process:
        """A Matérn field with variance 1, as a DAG in which each point has so many `neighbours`.

        `points` has a row of one to three coordinates for each. The correlation is about 0.14 at
        the distance `range`. The smoothness is from 0.05 to 5, and may be a parameter. `stretch` is
        that of `spde`, in the first two coordinates.
        """
        if isinstance(smoothness, int | float) and not 0.05 <= smoothness <= 5:
            raise Error(f"the smoothness is {smoothness}; expected 0.05 to 5")
        rows = floats(points)
        if rows.shape[1:] in [(), (1,)]:
            rows = np.column_stack([rows, np.zeros_like(rows)])
        native = _native.Process.matern(
            model._native,
            with_dimensions(rows, 2, "the points"),
            model._own(range)._flat,
            [model._own(one)._flat for one in (smoothness, *stretch)],
            count(neighbours, "`neighbours`"),
        )
        return Process(native, model._origins)

    @staticmethod
    def spde(
        model: ModelBase, mesh: Mesh, range: Linear, *, stretch: Linear | None = None
    ) -> Process:
        """A Matérn field of smoothness 1 and variance 1, at the vertices of `mesh`.

        With `stretch = [r cos 2θ, r sin 2θ]`, the range at angle θ is `exp(r)` times that across.
        """
        expect(mesh, Mesh, "the mesh", "a gdag.Mesh")
        pair = None if stretch is None else model._own(stretch)._flat
        native = _native.Process.spde(model._native, mesh._native, model._own(range)._flat, pair)
        return Process(native, model._origins)

    @staticmethod
    def diffusion(
        model: ModelBase,
        mesh: Mesh,
        times: int,
        range: Linear,
        duration: Linear,
        *,
        drift: Linear | None = None,
    ) -> Process:
        """A field that diffuses and decays, by time and vertex. At each time it is close to `spde`.

        Its mean fades to about a third in `duration` steps. A `drift` is its two moves in a step.
        """
        expect(mesh, Mesh, "the mesh", "a gdag.Mesh")
        scales = model._own([range, duration])._flat
        moves = None if drift is None else model._own(drift)._flat
        native = _native.Process.diffusion(
            model._native, mesh._native, _length(times), scales, moves
        )
        return Process(native, model._origins)

    @staticmethod
    def smooth(spline: Spline) -> Process:
        """A centred smooth curve at the knots of `spline`. A straight part has a flat prior."""
        expect(spline, Spline, "the spline", "a gdag.Spline")
        return Process(_native.Process.smooth(spline._native))

    @staticmethod
    def bym2(model: ModelBase, neighbours: Neighbours | Matrix, phi: Linear) -> Process:
        """A scaled Besag field with the share `phi` of the variance, plus independent values."""
        native = _native.Process.bym2(model._native, _graph(neighbours), model._own(phi)._flat)
        return Process(native, model._origins)

    @staticmethod
    def besag(neighbours: Neighbours | Matrix) -> Process:
        """The intrinsic autoregression on a graph, each connected piece of which sums to zero."""
        return Process(_native.Process.besag(_graph(neighbours)))

    @staticmethod
    def car(model: ModelBase, neighbours: Neighbours | Matrix, rho: Linear) -> Process:
        """The proper conditional autoregression, with precision `degrees - rho * adjacency`."""
        native = _native.Process.car(model._native, _graph(neighbours), model._own(rho)._flat)
        return Process(native, model._origins)

    @staticmethod
    def from_precision(precision: Matrix) -> Process:
        """Values with a positive definite precision matrix of one's own."""
        return Process(_native.Process.from_precision(native_matrix(precision)))

    def __repr__(self) -> str:
        return f"<gdag.Process of shape {self.shape}>"


def _length(length: int) -> int:
    return count(length, "the length")


def _graph(neighbours: Neighbours | Matrix) -> _native.Neighbours:
    return (neighbours if isinstance(neighbours, Neighbours) else Neighbours(neighbours))._native
