"""Combining kernels, fitting their statistics, and naming their parameters."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import KernelCenterer

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from tests.kernel_cases import CommonLetters, Overlap, centred, close, small_tables, table
from tests.problems import blobs, rbf

X, X_NEW = table(12), table(5, seed=1) + 1
LINEAR, RBF = kn.Linear(), kn.RBF(0.2)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (2 * LINEAR + RBF * np.float64(0.5), lambda L, R: 2 * L + R / 2),
        (np.float64(3) * LINEAR * RBF, lambda L, R: 3 * L * R),
        (sum([LINEAR, RBF, 0 * LINEAR]), lambda L, R: L + R),
        ((1 + LINEAR) ** 5, lambda L, R: (1 + L) ** 5),
        ((LINEAR + RBF) ** 6, lambda L, R: (L + R) ** 6),
        ((0.1 * LINEAR).exp(), lambda L, R: np.exp(L / 10)),
        ((0.4 * LINEAR).exp().normalized(), lambda L, R: R),
    ],
    ids=lambda value: repr(value) if isinstance(value, kn.Kernel) else "",
)
def test_operations_act_entry_by_entry(kernel, expected):
    close(kernel(X_NEW, X), expected(X_NEW @ X.T, rbf(X_NEW, X, 0.2)))
    close(kernel(X), expected(X @ X.T, rbf(X, X, 0.2)))
    assert kernel.is_psd


def test_statistics_of_the_training_set_apply_to_new_samples():
    kernel = kn.Polynomial(2)
    K, K_new = (X @ X.T + 1) ** 2, (X_NEW @ X.T + 1) ** 2
    close(kernel.centered()(X_NEW, X), KernelCenterer().fit(K).transform(K_new))
    close(kernel.scaled()(X_NEW, X), K_new / K.diagonal().mean())
    close(kernel.scaled("variance")(X_NEW, X), K_new / (K.diagonal().mean() - K.mean()))
    close(LINEAR.normalized()(X_NEW, X), cosine_similarity(X_NEW, X))
    moved = X_NEW - X.mean(axis=0), X - X.mean(axis=0)
    close(LINEAR.centered().normalized()(X_NEW, X), cosine_similarity(*moved))
    cosines = cosine_similarity(X_NEW, X), cosine_similarity(X)
    close(LINEAR.normalized().centered()(X_NEW, X), centred(*cosines))


def test_a_selection_of_training_samples_keeps_the_statistics_of_them_all():
    kernel, kept = (RBF.centered() + LINEAR).scaled("variance").centered(), np.array([7, 2])
    support = pickle.loads(pickle.dumps(kernel.prepare(X)[kept]))
    close(kernel.block(kernel.prepare(X_NEW, support), support), kernel(X_NEW, X)[:, kept])


def test_one_kernel_serves_two_training_sets_and_is_not_changed():
    kernel = LINEAR.centered().scaled()
    before, expected, first = pickle.dumps(kernel), kernel(X_NEW, X), kernel.gram(X)
    kernel.gram(100 * X + 5)
    close(first.cross(X_NEW).dense(), expected)
    assert pickle.dumps(kernel) == before


def test_zero_vectors_stay_zero_under_normalisation():
    close(LINEAR.normalized()([[0, 0], [3, 4], [0, 0]]), np.diag([0, 1, 0]))
    close(LINEAR.normalized()([[0, 0]], [[3, 4]]), [[0]])
    at_mean = [[0.1], [0.2], [0.3]]
    close(LINEAR.centered().normalized()(at_mean), [[1, 0, -1], [0, 0, 0], [-1, 0, 1]])


def test_centring_keeps_small_differences():
    exact = np.round(X * 64) / 64
    moved = exact - exact.mean(axis=0)
    close(LINEAR.on(range(4)).centered()(exact + 2.0**30), moved @ moved.T, 1e-6)
    near_mean = np.array([[-1.0], [1.5e-3], [1.0]])
    K = rbf(near_mean, near_mean, 1e-8)
    close(kn.RBF(1e-8).centered()(near_mean), centred(K, K), 1e-5)


def test_a_constant_column_cannot_win_by_rounding():
    points, y = blobs(30)
    points[:, 0] = 0.1
    bank = [LINEAR.on(0).centered().scaled(), LINEAR.on(0).scaled("variance"), RBF]
    close(bank[0](points), np.zeros((30, 30)))
    close(bank[1](points), np.full((30, 30), 0.01))
    solution = ko.solve(F.MKLSOCP(), ko.Data([k.gram(points) for k in bank], y))
    assert solution.status == "certified"
    assert solution["weights"][2] == pytest.approx(1, abs=1e-2)


def grown(kernels):
    return st.one_of(
        st.builds(lambda a, b: a + b, kernels, kernels),
        st.builds(lambda a, b: a * b, kernels, kernels),
        kernels.map(lambda k: 0.5 * k + 1),
        kernels.map(lambda k: k**2),
        kernels.map(lambda k: k.normalized().exp()),
        kernels.map(lambda k: k.centered()),
        kernels.map(lambda k: k.scaled("variance")),
        kernels.map(lambda k: k.on([2, 0, 0])),
    )


EXPRESSIONS = st.recursive(st.sampled_from([LINEAR, RBF, kn.Tanimoto()]), grown, max_leaves=5)


@given(kernel=grown(EXPRESSIONS), samples=small_tables())
def test_any_expression_is_a_kernel_that_survives_copying(kernel, samples):
    assert kernel.is_psd
    assert kn.check_kernel(kernel, samples).is_psd
    K = kernel(samples)
    rebuilt = clone(kernel).set_params(**kernel.get_params())
    for twin in (pickle.loads(pickle.dumps(kernel)), rebuilt, eval(repr(kernel), vars(kn))):
        close(twin(samples), K)


def test_reprs_read_as_written():
    kernel = (2 * kn.RBF(0.5).on("a") + LINEAR * (LINEAR + 1) ** 2).normalized()
    assert repr(kernel) == (
        "(2 * RBF(gamma=0.5).on('a') + Linear() * (Linear() + 1) ** 2).normalized()"
    )
    assert repr(LINEAR.on(np.arange(500))) == "Linear().on([0, 1, ..., 499])"
    assert repr(CommonLetters().centered()) == "CommonLetters().centered()"


def test_a_long_sum_does_not_nest():
    close(sum([LINEAR] * 1200)(X), 1200 * X @ X.T)


def test_one_part_that_is_not_known_to_be_psd_makes_the_whole_unknown():
    assert not (RBF + Overlap()).is_psd
    assert not (RBF * Overlap().centered()).is_psd


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: -1 * RBF, "weight"),
        (lambda: RBF + -1, "constant"),
        (lambda: RBF**0.5, "whole"),
        (lambda: RBF.scaled("size"), "variance"),
        (lambda: LINEAR.exp().normalized()([[40.0]]), "overflows"),
        (lambda: (LINEAR**400)([[40.0]]), "overflows"),
        (lambda: kn.Polynomial(1, 1, -9).normalized()([[1.0]]), "negative"),
        (lambda: kn.Polynomial(1, 1, -9).scaled()([[1.0]]), "negative"),
        (lambda: kn.RBF().set_params(width=1), r"\['gamma'\]"),
        (lambda: (kn.RBF() + LINEAR).set_params(gamma=-1), "gamma"),
    ],
)
def test_bad_operations_are_refused_by_name(call, message):
    with pytest.raises(ko.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("kernel", "names"),
    [
        (LINEAR.normalized().on("a").centered(), []),
        (2 * RBF.on([0]) + Overlap() ** 2, ["weight", "gamma", "exponent", "cap"]),
        (RBF.on("a") + RBF.on("b"), ["a_gamma", "b_gamma"]),
        (2 * RBF.on("a") + 3 * LINEAR, ["a_weight", "gamma", "linear_weight"]),
        (RBF * kn.Polynomial(), ["rbf_gamma", "degree", "polynomial_gamma", "coef0"]),
        (RBF + RBF.centered(), ["rbf1_gamma", "rbf2_gamma"]),
    ],
)
def test_parameter_names_are_flat(kernel, names):
    assert list(kernel.get_params()) == names


def test_setting_a_parameter_changes_that_one_only():
    part = kn.RBF(1.0)
    kernel = part + part.centered()
    gram, before = kernel.gram(X), kernel(X)
    assert kernel.set_params(rbf2_gamma=0.2) is kernel
    close(kernel(X), rbf(X, X, 1.0) + centred(rbf(X, X, 0.2), rbf(X, X, 0.2)))
    assert part.gamma == 1.0
    part.set_params(gamma=9.0)
    close(gram.dense(), before)


def test_a_frozen_dataclass_takes_parameters_too():
    @dataclass(frozen=True, slots=True)
    class Constant(kn.Kernel):
        value: float

        def block(self, left, right):
            return np.full((len(left), len(right)), self.value)

    assert Constant(1).set_params(value=3)([0]) == 3
    assert (2 * Constant(1)).set_params(value=3)([0]) == 6


class Machine(ClassifierMixin, BaseEstimator):
    def __init__(self, kernel):
        self.kernel = kernel

    def fit(self, X, y):
        self.gram_, self.classes_ = self.kernel.gram(X), np.unique(y)
        self.solution_ = ko.solve(F.SVMDual(), ko.Data(self.gram_, y))
        return self

    def predict(self, X):
        return self.solution_.predict(self.gram_.cross(X))


def test_grid_search_reaches_a_nested_parameter():
    kernel = (kn.RBF(5.0).on([0, 1]) + 0 * LINEAR).normalized()
    search = GridSearchCV(Machine(kernel), {"kernel__gamma": [1e6, 0.2]}, cv=2)
    scores = search.fit(*blobs(60, 2, shift=2)).cv_results_["mean_test_score"]
    assert scores[1] > 0.9 > 0.7 > scores[0]
    assert search.best_estimator_.kernel.get_params()["gamma"] == 0.2
    assert kernel.get_params()["gamma"] == 5.0


WORDS = ["", "cat", "cart", "chart", "dug", "größe", "tack"]


@pytest.mark.parametrize(
    ("kernel", "samples"),
    [
        (Overlap(), X),
        (Overlap(), X.tolist()),
        (Overlap(), scipy.sparse.csr_array(X)),
        (Overlap().on(1), X),
        (CommonLetters(), WORDS),
        (CommonLetters(), [set(word) for word in WORDS]),
        (CommonLetters(), [[1], [1, 2], [], [3, 2, 1]]),
    ],
)
def test_a_subclass_with_only_block_works_everywhere(kernel, samples):
    K = kernel(samples)
    y = np.arange(len(K)) % 2
    close(kernel.centered()(kn.take(samples, [2, 1]), samples), centred(K[[2, 1]], K))
    expression = ((2 * kernel + 1) * kernel**2).scaled() + kernel.normalized().exp().centered()
    bank = [kernel.on("view"), clone(pickle.loads(pickle.dumps(expression))).on("view")]
    views = {"view": samples}
    assert all(kn.check_kernel(each, views).is_psd for each in bank)
    grams, stored = kn.grams(bank, views), kn.matrices(bank, views)
    lazy = ko.solve(F.MKLSOCP(), ko.Data(grams, y), tol=1e-6)
    conic = ko.solve(F.MKLSOCP(), ko.Data(stored, y), backend="clarabel", tol=1e-6)
    assert lazy.objective == pytest.approx(conic.objective, rel=1e-5)
    close(lazy.decision_function([g.cross(views) for g in grams]), lazy.decision_function(stored))


def test_any_callable_is_a_kernel():
    pairwise = kn.Function(lambda x, z: len(set(x) & set(z)))
    close(pairwise(WORDS[:3], WORDS), CommonLetters()(WORDS[:3], WORDS))
    blockwise = kn.Function(rbf_kernel, vectorized=True, psd=True)
    close(blockwise(X_NEW, X), rbf(X_NEW, X, 0.25))
    assert (pairwise.is_psd, blockwise.is_psd) == (False, True)
    assert repr(blockwise) == "Function(rbf_kernel, vectorized=True, psd=True)"


def test_a_precomputed_matrix_is_addressed_by_index():
    K, training, new = rbf(X, X, 0.2), [9, 0, 4, 4], [1, 9]
    kernel = kn.Precomputed(K)
    close(kernel(new, training), K[np.ix_(new, training)])
    close(kernel.centered()(new, training), RBF.centered()(X[new], X[training]))
    close(kernel.on(0)(np.c_[training, training] * 1.0), K[np.ix_(training, training)])
    assert np.shares_memory(clone(kernel).matrix, K)


def test_a_single_precision_matrix_is_judged_at_its_precision():
    points, y = blobs(80, 2)
    kernel = kn.Precomputed(rbf(points, points, 0.05).astype(np.float32)).normalized()
    assert ko.solve(F.SVMDual(), ko.Data(kernel.gram(range(80)), y)).status == "certified"


def test_an_indefinite_matrix_is_refused_by_the_solver():
    with pytest.raises(ko.IndefiniteKernelError):
        ko.solve(F.SVMDual(), ko.Data(kn.Precomputed([[1, 2], [2, 1]]).gram([0, 1]), [0, 1]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kn.Function(np.eye(2)), "Precomputed"),
        (lambda: kn.Function(lambda x, z: x * z)(X), "one number"),
        (lambda: kn.Function(lambda x, z: 1.0 if x == z else np.nan)([1, 2]), "NaN"),
        (lambda: kn.Function(lambda x, z: x[0] * z[1])(X), "not symmetric"),
        (lambda: Overlap()([[np.nan]]), "NaN"),
        (lambda: CommonLetters()("cat"), "collection"),
        (lambda: CommonLetters()([]), "no samples"),
        (lambda: CommonLetters().normalized()([], WORDS), "no samples"),
        (lambda: kn.Precomputed([[1, 0.9], [0.1, 1]]), "not symmetric"),
        (lambda: kn.Precomputed([[1, np.nan], [np.nan, 1]]), "NaN"),
        (lambda: kn.Precomputed(np.eye(3))([0, 3]), "from 0 to 2"),
        (lambda: kn.Precomputed(np.eye(3))([-1]), "from 0 to 2"),
        (lambda: kn.Precomputed(np.eye(3))([0.5]), "from 0 to 2"),
        (lambda: kn.Precomputed(np.eye(3))([True, False, True]), "row numbers"),
        (lambda: kn.Precomputed(np.eye(3))(np.eye(3)), "row numbers"),
    ],
)
def test_bad_functions_matrices_and_samples_are_refused_by_name(call, message):
    with pytest.raises(ko.InputError, match=message):
        call()
