"""The Lagrangian SVM and chunking, against LIBLINEAR, LIBSVM and conic solvers."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC, LinearSVC

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt.formulations.lagrangian import LagrangianSVM
from tests.problems import blobs, rbf, reference


def liblinear_objective(X, y, C, weights=None):
    model = LinearSVC(C=C, dual=False, tol=1e-10, max_iter=10_000).fit(X, y, weights)
    slack = np.maximum(1 - y * model.decision_function(X), 0)
    loss = C * np.sum(slack**2 * (1 if weights is None else weights))
    return (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2 + loss, model


@pytest.mark.parametrize("backend", ["newton", "smo", "clarabel", "scs", "osqp"])
def test_every_back_end_matches_liblinear(backend):
    X, y = blobs(120)
    weights = np.arange(120) % 3 / 2
    expected, model = liblinear_objective(X + 1, y, 2.0, weights)
    gram = kn.Linear().gram(X + 1)
    solution = ko.solve(LagrangianSVM(C=2.0), ko.Data(gram, y, weights), backend, tol=1e-8)
    assert solution.objective == pytest.approx(expected, rel=1e-7)
    values = solution.decision_function(gram.cross(X))
    assert values == pytest.approx(model.decision_function(X), abs=1e-3)


@pytest.mark.parametrize("size", [60, 700])
def test_a_kernel_without_features_matches_liblinear_on_its_factor(size):
    X, y = blobs(size, features=2)
    K = rbf(X, X, 0.5)
    values, vectors = np.linalg.eigh(K)
    expected, _ = liblinear_objective((vectors * np.sqrt(abs(values)))[:, -200:], y, 5.0)
    for matrix in (K, kn.RBF(0.5).gram(X)):
        solution = ko.solve(LagrangianSVM(C=5.0), ko.Data(matrix, y), tol=1e-8)
        assert solution.backend == "smo"
        assert solution.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("shape", [(400, 50), (300, 3000), (20_000, 6)])
def test_sparse_wide_and_tall_tables(shape):
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array(shape, density=max(0.02, 3 / shape[1]), rng=random, format="csr")
    y = np.sign(X @ random.standard_normal(shape[1]) + 0.3 * random.standard_normal(shape[0]))
    data, expected = ko.Data(kn.Linear().gram(X), y), liblinear_objective(X, y, 1.0)[0]
    for backend in ["newton", "coordinates"] if shape[1] > 6 else ["newton"]:
        solution = ko.solve(LagrangianSVM(), data, backend, tol=1e-7)
        assert solution.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("C", [1e-6, 1.0, 1e4])
def test_unscaled_and_repeated_features_are_certified(C):
    X, y = load_breast_cancer(return_X_y=True)
    data = ko.Data(kn.Linear().gram(np.hstack([X, X[:, :4]])), y)
    assert ko.solve(LagrangianSVM(C=C), data, "newton").status == "certified"


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_any_point_gives_valid_bounds(seed, C):
    X, y = blobs(25, seed=seed)
    expected, _ = liblinear_objective(X, y, C)
    formulation = LagrangianSVM(C=C)
    for matrix in (X @ X.T, kn.Linear().gram(X)):
        data = formulation.prepare(ko.Data(matrix, y))
        best = ko.solve(formulation, data, tol=1e-7)
        noise = 0.01 * np.random.default_rng(seed).standard_normal((2, 25))
        point = {"alpha": best["alpha"] + noise[0], "coef": best["coef"] + noise[1]}
        bounds = formulation.certify(data, {**point, "intercept": best["intercept"]})
        assert bounds.lower < expected < bounds.upper
        assert best.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("backend", ["newton", "smo", "clarabel"])
def test_unlabelled_samples_change_nothing(backend):
    X, y = blobs(50)
    data = ko.Data(kn.Linear().gram(X), y[:40], transductive=True)
    solution = ko.solve(LagrangianSVM(), data, backend, tol=1e-7)
    assert solution.objective == pytest.approx(liblinear_objective(X[:40], y[:40], 1.0)[0])


def test_lagrangian_refusals():
    with pytest.raises(ko.InputError, match="finite"):
        LagrangianSVM(C=np.inf)
    with pytest.raises(ko.IndefiniteKernelError):
        ko.solve(LagrangianSVM(), ko.Data([[1, 2], [2, 1]], [0, 1]))
    with pytest.raises(ko.InputError, match="same samples"):
        ko.solve(LagrangianSVM(), ko.Data(np.eye(2), [0, 1]), warm_start={"alpha": np.ones(3)})


def test_chunking_reaches_the_known_optimum():
    data = ko.Data(reference().K[0], reference().y)
    solution = ko.solve(F.SVMDual(), data, "chunking", tol=1e-8, options={"size": 4})
    assert solution.objective == pytest.approx(8.321805, rel=1e-6)
    assert (solution.backend, solution.iterations > 3) == ("chunking", True)


@pytest.mark.parametrize(("C", "shift"), [(1.0, 0.7), (np.inf, 4.0)])
def test_chunking_matches_libsvm(C, shift):
    X, y = blobs(1200, shift=shift)
    gram = kn.RBF(0.3).gram(X)
    solution = ko.solve(F.SVMDual(C), ko.Data(gram, y), "chunking", 1e-8, options={"size": 200})
    expected = SVC(C=min(C, 1e6), gamma=0.3, tol=1e-7).fit(X, y).decision_function(X)
    assert solution.decision_function(gram.cross(X)) == pytest.approx(expected, abs=2e-3)


def test_chunking_proves_infeasibility_and_refuses_other_problems():
    X, y = blobs(80)
    with pytest.warns(ko.NotCertifiedWarning, match="infeasible"):
        ko.solve(F.SVMDual(np.inf), ko.Data(X @ X.T, y), "chunking", options={"size": 10})
    with pytest.raises(ko.BackendError, match="other problems"):
        ko.solve(F.MKLSOCP(), ko.Data(reference().K, reference().y), "chunking")
    with pytest.raises(ko.InputError, match="size"):
        ko.solve(F.SVMDual(), ko.Data(X @ X.T, y), "chunking", options={"size": 1})


@pytest.mark.parametrize("formulation", [F.EpsilonSVR(), F.OneClass(), F.SVDD()])
def test_chunking_takes_the_other_machines(formulation):
    X, _ = blobs(80)
    data = ko.Data(rbf(X, X, 0.3), np.sin(X[:, 0]))
    solution = ko.solve(formulation, data, "chunking", tol=1e-7, options={"size": 10})
    assert solution.objective == pytest.approx(
        ko.solve(formulation, data, "clarabel").objective, rel=1e-4
    )
