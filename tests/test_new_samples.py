"""New samples meet the kernel that the training samples met, or are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.sparse import csr_array
from sklearn.mixture import GaussianMixture

import kernelopt as ko
from kernelopt import kernels as kn
from tests.problems import blobs, rbf

X, _ = blobs(40)
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize("kernel", [kn.RBF(), kn.RBF().on([0, 1]), kn.Function(np.dot)], ids=str)
def test_columns_are_matched_by_name(kernel):
    shuffled = FRAME.assign(id=range(40))[["id", "d", "b", "a", "c"]]
    np.testing.assert_allclose(kernel(shuffled, FRAME), kernel(X, X), atol=1e-12)


def test_an_extra_column_would_shift_positions():
    with pytest.raises(ko.InputError, match="5 columns"):
        kn.RBF().on([0, 1])(np.column_stack([np.arange(40), X]), X)


def test_an_unseeded_model_is_fitted_the_same_way_twice():
    kernel = kn.Fisher(GaussianMixture(5))
    np.testing.assert_allclose(kernel(X, X), kernel(X), atol=1e-8)


def test_a_labelled_adjacency_is_read_by_label():
    A = np.array([[0, 1, 0], [1, 0, 3], [0, 3, 0]])
    kernel = kn.Diffusion(pd.DataFrame(A, index=[2, 0, 1], columns=[2, 0, 1]))
    np.testing.assert_allclose(kernel([2, 0, 1]), expm(A - np.diag(A.sum(axis=1))))


def test_lazy_matrices_convert_to_arrays():
    gram = kn.RBF(0.5).gram(X)
    np.testing.assert_allclose(np.asarray(gram), rbf(X, X, 0.5))
    np.testing.assert_allclose(np.asarray(gram.cross(X[:3])), rbf(X[:3], X, 0.5))
    np.testing.assert_allclose(gram.stored().matrix, rbf(X, X, 0.5))
    assert gram.stored().known_psd


def test_a_default_model_fitted_to_dense_rows_takes_sparse_ones():
    model = ko.estimators.MKLClassifier().fit(X, X[:, 0] > 0)
    np.testing.assert_allclose(model.decision_function(csr_array(X)), model.decision_function(X))
