"""Shared weights, squared slacks, Fisher's discriminant, convex hulls and uncertain kernels."""

from itertools import combinations

import numpy as np
import pytest
from sklearn import kernel_ridge
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import KernelCenterer, scale
from sklearn.svm import SVC, NuSVC

import kernelopt as ko
from kernelopt import formulations as F
from tests.problems import blobs, mixed_bank, rbf, reference


def svm_value(K, y, C):
    peer = SVC(C=C, kernel="precomputed", tol=1e-9).fit(K, y)
    u, rows = peer.dual_coef_[0], peer.support_
    return np.abs(u).sum() - u @ K[np.ix_(rows, rows)] @ u / 2, peer


@pytest.mark.parametrize("tasks", ["ovr", "ovo"])
def test_shared_weights_give_the_sum_of_the_tasks_svms(tasks):
    X, codes = load_wine(return_X_y=True)
    bank, y = mixed_bank(scale(X)[:, :5]), np.array(["a", "b", "c"])[codes]
    solution = ko.solve(F.SharedMKL(2.0, 1.5, tasks), ko.Data(bank, y), tol=1e-7)
    K, total = np.tensordot(solution["weights"], bank, 1), 0.0
    sides = {"ovr": [(None, j) for j in range(3)], "ovo": combinations(range(3), 2)}[tasks]
    for task, (i, j) in zip(F.SharedMKL.split(solution), sides, strict=True):
        rows = np.flatnonzero(np.isin(codes, [i, j]) | (i is None))
        value, peer = svm_value(K[np.ix_(rows, rows)], codes[rows] == j, 2.0)
        total += value
        expected = peer.decision_function(K[:, rows])
        assert task.decision_function(bank) == pytest.approx(expected, abs=1e-2)
    assert solution.objective == pytest.approx(total, rel=1e-5)


def test_two_classes_make_one_shared_task():
    data = ko.Data(reference().K, reference().y)
    assert ko.solve(F.SharedMKL(p=2), data, tol=1e-7).objective == pytest.approx(4.274261, rel=1e-6)


@pytest.mark.parametrize(("size", "backend"), [(40, "clarabel"), (700, "smo")])
def test_squared_slacks_are_a_hard_margin_with_a_ridge(size, backend):
    X, y = blobs(size)
    K = rbf(X, X, 0.3)
    solution = ko.solve(F.SVMSquaredHinge(4.0), ko.Data(K, y), backend, tol=1e-8)
    value, peer = svm_value(K + np.eye(size) / 4, y, 1e6)
    assert solution.objective == pytest.approx(value, rel=1e-5)
    assert solution.decision_function(K) == pytest.approx(peer.decision_function(K), abs=1e-3)


def test_the_learned_c_beats_every_other():
    X, y = blobs(80, shift=1.5)
    bank = [X @ X.T, (X[:, :1] @ X[:, :1].T + 1) ** 2]
    data = ko.Data(bank, y)
    learned = ko.solve(F.MKLLearnedC(), data, "newton", tol=1e-7)
    fixed = [
        ko.solve(F.MKLSquaredHinge(C, trace=80 - 80 / C), data, tol=1e-8)
        for C in learned["C"] * np.array([1, 0.95, 1.05])
    ]
    assert fixed[0].decision_function(bank) == pytest.approx(
        learned.decision_function(bank), abs=1e-2
    )
    assert fixed[0].objective == pytest.approx(learned.objective, rel=1e-6)
    assert min(fixed[1].lower, fixed[2].lower) > learned.upper


@pytest.mark.parametrize(("size", "backend"), [(40, "clarabel"), (600, "smo"), (600, "newton")])
def test_kernel_ridge_is_scikit_learns_on_the_centred_kernel(size, backend):
    X, _ = blobs(size)
    K, y = rbf(X, X, 0.3), 1e6 + np.sin(X[:, 0])
    centred = KernelCenterer().fit_transform(K)
    peer = kernel_ridge.KernelRidge(alpha=0.2, kernel="precomputed").fit(centred, y - y.mean())
    solution = ko.solve(F.KernelRidge(C=5.0), ko.Data(K, y), backend, tol=1e-9)
    assert solution.predict(K) - y.mean() == pytest.approx(peer.predict(centred), abs=1e-4)
    assert ko.solve(F.KernelRidge(), ko.Data(K, np.full(size, 0.3)), backend).objective == 0


