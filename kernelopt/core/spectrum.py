"""Eigenvalues of dense symmetric matrices, in the precision of the matrix given."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import scipy.linalg

from kernelopt.core import psd
from kernelopt.core.gram import Gram
from kernelopt.core.jit import compiled
from kernelopt.core.threads import own_threads
from kernelopt.core.typing import Matrix, Vector

# Below this order, NumPy's and SciPy's thread pools lose more to each other than they gain.
THREADED_ORDER = 700


class Spectrum(NamedTuple):
    """The matrix vectors diag(values) vectors', with the values in rising order."""

    values: Vector
    vectors: Matrix

    def root(self, values: Vector) -> Matrix:
        """Return F such that F F' has these eigenvalues instead, with 0 for any negative."""
        kept = values > 0
        root = self.vectors[:, kept]
        root *= np.sqrt(values[kept]).astype(root.dtype)
        return root

    def with_values(self, values: Vector) -> Matrix:
        root = self.root(values)
        return root @ root.T


def decompose(matrix: Matrix) -> Spectrum:
    # NumPy's own would do float32 in double precision, at twice the cost.
    values, vectors = scipy.linalg.eigh(matrix.T, driver="evd", check_finite=False)
    return Spectrum(values.astype(np.float64), vectors)


def eigenvalues(matrix: Matrix) -> Vector:
    """All the eigenvalues, at a third of the cost of `decompose`. Destroys the matrix."""
    values = scipy.linalg.eigh(
        matrix.T, eigvals_only=True, driver="evd", overwrite_a=True, check_finite=False
    )
    return np.asarray(values, dtype=np.float64)


def eigenvalue_floor(matrix: Matrix) -> float:
    """The lowest eigenvalue, less an allowance for rounding. Destroys the matrix."""
    values = eigenvalues(matrix)
    return float(values[0] - 4 * float(np.finfo(matrix.dtype).eps) * np.abs(values).max())


_spectra: WeakKeyDictionary[Gram, Spectrum] = WeakKeyDictionary()


def spectrum_of(gram: Gram) -> Spectrum:
    """Decompose an input matrix, once for as long as its `Data` lives."""
    if gram not in _spectra:
        with threads_for(gram.size):
            _spectra[gram] = decompose(gram.dense())
    return _spectra[gram]


def threads_for(order: int) -> AbstractContextManager[object]:
    return nullcontext() if order >= THREADED_ORDER else own_threads()


def make_psd(matrix: Matrix) -> Matrix:
    """Return a PSD matrix of doubles near any square matrix.

    If rounding is all that is wrong, a tiny ridge and a Cholesky factorisation settle it.
    """
    rounding = float(np.finfo(np.result_type(matrix, np.float32)).eps)
    matrix = symmetric_part(matrix)
    ridge = 4 * rounding * abs(matrix.trace()) / math.sqrt(len(matrix))
    if psd.has_cholesky(matrix.copy(), ridge):
        matrix.flat[:: len(matrix) + 1] += ridge
        return matrix
    spectrum = decompose(matrix)
    return spectrum.with_values(spectrum.values)


def symmetric_part(array: Matrix) -> Matrix:
    """(A + A') / 2 as a new array of doubles, with 0 for whatever is not finite."""
    out = np.add(array, np.transpose(array), dtype=np.float64, order="C")
    out /= 2
    out[~np.isfinite(out)] = 0.0
    return np.asarray(out)


def inner(a: Matrix, b: Matrix) -> float:
    """The sum of a * b, added up in double precision whatever the arrays' own."""
    return _dot(a.ravel(), b.ravel())


def length(array: Matrix) -> float:
    """The Euclidean, or Frobenius, norm."""
    return math.sqrt(inner(array, array))


@compiled
def _dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += np.float64(a[i]) * np.float64(b[i])
    return total
