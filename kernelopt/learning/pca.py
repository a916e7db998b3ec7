"""Principal components in feature space."""

from typing import Any, Self

import numpy as np
import scipy.linalg
from scipy.linalg.blas import dsymv
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from kernelopt.core import psd
from kernelopt.core.checks import check_number
from kernelopt.core.memory import require_memory
from kernelopt.core.typing import EPSILON, Matrix, Vector
from kernelopt.estimators.expansion import Expansion
from kernelopt.estimators.tasks import Plan
from kernelopt.learning.base import KernelAlgorithm


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelAlgorithm):
    """Projects samples on the directions in feature space along which the training set varies most.

    If the centred kernel matrix has the eigenpair (lambda, v), then
    sum_i v_i (phi(x_i) - mean) / sqrt(lambda) is such a direction, of length 1.

    Parameters
    ----------
    n_components
        How many directions to keep, at most one a sample. By default, all that have any variance.
    kernel
        A kernel, or "precomputed". By default, as for `KernelClassifier`.

    Attributes
    ----------
    eigenvalues_, eigenvectors_
        Those of the centred matrix, the largest first, with scikit-learn's signs.
    """

    def __init__(self, n_components: int | None = None, kernel: Any = None) -> None:
        self.n_components = n_components
        self.kernel = kernel

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """Fit to samples of whatever kind the kernel takes, or to a precomputed matrix."""
        if self.n_components is not None:
            check_number("n_components", self.n_components, at_least=1, whole=True)
        training = self._begin_fit(X)
        psd.check_each(training.bank)
        gram = training.bank[0]
        K = gram.dense()
        means = K.mean(axis=0)
        values, vectors = _centred_eigenpairs(K, means, min(self.n_components or len(K), len(K)))
        # Centring cancels digits, so noise is measured against the matrix as it was given.
        noise = psd.SINGLE_PRECISION if gram.single_precision else 16 * EPSILON
        values[values <= noise * gram.trace] = 0.0
        count = len(values) if self.n_components else int(np.count_nonzero(values)) or 1
        values, vectors = values[:count], vectors[:, :count]
        vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
        self.eigenvalues_, self.eigenvectors_ = values, vectors
        coef = (vectors - vectors.mean(axis=0)) / np.sqrt(np.where(values > 0, values, np.inf))
        plan = Plan([], np.zeros(len(K), dtype=np.intp), np.arange(count)[None])
        self.expansion_ = Expansion.of(training, plan, coef.T[None], -means @ coef)
        return self

    def transform(self, X: Any) -> Matrix:
        return self._evaluate(X)

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        self.fit(X)
        return np.asarray(self.eigenvectors_ * np.sqrt(self.eigenvalues_))

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)


def _centred_eigenpairs(K: Matrix, means: Vector, count: int) -> tuple[Vector, Matrix]:
    """The largest eigenvalues of the centred K, falling, and their eigenvectors."""
    size, scale = len(K), float(K.trace()) or 1.0

    def product(v: Vector) -> Vector:
        centred = dsymv(1.0, K.T, v - v.mean())  # Reads one triangle only.
        # A shift changes no eigenvector, and lets Lanczos converge on eigenvalues of 0.
        return np.asarray(centred - centred.mean() + scale * v)

    if size > 200 and count < size / 20:
        operator = LinearOperator(K.shape, product, dtype=float)
        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(operator, count, which="LA", v0=start)
        values -= scale
    else:
        require_memory(24.0 * size**2, "Finding these components", "Lower n_components.")
        offsets = means - means.mean() / 2
        values, vectors = scipy.linalg.eigh(K - offsets - offsets[:, None], driver="evd")
    return values[: -count - 1 : -1], vectors[:, : -count - 1 : -1]
