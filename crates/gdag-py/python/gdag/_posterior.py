"""What can be asked of a conditioned model."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import Floats, Seed, as_seed, shaped, vector
from ._expression import Linear, Node, Parameter, common_shape
from ._handles import ModelBase


class Accuracy(NamedTuple):
    """How a posterior's answers were computed.

    Attributes:
        estimated_error: A cautious estimate of the largest relative error among them.
        arithmetic: "double", or "double-double" for an ill-conditioned model.
        refined: Whether the mean was improved by residuals in double-double.
    """

    estimated_error: float
    arithmetic: str
    refined: bool


class Draw:
    """One joint draw of all nodes, or several. Index it by a node, a parameter or any expression.

    Attributes:
        values: The value of every node by its `index`, with a row for each draw if several.
    """

    def __init__(self, model: ModelBase, parameters: list[float], values: Floats) -> None:
        self._model = model
        self._parameters = parameters
        self.values = values

    def __getitem__(self, expression: Linear) -> Any:
        wanted, draws = self._model._own(expression), np.atleast_2d(self.values)
        if isinstance(wanted, Parameter) and wanted.index < len(self._parameters):
            found = np.full(len(draws), self._parameters[wanted.index])
        elif isinstance(wanted, Node):
            found = draws[:, wanted._flat.indices()]
        else:
            found = _native.evaluate(self._model._native, wanted._flat, self._parameters, draws)
        return shaped(found, self.values.shape[:-1] + wanted.shape)

    def __repr__(self) -> str:
        return f"<gdag.Draw of shape {self.values.shape}>"


class Posterior:
    """The joint distribution of a model's latent nodes, given its observed ones.

    It answers for the model and the values that it was made from, whatever happens to them later.
    If its solver has been used since, the next question costs another factorisation.

    A method that takes an expression returns a float for a single one, and else an array.

    Attributes:
        log_marginal_likelihood: The log density of the observed values, with the latent nodes
            integrated out. A flat prior counts as density 1.
    """

    def __init__(
        self,
        model: ModelBase,
        parameters: list[float],
        native: _native.Posterior,
        likelihood: float,
    ) -> None:
        self._model = model
        self._parameters = parameters
        self._native = native
        self._node_count = len(model)
        self.log_marginal_likelihood = likelihood

    @property
    def accuracy(self) -> Accuracy:
        """The estimated error of the answers since the last factorisation, and their arithmetic."""
        error, is_precise, refined = self._native.accuracy()
        return Accuracy(error, "double-double" if is_precise else "double", refined)

    def mean(self, expression: Linear) -> Any:
        """The mean of a node or of any linear expression."""
        wanted = self._model._own(expression)
        return shaped(self._native.means(wanted._flat), wanted.shape)

    def variance(self, expression: Linear) -> Any:
        """The variance of a node or of any linear expression.

        The first call costs about two factorisations. An expression whose nodes share no row of
        the model also costs an eighth of a solve, unless it was announced with `Model.announce`.
        """
        wanted = self._model._own(expression)
        return shaped(self._native.variances(wanted._flat), wanted.shape)

    def sd(self, expression: Linear) -> Any:
        """The square root of the `variance`."""
        return self.variance(expression) ** 0.5

    def covariance(self, first: Linear, second: Linear) -> Any:
        """The covariance of two expressions, element by element.

        They broadcast, so `covariance(x[:, None], x)` is the covariance matrix of a vector.
        """
        a, b = self._model._own(first), self._model._own(second)
        shape = common_shape(a.shape, b.shape)
        return shaped(self._native.covariances(a._spread(shape), b._spread(shape)), shape)

    def expected_square(self, expression: Linear) -> Any:
        """The mean of the square of an expression, as the EM algorithm needs."""
        return self.variance(expression) + self.mean(expression) ** 2

    def means(self) -> Floats:
        """The mean of every node, by its `index`. An observed node holds its value."""
        return self._native.means(None)

    def variances(self) -> Floats:
        """The variance of every node, by its `index`. An observed node holds 0."""
        return self._native.variances(None)

    def estimate_variances(self, draws: int, seed: Seed = None) -> tuple[Floats, Floats]:
        """Estimates of all `variances` from at least 8 draws, and their standard errors."""
        return self._native.estimate_variances(_arrays.count(draws, "`draws`"), as_seed(seed))

    def sample(self, seed: Seed = None) -> Draw:
        """One joint draw. `seed` is a whole number or a NumPy generator."""
        return Draw(self._model, self._parameters, self._native.samples(1, as_seed(seed)))

    def samples(self, count: int, seed: Seed = None) -> Draw:
        """Many joint draws, eight for the cost of one. They run along the first axis."""
        values = self._native.samples(_arrays.count(count, "`count`"), as_seed(seed))
        return Draw(self._model, self._parameters, values.reshape(count, self._node_count))

    def log_density(self, values: Draw | ArrayLike) -> float:
        """The posterior log density at a draw, or at a value for every node by its `index`.

        With exact nodes this is the density of the nodes that they leave free.
        """
        values = values.values if isinstance(values, Draw) else values
        return self._native.log_density(vector(values, "the nodes' values"))

    def gradient(self) -> Floats:
        """The exact derivative of the log marginal likelihood by each of `Model.parameters`.

        This costs about two factorisations, whatever the number of parameters.
        """
        return self._native.gradient()

    def __repr__(self) -> str:
        return f"<gdag.Posterior with log marginal likelihood {self.log_marginal_likelihood:.6f}>"
