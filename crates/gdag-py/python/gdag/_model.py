"""The half of `Model` that conditions, fits and samples."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, Seed, as_seed, count, vector
from ._builder import Builder
from ._errors import Error, expect
from ._estimates import Estimates
from ._expression import Linear, Node, Parameter
from ._posterior import Draw, Posterior
from ._samples import Method, Samples, Settings, element_names
from ._solver import Solver

Values: TypeAlias = "Estimates | Mapping[Any, float] | ArrayLike | None"
Update: TypeAlias = Callable[[Draw, np.random.Generator], float]


class Model(Builder):
    """A linear Gaussian DAG: each node is normal about a linear function of earlier nodes.

        model = gdag.Model()
        level = model.latent(10, gdag.Sd(2))
        model.observe(14, level, gdag.Sd(2))
        model.posterior().mean(level)  # 12.0

    A method's `values` are those of the parameters, in place of the current ones: an array in the
    order of `parameters`, a mapping from some of them or their names, or `Estimates`.

    Attributes:
        solver: What conditions the model, and keeps its analysis from one call to the next.
    """

    def __init__(self, solver: Solver | None = None) -> None:
        expect(solver, Solver | None, "`solver`", "a gdag.Solver")
        super().__init__()
        self.solver = solver or Solver()

    @property
    def latent_count(self) -> int:
        """The number of unobserved nodes."""
        return self._native.counts()[0]

    @property
    def observed_count(self) -> int:
        """The number of observations and constraints, with announcements and fields' own rows."""
        return self._native.counts()[1]

    @property
    def nodes(self) -> Node:
        """All nodes, in the order in which they were added."""
        return Node(self._native.nodes(), (len(self),), self._origins)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameters, in the order of their declaration."""
        return tuple(self._parameters)

    @property
    def values(self) -> Floats:
        """The current value of each parameter. Assign any `values` to change them."""
        current = np.array(self._native.values)
        current.flags.writeable = False
        return current

    @values.setter
    def values(self, values: Values) -> None:
        self._native.values = self._resolve(values)

    def get(self, parameter: Parameter | str) -> float:
        """The current value of a parameter."""
        return self._native.values[self._position(parameter)]

    def set(self, parameter: Parameter | str, value: float) -> None:
        """Changes the value of a parameter. The solver keeps its analysis."""
        self.values = {parameter: value}

    def posterior(self, values: Values = None) -> Posterior:
        """Conditions the model on its observations."""
        return self._condition(values, None)[0]

    def step(self, values: Values = None, *, seed: Seed = None) -> tuple[Posterior, Draw]:
        """One step of a sampler: the posterior and a draw, for little more than the first."""
        return self._condition(values, as_seed(seed))

    def log_prior(self, values: Values = None) -> float:
        """The sum of the parameters' log prior densities, or minus infinity outside a support."""
        pairs = zip(self._parameters, self._resolve(values), strict=True)
        return sum((parameter.prior.log_density(value) for parameter, value in pairs), 0.0)

    def objective(self, values: Values) -> tuple[float, Floats]:
        """The negative log marginal likelihood and its gradient, for a minimiser:

        scipy.optimize.minimize(model.objective, model.values, jac=True, bounds=model.bounds())
        """
        posterior = self.posterior(values)
        return -posterior.log_marginal_likelihood, -posterior.gradient()

    def bounds(self, margin: float = 1e-6) -> list[tuple[float, float]]:
        """The support of each parameter, less a margin: few models can be evaluated on a bound."""
        supports = (parameter.prior.bounds for parameter in self._parameters)
        return [(lower + margin, upper - margin) for lower, upper in supports]

    def maximise_likelihood(
        self, *, tolerance: float = 1e-6, evaluation_limit: int = 10_000, laplace: bool = False
    ) -> Estimates:
        """Finds the highest maximum of the marginal likelihood within the supports of the priors.

        The search starts at the current values and leaves them as they are. It stops once less
        than `tolerance` is left to gain. Failure to converge is no error: see `converged`.

        With families, `laplace` keeps the plain Laplace approximation where the default would
        correct it. Later posteriors use the approximation that the fit used.
        """
        return self._maximise(False, tolerance, evaluation_limit, laplace)

    def maximise_posterior(
        self, *, tolerance: float = 1e-6, evaluation_limit: int = 10_000, laplace: bool = False
    ) -> Estimates:
        """Like `maximise_likelihood`, for the marginal likelihood times the priors."""
        return self._maximise(True, tolerance, evaluation_limit, laplace)

    def sample(
        self,
        draws: int = 1000,
        *,
        chains: int = 4,
        seed: int = 0,
        method: Method = "automatic",
        warmup: int | None = None,
        target_acceptance: float = 0.9,
        record: Mapping[str, Linear] | None = None,
        average: Linear = (),
        updates: Mapping[Parameter, Update] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_interval: float = 60.0,
    ) -> Samples:
        """Draws from the posterior of the parameters, in parallel chains.

        Args:
            draws: How many each chain keeps.
            chains: From 1 to 1,000.
            seed: Decides every draw, whatever the number of threads.
            method: The default is independence Metropolis if its proposals fit, and else NUTS.
            warmup: The iterations that each chain discards. The default suits the method.
            target_acceptance: What NUTS tunes its step size for. Raise it to cure divergences.
            record: Nodes or other expressions, by name, whose draws are kept too.
            average: Expressions whose `means` and `variances` are found without keeping draws.
            updates: For Gibbs, your own update of a parameter. It is given the current draw and a
                generator, and must use no other randomness.
            checkpoint: A file to save the run to, and to resume from if it exists.
            checkpoint_interval: The seconds between saves.
        """
        settings = Settings(
            draws, chains, seed, method, warmup, target_acceptance, checkpoint, checkpoint_interval
        ).checked()
        recorded = {name: self._own(value) for name, value in (record or {}).items()}
        shapes = {name: value.shape for name, value in recorded.items()}
        averaged = self._own(average)
        run = _native.sample(
            self._native,
            self.solver._native,
            settings,
            [element for name, shape in shapes.items() for element in element_names(name, shape)],
            _native.Expressions.concatenate([value._flat for value in recorded.values()]),
            averaged._flat,
            [self._update(*pair) for pair in (updates or {}).items()],
        )
        shapes = {name: () for name in self._names()} | shapes
        return Samples(run, shapes, averaged.shape)

    def simulate(self, seed: Seed = None) -> Draw:
        """Draws every node from the prior, observed ones too, without a factorisation."""
        return Draw(self, self._native.values, self._native.simulate(as_seed(seed)))

    def prior(self) -> Model:
        """The model before its data were seen. It has the same handles, and a solver of its own."""
        return self._branch(self._native.prior())

    def copy(self) -> Model:
        """A model with the same handles and a solver of its own, to change or use in a thread."""
        return self._branch(self._native.copy())

    def describe(self) -> str:
        """A line for each node, at the current values of the parameters."""
        return self._native.describe()

    def __copy__(self) -> Model:
        return self.copy()

    def __deepcopy__(self, _: object) -> Model:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a model does not pickle, nor do its posteriors and draws; build it in each process, "
            "and pass estimates, samples and arrays between them"
        )

    def __repr__(self) -> str:
        nodes = f"{self.latent_count} latent and {self.observed_count} observed nodes"
        return f"<gdag.Model of {nodes}, with parameters {self._names()}>"

    def _names(self) -> list[str]:
        return [parameter.name for parameter in self._parameters]

    def _branch(self, native: _native.Model) -> Model:
        other = Model(copy.copy(self.solver))
        other._native, other._parameters = native, self._parameters.copy()
        other._accepted |= self._accepted
        self._origins = frozenset([object()])
        self._accepted |= self._origins
        return other

    def _position(self, wanted: Parameter | str) -> int:
        for parameter in self._parameters:
            if wanted is parameter or wanted == parameter.name:
                return parameter.index
        raise Error(f"{wanted!r} is not among this model's parameters, {self._names()}")

    def _resolve(self, values: Values) -> list[float]:
        current = self._native.values
        if isinstance(values, Estimates):
            values = dict(zip(values.parameters.index, values.values, strict=True))
        if isinstance(values, Mapping) or (isinstance(values, pd.Series) and _is_named(values)):
            for parameter, value in dict(values).items():
                current[self._position(parameter)] = float(value)
        elif values is not None:
            given = vector(values, "the parameters' values")
            if len(given) != len(current):
                raise Error(
                    f"the model has {len(current)} parameters, but {len(given)} values were given"
                )
            current = given.tolist()
        return current

    def _condition(self, values: Values, seed: int | None) -> tuple[Posterior, Draw]:
        at, solver = self._resolve(values), self.solver._native
        native, likelihood, drawn = _native.Posterior.condition(solver, self._native, at, seed)
        return Posterior(self, at, native, likelihood), Draw(self, at, drawn)

    def _maximise(
        self, with_priors: bool, tolerance: float, evaluation_limit: int, laplace: bool
    ) -> Estimates:
        limit, solver = count(evaluation_limit, "`evaluation_limit`"), self.solver._native
        found = _native.maximise(self._native, solver, with_priors, tolerance, limit, laplace)
        return Estimates(self._names(), found)

    def _update(self, parameter: Parameter, update: Update) -> tuple[int, _native._Update]:
        def call(nodes: Floats, parameters: list[float], seed: int) -> float:
            return update(Draw(self, parameters, nodes), np.random.default_rng(seed))

        return self._position(parameter), call


def _is_named(series: pd.Series[float]) -> bool:
    return all(isinstance(label, str) for label in series.index)
