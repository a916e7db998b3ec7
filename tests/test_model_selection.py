"""Paths, leave-one-out and active learning, against cold fits and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt import learning as L
from kernelopt.core.stored import StoredGram
from kernelopt.formulations.lagrangian import LagrangianSVM
from kernelopt.learning.sharing import RecallingGram
from tests.problems import blobs, rbf, reference

COSTS = [3.0, 0.01, 0.1, 0.03, 1.0, 0.3, 10.0, 3.0, 100.0]


def held_out_by_libsvm(K, y, C):
    model = svm.SVC(C=C, kernel="precomputed", tol=1e-9)
    rests = [np.delete(np.arange(len(y)), i) for i in range(len(y))]
    fits = (model.fit(K[np.ix_(rest, rest)], y[rest]) for rest in rests)
    return np.array([fit.decision_function(K[[i]][:, rests[i]])[0] for i, fit in enumerate(fits)])


def test_a_path_over_c_matches_libsvm():
    X, y = blobs(700)
    gram, weights = kn.RBF(0.6).gram(X), 1 + np.arange(700) % 3 / 3
    path = L.solve_path(F.SVMDual(), ko.Data(gram, y, weights), "C", COSTS, tol=1e-9)
    for C, solution in zip(COSTS, path, strict=True):
        expected = svm.SVC(C=C, gamma=0.6, tol=1e-7).fit(X, y, weights).decision_function(X)
        assert solution.decision_function(gram.cross(X)) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize(
    ("formulation", "parameter", "values", "kernels"),
    [
        (F.SVMPrimal(), "C", [*COSTS, np.inf], slice(1)),
        (F.SVMSquaredHinge(), "C", COSTS, slice(1)),
        (F.KernelRidge(), "C", COSTS, slice(1)),
        (F.EpsilonSVR(), "C", COSTS, slice(1)),
        (F.EpsilonSVR(), "epsilon", [0.01, 0.1, 0.5], slice(1)),
        (F.OneClass(), "nu", [0.1, 0.2, 0.5], slice(1)),
        (LagrangianSVM(), "C", COSTS, slice(1)),
        (F.LPClassifier(), "C", COSTS, slice(1)),
        (F.MKLSOCP(), "C", COSTS, slice(4)),
        (F.LpMKL(), "p", [1.2, 2, 4], slice(4)),
    ],
)
def test_any_path_matches_cold_fits(formulation, parameter, values, kernels):
    data = ko.Data(reference().K[kernels], reference().y)
    path = L.solve_path(formulation, data, parameter, values, tol=1e-6)
    cold = [ko.solve(replace(formulation, **{parameter: v}), data, tol=1e-6) for v in values]
    assert [s.objective for s in path] == pytest.approx([s.objective for s in cold], rel=2e-6)


@pytest.mark.parametrize(
    "formulation", [F.ProxyKernel(), F.SimilarityKernel(), F.EigenbasisKernel()]
)
def test_a_path_over_rho_matches_cold_fits(formulation):
    data, rhos = ko.Data(reference().S[0], reference().y), [1.0, 0.1, 0.3]
    path = L.solve_path(formulation, data, "rho", rhos)
    cold = [ko.solve(replace(formulation, rho=rho), data) for rho in rhos]
    assert [s.objective for s in path] == pytest.approx([s.objective for s in cold], rel=2e-4)


def test_a_path_computes_far_fewer_kernel_values_than_cold_fits():
    counted = []

    def counting(left, right):
        counted.append(len(left) * len(right))
        return rbf(left, right, 0.3)

    X, y = blobs(300)
    data = ko.Data(kn.Function(counting, vectorized=True, psd=True).gram(X), y)
    L.solve_path(F.SVMDual(), data, "C", COSTS)
    shared = sum(counted)
    for C in set(COSTS):
        ko.solve(F.SVMDual(C), data)
    assert 3 * shared < sum(counted) - shared


@given(st.integers(0, 1000))
def test_recalled_products_are_right(seed):
    random, (X, _) = np.random.default_rng(seed), blobs(30)
    K, coef = rbf(X, X, 0.3), np.ones(30)
    gram = RecallingGram(StoredGram(K))
    for _ in range(20):
        coef = coef * 10 ** random.uniform(-1, 1)
        coef[random.integers(30, size=2)] = random.choice([0, 1, -1e9], 2)
        assert gram.dot(coef) == pytest.approx(K @ coef, abs=1e-14 * abs(coef).sum())


@pytest.mark.parametrize("C", [0.01, 1.0, 100.0])
def test_leave_one_out_matches_brute_force(C):
    X, y = blobs(41, shift=1.2)
    K, names = rbf(X, X, 0.2), np.where(y > 0, "yes", "no")
    result, expected = L.leave_one_out(F.SVMDual(C), ko.Data(K, names)), held_out_by_libsvm(K, y, C)
    assert result.values == pytest.approx(expected, abs=5e-3)
    assert np.array_equal(result.predictions, np.where(expected > 0, "yes", "no"))
    assert result.error == np.mean(result.predictions != names)
    alpha = abs(svm.SVC(C=C, kernel="precomputed", tol=1e-9).fit(K, y).dual_coef_)
    assert result.refits == (alpha.size if alpha.min() < C else 41)


def test_leave_one_out_of_other_classifiers():
    X, y = blobs(24, shift=1.5)
    model = svm.LinearSVC(tol=1e-10)
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut(), method="decision_function")
    result = L.leave_one_out(LagrangianSVM(), ko.Data(kn.Linear().gram(X), y))
    assert result.values == pytest.approx(expected, abs=2e-3)
    bank = np.array([rbf(X, X, 0.1), X @ X.T / 4])
    result = L.leave_one_out(F.LpMKL(p=2), ko.Data(bank, y))
    for row in range(0, 24, 3):
        rest = np.delete(np.arange(24), row)
        fit = ko.solve(F.LpMKL(p=2), ko.Data(bank[:, rest][:, :, rest], y[rest]), tol=1e-8)
        value = fit.decision_function(bank[:, [row]][:, :, rest])[0]
        assert result.values[row] == pytest.approx(value, abs=5e-3)


@given(st.integers(0, 1000), st.sampled_from([1e-3, 0.1, 1.0, 30.0]), st.booleans())
def test_the_bound_holds(seed, C, linear):
    X, y = blobs(16, seed=seed, shift=1.5)
    K = X @ X.T if linear else rbf(X, X, 0.1)
    error = np.mean(y * held_out_by_libsvm(K, y, C) <= 0)
    assert error <= L.leave_one_out_bound(F.SVMDual(C), ko.Data(K, y))


def test_the_search_finds_the_lowest_bound_by_its_formula():
    X, _ = blobs(150, features=2)
    y, gammas = np.sign(np.hypot(*X.T) - 1.3), [1e-3, 0.3, 100]
    kernel = kn.RBF(7.0)
    found = L.search_by_bound(kernel, X, y, {"gamma": gammas, "C": np.array([1.0, 10.0])})
    model = svm.SVC(C=found.C, gamma=0.3, tol=1e-8).fit(X, y)
    alpha = np.bincount(model.support_, abs(model.dual_coef_[0]), 150)
    slack = np.maximum(1 - y * model.decision_function(X), 0)
    assert found.bound == np.mean(2 * alpha * (1 - rbf(X, X, 0.3).min()) + slack >= 1)
    assert (found.kernel.gamma, kernel.gamma, len(found.table)) == (0.3, 7.0, 6)
    assert found.bound == found.table["bound"].min()


def test_filtering_inside_each_fold_finds_nothing_in_noise():
    X, y = np.random.default_rng(0).standard_normal((60, 2000)), np.arange(60) % 2
    model = L.NearestMean(kn.Linear())
    leaked = cross_val_predict(model, SelectKBest(k=30).fit_transform(X, y), y, cv=LeaveOneOut())
    assert np.mean(leaked != y) < 0.1
    assert L.errors_by_feature_count(model, X, y, [30])[30] >= 20
    X[:, :3] += 4 * y[:, None]
    assert L.errors_by_feature_count(model, X, y, [3], cv=5).to_dict() == {3: 0}


def majority(count, seed):
    bits = np.random.default_rng(seed).integers(2, size=(count, 31))
    return 2.0 * bits - 1, np.where(bits.sum(axis=1) > 15, "ones", "zeros")


@pytest.mark.parametrize("batch", [1, 5])
def test_active_queries_learn_the_majority_rule_and_stop(batch):
    (X, y), (X_new, y_new) = majority(2000, 0), majority(500, 1)
    pool = kn.Linear().gram(X)
    active = L.ActiveLearner(F.SVMDual(C=100), pool).run(lambda rows: y[rows], batch)
    passive = L.ActiveLearner(F.SVMDual(C=100), pool, strategy="random", patience=2000)
    passive.run(lambda rows: y[rows], 7, budget=len(active.rows))
    assert active.settled
    assert len(active.rows) == len(passive.rows) < 200
    assert np.array_equal(active.predict(pool.cross(X_new)), y_new)
    assert np.mean(passive.predict(pool.cross(X_new)) == y_new) < 0.97


def test_queries_are_the_samples_nearest_libsvms_hyperplane():
    X, y = blobs(120)
    learner = L.ActiveLearner(F.SVMDual(C=5), rbf(X, X, 0.2), tol=1e-9).teach([0, 1, 2], y[:3])
    for _ in range(6):
        model = svm.SVC(C=5, gamma=0.2, tol=1e-9).fit(X[learner.rows], y[learner.rows])
        values = model.decision_function(X)
        assert learner.decision_function() == pytest.approx(values, abs=1e-3)
        values[learner.rows] = np.inf
        rows = learner.query(3)
        assert set(rows) == set(np.argsort(abs(values))[:3])
        learner.teach(rows, y[rows])


@pytest.mark.parametrize("formulation", [LagrangianSVM(), F.LpMKL(), F.LPClassifier()])
def test_other_classifiers_learn_actively(formulation):
    X, y = blobs(60, shift=2)
    learner = L.ActiveLearner(formulation, kn.RBF(0.1).gram(X), tol=1e-8)
    rows = learner.run(lambda rows: y[rows], 4, 18).rows
    cold = ko.solve(formulation, ko.Data(rbf(X[rows], X[rows], 0.1), y[rows]), tol=1e-8)
    expected = cold.decision_function(rbf(X, X[rows], 0.1))
    assert len(rows) == 18
    assert learner.decision_function() == pytest.approx(expected, abs=1e-3)


def test_a_refused_answer_leaves_the_learner_as_it_was():
    learner = L.ActiveLearner(F.SVMDual(), np.eye(5)).teach(0, "a")
    with pytest.raises(ko.InputError, match="no model yet"):
        learner.predict()
    learner.teach(1, "b")
    for rows, labels, cause in [
        (1, "a", "once"),
        (5, "a", "positions"),
        ([2, 3], ["a"], "one label"),
        (2, "c", "two classes"),
    ]:
        with pytest.raises(ko.InputError, match=cause):
            learner.teach(rows, labels)
    assert (learner.rows.tolist(), learner.labels) == ([0, 1], ["a", "b"])
    assert sorted(learner.query(10)) == [2, 3, 4]


def test_refusals_name_their_cause():
    data = ko.Data(np.eye(3), [0, 0, 1])
    for cause, call in {
        "no parameter 'rho'": lambda: L.solve_path(F.SVMDual(), data, "rho", [1]),
        "one or more": lambda: L.solve_path(F.SVMDual(), data, "C", []),
        "two or more": lambda: L.leave_one_out(F.SVMDual(), data),
        "cross_val_predict": lambda: L.leave_one_out(F.LPClassifier(), data),
        "holds for": lambda: L.leave_one_out_bound(F.MKLSOCP(), data),
        "names to lists": lambda: L.search_by_bound(kn.RBF(), np.eye(3), data.y, {"gamma": 1}),
        "X has 3": lambda: L.errors_by_feature_count(L.NearestMean(), np.eye(3), data.y, [4]),
        "indefinite": lambda: L.ActiveLearner(F.SVMDual(), [[1, 2], [2, 1]]),
    }.items():
        with pytest.raises(ko.InputError, match=cause):
            call()
