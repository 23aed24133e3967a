import math
import pickle

import numpy as np
import pytest
import scipy.sparse

import gdag
from gdag import Error, Flat, Process, Sd


def foreign():
    return gdag.Model().latent(0, Sd(1))


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda m, x: m.latent(0, 1.0), TypeError, "expected Sd"),
        (lambda m, x: m.latent(0, Sd([1, -1]), name="z"), Error, r"`z\[1\]` has the noise -1"),
        (lambda m, x: m.latent(x[:2] * [1, np.nan], Sd(1)), Error, "element 1 .* NaN"),
        (lambda m, x: m.latent(0, Sd(x[0])), TypeError, "not a sum or a node"),
        (lambda m, x: m.latent(0, Sd(m.parameters[0] + 1)), TypeError, "Model.derive"),
        (lambda m, x: m.latent(0, Sd(1), coefficients=np.eye(2)), Error, "lower triangular"),
        (lambda m, x: m.latent(x, Sd(1), coefficients=np.eye(2, k=-1)), Error, "80 by 80"),
        (lambda m, x: m.latent(0, Sd(1), shape=-1), Error, "is -1"),
        (lambda m, x: m.latent(0, Sd(1), shape=(10**6, 10**6)), Error, "number of nodes"),
        (lambda m, x: m.latent(x[0] + foreign(), Sd(1)), Error, "another model"),
        (lambda m, x: m.latent(m.copy().latent(0, Flat), Sd(1)), Error, "another model"),
        (lambda m, x: m.observe([1, 2], x, Sd(1)), ValueError, "does not broadcast"),
        (lambda m, x: m.observe(np.inf, x[0], Sd(1)), Error, "infinite value"),
        (lambda m, x: m.observe(1j, x[0], Sd(1)), TypeError, "real numbers"),
        (lambda m, x: m.constrain(x[0], np.nan), Error, "finite"),
        (lambda m, x: x * x, TypeError, "not linear"),
        (lambda m, x: 1 / m.parameters[0], TypeError, "Model.derive"),
        (lambda m, x: x / m.parameters[0], TypeError, "Model.derive"),
        (lambda m, x: m.field(Process.independent(2), "z", Sd(1)), TypeError, "gdag.Process"),
        (lambda m, x: m.maximise_likelihood()["tau"], KeyError, "'rho', 'sigma'"),
        (lambda m, x: m.sample(20)["tau"], KeyError, "'rho', 'sigma'"),
        (lambda m, x: pickle.dumps(m.posterior()), TypeError, "build it in each process"),
        (lambda m, x: gdag.Neighbours.of_regions("ab", [("a", "c")]), Error, "`c`, which is not"),
        (lambda m, x: gdag.Neighbours.of_regions("aba", [("a", "b")]), Error, "repeat `a`"),
        (lambda m, x: x[80], IndexError, "out of bounds"),
        (lambda m, x: np.ones((2, 3)) @ x, ValueError, "no matrix product"),
        (lambda m, x: np.median(x), TypeError, "numpy.median"),
        (lambda m, x: m.parameters[0] * scipy.sparse.eye_array(2), TypeError, "pair"),
        (lambda m, x: m.parameter("rho", gdag.Prior.flat()), Error, "already"),
        (lambda m, x: gdag.Prior.uniform(1, 0), Error, "bound"),
        (lambda m, x: m.set("rho", 2), Error, "`rho`.* rules out"),
        (lambda m, x: m.posterior({"tau": 1}), Error, "not among"),
        (lambda m, x: m.posterior([0.5]), Error, "2 parameters"),
        (lambda m, x: m.posterior().log_density([1]), Error, "160"),
        (lambda m, x: m.posterior().samples(10**9), MemoryError, "draws"),
        (lambda m, x: m.derive(m.parameters[:1], math.sqrt), TypeError, "Dual"),
        (lambda m, x: m.derive([x[0]], abs), TypeError, "only parameters"),
        (lambda m, x: m.sample(method="hmc"), Error, "nuts"),
        (lambda m, x: m.effects("u", 3, [1, 1], [0, 0]), Error, "need 1 partial"),
        (lambda m, x: Process.star(2, [[0, 0.5]], 0.5), Error, "whole numbers"),
        (lambda m, x: Process.matern(m, np.eye(5), 1), Error, "5 coordinates"),
        (lambda m, x: Process.dynamic(m, 5, [[1, 0]], [[1]]), Error, "transition"),
        (lambda m, x: gdag.Neighbours(np.ones((2, 3))), Error, "square"),
    ],
)
def test_a_mistake_is_explained_and_leaves_the_model_as_it_was(series, mistake, kind, message):
    model, x = series
    before = model.posterior().log_marginal_likelihood
    with pytest.raises(kind, match=message):
        mistake(model, x)
    assert len(model) == 160
    assert model.posterior().log_marginal_likelihood == pytest.approx(before)


def test_an_error_names_its_node_and_survives_pickling():
    model = gdag.Model()
    levels = model.latent(0, Flat, shape=3, name="level")
    model.observe([1, 2], levels[:2], Sd(1))
    with pytest.raises(Error, match=r"nothing determines `level\[2\]`") as caught:
        model.posterior()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.node, copy.is_recoverable) == (str(caught.value), 2, True)


@pytest.mark.parametrize("call", ["posterior", "maximise_likelihood", "sample", "simulate"])
def test_an_exception_in_a_derived_function_reaches_the_caller(series, call):
    model, _ = series
    fails = []
    model.observe(1, model.derive([model.parameters[0]], lambda a: {}[0] if fails else a), Sd(1))
    expected = model.posterior().log_marginal_likelihood
    fails.append(True)
    with pytest.raises(KeyError):
        getattr(model, call)()
    fails.clear()
    assert model.posterior().log_marginal_likelihood == pytest.approx(expected)


def test_computing_inside_a_callback_is_an_error_and_no_deadlock(series):
    model, _ = series
    with pytest.raises(RuntimeError, match="callback"):
        model.sample(method="gibbs", updates={model.parameters[0]: lambda *_: model.posterior()})
