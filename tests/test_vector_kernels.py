"""Vector kernels against their definitions, and lazy Grams against stored ones."""

import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise

import kernelopt as ko
from kernelopt import kernels as kn
from tests.kernel_cases import close, small_tables, table


def tanimoto(x, z):
    union = x @ x + z @ z - x @ z
    return x @ z / union if union else 1.0


DEFINITIONS = [
    (kn.Linear(), pairwise.linear_kernel),
    (kn.Polynomial(3, 0.5, 2), lambda X, Z: pairwise.polynomial_kernel(X, Z, 3, 0.5, 2)),
    (kn.Exponential(0.1), lambda X, Z: np.exp(0.1 * X @ Z.T)),
    (kn.Tanimoto(), lambda X, Z: cdist(X, Z, tanimoto)),
    (kn.RBF(0.3), lambda X, Z: np.exp(-0.3 * cdist(X, Z, "sqeuclidean"))),
    (kn.UnsquaredRBF(0.3), lambda X, Z: np.exp(-0.3 * cdist(X, Z))),
    (kn.ChiSquared(0.3), lambda X, Z: pairwise.chi2_kernel(X, Z, gamma=0.3)),
]
KERNELS = [kernel for kernel, _ in DEFINITIONS]


@pytest.mark.parametrize(("kernel", "definition"), DEFINITIONS, ids=map(repr, KERNELS))
@pytest.mark.parametrize(("width", "density"), [(5, 1.0), (40, 0.1), (1500, 0.01)])
def test_values_match_the_definition_dense_or_sparse(kernel, definition, width, density):
    random = np.random.default_rng(0)
    X, Z = (random.random((n, width)) * (random.random((n, width)) < density) for n in (9, 14))
    X[0] = Z[0] = 0
    for new_form in (np.array, scipy.sparse.csr_matrix):
        for training_form in (np.array, scipy.sparse.coo_array):
            close(kernel(new_form(X), training_form(Z)), definition(X, Z))
        close(kernel(new_form(X)), definition(X, X))
        close(kernel.gram(new_form(Z)).cross(X) @ np.arange(14.0), definition(X, Z) @ np.arange(14))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@given(X=small_tables())
