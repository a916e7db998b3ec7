"""MKL with weights of either sign, against the textbook SDP."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from tests.problems import blobs, mixed_bank, rbf, reference

FREE = F.MKLSDP(nonneg=False)
OPTIMUM = 6.072041


def independent_optimum(K, y, costs):
    """The SDP in the SVM's dual multipliers, which the package's builder does not use."""
    count, size = len(y), len(K[0])
    weights, t, shift = cp.Variable(len(K)), cp.Variable((1, 1)), cp.Variable()
    below, above = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
    learned = sum(weights[i] * each / each.trace() for i, each in enumerate(K))
    v = cp.reshape(1 + below - above + shift * y, (count, 1), order="C")
    block = cp.bmat([[cp.multiply(np.outer(y, y), learned[:count, :count]), v], [v.T, t]])
    constraints = [block >> 0, learned >> 0, cp.sum(weights) == size]
    return cp.Problem(cp.Minimize(t[0, 0] / 2 + costs @ above), constraints).solve("CLARABEL")


def learned_kernel(point, K):
    """The combination of the kernels, which must be feasible."""
    learned = np.tensordot(point["weights"], K, 1)
    assert learned.trace() == pytest.approx(len(learned))
    assert np.linalg.eigvalsh(learned)[0] > -1e-12 * len(learned)
    return learned


@st.composite
def problems(draw):
    seed = draw(st.integers(0, 1000))
    X, y = blobs(12, 4, seed)
    y = y[: draw(st.sampled_from([8, 12]))]
    weights = np.random.default_rng(seed).uniform(0.2, 2, len(y))
    return mixed_bank(X)[: draw(st.integers(1, 4))], y, weights, draw(st.sampled_from([0.1, 1, 20]))


@pytest.mark.parametrize("backend", ["cuts", "clarabel", "scs"])
def test_known_optimum_and_predictor(backend):
    K, y = reference().K, reference().y
    solution = ko.solve(FREE, ko.Data(K, y), backend, tol=1e-7)
    assert solution.status == "certified"
    assert solution.objective == pytest.approx(OPTIMUM, abs=1e-6)
    assert solution["weights"].min() < 0
    learned = learned_kernel(solution, K)
    libsvm = SVC(kernel="precomputed", tol=1e-9).fit(learned, y).decision_function(learned)
    np.testing.assert_allclose(solution.decision_function(K), libsvm, atol=1e-3)


@given(problems(), st.sampled_from([1e-6, 1e-3, 0.3, 1e6, np.nan]))
def test_bounds_hold_at_the_solution_and_from_bad_points(problem, noise):
    K, y, weights, C = problem
    formulation, random = F.MKLSDP(C, nonneg=False), np.random.default_rng(0)
    data = formulation.prepare(ko.Data(K, y, weights, transductive=True))
    optimum = independent_optimum(K, y, C * weights)

    solution = ko.solve(formulation, data, "cuts", tol=1e-6)
    assert solution.objective == pytest.approx(optimum, rel=1e-5)

    point = {
        name: value + noise * random.standard_normal(np.shape(value))
        for name, value in solution.variables.items()
    }
    certificate = formulation.certify(data, point)
    assert certificate.lower <= optimum * (1 + 1e-6)
    assert certificate.upper >= optimum * (1 - 1e-6)
    learned_kernel(certificate.point, K)
    restarted = ko.solve(formulation, data, warm_start=point)
    assert restarted.objective == pytest.approx(optimum, rel=2e-4)


def test_lower_bound_holds_at_the_optimum_for_non_negative_weights():
    data = FREE.prepare(ko.Data(reference().K, reference().y))
    certificate = FREE.certify(data, ko.solve(F.MKLSDP(), data, tol=1e-7).variables)
    assert certificate.lower <= OPTIMUM < certificate.upper


@pytest.mark.parametrize("backend", ["cuts", "scs"])
def test_duplicate_dependent_and_zero_kernels_change_nothing(backend):
    K = reference().K
    bank = [0 * K[0], *K, 1e6 * K[0], K[1] + K[2]]
    solution = ko.solve(FREE, ko.Data(bank, reference().y), backend, tol=1e-6)
    assert solution.objective == pytest.approx(OPTIMUM, abs=1e-5)
    assert solution["weights"][0] == 0


def test_single_precision_duplicates_are_not_told_apart_by_their_rounding():
    bank = np.array([*reference().K, 3 * reference().K[1]], dtype=np.float32)
    solution = ko.solve(FREE, ko.Data(bank, reference().y))
    assert solution.objective == pytest.approx(OPTIMUM, rel=2e-4)


@pytest.mark.parametrize("labelled", [40, 60])
def test_kernels_with_a_shared_null_space(labelled):
    X, y = blobs(60, 4, seed=2)
    K = [Z @ Z.T for Z in (X, X[:, :2], X[:, 1:3], X[:, 3:])]
    data = ko.Data(K, y[:labelled], transductive=True)
    native, conic = (ko.solve(FREE, data, name, tol=1e-6) for name in ("cuts", "clarabel"))
    assert native.objective == pytest.approx(conic.objective, rel=2e-6)
    assert native.upper < ko.solve(F.MKLSDP(), data, tol=1e-6).lower
    learned_kernel(native, K)


@pytest.mark.parametrize("backend", ["cuts", "clarabel"])
def test_hard_margin(backend):
    hard, K, y = F.MKLSDP(np.inf, nonneg=False), reference().K, reference().y
    solution = ko.solve(hard, ko.Data(K, y), backend, tol=1e-6)
    assert solution.objective == pytest.approx(independent_optimum(K, y, 100 * y**2), rel=1e-5)
    assert (y * solution.decision_function(K)).min() >= 1 - 1e-9


@pytest.mark.parametrize("backend", ["cuts", "clarabel"])
def test_hard_margin_on_overlapping_classes_is_proved_infeasible(backend):
    hard, (X, y) = F.MKLSDP(np.inf, nonneg=False), blobs(40, 2)
    with pytest.warns(ko.NotCertifiedWarning, match="finite C"):
        failed = ko.solve(hard, ko.Data([X @ X.T, np.outer(X[:, 0], X[:, 0])], y), backend)
    assert failed.status == "infeasible"


def test_lazy_kernels_swapped_labels_and_a_warm_start_agree():
    X, y = blobs(200, 6)
    gammas = (0.02, 0.1, 0.5)
    data = ko.Data([kn.RBF(gamma).gram(X) for gamma in gammas], y)
    lazy = ko.solve(FREE, data)
    swapped = ko.solve(FREE, ko.Data([rbf(X, X, gamma) for gamma in gammas], -y))
    assert lazy.backend == "cuts"
    assert swapped.objective == pytest.approx(lazy.objective, rel=2e-4)
    assert ko.solve(FREE, data, warm_start=lazy).iterations < lazy.iterations


def test_indefinite_kernel_is_refused_by_name():
    X, y = blobs(400)
    flawed = rbf(X, X, 0.5)
    flawed[2, 7] = flawed[7, 2] = 1.5
    with pytest.raises(ko.IndefiniteKernelError, match="matrix 1"):
        ko.solve(FREE, ko.Data([X @ X.T, flawed], y))


def test_a_hard_margin_with_weights_of_zero_is_certified():
    check = reference()
    data = ko.Data(check.K, check.y, sample_weight=1.0 * (np.arange(30) > 2))
    assert ko.solve(F.MKLSDP(np.inf, nonneg=False), data, "clarabel").status == "certified"
