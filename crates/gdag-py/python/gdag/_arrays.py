"""From whatever users hold to the few types that Rust takes, and back."""

from __future__ import annotations

import operator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import Error

Floats: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = tuple[int, ...]
Seed: TypeAlias = "int | np.random.Generator | None"
Matrix: TypeAlias = "scipy.sparse.sparray[Any, Any] | scipy.sparse.spmatrix[Any] | ArrayLike"
Sparse: TypeAlias = "scipy.sparse.csr_array[np.float64, tuple[int, int]]"

#: The most nodes that a model may have.
LIMIT = 2**30


def floats(values: object) -> Floats:
    """Real numbers of any dtype as doubles, with NaN for a missing one."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, floats(values.data))
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise TypeError(f"expected real numbers, not values of dtype {array.dtype}")
    if array.dtype.kind == "O":
        array = np.where(pd.isna(array), np.nan, array)
    return np.require(array, np.float64, "A")


def vector(values: object, what: str) -> Floats:
    return with_dimensions(floats(values), 1, what)


def integers(values: object, dimensions: int, what: str) -> NDArray[np.int64]:
    array = with_dimensions(np.asarray(values), dimensions, what)
    if array.dtype.kind not in "iu" and not np.all(floats(array) % 1 == 0):
        raise Error(f"{what} must be whole numbers")
    return array.astype(np.int64)


def with_dimensions(array: NDArray[Any], dimensions: int, what: str) -> NDArray[Any]:
    if array.ndim != dimensions:
        raise Error(f"{what} must be {dimensions}-dimensional, not of shape {array.shape}")
    return array


def count(value: int, what: str) -> int:
    value = operator.index(value)
    if not 0 <= value <= LIMIT:
        raise Error(f"{what} is {value}; expected 0 to {LIMIT}")
    return value


def as_shape(shape: int | Shape) -> Shape:
    extents = shape if isinstance(shape, tuple | list) else (shape,)
    return tuple(count(extent, "an extent of the shape") for extent in extents)


def as_seed(seed: Seed) -> int:
    """A whole number stands for itself, so that it gives the draws that it gives in Rust."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    if not 0 <= operator.index(seed) < 2**64:
        raise Error(f"the seed is {seed}; expected 0 to 2**64 - 1")
    return int(seed)


def shaped(values: NDArray[Any], shape: Shape) -> Any:
    """An array of that shape, or a plain number if the shape is `()`."""
    return values.reshape(shape) if shape else values.item()


def sparse(matrix: Any) -> Sparse:
    if not scipy.sparse.issparse(matrix):
        matrix = floats(matrix)
    return scipy.sparse.csr_array(with_dimensions(matrix, 2, "a matrix"))


def native_matrix(matrix: Matrix) -> _native.Matrix:
    rows = sparse(matrix)
    width = count(rows.shape[1], "the number of columns")
    starts, columns = rows.indptr.astype(np.uintp), rows.indices.astype(np.uint32)
    return _native.Matrix(width, starts, columns, floats(rows.data))


def from_triplets(triplets: _native._Triplets, side: int) -> Sparse:
    rows, columns, values = triplets
    positions = rows.astype(np.int64), columns.astype(np.int64)
    return scipy.sparse.csr_array((values, positions), shape=(side, side))
