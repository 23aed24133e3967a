"""Arrays of linear expressions. Rust holds the terms, and NumPy does the work on shapes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias, TypeVar, cast

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ._arrays import Matrix, Shape, floats, native_matrix, shaped, sparse
from ._native import Expressions
from ._prior import Prior

Linear: TypeAlias = "Expression | ArrayLike | Sequence[Linear]"
Origins: TypeAlias = frozenset[object]

_NO_MODEL: Origins = frozenset()
_Kind = TypeVar("_Kind", bound="Expression")


class Expression:
    """Something linear in a model's nodes, such as `1 + rho * x`, or an array of such.

    Expressions add, subtract, and multiply by numbers and parameters. Arrays of them index and
    broadcast as in NumPy, and `matrix @ nodes` takes a dense or a sparse matrix.

    Attributes:
        shape: The extent of each index, which is `()` for a single expression.
    """

    __slots__ = ("_flat", "_origins", "_positions", "shape")

    # These make NumPy and pandas leave `array * expression` to this class.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __init__(self, flat: Expressions, shape: Shape, origins: Origins) -> None:
        self._flat = flat
        self._origins = origins
        self._positions: NDArray[np.uintp] | None = None
        self.shape = shape

    @property
    def ndim(self) -> int:
        """The number of indices."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def T(self: _Kind) -> _Kind:
        """The array with its indices reversed."""
        return self._at(self._grid().T)

    def reshape(self: _Kind, *shape: int | Shape) -> _Kind:
        """The same elements in another shape, as in NumPy."""
        return self._at(self._grid().reshape(*shape))  # type: ignore[arg-type]

    def ravel(self: _Kind) -> _Kind:
        """The elements in one dimension, with the last index running fastest."""
        return self.reshape(-1)

    def sum(self, axis: int | None = None) -> Expression:
        """The sum along an axis, or of all elements."""
        grid = self._grid().ravel() if axis is None else np.moveaxis(self._grid(), axis, -1)
        shape, sums = grid.shape[:-1], math.prod(grid.shape[:-1])
        rows = (
            np.ones(grid.size),
            grid.ravel().astype(np.int64),
            np.arange(sums + 1) * grid.shape[-1],
        )
        return self._transformed(scipy.sparse.csr_array(rows, shape=(sums, self.size)), shape)

    def mean(self, axis: int | None = None) -> Expression:
        """The average along an axis, or of all elements."""
        return self.sum(axis) / (self.size if axis is None else self.shape[axis])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single expression has no length")
        return self.shape[0]

    def __getitem__(self: _Kind, key: Any) -> _Kind:
        return self._at(self._grid()[key])

    def __iter__(self: _Kind) -> Iterator[_Kind]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        return True

    def __add__(self, other: Linear) -> Expression:
        return _combine(Expressions.plus, self, expression(other))

    def __radd__(self, other: Linear) -> Expression:
        return expression(other) + self

    def __sub__(self, other: Linear) -> Expression:
        return self + -expression(other)

    def __rsub__(self, other: Linear) -> Expression:
        return expression(other) + -self

    def __mul__(self, other: Linear) -> Expression:
        return _combine(Expressions.times, self, expression(other))

    def __rmul__(self, other: Linear) -> Expression:
        return self * other

    def __truediv__(self, divisor: ArrayLike) -> Expression:
        if isinstance(divisor, Expression) or _holds_expressions(divisor):
            self._refuse()
        return self * (1.0 / floats(divisor))

    def __neg__(self) -> Expression:
        return self * -1.0

    def __pos__(self) -> Expression:
        return self

    def __matmul__(self, other: Linear | Matrix) -> Expression:
        return _matrix_product(self, other)

    def __rmatmul__(self, other: Linear | Matrix) -> Expression:
        return _matrix_product(other, self)

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(
            "an expression is not a number: ask a posterior for its mean, or make a function of "
            "parameters with `Model.derive`"
        )

    __float__ = __pow__ = __rpow__ = __rtruediv__ = _refuse

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[np.object_]:
        # SciPy leaves `matrix @ self` to this class only if it converts to one opaque object.
        box = np.empty((), object)
        box[()] = self
        return box

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        # Any other function would be silently wrong on the opaque object.
        own: dict[Any, Any] = {
            np.concatenate: concatenate,
            np.stack: stack,
            np.sum: Expression.sum,
            np.mean: Expression.mean,
        }
        return own[function](*arguments, **keywords) if function in own else NotImplemented

    def __repr__(self) -> str:
        return f"<gdag.{type(self).__name__} of shape {self.shape}>"

    def _grid(self) -> NDArray[np.uintp]:
        """Each element's position in `_flat`. It is kept, so that a loop over indices is linear."""
        if self._positions is None:
            self._positions = np.arange(self.size, dtype=np.uintp).reshape(self.shape)
        return self._positions

    def _at(self: _Kind, positions: NDArray[np.uintp]) -> _Kind:
        flat = self._flat.take(positions.ravel())
        kind = Node if flat.are_nodes() else Expression
        return cast("_Kind", kind(flat, positions.shape, self._origins))

    def _spread(self, shape: Shape) -> Expressions:
        """The elements broadcast to `shape`. Rust repeats a single one by itself."""
        if self.shape == shape or not self.shape:
            return self._flat
        try:
            positions = np.broadcast_to(self._grid(), shape)
        except ValueError:
            raise ValueError(f"shape {self.shape} does not broadcast to {shape}") from None
        return self._flat.take(positions.ravel())

    def _transformed(self, matrix: Matrix, shape: Shape) -> Expression:
        return Expression(self._flat.transformed(native_matrix(matrix)), shape, self._origins)


