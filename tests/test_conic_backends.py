"""The CVXPY back ends: their options, refusals, memory guard, the "auto" rule and Ctrl-C."""

import signal
import subprocess
import sys
import threading
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
import scs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.svm import SVC

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt.backends import choice
from kernelopt.backends.base import Attempt
from kernelopt.backends.compiled import Compiled
from kernelopt.backends.dialects import DIALECTS, Dialect
from kernelopt.backends.native import NativeBackend
from kernelopt.backends.shape import Shape
from kernelopt.core import memory, psd
from tests.problems import blobs, mixed_bank, rbf, reference

SOLVERS = ["clarabel", "scs", "osqp", "highs"]
SVMS = [F.SVMPrimal, F.SVMDual]
uncertified = pytest.mark.filterwarnings("ignore::kernelopt.NotCertifiedWarning")


@dataclass
class SparseSquaredHinge(ko.Classifier):
    C: float = 1.0

    def build(self, data):
        coef = cp.Variable(len(data.y), name="coef")
        intercept = cp.Variable(name="intercept")
        slack = cp.Variable(len(data.y), nonneg=True)
        margin = cp.multiply(data.y, data.matrix @ coef + intercept)
        cost = cp.norm1(coef) + self.C * cp.sum_squares(slack)
        return cp.Problem(cp.Minimize(cost), [margin >= 1 - slack])


@dataclass
class PosHinge(ko.Classifier):
    def build(self, data):
        coef, intercept = cp.Variable(len(data.y), name="coef"), cp.Variable(name="intercept")
        loss = cp.sum(cp.pos(1 - cp.multiply(data.y, data.matrix @ coef + intercept)))
        return cp.Problem(cp.Minimize(cp.norm1(coef) + loss))


@dataclass
class Model(ko.Formulation):
    """Whatever `make` builds from a vector x of length 3."""

    make: object

    def build(self, data):
        return self.make(cp.Variable(3, name="x"))


def minimise(cost, constraints=lambda x: []):
    return Model(lambda x: cp.Problem(cp.Minimize(cost(x)), constraints(x)))


def one_kernel():
    return ko.Data(reference().K[0], reference().y)


def bank():
    return ko.Data(reference().K, reference().y)


@pytest.fixture
def runs(monkeypatch):
    """Each run of a solver, as (options, whether it was warm, its attempt)."""
    seen, attempt = [], Compiled.attempt

    def record(self, options, warm):
        seen.append((options, warm, attempt(self, options, warm)))
        return seen[-1][-1]

    monkeypatch.setattr(Compiled, "attempt", record)
    return seen


@pytest.fixture
def memory_of_23_gb(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 23e9)


# Answers


@pytest.mark.parametrize("backend", SOLVERS)
@settings(max_examples=4)
@given(st.integers(0, 1000), st.sampled_from(SVMS), st.sampled_from([0.1, 1.0, 30.0]))
def test_sample_weights_match_libsvm(backend, seed, svm, C):
    X, y = blobs(30, seed=seed)
    K, weights = rbf(X, X, 0.5), np.random.default_rng(seed).uniform(0.2, 3, 30)
    weights[:3] = 0

    solution = ko.solve(svm(C=C), ko.Data(K, y, weights), backend, tol=1e-6)

    libsvm = SVC(C=C, kernel="precomputed", tol=1e-9).fit(K[3:, 3:], y[3:], weights[3:])
    u, support = libsvm.dual_coef_[0], 3 + libsvm.support_
    optimum = np.abs(u).sum() - u @ K[np.ix_(support, support)] @ u / 2
    assert solution.status == "certified"
    assert solution.objective == pytest.approx(optimum, rel=1e-5)


HARD_MARGINS = [(svm, name) for svm in SVMS for name in SOLVERS] + [
    (mkl, name) for mkl in (F.MKLSOCP, F.BlockL1MKL, F.MKLSDP) for name in SOLVERS[:2]
]


@pytest.mark.parametrize(("formulation", "backend"), HARD_MARGINS)
def test_hard_margin_on_separable_data(formulation, backend):
    X, y = np.array([[-3.0, 0], [-1, 0], [1, 0], [2, 1]]), [0, 0, 1, 1]
    scaled = X @ X.T / 4  # Of trace 4, as MKL would make it. Then w = (2, 0).

    solution = ko.solve(formulation(C=np.inf), ko.Data(scaled, y), backend)

    assert solution.status == "certified"
    assert solution.objective == pytest.approx(2.0, rel=1e-4)


