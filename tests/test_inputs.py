"""Bad input is refused by name, awkward input is solved, and nothing given is changed."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt.core import psd
from tests.problems import blobs, mixed_bank, rbf

X, Y = blobs(20)
K = rbf(X, X, 0.5)
SVM_BACKENDS = ["smo", "clarabel", "scs", "osqp", "highs"]
MKL_BACKENDS = ["mirror", "newton", "clarabel", "scs"]


def spoiled(array, value, position=(3, 17)):
    copy = np.array(array, dtype=float)
    copy[position] = value
    return copy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoiled(K, np.nan), Y), r"NaN at position \[3, 17\]"),
        (([K, spoiled(K, np.inf)], Y), "matrix 1 .* infinite"),
        ((K, spoiled(Y, np.nan, 4)), "y holds NaN"),
        ((K, ["a", None] * 10), "y holds NaN"),
        ((K, ["a", np.nan] * 10), "y holds NaN"),
        ((K, np.ones(20)), "only one class"),
        ((K, np.arange(20) % 3), "3 classes"),
        ((K, Y[:-1]), "19 labels.*transductive=True"),
        ((K, np.ones((20, 2))), "one label a sample"),
        ((K,), "needs labels"),
        ((X, Y), r"square.*\(20, 4\)"),
        (([K, K[:5, :5]], Y), r"matrix 1 has shape \(5, 5\)"),
        (([], Y), "empty bank"),
        ((np.empty((0, 20, 20)), Y), "empty bank"),
        (([kn.RBF()], Y), r"kernel\.gram\(X\)"),
        ((K * 1j, Y), "complex"),
        (([[1, 2], [3]], [0, 1]), "rectangular"),
        ((K, Y, -np.ones(20)), "non-negative"),
        ((K, Y, np.ones(3)), "one weight for each"),
        ((K, Y, spoiled(np.ones(20), np.inf, 0)), "sample_weight holds an infinite"),
        ((K, Y, Y > 0), "only one class"),
        (([[1, 0.9], [0.1, 1]], [0, 1]), "not symmetric"),
        ((spoiled(K, K[3, 17] + 1e-6), Y), r"not symmetric: entries \[3, 17\]"),
    ],
)
def test_bad_data(arguments, message):
    with pytest.raises(ko.InputError, match=message) as caught:
        ko.solve(F.SimplexMKL(), ko.Data(*arguments))
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, ko.KernelOptError)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: F.SVMDual(C=0), "C must be a number above 0"),
        (lambda: F.SVMDual(C=np.nan), "C must"),
        (lambda: F.SVMDual(C="1"), "C must"),
        (lambda: F.MKLSOCP(trace=-1), "trace must"),
        (lambda: F.MKLSDP(nonneg="false"), "True or False"),
        (lambda: ko.solve(F.HierarchicalMKL(groups={"a": [0]}), ko.Data(K, Y)), "one label for"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), warm_start=3), "warm_start must"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), callback=3), "callback must"),
        (lambda: F.LpMKL(p=0.5), "p must be a number of at least 1"),
        (lambda: F.HierarchicalMKL(q=0.9), "q must"),
        (lambda: ko.solve(F.HierarchicalMKL(groups=[0]), ko.Data([K, K], Y)), "each of the 2"),
        (lambda: ko.solve(F.SVMDual(), ko.Data([K, K], Y)), "takes one matrix"),
        (lambda: ko.solve(F.MKLSOCP(), ko.Data([0 * K], Y)), "Every kernel matrix is zero"),
        (lambda: ko.solve(F.SVMDual, ko.Data(K, Y)), "takes a formulation"),
        (lambda: ko.solve(F.SVMDual(), K), r"takes Data\(K, y\)"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), tol=0), "tol must"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), time_limit=-1), "time_limit must"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), "libsvm"), "Choose one of"),
        (lambda: ko.solve(F.MKLSOCP(), ko.Data(K, Y), "smo"), "backend='newton'"),
        (lambda: ko.solve(F.LpMKL(), ko.Data(K, Y), "mirror", options={"eta": 1}), "'eta'"),
        (lambda: ko.solve(F.LpMKL(), ko.Data(K, Y), "mirror", options={"step": 1}), "step must"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), warm_start={"alpha": [1]}), "warm_start"),
        (lambda: ko.solve(F.SVMDual(), ko.Data(K, Y), warm_start={"w": [1]}), "warm_start"),
    ],
)
def test_bad_parameters(attempt, message):
    with pytest.raises(ko.InputError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("K_new", "message"),
    [(K[:, :5], r"\(new samples, 20\)"), ([K, K], "holds 2"), (np.full((2, 20), np.nan), "NaN")],
)
def test_bad_new_kernel_values(K_new, message):
    solution = ko.solve(F.SVMDual(), ko.Data(K, Y))
    with pytest.raises(ko.InputError, match=message):
        solution.decision_function(K_new)


@pytest.mark.parametrize("backend", SVM_BACKENDS)
def test_indefinite_matrix_is_refused_with_its_eigenvalue(backend):
    with pytest.raises(ko.IndefiniteKernelError, match=r"eigenvalue is -1\..*SimilarityKernel"):
        ko.solve(F.SVMDual(), ko.Data([[1, 2], [2, 1]], [0, 1]), backend)


@pytest.mark.parametrize("backend", MKL_BACKENDS)
def test_indefinite_matrix_in_a_bank_is_named(backend):
    with pytest.raises(ko.IndefiniteKernelError, match="matrix 1 "):
        ko.solve(F.MKLSOCP(), ko.Data([K, np.tanh(X @ X.T), K], Y), backend)


def test_indefinite_matrix_is_refused_although_the_others_would_cover_for_it():
    X, y = blobs(500)
    bank = [rbf(X, X, gamma) for gamma in (0.3, 1, 3, 10)] + [rbf(X, X, 0.1).round(4)]
    with pytest.raises(ko.IndefiniteKernelError, match="matrix 4 "):
        ko.solve(F.LpMKL(), ko.Data(bank, y), "newton")


@pytest.mark.parametrize("backend", SVM_BACKENDS)
def test_one_point_with_both_labels_has_no_hard_margin(backend):
    twins = np.vstack([X, X[:1]])
    data = ko.Data(rbf(twins, twins, 0.5), [*Y, -Y[0]])
    with pytest.warns(ko.NotCertifiedWarning, match="cannot be separated"):
        assert ko.solve(F.SVMDual(np.inf), data, backend).status == "infeasible"


@pytest.mark.parametrize("backend", ["smo", "clarabel"])
@pytest.mark.parametrize("factorised", [True, False])
def test_indefiniteness_that_the_screen_misses_is_still_found(backend, factorised, monkeypatch):
    monkeypatch.setattr(psd, "SCREENING_ORDER", 32)
    monkeypatch.setattr(psd, "WHOLLY_SCREENED_ENTRIES", 0)
    monkeypatch.setattr(psd, "LARGEST_FACTORISED", 1000 if factorised else 10)
    X, y = blobs(100)
    hidden = rbf(X, X, 0.5)
    hidden[10, 12] = hidden[12, 10] = 1.5
    data = ko.Data(hidden, y)
    data.screen_psd()

    with pytest.raises(ko.IndefiniteKernelError):
        ko.solve(F.SVMDual(), data, backend)


@pytest.mark.parametrize("formulation", [F.SVMPrimal(), F.SVMDual()], ids=str)
@pytest.mark.parametrize("backend", ["auto", "smo", "clarabel"])
def test_unscaled_linear_kernel(formulation, backend):
    X, y = load_breast_cancer(return_X_y=True)
    solution = ko.solve(formulation, ko.Data(X[:200] @ X[:200].T, y[:200]), backend)
    assert solution.status == "certified"
    # From Clarabel on the primal in the 30 raw features.
    assert solution.objective == pytest.approx(primal_optimum(X[:200], y[:200]), rel=2e-4)


def primal_optimum(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(2 * y - 1, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)).solve("CLARABEL")


@pytest.mark.parametrize("backend", SVM_BACKENDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matrix_rounded_to_single_precision(backend, dtype):
    X, y = blobs(80, features=2)
    exact = rbf(X, X, 0.05)
    rounded = exact.astype(np.float32).astype(dtype)
    assert np.linalg.eigvalsh(rounded.astype(float))[0] < -1e-8

    solution = ko.solve(F.SVMDual(), ko.Data(rounded, y), backend)

    assert solution.status == "certified"
    expected = ko.solve(F.SVMDual(), ko.Data(exact, y)).objective
    assert solution.objective == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("backend", MKL_BACKENDS)
@pytest.mark.parametrize(
    "formulation",
    [F.MKLSDP(), F.MKLQCQP(), F.MKLSOCP(), F.BlockL1MKL(), F.SimplexMKL()],
    ids=str,
)
def test_repeated_constant_and_zero_kernels_change_nothing(formulation, backend):
    solution = ko.solve(formulation, ko.Data([K, 0 * K, K, np.ones_like(K)], Y), backend)
    assert solution.status == "certified"
    alone = ko.solve(F.SVMDual(), ko.Data(K, Y))
    assert solution.objective == pytest.approx(alone.objective, rel=2e-4)


@pytest.mark.parametrize("backend", MKL_BACKENDS)
@pytest.mark.parametrize(
    "formulation",
    [F.LpMKL(p=3), F.HierarchicalMKL(q=2), F.HierarchicalMKL(q=np.inf)],
    ids=str,
)
def test_constant_and_zero_kernels_in_groups_of_their_own(formulation, backend):
    solution = ko.solve(formulation, ko.Data([K, 0 * K, np.ones_like(K)], Y), backend)
    assert solution.status == "certified"
    alone = ko.solve(F.SVMDual(), ko.Data(K, Y))
    assert solution.objective == pytest.approx(alone.objective, rel=2e-4)


@pytest.mark.parametrize("positive", [0, 1, 2])
def test_huge_polynomial_kernel_is_certified_or_explained(positive, recwarn):
    X, y = load_iris(return_X_y=True)
    gram = kn.Polynomial(degree=7, gamma=4000, coef0=0).gram(X)

    solution = ko.solve(F.SVMDual(), ko.Data(gram, y == positive))

    assert solution.status == "certified" or "scale the features" in str(recwarn.pop().message)
    assert np.isfinite(solution["coef"]).all()
    assert not recwarn


@pytest.mark.parametrize("backend", MKL_BACKENDS)
def test_callers_arrays_are_never_changed(backend):
    given = [*mixed_bank(X), np.asfortranarray(K), K.astype(np.float32), Y.copy(), np.ones(20)]
    copies = [array.copy() for array in given]
    first = ko.solve(F.LpMKL(), ko.Data(given[:-2], *given[-2:]), backend)
    start = {name: np.copy(value) for name, value in first.variables.items()}

    ko.solve(F.LpMKL(C=0.1), ko.Data(given[:-2], *given[-2:]), backend, warm_start=first)

    for array, copy in zip(given, copies, strict=True):
        np.testing.assert_array_equal(array, copy)
        assert array.flags.writeable
    np.testing.assert_equal(first.variables, start)


@pytest.mark.parametrize(
    "form",
    [np.array, tuple, lambda bank: [K.tolist() for K in bank], lambda b: [*map(pd.DataFrame, b)]],
)
def test_any_container_gives_the_same_answer(form):
    bank, labels = mixed_bank(X), pd.Series(np.where(Y > 0, "yes", "no"))
    expected = ko.solve(F.MKLSOCP(), ko.Data(bank, Y))

    solution = ko.solve(F.MKLSOCP(), ko.Data(form(bank), labels))

    assert solution.objective == pytest.approx(expected.objective, rel=1e-9)
    assert (solution.predict(form(bank)) == "yes").tolist() == (expected.predict(bank) > 0).tolist()
