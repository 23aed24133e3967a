"""Times each public operation at three sizes. `cargo xtask python operations` runs it.

Each session is what a user might type, on `size` nodes or rows. It is run afresh for each repeat,
so that no result is timed from a cache.
"""

import math
import pickle
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

import gdag
from gdag import Flat, Neighbours, Prior, Process, Sd, precision

Timed = Callable[[str], AbstractContextManager[None]]
TINY = 100


def _formulas(timed: Timed, size: int, rng: np.random.Generator) -> None:
    group, x = rng.integers(size // 10, size=size), rng.normal(size=size)
    y = x + rng.normal(size=size // 10)[group] + rng.normal(size=size)
    data = pd.DataFrame({"y": y, "x": x, "g": group.astype(str), "few": group % 10})
    polars = pl.DataFrame({"y": y, "x": x, "g": group}).cast({"g": pl.String})
    with timed("`fit`, random intercepts, polars"):
        gdag.fit("y ~ x + (1 | g)", polars)
    with timed("`fit`, random intercepts, pandas"):
        fit = gdag.fit("y ~ x + (1 | g)", data)
    for name in ["fitted", "fitted_sd", "residuals", "components", "leave_one_out"]:
        with timed(f"`Fitted.{name}`"):
            getattr(fit, name)
    with timed("`Fitted.predict`, a tenth as many rows"):
        fit.predict(data[: size // 10])
    with timed("Pickling a fit and loading it"):
        pickle.loads(pickle.dumps(fit))
    with timed("`sample`, ten groups, 400 draws"):
        gdag.sample("y ~ x + (1 | few)", data, draws=100)
    hours = pd.date_range("1900-01-01", periods=size, freq="h")
    with timed("`fit`, a random walk in time"):
        walk = gdag.fit("y ~ rw1(hour)", {"y": np.cumsum(x) + y, "hour": hours})
    with timed("`Fitted.components`, by time"):
        len(walk.components)


def _expressions(timed: Timed, size: int, rng: np.random.Generator) -> None:
    model, weights = gdag.Model(), rng.normal(size=size)
    sd, design = model.parameter("sd", Prior.half_normal(1)), rng.normal(size=(size, 3))
    with timed("`Model.latent`"):
        x = model.latent(0, Sd(sd), shape=size)
    with timed("`1 + array * x - x`"):
        linear = 1 + weights * x - x
    with timed("Indexing, `reshape` and `T`"):
        square = linear[::-1].reshape(-1, 10).T
    with timed("`sum` and `mean`"):
        square.sum(0), square.mean()
    with timed("`concatenate` and `stack`"):
        gdag.concatenate([x, x]), gdag.stack([x, linear])
    with timed("`matrix @ Model.fixed_effects`, three columns"):
        design @ model.fixed_effects("abc")
    with timed("`Model.effects`, correlated"):
        model.effects("effects", size // 2, [sd, 1], [0.5])
    with timed("`Model.constrain`"):
        model.constrain(x.sum(), 0)
    with timed("`Model.announce`"):
        model.announce(linear)
    with timed("`Model.derive`"):
        model.derive([sd], np.sqrt)
    level = model.latent(0, Flat)
    with timed("`Model.latent` in a loop, a tenth as many"):
        for _ in range(size // 10):
            level = model.latent(0.5 * level, Sd(sd))


def _components(timed: Timed, size: int, rng: np.random.Generator) -> None:
    side = math.isqrt(size // 10)
    cells = np.indices((side, side)).reshape(2, -1).T
    band = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
    pairs = np.column_stack([np.arange(size - 1), np.arange(1, size)])
    with timed("`Neighbours`"):
        path = Neighbours(scipy.sparse.eye_array(size, k=1))
    with timed("`Neighbours.of_regions`"):
        Neighbours.of_regions(range(size), pairs)
    with timed("`Neighbours.lattice`, a tenth as many"):
        lattice = Neighbours.lattice(cells)
    processes: dict[str, Callable[[gdag.Model], Process]] = {
        "independent": lambda _: Process.independent(size),
        "random_walk": lambda _: Process.random_walk(size, 2),
        "seasonal": lambda _: Process.seasonal(size, 7),
        "ar1": lambda model: Process.ar1(model, size, 0.5),
        "ar1_at": lambda model: Process.ar1_at(model, 2 * np.arange(size), 0.5),
        "autoregression": lambda model: Process.autoregression(model, size, [0.5, 0.2]),
        "arma": lambda model: Process.arma(model, size, [0.5], [0.2]),
        "dynamic": lambda model: Process.dynamic(model, size // 2, [[1, 1], [0, 1]], np.eye(2)),
        "star": lambda _: Process.star(10, cells, 0.5),
        "starma": lambda _: Process.starma(10, lattice, [(0.5, 0.2)]),
        "besag": lambda _: Process.besag(path),
        "car": lambda model: Process.car(model, path, 0.5),
        "from_precision": lambda _: Process.from_precision(band),
        "matern(...).by": lambda model: Process.matern(model, rng.random(cells.shape), 0.1).by(
            Process.independent(10)
        ),
    }
    for name, process in processes.items():
        model = gdag.Model()
        with timed(f"`Model.field` of `Process.{name}`"):
            model.field("field", process(model), Sd(1))


def _inference(timed: Timed, size: int, rng: np.random.Generator) -> None:
    model, lag = gdag.Model(), scipy.sparse.eye_array(size, k=-1, format="csr")
    rho = model.parameter("rho", Prior.uniform(-1, 1), value=0.5)
    with timed("`Model.latent` with `coefficients`"):
        x = model.latent(0, Sd(1), coefficients=(rho, lag))
    with timed("`Model.simulate`"):
        truth = model.simulate(1)[x]
    readings = truth + rng.normal(size=size)
    with timed("`Model.observe`"):
        model.observe(readings, x, Sd(1))
    with timed("`Model.describe`"):
        model.describe()
    with timed("`Model.copy` and `Model.prior`"):
        model.copy(), model.prior()
    with timed("`Solver.analyse`"):
        model.solver.analyse(model)
    with timed("`Model.posterior`"):
        model.posterior()
    with timed("`Model.objective`"):
        model.objective([0.4])
    with timed("`Model.step`"):
        posterior, draw = model.step([0.6], seed=1)
    steps = x[1:] - rho * x[:-1]
    questions: dict[str, Callable[[], object]] = {
        "`Draw[expressions]`": lambda: draw[steps],
        "`Posterior.mean` of nodes": lambda: posterior.mean(x),
        "`Posterior.mean` of expressions": lambda: posterior.mean(steps),
        "`Posterior.variance` of nodes": lambda: posterior.variance(x),
        "`Posterior.variance` of expressions": lambda: posterior.variance(steps),
        "`Posterior.covariance` of neighbours": lambda: posterior.covariance(x[1:], x[:-1]),
        "`Posterior.estimate_variances`, 8 draws": lambda: posterior.estimate_variances(8, 1),
        "`Posterior.sample`": lambda: posterior.sample(1),
        "`Posterior.samples`, 8 draws": lambda: posterior.samples(8, 1),
        "`Posterior.log_density`": lambda: posterior.log_density(draw),
        "`Posterior.gradient`": posterior.gradient,
        "`Model.maximise_likelihood`": model.maximise_likelihood,
        "`Model.maximise_posterior`": model.maximise_posterior,
        "`Model.sample`, 20 draws": lambda: model.sample(
            10, chains=2, method="random_walk", warmup=10
        ),
        "`diagnose`": lambda: gdag.diagnose({"x": truth[: size // 4 * 4].reshape(4, -1)}),
    }
    for name, question in questions.items():
        with timed(name):
            question()


def _precisions(timed: Timed, size: int, _: np.random.Generator) -> None:
    band = scipy.sparse.diags_array([-1.0, 3.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))
    with timed("`FactorPattern.from_graph`"):
        pattern = precision.FactorPattern.from_graph(band, "fill_reducing")
    with timed("`Factor.from_precision`"):
        factor = precision.Factor.from_precision(band)
    with timed("`Factor.sample`, 20 samples"):
        samples = factor.sample(20, seed=1)
    with timed("`Factor.standardise`"):
        factor.standardise(samples)
    with timed("`precision.select`"):
        precision.select(band, samples)
    with timed("`precision.fit`"):
        estimate = precision.fit(pattern, samples)
    with timed("`Estimate.precision`"):
        len(estimate.precision.data)
    with timed("`Estimate.model`"):
        estimate.model()
    with timed("`Likelihood`"):
        likelihood = precision.Likelihood(pattern, samples)
    with timed("`Likelihood.value_and_gradient`"):
        likelihood.value_and_gradient(estimate.theta)


def _median_seconds(size: int, repeats: int) -> dict[str, float]:
    seconds = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[name].append(time.perf_counter() - start)

    for session in [_formulas, _expressions, _components, _inference, _precisions]:
        for _ in range(repeats):
            session(timed, size, np.random.default_rng(1))
    return {name: statistics.median(times) for name, times in seconds.items()}


def _import_seconds(before: str) -> float:
    script = f"{before}; t = time.perf_counter(); import gdag; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", f"import time; {script}"]))


def _main(size: int) -> None:
    sizes = {TINY: 9, size: 3, 10 * size: 1}
    columns = [_median_seconds(*pair) for pair in sizes.items()]
    print(f"Milliseconds on {gdag.threads()} threads, by the number of nodes or rows\n")
    print(f"| Operation | {' | '.join(f'{each:,}' for each in sizes)} | Growth for 10x |")
    print("|---|--:|--:|--:|--:|")
    for name in columns[0]:
        times = [1000 * column[name] for column in columns]
        cells = " | ".join(f"{each:,.{0 if each >= 10 else 2}f}" for each in times)
        print(f"| {name} | {cells} | {times[-1] / times[-2]:.1f} |")
    alone, own = _import_seconds("pass"), _import_seconds("import pandas, scipy.sparse")
    print(f"\n`import gdag` takes {alone:.2f} s, or {own:.2f} s after pandas and SciPy.")


if __name__ == "__main__":
    _main(int(sys.argv[1]))
