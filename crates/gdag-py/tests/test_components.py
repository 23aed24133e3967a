import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from statsmodels.tsa.arima_process import arma_acovf

import gdag
from gdag import Neighbours, Prior, Process, Sd

PATH = np.eye(4, k=1) + np.eye(4, k=-1)
DEGREES = np.diag(PATH.sum(0))
CELLS = [[0, 0], [1, 0], [2, 0], [3, 0]]
POINTS = np.array([0, 0.5, 2, 2.2])
STEPS = np.array([0, 1, 5, 6])


def ar1(steps):
    return 0.6 ** abs(np.subtract.outer(steps, steps))


def two_layers(weights):
    """The covariance of standard normals, and of `weights` times them plus others."""
    return np.block([[np.eye(4), weights.T], [weights, weights @ weights.T + np.eye(4)]])


def averaged(weights):
    return weights / weights.sum(1, keepdims=True)


@pytest.mark.parametrize(
    ("process", "covariance"),
    [
        (lambda m, r: Process.ar1(m, 4, r), ar1(range(4))),
        (lambda m, r: Process.ar1_at(m, STEPS, r), ar1(STEPS)),
        (lambda m, r: Process.autoregression(m, 4, [r, 0]), ar1(range(4))),
        (
            lambda m, r: Process.arma(m, 4, ar=[r], ma=[0.3]),
            scipy.linalg.toeplitz(arma_acovf([1, -0.6], [1, 0.3], 4)),
        ),
        (lambda m, r: Process.dynamic(m, 4, [[r]], [[0.64]], [[1]]), ar1(range(4))),
        (lambda m, r: Process.random_walk(4).pin([0]), np.minimum.outer(range(4), range(4))),
        (lambda m, r: Process.seasonal(3, 2).pin([0]), [[0, 0, 0], [0, 1, -1], [0, -1, 2]]),
        (lambda m, r: Process.besag(Neighbours(PATH)), np.linalg.pinv(DEGREES - PATH)),
        (
            lambda m, r: Process.besag(Neighbours.of_regions("badce", {"a": "bd", "c": "d"})),
            scipy.linalg.block_diag(np.linalg.pinv(DEGREES - PATH), 0),
        ),
        (lambda m, r: Process.car(m, PATH, r), np.linalg.inv(DEGREES - 0.6 * PATH)),
        (
            lambda m, r: Process.car(m, Neighbours.lattice(CELLS), r),
            np.linalg.inv(DEGREES - 0.6 * PATH),
        ),
        (
            lambda m, r: Process.from_precision(2 * DEGREES - PATH),
            np.linalg.inv(2 * DEGREES - PATH),
        ),
        (
            lambda m, r: Process.matern(m, POINTS, r, smoothness=0.5),
            np.exp(-2 / 0.6 * abs(np.subtract.outer(POINTS, POINTS))),
        ),
        (lambda m, r: Process.star(2, CELLS, r), two_layers(0.6 * averaged(2 * np.eye(4) + PATH))),
        (
            lambda m, r: Process.starma(2, Neighbours(PATH), ar=[(r, 0.2)]),
            two_layers(0.6 * np.eye(4) + 0.2 * averaged(PATH)),
        ),
        (
            lambda m, r: Process.independent(2).by(Process.ar1(m, 3, r)),
            np.kron(np.eye(2), ar1(range(3))),
        ),
    ],
)
def test_a_field_has_its_covariance(process, covariance):
    model = gdag.Model()
    made = process(model, model.parameter("rho", Prior.uniform(0, 1), value=0.6))
    field = model.field("field", made, Sd(2))
    assert field.shape == made.shape
    nodes = field.ravel()
    assert_allclose(model.posterior().covariance(nodes[:, None], nodes) / 4, covariance, atol=1e-9)


def test_correlated_effects_have_their_partial_correlations():
    model = gdag.Model()
    sd = model.parameter("sd", Prior.half_normal(1), value=2)
    effects = model.effects("subject", 5, [1, sd, 3], partials=[0.6, -0.8, 0.5])
    third = 0.6 * -0.8 + 0.8 * 0.6 * 0.5
    correlation = np.array([[1, 0.6, -0.8], [0.6, 1, third], [-0.8, third, 1]])
    covariance = model.posterior().covariance(effects[2, :, None], effects[2])
    assert_allclose(covariance, correlation * np.outer([1, 2, 3], [1, 2, 3]))
