"""The controls of a solve: history, callback, limits, warm starts, progress and Ctrl-C."""

import _thread
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt.backends.base import Attempt, Backend
from tests.problems import blobs, mixed_bank, reference

X, Y = blobs(80)
DATA = ko.Data(mixed_bank(X), Y)


def test_history_holds_every_step_that_the_callback_saw():
    seen = []
    solution = ko.solve(F.MKLSOCP(), DATA, "mirror", callback=seen.append)

    assert list(solution.history) == seen
    assert [step.iteration for step in seen] == list(range(1, solution.iterations + 1))
    assert all(step.lower <= solution.upper and solution.lower <= step.upper for step in seen)
    assert seen[-1].gap <= 1e-4 < seen[-2].gap


def test_callback_can_stop_the_solve():
    solution = ko.solve(F.MKLSOCP(), DATA, "mirror", callback=lambda step: step.gap < 0.1)

    assert solution.status == "stopped"
    assert 1e-4 < solution.gap < 0.1


def test_time_limit_returns_valid_bounds():
    with pytest.warns(ko.NotCertifiedWarning, match="time limit"):
        solution = ko.solve(F.MKLSOCP(), DATA, "mirror", time_limit=1e-9)

    assert (solution.status, solution.iterations) == ("time_limit", 1)
    assert solution.lower < ko.solve(F.MKLSOCP(), DATA).objective < solution.upper


def test_unreachable_tolerance_ends_with_a_warning():
    with pytest.warns(ko.NotCertifiedWarning, match="not certified"):
        solution = ko.solve(F.MKLSOCP(), DATA, "newton", tol=1e-17)

    assert solution.status == "gap_open"
    assert solution.gap < 1e-9


@pytest.mark.parametrize("backend", ["mirror", "newton"])
@pytest.mark.parametrize(
    "formulation", [F.MKLSOCP(), F.LpMKL(p=1.3), F.HierarchicalMKL(q=2, groups="aabb")], ids=str
)
def test_warm_start_at_the_answer_takes_one_iteration(formulation, backend):
    cold = ko.solve(formulation, DATA, backend, tol=1e-6)
    warm = ko.solve(formulation, DATA, backend, warm_start=cold)
    assert warm.iterations == 1 < cold.iterations


def test_textbook_step_converges_more_slowly_than_the_default():
    data = ko.Data(reference().K, reference().y)

    textbook = ko.solve(F.MKLSOCP(), data, "mirror", options={"step": "textbook"})

    assert textbook.objective == pytest.approx(6.324007, rel=1e-4)
    assert textbook.iterations > 2 * ko.solve(F.MKLSOCP(), data, "mirror").iterations


def test_judge_does_not_take_a_back_ends_word():
    class Boastful(Backend):
        name = "boastful"

        def refusal(self, job):
            return None

        def run(self, job):
            yield Attempt({"alpha": np.ones(80), "weights": np.ones(4)}, "optimal", 0.0, 1)

    with pytest.warns(ko.NotCertifiedWarning):
        solution = ko.solve(F.MKLSOCP(), DATA, Boastful())

    assert (solution.status, solution.claim) == ("gap_open", "optimal")
    assert solution.objective > ko.solve(F.MKLSOCP(), DATA).objective


def test_progress_bar_goes_to_standard_error_only_when_wanted(capsys, monkeypatch):
    ko.solve(F.MKLSOCP(), DATA, "mirror")
    assert capsys.readouterr() == ("", "")

    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    ko.solve(F.MKLSOCP(), DATA, "mirror", progress=True)
    out, err = capsys.readouterr()
    assert out == ""
    assert "MKLSOCP" in err
    assert "gap" in err


def test_ctrl_c_ends_a_native_solve_and_gives_back_the_threads():
    threads = [library["num_threads"] for library in threadpool_info()]
    X, y = blobs(30_000, features=10, shift=0.2)
    data, timer = ko.Data(kn.RBF(0.5).gram(X), y), threading.Timer(0.05, _thread.interrupt_main)
    ko.solve(F.SVMDual(), ko.Data(kn.RBF(0.5).gram(X[:600]), y[:600]))

    timer.start()
    with pytest.raises(KeyboardInterrupt):
        ko.solve(F.SVMDual(C=1e4), data, time_limit=20)

    assert [library["num_threads"] for library in threadpool_info()] == threads
    assert ko.solve(F.MKLSOCP(), DATA).status == "certified"


def test_solves_in_several_threads_do_not_disturb_each_other():
    X, y = blobs(600)
    data = ko.Data(mixed_bank(X), y)
    formulations = [F.LpMKL(C=C) for C in (0.1, 0.3, 1, 3)]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: ko.solve(each, data).objective, formulations))

    alone = [ko.solve(each, data).objective for each in formulations]
    np.testing.assert_allclose(together, alone, rtol=1e-4)


def test_solution_pickles_without_the_problem():
    solution = ko.solve(F.MKLSOCP(), DATA, "clarabel")

    saved = pickle.dumps(solution)

    assert b"cvxpy" not in saved
    bank = mixed_bank(X)
    np.testing.assert_array_equal(pickle.loads(saved).predict(bank), solution.predict(bank))
