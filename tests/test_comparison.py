"""`compare`: its rows, its flags and the fairness of its times."""

import math
from dataclasses import dataclass

import cvxpy as cp
import numba
import numpy as np
import pytest
from sklearn.svm import SVC

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt.backends.base import Attempt, Backend
from kernelopt.core.certificate import Certificate
from tests.problems import reference


@dataclass
class Parabola(ko.Formulation):
    """Has no certificate; the optimum is `height`."""

    height: float = 3.0

    def build(self, data):
        x = cp.Variable(name="x")
        return cp.Problem(cp.Minimize(cp.square(x - 1) + self.height))


@dataclass
class Credulous(Parabola):
    """Proves whatever bounds the point holds."""

    def certify(self, data, point):
        return Certificate(point, *point["bounds"]) if "bounds" in point else None


class Asserting(Backend):
    """Calls any value optimal."""

    name = "asserting"

    def __init__(self, value, **point):
        self.value, self.point, self.calls = value, point, 0

    def refusal(self, job):
        return None

    def run(self, job):
        self.calls += 1
        yield Attempt({"x": 0.0, **self.point}, "optimal", self.value, 1)


@pytest.fixture
def data():
    return ko.Data(reference().K[0], reference().y)


def test_rows_match_libsvm_and_carry_their_solutions(data):
    table = ko.compare([F.SVMDual(C=2.0), F.SVMPrimal(C=2.0)], data, ["clarabel", "smo"])
    peer = SVC(C=2.0, kernel="precomputed", tol=1e-8).fit(reference().K[0], reference().y)
    u, support = peer.dual_coef_[0], peer.support_
    optimum = np.abs(u).sum() - u @ reference().K[0][np.ix_(support, support)] @ u / 2
    frame = table.to_frame()
    assert list(frame.formulation) == ["SVMDual(C=2.0)"] * 2 + ["SVMPrimal(C=2.0)"] * 2
    assert list(frame.backend) == ["clarabel", "smo"] * 2
    assert set(frame.status) == {"certified"}
    np.testing.assert_allclose(frame.objective, optimum, rtol=2e-4)
    np.testing.assert_array_equal(
        table[1].solution.predict(reference().K_new[0]), peer.predict(reference().K_new[0])
    )
    assert not table.disagreements
    assert f"{table[0].objective:.7g}" in str(table)


def test_refusals_are_rows():
    class Greedy(Asserting):
        def memory(self, job):
            return 1e18

    bank = ko.Data(reference().K, reference().y)
    table = ko.compare(F.MKLSOCP(), bank, ["osqp", Greedy(0.0), "mirror"])
    assert [run.status for run in table] == ["refused", "refused", "certified"]
    assert "osqp" in table[0].note
    assert "memory" in table[1].note
    assert table[0].solution is None
    assert table[1].note in repr(table)
    assert not table.disagreements


def test_uncertified_runs_are_rows_without_warnings():
    bank = ko.Data(reference().K, reference().y)
    (run,) = ko.compare(F.MKLSOCP(), bank, "mirror", tol=1e-12, time_limit=1e-6)
    assert run.status == "time_limit"
    assert "time limit" in run.note


def test_bad_input_raises(data):
    with pytest.raises(ko.IndefiniteKernelError):
        ko.compare(F.SVMDual(), ko.Data([[1, 2], [2, 1]], [0, 1]))
    for formulations, given in [([], data), ([F.SVMDual], data), (F.SVMDual(), np.eye(2))]:
        with pytest.raises(ko.InputError):
            ko.compare(formulations, given)


@pytest.mark.parametrize(
    ("height", "claimed", "flagged"),
    [(3, 40, True), (3, 3.001, True), (3, 3.0001, False), (0, 1e-8, False), (3, math.inf, True)],
)
def test_unverified_objectives_must_agree(data, height, claimed, flagged):
    table = ko.compare(Parabola(height), data, ["clarabel", Asserting(claimed)])
    assert [run.disagrees for run in table] == [flagged, flagged]
    assert ("Disagrees with 'asserting'" in str(table)) == flagged


@pytest.mark.parametrize(
    ("bounds", "flagged"), [((4, 5), True), ((2, 2.9), True), ((2, 3), False), ((1, 9), False)]
)
def test_proven_bounds_must_enclose_every_other_answer(data, bounds, flagged):
    for other in ("clarabel", Asserting(3.0, bounds=(3, 3))):
        table = ko.compare(Credulous(), data, [other, Asserting(0.0, bounds=bounds)])
        assert len(table.disagreements) == 2 * flagged


def test_different_formulations_may_differ(data):
    assert not ko.compare([Parabola(1), Parabola(2)], data, "clarabel").disagreements


def test_a_run_that_compiled_is_repeated_and_no_other(data):
    double = numba.njit(lambda x: 2 * x)

    class Compiling(Asserting):
        def run(self, job):
            self.value = self.calls + double(0)
            return super().run(job)

    cold, warm = Compiling(None), Compiling(None)
    table = ko.compare(Parabola(), data, [cold, warm])
    assert (cold.calls, warm.calls) == (2, 1)
    assert table[0].objective == 1
