"""Threads, signals, forks and progress. Timeouts only keep a failure from hanging."""

import _thread
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose

import gdag


def likelihood(data):
    return gdag.fit("y ~ x + (1 | g)", data).log_marginal_likelihood


def when_computing(model, action):
    """Calls `action` from a worker at each later evaluation of the model."""
    actions = []

    def identity(value):
        for each in actions:
            each()
        return value

    model.derive(model.parameters[:1], identity)
    actions.append(action)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not fork")
def test_a_fit_in_a_forked_child_follows_one_in_the_parent(grouped):
    expected = likelihood(grouped)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(likelihood, [grouped]).get(120) == expected


def test_no_result_depends_on_the_number_of_threads(series):
    runs = []
    for count in (1, 3):
        gdag.set_threads(count)
        assert gdag.threads() == count
        runs.append(series[0].copy().sample(50).draws)
    gdag.set_threads(None)
    assert runs[0].equals(runs[1])


def test_ctrl_c_from_another_thread_stops_a_long_run(series):
    model, started = series[0], threading.Event()
    expected = model.posterior().log_marginal_likelihood
    when_computing(model, started.set)
    # This thread can run only if the sampler has released the GIL.
    threading.Thread(target=lambda: started.wait(120) and _thread.interrupt_main()).start()
    with pytest.raises(KeyboardInterrupt):
        model.sample(10**6, method="nuts")
    assert model.posterior().log_marginal_likelihood == pytest.approx(expected)


def test_threads_that_share_a_model_get_their_own_answers(series):
    model, x = series
    points = [[rho / 20, 1] for rho in range(-19, 20)]

    def means(values):
        return model.posterior(values).mean(x)

    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(means, points)), list(map(means, points)))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_progress_only_on_a_terminal(series, capsys, monkeypatch, is_terminal):
    model, polled, show = series[0], threading.Event(), gdag._progress.show

    def show_as_if_late(status, seconds):
        show(status, 60)
        polled.set()

    when_computing(model, lambda: polled.wait(120))
    monkeypatch.setattr(gdag._progress, "show", show_as_if_late)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    model.maximise_likelihood()
    assert capsys.readouterr().err.startswith("\rFitting (60 s)") == is_terminal
