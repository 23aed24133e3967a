"""Precision estimation in vectorised NumPy and SciPy, as `cargo xtask precision time` runs it.

Usage: precision_peer.py gradient|fit FOLDER

The folder holds raw little-endian doubles: `positions`, `theta`, `samples` (variable by variable)
and gdag's `expected` answer. Prints `[seconds, gap]`: the best time of the fastest method, and the
largest relative gap between any method's answer and gdag's. Index arrays are prepared untimed.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Gathered samples stay in cache at this size, which is several times faster than one big gather.
CHUNK_VALUES = 1 << 16
PATIENCE_SECONDS = 1.0


def read(path: Path) -> Floats:
    return np.fromfile(path, dtype="<f8").astype(np.float64, copy=False)


class Problem:
    """A factor's pattern by rows, with parameters and samples."""

    def __init__(self, folder: Path) -> None:
        rows, columns = read(folder / "positions").astype(np.intp).reshape(-1, 2).T
        self.size = int(rows.max()) + 1
        self.theta = read(folder / "theta")
        self.samples = read(folder / "samples").reshape(self.size, -1)
        self.count = self.samples.shape[1]
        self.parameters = np.lexsort((columns, rows))
        self.rows, self.columns = rows[self.parameters], columns[self.parameters]
        self.starts = np.searchsorted(self.rows, np.arange(self.size + 1))
        self.factor = csr_array((np.ones(len(rows)), self.columns, self.starts))
        self.batches = list(self.rows_of_equal_length())

    def rows_of_equal_length(self) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Batches of rows, with their entries' columns and parameters."""
        lengths = np.diff(self.starts)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            step = max(1, CHUNK_VALUES // (int(length) * self.count))
            for first in range(0, len(rows), step):
                batch = rows[first : first + step]
                entries = self.starts[batch, None] + np.arange(length)
                yield batch, self.columns[entries], self.parameters[entries]

    def values(self) -> Floats:
        return np.concatenate([np.exp(self.theta[: self.size]), self.theta[self.size :]])

    def finish(self, squares: float, slopes: Floats, values: Floats) -> Floats:
        """The likelihood and then its gradient, from the derivatives in the factor's entries."""
        size, count = self.size, self.count
        slopes[:size] = slopes[:size] * values[:size] - count
        value = 0.5 * (size * count * np.log(2 * np.pi) + squares) - count * self.theta[:size].sum()
        return np.concatenate([[value], slopes])

    def gradient_by_sparse_product(self) -> Floats:
        values, slopes = self.values(), np.empty_like(self.theta)
        self.factor.data = values[self.parameters]
        residuals = np.asarray(self.factor @ self.samples)
        step = CHUNK_VALUES // self.count + 1
        for first in range(0, len(values), step):
            part = slice(first, first + step)
            left = residuals.take(self.rows[part], axis=0)
            right = self.samples.take(self.columns[part], axis=0)
            slopes[self.parameters[part]] = np.einsum("ij,ij->i", left, right)
        return self.finish(float(np.vdot(residuals, residuals)), slopes, values)

    def gradient_by_batches(self) -> Floats:
        values, slopes, squares = self.values(), np.empty_like(self.theta), 0.0
        for _, columns, parameters in self.batches:
            family = self.samples.take(columns, axis=0)
            residuals = (values[parameters][:, None, :] @ family).transpose(0, 2, 1)
            slopes[parameters] = (family @ residuals)[:, :, 0]
            squares += float(np.vdot(residuals, residuals))
        return self.finish(squares, slopes, values)

    def fit(self) -> Floats:
        """Batched normal equations: the fastest way, though not accurate on hard samples."""
        theta = np.empty_like(self.theta)
        for _, columns, parameters in self.batches:
            family = self.samples.take(columns, axis=0)
            first = np.zeros((*columns.shape, 1))
            first[:, 0] = self.count
            inverse = np.linalg.solve(family @ family.transpose(0, 2, 1), first)[:, :, 0]
            theta[parameters] = inverse / np.sqrt(inverse[:, :1])
        theta[: self.size] = np.log(theta[: self.size])
        return theta


def measure(method: Callable[[], Floats], expected: Floats) -> tuple[float, float]:
    """The best time of several runs, and the relative gap from the expected answer."""
    first, best = time.perf_counter(), np.inf
    while True:
        start = time.perf_counter()
        answer = method()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() - first > PATIENCE_SECONDS:
            return best, float(np.max(np.abs(answer - expected) / (1 + np.abs(expected))))


def main() -> None:
    task, folder = sys.argv[1], Path(sys.argv[2])
    problem, expected = Problem(folder), read(folder / "expected")
    methods = {
        "gradient": [problem.gradient_by_sparse_product, problem.gradient_by_batches],
        "fit": [problem.fit],
    }
    seconds, gaps = zip(*(measure(method, expected) for method in methods[task]), strict=True)
    print(json.dumps([min(seconds), max(gaps)]))


if __name__ == "__main__":
    main()
