"""Estimating a sparse precision matrix from samples, through its Cholesky factor.

The samples are independent draws of `N(mean, inv(Q))`, a row each, and `Q = R.T @ R` with `R`
sparse and upper triangular. `theta` holds the logarithms of the diagonal of `R`, then its other
entries column by column. Patterns and graphs are the nonzeros of a SciPy or NumPy matrix.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._arrays import Floats, Matrix, Seed, Sparse, floats, from_triplets, native_matrix, vector
from ._expression import Node
from ._model import Model
from ._stored import Stored

__all__ = ["Estimate", "Factor", "FactorPattern", "Likelihood", "fit", "select"]

Mean: TypeAlias = Literal["zero", "estimated"]
Order: TypeAlias = Literal["given", "fill_reducing"]


class FactorPattern(Stored):
    """Where a factor may be nonzero: the diagonal, and the nonzeros of an upper triangular matrix.

    Row and column `k` of the factor stand for variable `order[k]`. Samples, means and precision
    matrices always keep the variables' own order.
    """

    def __init__(self, matrix: Matrix | _native.FactorPattern) -> None:
        if not isinstance(matrix, _native.FactorPattern):
            matrix = _native.FactorPattern(native_matrix(matrix))
        self._native = matrix

    @staticmethod
    def from_graph(graph: Matrix, order: Order = "given") -> FactorPattern:
        """The pattern of the Cholesky factor of a matrix with this graph, fill-in included."""
        return FactorPattern(_native.FactorPattern.from_graph(native_matrix(graph), order))

    def with_order(self, order: ArrayLike) -> FactorPattern:
        """This pattern, with its rows and columns standing for the variables in another order."""
        variables = _arrays.integers(order, 1, "the order")
        _arrays.count(variables.min(initial=0), "a variable")
        return FactorPattern(self._native.with_order(variables.tolist()))

    @property
    def variables(self) -> int:
        """The number of variables."""
        return self._native.sizes()[0]

    @property
    def parameters(self) -> int:
        """The length of `theta`, which is the number of entries."""
        return self._native.sizes()[1]

    @property
    def order(self) -> NDArray[np.int64]:
        """The variable that each row and column stands for."""
        return self._native.order().astype(np.int64)

    @property
    def positions(self) -> NDArray[np.int64]:
        """The row and the column of each element of `theta`."""
        return np.column_stack(self._native.positions()[:2]).astype(np.int64)

    def samples_needed(self, mean: Mean = "zero") -> int:
        """The fewest samples for which the likelihood has a maximum."""
        return self._native.samples_needed(mean)

    def _state(self) -> tuple[Sparse, NDArray[np.int64]]:
        return from_triplets(self._native.positions(), self.variables), self.order

    def _restore(self, state: tuple[Sparse, NDArray[np.int64]], version: int) -> None:
        self._native = FactorPattern(state[0]).with_order(state[1])._native


class Factor(Stored):
    """An upper triangular `R` with a positive diagonal, from one of the static methods."""

    def __init__(self, native: _native.Factor) -> None:
        self._native = native

    @staticmethod
    def from_theta(pattern: FactorPattern | Matrix, theta: ArrayLike) -> Factor:
        """The factor with these parameters."""
        return Factor(_native.Factor(_pattern(pattern), vector(theta, "`theta`")))

    @staticmethod
    def from_precision(precision: Matrix, order: Order = "given") -> Factor:
        """The Cholesky factor of a positive definite matrix."""
        pattern = FactorPattern.from_graph(precision, order)._native
        return Factor(_native.Factor.from_precision(pattern, native_matrix(precision)))

    @property
    def pattern(self) -> FactorPattern:
        """Where the factor may be nonzero."""
        return FactorPattern(self._native.pattern())

    @property
    def theta(self) -> Floats:
        """The logarithms of the diagonal, then the other entries column by column."""
        return self._native.theta()

    @property
    def matrix(self) -> Sparse:
        """`R`, in the order of its pattern."""
        return from_triplets(self._native.entries(), self.pattern.variables)

    @property
    def precision(self) -> Sparse:
        """`R.T @ R`, in the variables' own order."""
        return from_triplets(self._native.precision(), self.pattern.variables)

    def sample(self, count: int, seed: Seed = None) -> Floats:
        """So many rows, each a draw with mean zero and this precision."""
        values = self._native.sample(_arrays.count(count, "`count`"), _arrays.as_seed(seed))
        return values.reshape(self.pattern.variables, -1).T

    def standardise(self, samples: ArrayLike) -> Floats:
        """`R @ x` for each sample, which is standard normal if the samples have this precision."""
        return self._native.standardise(_table(samples)).reshape(self.pattern.variables, -1).T

    def _state(self) -> tuple[FactorPattern, Floats]:
        return self.pattern, self.theta

    def _restore(self, state: tuple[FactorPattern, Floats], version: int) -> None:
        self._native = Factor.from_theta(*state)._native