INSEPARABLE = [
    pytest.param(np.array([[1.0, 2], [1, 2], [0, 1]]), [0, 1, 1], id="twins"),
    pytest.param(*blobs(30, features=2, shift=0.2), id="overlap"),
]


@pytest.mark.parametrize(("X", "y"), INSEPARABLE)
@pytest.mark.parametrize(("formulation", "backend"), HARD_MARGINS)
def test_hard_margin_on_inseparable_data(formulation, backend, X, y):
    with pytest.warns(ko.NotCertifiedWarning, match="cannot be separated"):
        solution = ko.solve(formulation(C=np.inf), ko.Data(X @ X.T, y), backend)

    assert solution.status == "infeasible"
    assert solution.objective == np.inf


def test_unscaled_polynomial_kernel_in_the_qcqp_on_scs():
    X, y = blobs(60, features=10)
    data = ko.Data([rbf(X, X, 0.1), (X @ X.T + 1) ** 4], y)

    solution = ko.solve(F.MKLQCQP(), data, "scs")

    assert solution.status == "certified"
    assert solution.objective == pytest.approx(F.MKLSOCP().build(data).solve("CLARABEL"), rel=1e-4)


@pytest.mark.parametrize("backend", ["auto", "highs", "scipy", "clarabel", "scs"])
def test_hinge_written_with_pos(backend):
    K, y = reference().K[0], reference().y
    margins = y[:, None] * np.column_stack([K, np.ones(30)])
    costs = np.tile([*np.ones(30), 0], 2).tolist() + [1] * 30
    optimum = linprog(costs, -np.hstack([margins, -margins, np.eye(30)]), -np.ones(30)).fun

    solution = ko.solve(PosHinge(), one_kernel(), backend)

    assert solution.objective == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize("backend", ["auto", *SOLVERS])
def test_users_formulation_gets_one_accurate_run_and_predicts(backend, runs):
    problem = reference()
    data = ko.Data(problem.K[0], np.where(problem.y > 0, "benign", "malignant"))
    model = SparseSquaredHinge().build(data)
    optimum = model.solve("CLARABEL")

    solution = ko.solve(SparseSquaredHinge(), data, backend, tol=0.1)

    assert (solution.status, len(runs)) == ("unverified", 1)
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    expected = problem.K_new[0] @ model.var_dict["coef"].value + model.var_dict["intercept"].value
    np.testing.assert_allclose(solution.decision_function(problem.K_new[0]), expected, atol=1e-3)
    assert (
        solution.predict(problem.K_new[0]) == np.where(expected > 0, "malignant", "benign")
    ).all()


def test_labelled_cone_gives_its_multiplier():
    model = minimise(lambda x: 3 * x[0], lambda x: [cp.SOC(x[0], x[1:] - 1).set_label("price")])
    assert ko.solve(model, one_kernel())["price"] == pytest.approx(3)


# Options and further runs


@pytest.mark.parametrize("backend", SOLVERS)
def test_tol_and_time_limit_reach_the_solver_in_one_silent_run(backend, runs, capfd):
    solution = ko.solve(F.SVMDual(), one_kernel(), backend, tol=1e-3, time_limit=50)

    ((options, _, _),) = runs
    assert all(1e-7 < options[name] < 1e-3 for name in DIALECTS[backend].tolerances)
    assert 0 < options[DIALECTS[backend].time_limit] < 50
    assert solution.status == "certified"
    assert capfd.readouterr() == ("", "")


@uncertified
@pytest.mark.parametrize("backend", SOLVERS)
def test_time_limit_ends_the_solve(backend, runs):
    X, y = blobs(200)
    data = ko.Data(rbf(X, X, 0.5), y)

    solution = ko.solve(F.SVMDual(C=100), data, backend, tol=1e-12, time_limit=1e-4)

    assert (solution.status, len(runs)) == ("time_limit", 1)
    assert runs[0][2].claim != "optimal"


def test_time_limit_is_refused_where_it_cannot_be_passed(monkeypatch):
    monkeypatch.setitem(DIALECTS, "osqp", Dialect())
    assert ko.solve(F.SVMDual(), one_kernel(), "osqp").status == "certified"
    with pytest.raises(ko.BackendError, match="cannot be given a time_limit"):
        ko.solve(F.SVMDual(), one_kernel(), "osqp", time_limit=5)


