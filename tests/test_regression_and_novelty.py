"""Support vector regression, the one-class SVM and SVDD, alone and with learned kernel weights."""

import numpy as np
import pytest
from sklearn.svm import SVR, OneClassSVM

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from tests.problems import blobs, mixed_bank, rbf


def wave(size, seed=0):
    X, _ = blobs(size, seed=seed)
    return X, np.sin(X[:, 0]) + X[:, 1] / 2 + 0.2 * np.random.default_rng(seed).normal(size=size)


def some_weights(size):
    return np.random.default_rng(1).choice([0.0, 0.5, 1.0, 3.0], size)


@pytest.mark.parametrize(("size", "backend"), [(50, "clarabel"), (50, "smo"), (900, "smo")])
def test_svr_and_one_class_match_scikit_learn(size, backend):
    (X, y), (X_new, _), weights = wave(size), wave(20, seed=1), some_weights(size)
    gram, kept = kn.RBF(gamma=0.3).gram(X), weights > 0
    svr = ko.solve(F.EpsilonSVR(2.0, 0.15), ko.Data(gram, y, weights), backend, tol=1e-7)
    peer = SVR(C=2.0, epsilon=0.15, gamma=0.3, tol=1e-8).fit(X[kept], y[kept], weights[kept])
    assert svr.predict(gram.cross(X_new)) == pytest.approx(peer.predict(X_new), abs=1e-3)

    novelty = ko.solve(F.OneClass(0.23), ko.Data(gram, None, weights), backend, tol=1e-8)
    peer = OneClassSVM(nu=0.23, gamma=0.3, tol=1e-8).fit(X[kept], None, weights[kept])
    expected = peer.decision_function(X_new)
    assert novelty.decision_function(gram.cross(X_new)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("factor", "offset"), [(1.0, 1e9), (1e-9, 0.0), (1e7, -1e8)])
def test_regression_follows_the_units_of_the_targets(factor, offset):
    X, y = wave(60)
    bank = mixed_bank(X)
    plain = ko.solve(F.MKLRegression(1.0, 0.1), ko.Data(bank, y), tol=1e-7)
    model = F.MKLRegression(factor, 0.1 * factor)
    moved = ko.solve(model, ko.Data(bank, factor * y + offset), "newton", tol=1e-7)
    assert moved.objective / factor**2 == pytest.approx(plain.objective, rel=1e-5)
    assert (moved.predict(bank) - offset) / factor == pytest.approx(plain.predict(bank), abs=1e-2)


@pytest.mark.parametrize("backend", ["auto", "clarabel"])
@pytest.mark.parametrize("model", [F.EpsilonSVR(epsilon=10.0), F.MKLRegression(epsilon=10.0)])
def test_targets_that_fit_in_the_tube_cost_nothing(model, backend):
    X, y = wave(30)
    solution = ko.solve(model, ko.Data(rbf(X, X, 0.3), y + 100), backend)
    assert solution.objective == solution.lower == 0
    assert np.abs(solution.predict(rbf(X, X, 0.3)) - y - 100).max() <= 10


@pytest.mark.parametrize("backend", ["smo", "clarabel"])
def test_optima_of_zero_are_certified(backend):
    X, _ = blobs(40)
    X -= X.mean(axis=0)
    assert ko.solve(F.OneClass(), ko.Data(X @ X.T), backend).objective == pytest.approx(0, abs=1e-7)
    assert ko.solve(F.SVDD(), ko.Data(np.ones((9, 9))), backend)["radius"] < 1e-5


@pytest.mark.parametrize("backend", ["smo", "clarabel"])
def test_svdd_finds_the_circle_through_a_right_triangle(backend):
    X = np.array([[1.0, 1], [7, 1], [1, 9], [3, 4], [5, 5]])
    solution = ko.solve(F.SVDD(nu=0.1), ko.Data(X @ X.T), backend, tol=1e-8)
    assert solution["radius"] == pytest.approx(5, rel=1e-6)
    assert solution["centre"] @ X == pytest.approx([4, 5], abs=1e-3)
    with pytest.raises(ko.InputError, match="cannot predict"):
        solution.decision_function(X @ X.T)  # It would need k(x, x) too.


def test_svdd_is_the_one_class_svm_on_a_constant_diagonal():
    X, _ = blobs(700)
    K = rbf(X, X, 0.2)
    ours = ko.solve(F.SVDD(0.213), ko.Data(K), tol=1e-9).decision_function(K)
    peer = OneClassSVM(nu=0.213, gamma=0.2, tol=1e-8).fit(X).decision_function(X)
    assert 0.213 * 700 * ours == pytest.approx(peer, abs=1e-3)


@pytest.mark.parametrize("model", [F.OneClass(1.0), F.SVDD(1.0)])
def test_nu_of_one_is_the_mean(model):
    X, _ = blobs(601)
    coef = ko.solve(model, ko.Data(rbf(X, X, 0.2)), "smo")["coef"]
    assert coef / coef.sum() == pytest.approx(np.full(601, 1 / 601))


@pytest.mark.parametrize("p", [1, 1.5, np.inf])
@pytest.mark.parametrize("kind", [F.MKLRegression, F.MKLOneClass])
def test_native_mkl_matches_the_builder(kind, p):
    X, y = wave(40)
    data = ko.Data([K / K.trace() * 40 for K in mixed_bank(X)], y, some_weights(40))
    optimum = kind(p=p).build(data).solve("CLARABEL")
    for backend in ["newton", "mirror", "clarabel"]:
        solution = ko.solve(kind(p=p), data, backend, tol=1e-5)
        assert solution.objective == pytest.approx(optimum, rel=2e-5)