class Estimate(Stored):
    """A normal distribution that was fitted to samples.

    Attributes:
        factor: The factor of the precision matrix.
        theta: The factor's parameters.
        mean: The mean of each variable.
        negative_log_likelihood: That of the samples, without any prior's part.
    """

    def __init__(self, found: _native._Estimate) -> None:
        factor, self.mean, self.negative_log_likelihood, self._selected = found
        self.factor = Factor(factor)
        self.theta = self.factor.theta

    @cached_property
    def precision(self) -> Sparse:
        """The precision matrix, in the variables' own order."""
        if self._selected is None:
            return self.factor.precision
        return from_triplets(self._selected, len(self.mean))

    def model(self, known: ArrayLike | None = None) -> tuple[Model, Node]:
        """This distribution as a model, and the node of each variable.

        Variables whose `known` value is not NaN are observed, so the posterior predicts the others.
        """
        values = np.full_like(self.mean, np.nan) if known is None else vector(known, "`known`")
        model = Model()
        model._native, nodes = self.factor._native.model(self.mean.tolist(), values.tolist())
        return model, Node(nodes, self.mean.shape, model._origins)

    def __repr__(self) -> str:
        return (
            f"<gdag.precision.Estimate of {len(self.mean)} variables with {len(self.theta)} "
            f"parameters and negative log likelihood {self.negative_log_likelihood:.6f}>"
        )


class Likelihood:
    """The negative log likelihood of samples with mean zero, as a function of `theta`."""

    def __init__(self, pattern: FactorPattern | Matrix, samples: ArrayLike) -> None:
        self._native = _native.Likelihood(_pattern(pattern), _table(samples))

    def value(self, theta: ArrayLike) -> float:
        """The value, which is infinite if it overflows."""
        return self._native.value(vector(theta, "`theta`"))

    def value_and_gradient(self, theta: ArrayLike) -> tuple[float, Floats]:
        """The value and its exact gradient, for `scipy.optimize.minimize` with `jac=True`."""
        return self._native.value_and_gradient(vector(theta, "`theta`"))


def fit(
    pattern: FactorPattern | Matrix,
    samples: ArrayLike,
    *,
    mean: Mean = "zero",
    prior: float | None = None,
) -> Estimate:
    """The factor on `pattern` that maximises the likelihood, in closed form.

    Args:
        pattern: Where the factor may be nonzero.
        samples: An array or a data frame, with a row for each sample.
        mean: Whether the mean is "zero" or "estimated".
        prior: The worth, in samples, of a prior of independent variables. With one, the estimate
            always exists.
    """
    return Estimate(_native.fit_precision(_pattern(pattern), _table(samples), mean, prior))


def select(
    graph: Matrix,
    samples: ArrayLike,
    *,
    order: Order = "fill_reducing",
    mean: Mean = "zero",
    prior: float | None = None,
) -> Estimate:
    """Covariance selection: the most likely precision matrix that is zero off `graph`.

    `order` affects only the factor that comes with it. The other arguments are those of `fit`.
    """
    table = _table(samples)
    return Estimate(_native.select_precision(native_matrix(graph), order, table, mean, prior))


def _pattern(pattern: FactorPattern | Matrix) -> _native.FactorPattern:
    return (pattern if isinstance(pattern, FactorPattern) else FactorPattern(pattern))._native


def _table(samples: Any) -> _native._Table:
    names = [str(name) for name in samples.columns] if hasattr(samples, "columns") else None
    return _arrays.with_dimensions(floats(samples), 2, "the samples"), names