@pytest.mark.parametrize(
    ("backend", "options"),
    [
        ("clarabel", {"max_iter": 2}),
        ("clarabel", {"tol_gap_rel": 0.1, "tol_gap_abs": 0.1, "tol_feas": 0.1}),
        ("scs", {"max_iters": 3}),
        ("scs", {"eps": 0.1}),
        ("osqp", {"max_iter": 3}),
        ("highs", {"qp_iteration_limit": 3}),
    ],
)
def test_raw_options_override_and_are_not_retried(backend, options, runs, capfd):
    with pytest.warns(ko.NotCertifiedWarning):
        solution = ko.solve(F.SVMDual(), one_kernel(), backend, tol=1e-8, options=options)

    assert solution.lower <= 8.3218045 <= solution.upper
    assert len(runs) == 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("backend", ["scipy", *SOLVERS])
def test_unknown_option_is_named(backend):
    with pytest.raises(ko.InputError, match="option tolerence=1"):
        ko.solve(PosHinge(), one_kernel(), backend, options={"verbose": True, "tolerence": 1})


def test_option_of_the_wrong_type_is_named():
    with pytest.raises(ko.InputError, match="option max_iter='many'"):
        ko.solve(PosHinge(), one_kernel(), "osqp", options={"alpha": 1.5, "max_iter": "many"})


def test_verbose_shows_the_solvers_log(capfd):
    ko.solve(F.SVMDual(), one_kernel(), "scs", options={"verbose": True})
    assert "Splitting Conic Solver" in capfd.readouterr().out


def test_open_gap_brings_a_tighter_warm_run(monkeypatch, runs):
    monkeypatch.setitem(DIALECTS, "scs", replace(DIALECTS["scs"], first=1e4))

    solution = ko.solve(F.MKLSOCP(), bank(), "scs", tol=1e-7)

    (first, cold, _), (second, warm, _) = runs[:2]
    assert solution.status == "certified"
    assert second["eps_abs"] < first["eps_abs"] / 10
    assert (cold, warm) == (False, True)
    assert solution.iterations == sum(attempt.iterations for *_, attempt in runs)


@uncertified
def test_osqp_resumes_only_while_it_gains(monkeypatch, runs):
    monkeypatch.setitem(DIALECTS, "osqp", replace(DIALECTS["osqp"], defaults={"max_iter": 20}))

    gaps = [step.gap for step in ko.solve(F.SVMDual(), one_kernel(), "osqp", tol=1e-30).history]

    assert len(gaps) > 2
    assert (np.diff(np.log2(gaps[:-1])) < -1).all()


@uncertified
@pytest.mark.parametrize("backend", SOLVERS)
def test_no_second_run_at_the_least_tolerance(backend, runs):
    ko.solve(F.SVMDual(), one_kernel(), backend, tol=1e-30)
    assert len(runs) == 1


def test_highs_always_has_a_time_limit_on_a_qp(runs):
    ko.solve(F.SVMDual(), one_kernel(), "highs")
    assert 1 < runs[0][0]["time_limit"] < 10


# Failures and refusals


@pytest.mark.parametrize("backend", SOLVERS)
@pytest.mark.parametrize(
    "model",
    [
        minimise(lambda x: cp.quad_form(x, cp.psd_wrap(-np.eye(3))), lambda x: [x >= 1]),
        minimise(lambda x: np.array([1, np.inf, 1]) @ x, lambda x: [x >= 1]),
    ],
    ids=["indefinite", "infinite"],
)
@uncertified
def test_broken_model_gives_no_traceback_and_no_chatter(backend, model, capfd):
    solution = ko.solve(model, one_kernel(), backend)

    assert solution.status in ("failed", "unverified")
    assert solution.claim
    assert capfd.readouterr() == ("", "")


def test_solver_exception_becomes_the_claim(monkeypatch):
    monkeypatch.setattr("scs.solve", lambda *args, **options: 1 / 0)
    with pytest.warns(ko.NotCertifiedWarning, match="ZeroDivisionError"):
        assert ko.solve(F.SVMDual(), one_kernel(), "scs").status == "failed"


def test_values_that_are_not_finite_are_a_failure(monkeypatch):
    solve = scs.solve

    def spoil(*args, **options):
        result = solve(*args, **options)
        result["x"][:] = np.inf
        return result

    monkeypatch.setattr(scs, "solve", spoil)
    with pytest.warns(ko.NotCertifiedWarning, match="not finite"):
        assert ko.solve(F.SVMDual(), one_kernel(), "scs").status == "failed"


@pytest.mark.parametrize(
    ("model", "backend", "words"),
    [
        (F.MKLSOCP(), "osqp", "OSQP takes only linear and quadratic .* has second-order cones"),
        (F.MKLSDP(), "highs", "HIGHS takes only linear and quadratic .* has semidefinite cones"),
        (minimise(cp.sum_squares), "scipy", "only linear programs, .* a quadratic objective"),
        (minimise(cp.log_sum_exp), "osqp", "exponential cones"),
    ],
)
def test_refusal_says_why_and_names_a_back_end(model, backend, words, monkeypatch):
    monkeypatch.setattr(Compiled, "__init__", None)
    with pytest.raises(ko.BackendError, match=f"{words}. Use .*backend='clarabel'"):
        ko.solve(model, bank(), backend)


