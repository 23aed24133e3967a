"""The half of `Model` that adds nodes and parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, Matrix, Shape, as_shape, count, floats, native_matrix
from ._components import Process
from ._errors import Error, expect
from ._expression import Expression, Linear, Node, Parameter, common_shape
from ._family import Family
from ._handles import ModelBase
from ._noise import Flat, Noise, Sd, checked
from ._prior import Prior

Coefficients: TypeAlias = "Matrix | tuple[Linear, Matrix] | list[Matrix | tuple[Linear, Matrix]]"


class Builder(ModelBase):
    def __init__(self) -> None:
        super().__init__()
        self._parameters: list[Parameter] = []

    def latent(
        self,
        mean: Linear,
        noise: Noise,
        *,
        shape: int | Shape | None = None,
        coefficients: Coefficients | None = None,
        name: str | None = None,
    ) -> Node:
        """Adds an unobserved node, or an array of them.

        Args:
            mean: Anything linear in earlier nodes, such as `1 + rho * x` or `matrix @ nodes`.
            noise: `Sd(...)`, `Variance(...)`, `Precision(...)`, `Exact` or `Flat`.
            shape: That of the array. By default it follows from the other arguments.
            coefficients: How the new nodes depend on each other. A strictly lower triangular
                matrix `A` adds `A @ nodes` to their means, with the nodes flattened. A pair
                `(parameter, A)` scales it, and a list of either is summed.
            name: What errors call the nodes.
        """
        return self._add(None, mean, noise, shape, coefficients, name)

    def observe(
        self,
        value: ArrayLike,
        mean: Linear,
        noise: Noise | Family,
        *,
        coefficients: Coefficients | None = None,
        name: str | None = None,
    ) -> Node:
        """Adds a node that was seen to be `value`, or an array of the shape of `value`.

        A missing value makes its node latent, so that the posterior predicts it. The other
        arguments are those of `latent`. With a `Family` in place of the noise, `mean` is the linear
        predictor, and a missing value is left out.
        """
        values = floats(value)
        if isinstance(noise, Family):
            if coefficients is not None:
                raise TypeError("observations with a family take no `coefficients`")
            return self._observe_with(values, mean, noise, name)
        return self._add(values.ravel(), mean, noise, values.shape, coefficients, name)

    def constrain(self, expression: Linear, value: ArrayLike) -> Node:
        """Requires an expression to equal `value`, as in a sum to zero, in the prior too."""
        held = self._own(expression)
        values = np.broadcast_to(floats(value), held.shape).ravel()
        return Node(self._native.constrain(held._flat, values), held.shape, self._origins)

    def maximise_over(self, nodes: Node) -> None:
        """Has the likelihood maximised over these flat nodes, which makes a fit ML and not REML."""
        self._native.maximise_over(self._own(nodes)._flat)

    def announce(self, expression: Linear) -> None:
        """Says that the variances of these predictions will be wanted, which makes them cheap."""
        self._native.announce(self._own(expression)._flat)

    def parameter(self, name: str, prior: Prior, *, value: float | None = None) -> Parameter:
        """Declares a parameter, which starts at `value` or else at the centre of its prior."""
        expect(prior, Prior, f"the prior of `{name}`", "a gdag.Prior")
        if any(parameter.name == name for parameter in self._parameters):
            raise Error(f"there is already a parameter called `{name}`; choose another name")
        parameter = Parameter(self._native.parameter(name, prior._native, value), (), self._origins)
        parameter.index, parameter.name, parameter.prior = len(self._parameters), name, prior
        self._parameters.append(parameter)
        return parameter

    def derive(self, inputs: Sequence[Linear], function: Callable[..., Any]) -> Expression:
        """A smooth function of parameters, to use like one. It may return an array.

        It is called with a `Dual` number for each input, at every evaluation of the model and from
        any thread. Write it with operators and NumPy's functions, and let it keep no state:

            start = model.derive([rho, sigma], lambda rho, sigma: sigma / np.sqrt(1 - rho**2))
        """
        given = self._own(inputs)._flat
        if given.has_nodes():
            raise TypeError("a function of a node is not linear; `derive` takes only parameters")
        now = _native.evaluate(self._native, given, self._native.values, np.empty((1, 0)))
        # A function that fails must do so before it is part of the model.
        trial = np.asarray(function(*map(_native.Dual, now)), object)
        if not all(isinstance(output, _native.Dual | Real) for output in trial.flat):
            raise TypeError("the function must return numbers, computed from its arguments")

        def flattened(arguments: list[_native.Dual]) -> list[Any]:
            return list(np.asarray(function(*arguments), object).flat)

        outputs = self._native.derive(given, trial.size, flattened)
        return Expression(outputs, trial.shape, self._origins)

    def field(self, name: str, process: Process, scale: Noise) -> Node:
        """Adds the nodes of `process`, multiplied by the standard deviation of `scale`."""
        expect(process, Process, "`process`", "a gdag.Process")
        self._expect_own(process._origins)
        measured = checked(scale)._measure, self._own(scale._value)._flat
        nodes = self._native.field(name, process._native, measured)
        return Node(nodes, process.shape, self._origins)

    def fixed_effects(self, names: Iterable[str]) -> Node:
        """Adds a coefficient with a flat prior for each name. A fit is then REML."""
        nodes = [self.latent(0.0, Flat, name=str(name))._flat for name in names]
        return Node(_native.Expressions.concatenate(nodes), (len(nodes),), self._origins)

    def effects(
        self, name: str, groups: int, sd: Linear | Sd, partials: Linear | None = None
    ) -> Expression:
        """Adds random effects, as multiples of standard normal nodes, so that `sd` may reach zero.

        Args:
            name: What errors call them.
            groups: The extent of the first index.
            sd: One standard deviation, or a list for several effects in each group.
            partials: For effects (1, 0), (2, 0), (2, 1), ... the correlation of (i, j) given the
                effects before j. Any between -1 and 1 will do. By default they are independent.
        """
        scales, standard = self._own(sd._value if isinstance(sd, Sd) else sd), Sd(1.0)
        if partials is None:
            return scales * self.latent(0.0, standard, shape=(groups, *scales.shape), name=name)
        size = len(scales)
        entries = self._native.correlation_factor(size, self._own(partials)._flat)
        factor = Expression(entries, (size, size), self._origins)
        return scales * (self.latent(0.0, standard, shape=(groups, size), name=name) @ factor.T)

    def _observe_with(
        self, values: Floats, predictor: Linear, family: Family, name: str | None
    ) -> Node:
        def spread(given: Linear) -> _native.Expressions:
            return self._own(given)._spread(values.shape)

        def numbers(given: ArrayLike) -> Floats:
            return np.broadcast_to(floats(given), values.shape).ravel()

        families = (
            family._name,
            family._link,
            [spread(argument) for argument in family._arguments],
            None if family._extra_zeros is None else spread(family._extra_zeros),
            numbers(family._trials),
            numbers(family._weight),
        )
        nodes = self._native.observe_with(values.ravel(), spread(predictor), families, name)
        return Node(nodes, values.shape, self._origins)

    def _add(
        self,
        values: Floats | None,
        mean: Linear,
        noise: Noise,
        shape: int | Shape | None,
        coefficients: Coefficients | None,
        name: str | None,
    ) -> Node:
        means, spreads = self._own(mean), self._own(checked(noise)._value)
        pairs = [] if coefficients is None else _pairs(coefficients)
        within = [(self._own(factor)._flat, native_matrix(matrix)) for factor, matrix in pairs]
        if shape is None:
            shape = common_shape(means.shape, spreads.shape)
            if within and not shape:
                shape = (within[0][1].height(),)
        shape = as_shape(shape)
        size = count(math.prod(shape), "the number of nodes")
        measured = noise._measure, spreads._spread(shape)
        nodes = self._native.add(size, values, means._spread(shape), measured, within, name)
        return Node(nodes, shape, self._origins)


def _pairs(coefficients: Any) -> list[tuple[Linear, Matrix]]:
    def is_matrix_or_pair(item: Any) -> bool:
        return isinstance(item, tuple) or scipy.sparse.issparse(item) or np.ndim(item) == 2

    is_sum = isinstance(coefficients, list) and all(map(is_matrix_or_pair, coefficients))
    items = coefficients if is_sum else [coefficients]
    return [item if isinstance(item, tuple) else (1.0, item) for item in items]
