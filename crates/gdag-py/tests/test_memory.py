"""Work that does not fit raises `MemoryError`, and the interpreter lives on."""

import subprocess
import sys

import pytest

PROGRAM = """
import resource
import numpy as np, scipy.sparse, gdag
from gdag import Model, Process, Sd

gdag.set_threads(2)
model = Model()
x = model.latent(0, Sd(1), shape=10)
posterior = model.posterior()
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 600_000_000,) * 2)
many = 50_000_000
for call in {calls!r}:
    try:
        eval(call)
    except MemoryError:
        continue
    raise AssertionError(call)
assert model.posterior().variance(x[0]) == 1
"""

CALLS = [
    "Model().latent(np.zeros(many), Sd(1))",
    "Model().latent(0, Sd(1), shape=many)",
    "Model().observe(np.zeros(many), 0, Sd(1))",
    "Model().field('f', Process.random_walk(many), Sd(1))",
    "Model().field('f', Process.independent(10**4).by(Process.independent(10**4)), Sd(1))",
    "x[np.zeros(many, int)]",
    "x[0] * np.ones(many // 4)",
    "posterior.samples(many)",
    "posterior.covariance(x[0], np.zeros(many // 2))",
    "model.sample(many * 10, record=dict(x=x))",
    "gdag.diagnose(dict(a=np.zeros((2, many // 4))))",
    "gdag.fit('y ~ x', dict(y=np.arange(many / 5), x=np.arange(many / 5) % 7))",
    "gdag.precision.fit(np.eye(2), np.ones((many // 2, 2)))",
    "gdag.precision.Factor.from_theta(np.eye(2), [0, 0]).sample(many)",
]


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is set through /proc")
def test_nothing_aborts_under_a_limit():
    program = PROGRAM.format(calls=CALLS)
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