def test_integer_variables_go_to_a_solver_that_takes_them():
    model = minimise(cp.sum, lambda x: [x == cp.Variable(3, integer=True), x >= 0.5])
    assert ko.solve(model, bank()).objective == pytest.approx(3)
    with pytest.raises(ko.BackendError, match=r"no integer variables\. Use backend='highs'"):
        ko.solve(model, bank(), "clarabel")


def test_missing_solver_gives_the_pip_command(monkeypatch):
    monkeypatch.setattr(choice, "conic_names", lambda: ("scs",))
    with pytest.raises(ko.BackendError, match="pip install gurobipy"):
        ko.solve(F.SVMDual(), one_kernel(), "Gurobi")


@pytest.mark.parametrize("backend", ["auto", "scs"])
@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Model(lambda x: None), "must return cp.Problem.* returned NoneType"),
        (minimise(lambda x: cp.sum(x) + x[0] * x[1]), r"objective, the term `x\[0\] . x\[1\]`"),
        (minimise(lambda x: -cp.norm1(x)), r"objective, the term `minimize .*norm1\(x\).*concave"),
        (minimise(cp.sum, lambda x: [x >= 0, cp.norm1(x) >= 1]), r"constraint 1 .*<= norm1\(x\)"),
    ],
)
def test_bad_build_points_at_the_term(model, words, backend):
    with pytest.raises(ko.InputError, match=words):
        ko.solve(model, bank(), backend)


# Memory


@pytest.mark.usefixtures("memory_of_23_gb")
def test_sdp_of_order_200_is_refused_on_clarabel(monkeypatch):
    monkeypatch.setattr(Compiled, "__init__", None)
    X, y = blobs(200)
    with pytest.raises(ko.TooLargeError, match=r"needs about 2\d\.\d GB.* or backend='scs'"):
        ko.solve(F.MKLSDP(nonneg=False), ko.Data(mixed_bank(X), y), "clarabel")


@pytest.mark.usefixtures("memory_of_23_gb")
@pytest.mark.parametrize(
    ("formulation", "size", "kernels"),
    [(F.MKLSOCP(), 3000, 50), (F.SVMDual(), 50_000, 1), (F.SVMDual(), 12_000, 1)],
)
def test_huge_input_is_refused_before_it_is_factorised(formulation, size, kernels, monkeypatch):
    monkeypatch.setattr(psd, "check_each", None)
    X, y = blobs(size, features=10)
    data = ko.Data([kn.RBF(gamma=0.1 + i / 50).gram(X) for i in range(kernels)], y)
    with pytest.raises(ko.TooLargeError, match=r"GB.* Use backend='(smo|newton|mirror)'\.$"):
        ko.solve(formulation, data, "clarabel")


@pytest.mark.usefixtures("memory_of_23_gb")
def test_large_kernel_of_low_rank_is_not_refused():
    X, y = blobs(50_000)
    assert Shape.of(F.SVMDual().build(ko.Data(kn.Linear().gram(X), y))).entries == 5 * 50_000


def test_shape_finds_hidden_cones_and_repeated_products():
    X, Y = cp.Variable((4, 4), PSD=True), cp.Variable((3, 5))
    cost = cp.normNuc(Y) + cp.sum(np.ones((7, 3)) @ Y)

    shape = Shape.of(cp.Problem(cp.Minimize(cost), [X[:2, :2] >> 0]))

    assert sorted(shape.psd_orders) == [2, 4, 8]
    assert shape.entries == 7 * 3 * 5


# The "auto" rule


def sdp(order):
    K = cp.Variable((order, order), PSD=True)
    return Model(lambda x: cp.Problem(cp.Minimize(cp.trace(K)), [cp.diag(K) >= 1]))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (PosHinge(), "highs"),
        (SparseSquaredHinge(), "clarabel"),
        (minimise(cp.norm2), "clarabel"),
        (sdp(10), "clarabel"),
        (sdp(60), "scs"),
        (F.SVMDual(), "smo"),
    ],
)
def test_auto_picks_by_kind_and_size(model, expected):
    assert ko.solve(model, one_kernel()).backend == expected


