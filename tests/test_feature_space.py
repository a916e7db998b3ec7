"""Feature-space tools against explicit features, and `check_kernel` against faulty kernels."""

import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist

import kernelopt as ko
from kernelopt import kernels as kn
from tests.kernel_cases import Overlap, centred, close, small_tables, table
from tests.problems import rbf

X, Z = table(5, 3), table(9, 3, seed=1)
QUADRATIC = kn.Polynomial(2)
INDEFINITE = np.array([[1.0, 2.0], [2.0, 1.0]])


def cosine(K, L):
    return (K * L).sum() / np.linalg.norm(K) / np.linalg.norm(L)


def test_distances_and_norms_are_those_of_the_features():
    new, training = QUADRATIC.feature_map(X), QUADRATIC.feature_map(Z)
    close(kn.feature_distances(QUADRATIC, X, Z), cdist(new, training))
    close(kn.feature_distances(QUADRATIC, X), cdist(new, new))
    close(kn.distances_to_mean(QUADRATIC, X, Z), cdist(new, [training.mean(axis=0)])[:, 0])
    close(kn.distances_to_mean(QUADRATIC, X), cdist(new, [new.mean(axis=0)])[:, 0])
    for K in (QUADRATIC(Z), QUADRATIC.gram(Z)):
        close(kn.combination_norm(K, Z[:, 0]), np.linalg.norm(Z[:, 0] @ training))


@given(samples=small_tables())
def test_feature_distances_obey_the_triangle_inequality(samples):
    D = kn.feature_distances(kn.Tanimoto() + kn.RBF(), samples)
    assert not D.diagonal().any()
    assert (D[:, None, :] <= D[:, :, None] + D[None] + 1e-7).all()


def test_alignment_matches_its_definition_lazy_or_stored():
    points = table(1100)
    K, y = rbf(points, points, 0.3), np.where(points[:, 0] > 0.5, 1.0, -1.0)
    ideal = np.outer(y, y)
    for given_as in (K, 1e-200 * K, kn.RBF(0.3).gram(points)):
        close(kn.target_alignment(given_as, np.where(y > 0, "up", "down")), cosine(K, ideal))
        expected = cosine(centred(K, K), centred(ideal, ideal))
        close(kn.target_alignment(given_as, y, centered=True), expected)


def test_alignment_with_classes_targets_and_other_kernels():
    K, y = QUADRATIC(Z), np.arange(9) % 3
    close(kn.target_alignment(K, y), cosine(K, np.where(y[:, None] == y, 1, -0.5)))
    close(kn.target_alignment(K, Z[:, 0], regression=True), cosine(K, np.outer(Z[:, 0], Z[:, 0])))
    close(kn.kernel_alignment(K, 3 * K + 7, centered=True), 1.0)
    assert kn.target_alignment(np.full((9, 9), 0.1), y, centered=True) == 0
    assert kn.target_alignment(np.zeros((9, 9)), y) == 0


def test_the_spectrum_report():
    report = kn.spectrum_report(INDEFINITE)
    close(report.eigenvalues, [3, -1])
    assert (report.is_psd, report.rank, report.negative) == (False, 2, 1)
    assert report.negative_share == pytest.approx(0.25)
    assert "indefinite" in str(report)
    assert kn.spectrum_report(np.eye(7)).effective_rank == pytest.approx(7)
    assert kn.spectrum_report(np.zeros((3, 3))).rank == 0
    wide = table(40, 3)
    for K in (QUADRATIC.gram(wide), QUADRATIC(wide).astype(np.float32)):
        report = kn.spectrum_report(K)
        assert (report.is_psd, report.rank) == (True, QUADRATIC.dimension(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kn.feature_distances(kn.Precomputed(INDEFINITE), [0, 1]), "indefinite"),
        (lambda: kn.combination_norm(INDEFINITE, [1, -1]), "indefinite"),
        (lambda: kn.combination_norm(np.eye(2), [1]), "shape"),
        (lambda: kn.target_alignment(np.eye(3), [1, 1, 1]), "one class"),
        (lambda: kn.target_alignment(np.eye(3), [0.1, 0.5, 2]), "regression=True"),
        (lambda: kn.kernel_alignment(np.eye(3), np.eye(2)), "same"),
        (lambda: kn.spectrum_report([np.eye(2), np.eye(2)]), "one kernel matrix"),
        (lambda: kn.spectrum_report([[np.nan]]), "NaN"),
        (lambda: kn.check_kernel(np.dot, X), "Function"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ko.InputError, match=message):
        call()


def faulty(**methods):
    return type("Faulty", (Overlap,), methods)()


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (faulty(block=lambda self, x, z: x @ z[:, ::-1].T + x[:, :1]), "not symmetric"),
        (faulty(block=lambda self, x, z: x @ z.T + x[:, :1], is_psd=True), "not symmetric"),
        (faulty(block=lambda self, x, z: z @ x.T), "shape"),
        (faulty(block=lambda self, x, z: x @ z.T / len(x), is_psd=True), "other samples"),
        (faulty(block=lambda self, x, z: -cdist(x, z)), "psd=False"),
        (faulty(diagonal=lambda self, x: np.ones(len(x))), "`diagonal`"),
        (faulty(multiply=lambda self, x, z, coef: x @ z.T @ coef), "`multiply`"),
        (faulty(features=lambda self, x: x), "`features`"),
        (faulty(prepare=lambda self, X, training=None: X - X.mean(axis=0)), "new samples"),
    ],
)
def test_check_kernel_names_the_fault(kernel, message):
    with pytest.raises(ko.InputError, match=message):
        kn.check_kernel(kernel, Z)


def test_a_similarity_passes_unless_it_claims_to_be_psd():
    assert not kn.check_kernel(kn.Precomputed(INDEFINITE), [0, 1], psd=False).is_psd
    liar = kn.Function(lambda i, j: INDEFINITE[i, j], psd=True)
    with pytest.raises(ko.IndefiniteKernelError, match="is_psd must be False"):
        kn.check_kernel(liar, [0, 1], psd=False)
