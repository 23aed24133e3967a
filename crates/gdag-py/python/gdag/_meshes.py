"""Meshes and splines, which give a field's value at any point as weights of its nodes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, Sparse, count, floats, integers, vector, with_dimensions


class Mesh:
    """Triangles, each three indices of `points`. A point that is in none is dropped.

    With `sphere`, a point is a longitude and a latitude in degrees, and lengths are in kilometres.
    """

    def __init__(self, points: ArrayLike, triangles: ArrayLike, *, sphere: bool = False) -> None:
        corners = integers(triangles, 2, "the triangles").astype(np.uintp)
        self._native = _native.Mesh(_points(points), corners, sphere)

    @staticmethod
    def around(
        points: ArrayLike, edge: float, *, sphere: bool = False, equilateral: bool = False
    ) -> Mesh:
        """A mesh with sides of about `edge` among the `points`, and a coarse margin around them.

        Equilateral triangles cost more than halves of squares, and suit an anisotropic field.
        """
        return _wrap(_native.Mesh.around(_points(points), edge, sphere, equilateral))

    @staticmethod
    def within(rings: Iterable[ArrayLike], edge: float, *, sphere: bool = False) -> Mesh:
        """A mesh of what lies inside an odd number of `rings`, such as a coast with islands."""
        return _wrap(_native.Mesh.within([_points(ring) for ring in rings], edge, sphere))

    @staticmethod
    def read(path: str | os.PathLike[str], *, sphere: bool = False) -> Mesh:
        """The mesh of a Wavefront file."""
        return _wrap(_native.Mesh.from_wavefront(Path(path).read_text(errors="replace"), sphere))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a Wavefront file."""
        Path(path).write_bytes(self._native.wavefront())

    @property
    def points(self) -> Floats:
        """A row of two coordinates for each vertex."""
        return self._native.points().reshape(-1, 2)

    @property
    def triangles(self) -> NDArray[np.intp]:
        """A row of three vertices for each triangle, as Matplotlib's `triplot` takes them."""
        return self._native.triangles().astype(np.intp).reshape(-1, 3)

    def weights(self, points: ArrayLike) -> Sparse:
        """The matrix that takes a field at the vertices to its values at `points`."""
        return _matrix(*self._native.weights(_points(points)), 3, self._native.vertices())

    def __repr__(self) -> str:
        return f"<gdag.Mesh of {self._native.vertices()} vertices>"


class Spline:
    """Up to so many `knots` among a covariate's `values`, over which a smooth is centred.

    With a `period`, the smooth closes on itself.
    """

    def __init__(self, values: ArrayLike, knots: int = 40, period: float | None = None) -> None:
        self._native = _native.Spline(vector(values, "the values"), count(knots, "`knots`"), period)

    @property
    def knots(self) -> Floats:
        """The covariate at each value of `Process.smooth`."""
        return np.array(self._native.knots())

    def weights(self, values: ArrayLike) -> Sparse:
        """The matrix that takes a smooth at the knots to its values at these of the covariate."""
        return _matrix(*self._native.weights(vector(values, "the values")), 4, len(self.knots))

    def __repr__(self) -> str:
        return f"<gdag.Spline of {len(self.knots)} knots>"


def _points(points: ArrayLike) -> Floats:
    return with_dimensions(floats(points), 2, "the points")


def _wrap(native: _native.Mesh) -> Mesh:
    mesh = object.__new__(Mesh)
    mesh._native = native
    return mesh


def _matrix(columns: NDArray[np.uintp], weights: Floats, each: int, width: int) -> Sparse:
    positions = np.arange(len(weights)) // each, columns.astype(np.int64)
    return scipy.sparse.csr_array((weights, positions), shape=(len(weights) // each, width))