@pytest.fixture
def stalled_native(monkeypatch):
    def run(self, job):
        yield Attempt({"alpha": np.zeros(job.data.size)}, "not converged", np.inf, 1)

    monkeypatch.setattr(NativeBackend, "run", run)


@pytest.mark.usefixtures("stalled_native")
def test_auto_falls_back_on_a_small_problem():
    solution = ko.solve(F.SVMDual(), one_kernel())
    assert (solution.backend, solution.status) == ("clarabel", "certified")


@pytest.mark.usefixtures("stalled_native")
def test_auto_does_not_build_a_large_problem(monkeypatch):
    monkeypatch.setattr(F.SVMDual, "build", None)
    X, y = blobs(2000)
    with pytest.warns(ko.NotCertifiedWarning):
        assert ko.solve(F.SVMDual(), ko.Data(kn.RBF(gamma=1).gram(X), y)).backend == "smo"


def test_auto_moves_on_when_a_solver_fails(monkeypatch):
    monkeypatch.setitem(DIALECTS, "clarabel", Dialect(defaults={"no_such_setting": 1}))
    monkeypatch.setattr(F.MKLSDP, "reduce", ko.Formulation.reduce)
    solution = ko.solve(F.MKLSDP(nonneg=False), bank())
    assert (solution.backend, solution.status) == ("scs", "certified")


def test_auto_distrusts_an_unchecked_point_from_a_solver_that_gave_up(monkeypatch):
    monkeypatch.setitem(DIALECTS, "clarabel", Dialect(defaults={"max_iter": 2}))
    solution = ko.solve(SparseSquaredHinge(), one_kernel())
    assert (solution.backend, solution.claim) == ("scs", "optimal")


# Ctrl-C

INTERRUPTED = """
import os, signal, sys, threading, time
import kernelopt as ko
from kernelopt import formulations as F
from kernelopt.backends.interrupts import _Worker
from kernelopt.backends.dialects import DIALECTS
from tests.problems import blobs, rbf
from tests.test_conic_backends import PosHinge, one_kernel

signal.signal(signal.SIGINT, signal.default_int_handler)
solve_watched, results = _Worker._solve_watched, []

def interrupted_soon(worker):
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    results.append(solve_watched(worker))
    return results[-1]

def solver_threads():
    return [thread for thread in threading.enumerate() if isinstance(thread, _Worker)]

for name in ("clarabel", "scs", "osqp"):  # Tolerances that are never met.
    object.__setattr__(DIALECTS[name], "floor", 1e-300)
object.__setattr__(DIALECTS["osqp"], "defaults", {"max_iter": 10**9})
object.__setattr__(DIALECTS["scs"], "defaults", {"max_iters": 10**9})

for backend, model, size, delay in [
    ("clarabel", F.SVMPrimal(C=100), 700, 0.15),
    ("osqp", F.SVMPrimal(C=100), 100, 0.3),
    ("scs", F.SVMPrimal(C=100), 100, 0.3),
    ("scs", F.SVMPrimal(C=100), 1000, 0.2),  # While it sets up.
    ("highs", F.SVMPrimal(C=100), 700, 0.15),
    ("highs", PosHinge(), 900, 0.15),
]:
    X, y = blobs(size)
    _Worker._solve_watched, results = interrupted_soon, []
    try:
        ko.solve(model, ko.Data(rbf(X, X, 0.5), y), backend, tol=1e-200)
    except KeyboardInterrupt:
        for thread in solver_threads():
            thread.join()
        _Worker._solve_watched = solve_watched
        if backend in ("clarabel", "highs") and results:
            status = results[0].status if backend == "clarabel" else results[0]["model_status"]
            assert str(status) in ("CallbackTerminated", "kInterrupt"), status
        print(backend, ko.solve(F.SVMDual(), one_kernel(), backend).status)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="os.kill cannot send SIGINT there")
def test_ctrl_c_stops_each_solver_and_leaves_the_process_usable(pytestconfig):
    child = subprocess.run(
        [sys.executable, "-c", INTERRUPTED],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert (child.returncode, child.stderr) == (0, "")
    names = ["clarabel", "osqp", "scs", "scs", "highs", "highs"]
    assert child.stdout.splitlines() == [f"{name} certified" for name in names]


def test_solving_from_another_thread_leaves_stdout_and_sigint_alone():
    before, solutions = (sys.stdout, signal.getsignal(signal.SIGINT)), []
    thread = threading.Thread(target=lambda: solutions.append(ko.solve(F.MKLSOCP(), bank(), "scs")))
    thread.start()
    thread.join()

    assert solutions[0].status == "certified"
    assert (sys.stdout, signal.getsignal(signal.SIGINT)) == before
