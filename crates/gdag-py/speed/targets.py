"""Prints the package's three speed figures. `cargo xtask python speed` runs it."""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from statsmodels.tsa.statespace.structural import UnobservedComponents

import gdag

Floats = NDArray[np.float64]
NOISE, LEVEL, SLOPE = 1.0, 0.25, 0.01


def _median_seconds(work: Callable[[int], object], repeats: int = 5) -> float:
    work(0)
    times = []
    for repeat in range(1, repeats + 1):
        start = time.perf_counter()
        work(repeat)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _scaled_model(path: str) -> gdag.Model:
    """A node table whose latent nodes come first, with a scale for each kind of precision."""
    table = pd.read_csv(path, dtype={"name": str})
    terms = table["parents"].str.split().explode().dropna().str.split(":", expand=True)
    positions = terms.index.to_numpy(), pd.Index(table["name"]).get_indexer(pd.Index(terms[0]))
    parents = scipy.sparse.csr_array((terms[1].to_numpy(float), positions), (len(table),) * 2)
    count = int(table["value"].isna().sum())
    intercepts, precisions, values = table[["intercept", "precision", "value"]].to_numpy().T
    model = gdag.Model()
    first, second = (model.parameter(name, gdag.Prior.flat_positive()) for name in "ab")
    noise = gdag.Precision(first * precisions[:count])
    nodes = model.latent(intercepts[:count], noise, coefficients=parents[:count, :count])
    means = nodes @ parents[count:, :count].T + intercepts[count:]
    model.observe(values[count:], means, gdag.Precision(second * precisions[count:]))
    return model


def _step_seconds(path: str, steps: int) -> float:
    model = _scaled_model(path)
    scales = 1 + (np.arange(steps + 1) % 10 + 1) / 10
    return _median_seconds(lambda k: model.step([scales[k], 1 / scales[k]], seed=k), steps)


def _building_seconds(side: int = 1000) -> float:
    values = np.random.default_rng(1).normal(size=side**2)
    neighbours = scipy.sparse.diags_array([0.5, 0.5], offsets=[-1, -side], shape=(side**2,) * 2)
    matrix = neighbours.tocsr()

    def build(_: int) -> None:
        model = gdag.Model()
        rho = model.parameter("rho", gdag.Prior.uniform(0, 1))
        image = model.latent(0, gdag.Sd(0.5), coefficients=(rho, matrix))
        model.observe(values, image, gdag.Sd(1))

    return _median_seconds(build)


def _trend(series: Floats) -> Callable[[], tuple[Floats, Floats]]:
    """Builds the model, and returns what smooths it."""
    model = gdag.Model()
    trend = gdag.Process.dynamic(model, len(series), [[1, 1], [0, 1]], np.diag([LEVEL, SLOPE]))
    states = model.field("trend", trend, gdag.Sd(1))
    model.observe(series, states[:, 0], gdag.Variance(NOISE))

    def smooth() -> tuple[Floats, Floats]:
        posterior = model.posterior()
        return posterior.mean(states), posterior.variance(states)

    return smooth


def _smooth_by_peer(series: Floats, is_lean: bool) -> tuple[Floats, Floats]:
    """By default the peer also smooths the disturbances and finds standard errors."""
    model = UnobservedComponents(series, "local linear trend", use_exact_diffuse=True)
    if is_lean:
        model.ssm.set_smoother_output(0, smoother_state=True, smoother_state_cov=True)
    smoothed = model.smooth([NOISE, LEVEL, SLOPE], return_ssm=is_lean)
    return smoothed.smoothed_state.T, np.diagonal(smoothed.smoothed_state_cov)


def _print_smoothing(length: int = 100_000) -> None:
    noise = np.random.default_rng(1).normal(size=(length, 3)) * np.sqrt([NOISE, LEVEL, SLOPE])
    series = noise[:, 0] + np.cumsum(noise[:, 1] + np.cumsum(noise[:, 2]))
    smooth = _trend(series)
    np.testing.assert_allclose(smooth(), _smooth_by_peer(series, True), rtol=1e-6, atol=1e-6)
    first = _median_seconds(lambda _: _trend(series)())
    usual = _median_seconds(lambda _: _smooth_by_peer(series, False))
    lean = _median_seconds(lambda _: _smooth_by_peer(series, True))
    again = _median_seconds(lambda _: smooth())
    print(f"Smoothing      {first:.4f} s  statsmodels {usual:.4f} s  {usual / first:.1f}x (10x)")
    print(f"  statsmodels held to the states alone {lean:.4f} s  {lean / first:.1f}x")
    print(f"  gdag again on the same model {again:.4f} s")


def _main(table: str, rust_seconds: str, steps: str) -> None:
    step, rust = _step_seconds(table, int(steps)), float(rust_seconds)
    print(f"Medians on {gdag.threads()} threads, and their targets")
    print(f"Step on long   {step:.4f} s  Rust {rust:.4f} s  {step / rust - 1:+.1%} (+10%)")
    print(f"Million nodes  {_building_seconds():.4f} s (0.5 s)")
    _print_smoothing()


if __name__ == "__main__":
    _main(*sys.argv[1:])