def test_every_kernel_is_symmetric_and_psd(kernel, X):
    assert kernel.is_psd
    assert kn.check_kernel(kernel, abs(X) if isinstance(kernel, kn.ChiSquared) else X).is_psd


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_lazy_and_stored_grams_agree_across_tiles(kernel):
    X, X_new = abs(table(700)), abs(table(300, seed=1))
    gram, K = kernel.gram(X), kernel(X)
    rows, columns = np.arange(699, 0, -2), np.array([5, 5, 640, 0])
    coef = np.where(np.arange(700) % 5, table(700, 1, seed=2)[:, 0], 0)
    assert (K == K.T).all()
    close(gram.diagonal, K.diagonal())
    close(gram.block(rows), K[rows])
    close(gram.block(rows, rows), K[np.ix_(rows, rows)])
    close(gram.block(rows, columns), K[np.ix_(rows, columns)])
    close(gram @ coef, K @ coef)
    close(gram.dot(coef, rows), K[rows] @ coef)
    close(gram @ np.zeros(700), np.zeros(700))
    close(gram.cross(X_new) @ coef, kernel(np.vstack([X_new, X]))[:300, 300:] @ coef)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_wide_sparse_input_is_never_made_dense(kernel):
    random = np.random.default_rng(0)
    bits = [set(random.integers(300, size=20) * 464) for _ in range(200)]
    rows = [i for i, each in enumerate(bits) for _ in each]
    columns = [j for each in bits for j in each]
    X = scipy.sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(200, 139_351))
    expected = kernel(X[:, ::464].toarray())
    kernel(X[:3])  # Compiling allocates too.
    tracemalloc.start()
    K = kernel(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    close(K, expected)
    assert peak < 200 * 139_351 * 8 / 20


def test_tanimoto_on_bits_is_the_jaccard_index():
    bits = table(12, 30) > 0.5
    close(kn.Tanimoto()(bits), 1 - cdist(bits, bits, "jaccard"))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_unsorted_repeated_and_stored_zero_entries_are_read_and_left_alone(kernel):
    entries = ([1.0, 2.0, 0.0, 3.0, 0.0, 2.0, 4.0], [9, 2, 5, 9, 5, 2, 9], [0, 4, 7])
    X = scipy.sparse.csr_array(entries, shape=(2, 2000))
    close(kernel(X), kernel(np.array([[2.0, 4.0], [2.0, 4.0]])))
    assert X.indices.tolist() == entries[1]


@pytest.mark.parametrize("width", [6, 60, 3000])
@pytest.mark.parametrize("gap", [0.0, 1e-9, 1e-6, 1e-3])
def test_near_duplicates_keep_their_distance(width, gap):
    X = np.zeros((8, width))
    X[:, :6] = table(8, 6)
    Z = X + gap * (X != 0)
    distances = cdist(X, Z)
    X, Z = scipy.sparse.csr_array(X), scipy.sparse.csr_array(Z)
    close(kn.UnsquaredRBF(10)(X, Z), np.exp(-10 * distances), 1e-13)
    close(kn.RBF(1e7)(X, Z), np.exp(-1e7 * distances**2), 1e-11)
    close(kn.RBF(1e7).gram(Z).cross(X) @ np.ones(8), np.exp(-1e7 * distances**2).sum(axis=1))


@pytest.mark.parametrize("kernel", [kn.RBF(0.5), kn.UnsquaredRBF(0.5)], ids=repr)
def test_distances_do_not_depend_on_the_origin(kernel):
    X = np.round(table(20) * 64) / 64
    close(kernel(X[:5] + 1e9, X + 1e9), kernel(X[:5], X))
    with_fill_value = np.vstack([np.full(4, 9.97e36), X])
    close(kernel(with_fill_value)[1:, 1:], kernel(X))


@given(X=small_tables(), degree=st.integers(1, 8), coef0=st.sampled_from([0, 0.5, 2]))
def test_the_polynomial_feature_map_gives_the_kernel(X, degree, coef0):
    kernel = kn.Polynomial(degree, 0.7, coef0)
    features = kernel.feature_map(X)
    assert features.shape == (len(X), kernel.dimension(3))
    close(features @ features.T, (0.7 * X @ X.T + coef0) ** degree)
    close(features @ features.T, kernel(X))


def test_the_quadratic_feature_map_and_the_count_of_monomials():
    close(kn.Polynomial(2, 1, 0).feature_map([[2, 3]]), [[4, 6 * math.sqrt(2), 9]])
    assert kn.Polynomial(4, 1, 0).dimension(256) == 183_181_376


@pytest.mark.parametrize("degree", [8, 400])
def test_an_astronomic_feature_map_is_refused(degree):
    with pytest.raises(ko.TooLargeError, match="features"):
        kn.Polynomial(degree).feature_map(np.ones((2, 2000)))


def test_a_negative_coef0_is_not_psd_by_construction():
    assert not kn.Polynomial(coef0=-1).is_psd
    assert not kn.Polynomial(coef0=-1).gram(table(5)).known_psd


def test_a_gram_keeps_its_own_copy_of_the_samples():
    X = table(6)
    before, gram = X.copy(), kn.RBF().gram(X)
    assert (before == X).all()
    X[:] = 0
    close(gram.dense(), kn.RBF()(before))


def test_a_selection_of_samples_pickles_without_the_rest():
    X, kernel = table(2000), kn.RBF()
    saved = pickle.dumps(kernel.prepare(X)[np.array([9, 3])])
    assert len(saved) < X.nbytes / 20
    support = pickle.loads(saved)
    close(kernel.block(kernel.prepare(X[:4], support), support), kernel(X[:4], X[[9, 3]]))


def test_new_columns_are_matched_to_training_columns_by_name():
    frame = pd.DataFrame(table(6, 3), columns=["a", "b", "c"])
    close(kn.RBF()(frame[["c", "a", "b"]], frame), kn.RBF()(frame.to_numpy()))
    with pytest.raises(ko.InputError, match="'c'"):
        kn.RBF()(frame.rename(columns={"c": "d"}), frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kn.RBF(0), "gamma"),
        (lambda: kn.Exponential(-1), "gamma"),
        (lambda: kn.Polynomial(2.5), "whole"),
        (lambda: kn.RBF()([1.0, 2.0]), "reshape"),
        (lambda: kn.RBF()([[1.0, np.nan]]), "NaN"),
        (lambda: kn.RBF()(scipy.sparse.csr_array([[1j]])), "complex"),
        (lambda: kn.RBF()([["a", "b"]]), "numbers"),
        (lambda: kn.RBF()({"a": table(3)}), r"\.on\(name\)"),
        (lambda: kn.Linear()(table(3, 2), table(3, 4)), "2 features"),
        (lambda: kn.ChiSquared()(table(5)), "counts"),
        (lambda: kn.ChiSquared()(table(5), abs(table(5))), "counts"),
        (lambda: kn.Exponential()([[30.0]]), "overflows"),
        (lambda: kn.Polynomial(200)([[1e3]], [[0.0]]), "overflows"),
        (lambda: kn.Polynomial(coef0=-1).feature_map([[1.0]]), "coef0"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ko.InputError, match=message):
        call()