def test_fisher_on_a_linear_kernel_is_lda():
    X, y = blobs(100)
    solution = ko.solve(F.KernelFisher(1e-6), ko.Data(X @ X.T, y))
    ours = solution.decision_function(X @ X.T)
    peer = LinearDiscriminantAnalysis().fit(X, y).decision_function(X)
    assert ours == pytest.approx(peer / peer[y > 0].mean(), abs=1e-4)


@pytest.mark.parametrize("backend", ["newton", "smo", "clarabel"])
@pytest.mark.parametrize("penalty", ["norm", "coef"])
def test_fisher_matches_its_closed_form(penalty, backend):
    K, y = reference().K[0], reference().y
    means = [K[:, y == label].mean(axis=1) for label in (1, -1)]
    within = sum(np.cov(K[:, y == label], bias=True) for label in (1, -1))
    ridge = 0.05 * (K if penalty == "norm" else np.eye(30))
    direction = np.linalg.solve(within + ridge, means[0] - means[1])
    ratio = direction @ (means[0] - means[1])
    solution = ko.solve(F.KernelFisher(0.05, penalty), ko.Data(K, y), backend, tol=1e-8)
    assert (solution["ratio"], solution.objective) == pytest.approx((ratio, 4 / ratio))
    expected = (2 * K - sum(means)) @ direction / ratio
    assert solution.decision_function(K) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("backend", ["auto", "clarabel"])
def test_fisher_reports_classes_with_one_mean(backend):
    X = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]) + 2
    with pytest.warns(ko.NotCertifiedWarning, match="same mean"):
        assert ko.solve(F.KernelFisher(), ko.Data(X @ X.T, [0, 0, 1, 1]), backend).lower == np.inf


@pytest.mark.parametrize(("size", "backend"), [(40, "clarabel"), (800, "smo")])
def test_reduced_hulls_of_equal_classes_give_the_nu_svms_direction(size, backend):
    X, y = blobs(size)
    K = rbf(X, X, 0.3)
    ours = ko.solve(F.NearestPoints(0.7), ko.Data(K, y), backend, tol=1e-6).decision_function(K)
    peer = NuSVC(nu=0.7, kernel="precomputed", tol=1e-8).fit(K, y).decision_function(K)
    assert scale(ours) == pytest.approx(scale(peer), abs=1e-2)


@pytest.mark.parametrize("backend", ["smo", "clarabel"])
def test_nearest_points_in_the_plane(backend):
    X, y = np.array([[0.0, -1], [0, 3], [-4, 1], [2, 0], [5, 5], [5, -2]]), [0, 0, 0, 1, 1, 1]
    K = X @ X.T
    whole = ko.solve(F.NearestPoints(None), ko.Data(K, y), backend, tol=1e-7)
    assert whole.decision_function(K) == pytest.approx(2 * (X[:, 0] - 1), abs=1e-2)
    means = ko.solve(F.NearestPoints(1.0), ko.Data(K, y), backend)
    assert means["distance"] == pytest.approx(16 / 3)
    crossed = ko.solve(F.NearestPoints(None), ko.Data(K, [0, 0, 1, 1, 0, 0]), backend)
    assert crossed.lower == 0
    assert "coef" not in crossed


def test_the_robust_svm_meets_the_worst_kernel_on_a_grid():
    K, y = reference().K[:3], reference().y
    solution = ko.solve(F.SVMRobust(rho=0.5), ko.Data(K, y), tol=1e-7)
    etas = [0.5 * np.array([np.cos(t), np.sin(t)]) for t in np.linspace(0, np.pi / 2, 60)]
    least = min(svm_value(K[0] + a * K[1] + b * K[2], y, 1.0)[0] for a, b in etas)
    assert solution.objective == pytest.approx(least, rel=1e-4)
    assert solution["weights"][0] == 1