class Node(Expression):
    """A variable of a model, or an array of them such as a field."""

    __slots__ = ()

    @property
    def index(self) -> Any:
        """The position of each node in its model, as in `Posterior.means` and `Draw.values`."""
        return shaped(self._flat.indices(), self.shape)

    def __repr__(self) -> str:
        return super().__repr__() if self.shape else f"<gdag.Node {self.index}>"


class Parameter(Expression):
    """An unknown number that coefficients, intercepts and noise can depend on.

    Attributes:
        index: Its position among its model's parameters.
        name: What it was declared as.
        prior: Its prior, whose support also bounds a fit.
    """

    __slots__ = ("index", "name", "prior")

    index: int
    name: str
    prior: Prior

    def __repr__(self) -> str:
        return f"<gdag.Parameter {self.name} ~ {self.prior}>"


def expression(value: object) -> Expression:
    """Numbers, or nested lists of numbers and expressions, as one expression."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, float | int):
        return Expression(Expressions.number(value), (), _NO_MODEL)
    if _holds_expressions(value):
        return stack(value)  # type: ignore[arg-type]
    if value is None:
        raise TypeError("expected a number or an expression, not None")
    if scipy.sparse.issparse(value):
        raise TypeError(
            "a sparse matrix multiplies nodes as `matrix @ nodes`; to scale the `coefficients` of "
            "new nodes, give a pair `(factor, matrix)`"
        )
    numbers = floats(value)
    return Expression(Expressions.numbers(numbers.ravel()), numbers.shape, _NO_MODEL)


def concatenate(arrays: Iterable[Linear], axis: int = 0) -> Expression:
    """Joins arrays along an axis, as NumPy does. A single expression counts as one of length 1."""
    return _join(
        lambda grids: np.concatenate([np.atleast_1d(grid) for grid in grids], axis), arrays
    )


def stack(arrays: Iterable[Linear], axis: int = 0) -> Expression:
    """Joins expressions of one shape along a new axis, as NumPy does."""
    return _join(lambda grids: np.stack(grids, axis), arrays)


def common_shape(first: Shape, second: Shape) -> Shape:
    return first if first == second or not second else np.broadcast_shapes(first, second)


def _holds_expressions(value: object) -> bool:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return any(isinstance(item, Expression) or _holds_expressions(item) for item in value)
    return False


def _combine(
    operation: Callable[[Expressions, Expressions], Expressions],
    left: Expression,
    right: Expression,
) -> Expression:
    shape = common_shape(left.shape, right.shape)
    flat = operation(left._spread(shape), right._spread(shape))
    return Expression(flat, shape, left._origins | right._origins)


def _join(arrange: Callable[[list[Any]], Any], arrays: Iterable[Linear]) -> Expression:
    parts = [expression(array) for array in arrays]
    starts = np.cumsum([0] + [part.size for part in parts], dtype=np.uintp)
    positions = arrange([part._grid() + start for part, start in zip(parts, starts, strict=False)])
    flat = Expressions.concatenate([part._flat for part in parts])
    origins = _NO_MODEL.union(*(part._origins for part in parts))
    return Expression(flat, (positions.size,), origins)._at(positions)


def _operand(value: Any) -> Any:
    if isinstance(value, Expression) or scipy.sparse.issparse(value):
        return value
    return expression(value) if _holds_expressions(value) else floats(value)


def _matrix_product(left: Any, right: Any) -> Expression:
    """At least one of the two is an expression, and either may be a sparse matrix."""
    left, right = _operand(left), _operand(right)
    if not ({left.ndim, right.ndim} <= {1, 2} and left.shape[-1] == right.shape[0]):
        raise ValueError(f"shapes {left.shape} and {right.shape} have no matrix product")
    if not isinstance(right, Expression):
        return _matrix_product(right.T, left.T).T
    if isinstance(left, Expression):
        return (left * right).sum(-1) if right.ndim == 1 else (left[..., None] * right).sum(-2)
    matrix = sparse(left.reshape(1, -1) if left.ndim == 1 else left)
    if right.ndim == 2:
        matrix = sparse(scipy.sparse.kron(matrix, scipy.sparse.identity(right.shape[1]), "csr"))
    return right._transformed(matrix, left.shape[:-1] + right.shape[1:])
