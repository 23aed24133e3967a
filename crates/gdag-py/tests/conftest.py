import numpy as np
import pandas as pd
import pytest

import gdag


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def grouped(rng):
    """Twenty groups of ten, each with a level and a slope of its own."""
    group, x = np.repeat(np.arange(20), 10), rng.normal(size=200)
    level, slope = rng.multivariate_normal([1, 2], [[1, 0.3], [0.3, 0.5]], 20)[group].T
    y = level + slope * x + rng.normal(0, 0.5, 200)
    return pd.DataFrame({"y": y, "x": x, "g": [f"g{each:02}" for each in group]})


@pytest.fixture
def series(rng):
    """A stationary autoregression that is seen with noise, and its nodes."""
    model = gdag.Model()
    rho = model.parameter("rho", gdag.Prior.uniform(-1, 1), value=0.7)
    sigma = model.parameter("sigma", gdag.Prior.half_normal(2), value=1)
    start = model.derive([rho, sigma], lambda rho, sigma: sigma / np.sqrt(1 - rho**2))
    sds = gdag.concatenate([start, sigma * np.ones(79)])
    x = model.latent(0, gdag.Sd(sds), coefficients=(rho, np.eye(80, k=-1)), name="x")
    model.observe(model.simulate(2)[x] + rng.normal(0, 0.5, 80), x, gdag.Sd(0.5))
    return model, x
