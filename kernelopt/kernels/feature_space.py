"""Geometry in feature space, from kernel values alone. A matrix may be stored or lazy."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.linalg

from kernelopt.core import psd
from kernelopt.core.checks import check_finite, real_array
from kernelopt.core.data import Data, Matrices
from kernelopt.core.errors import IndefiniteKernelError, InputError
from kernelopt.core.gram import Gram
from kernelopt.core.memory import require_memory
from kernelopt.core.threads import slices
from kernelopt.core.typing import EPSILON, Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.fitted import ROUNDING
from kernelopt.kernels.vectors import Linear

ENTRIES_AT_ONCE = 1_000_000


def feature_distances(kernel: Kernel, X: Any, Z: Any = None) -> Matrix:
    """Return |phi(x) - phi(z)| = sqrt(k(x, x) + k(z, z) - 2 k(x, z)). Z is the training set.

    The subtraction cancels: distances below about 1e-8 |phi(x)| are not resolved.
    """
    gram = kernel.gram(X if Z is None else Z)
    rows = gram if Z is None else gram.cross(X)
    lengths = gram.kernel.diagonal(rows.samples)
    squared = rows.dense()
    squared *= -2
    squared += lengths[:, None]
    squared += gram.diagonal
    return _root(squared, gram, np.abs(lengths).max() + np.abs(gram.diagonal).max())


def distances_to_mean(kernel: Kernel, X: Any, Z: Any = None) -> Vector:
    """Return the distance from each phi(x) to the mean of phi over Z, which defaults to X."""
    gram = kernel.centered().gram(X if Z is None else Z)
    squared = gram.diagonal if Z is None else gram.kernel.diagonal(gram.cross(X).samples)
    return _root(squared.copy(), gram, np.abs(squared).max())


def combination_norm(K: Matrices, coef: Any) -> float:
    """Return |sum_i coef_i phi(x_i)| = sqrt(coef' K coef)."""
    gram, coef = _as_gram(K), real_array("coef", coef).astype(np.float64)
    if coef.shape != (gram.size,):
        raise InputError(f"coef has shape {coef.shape}; give one for each of {gram.size} samples.")
    check_finite("coef", coef)
    reach = np.abs(coef) @ np.sqrt(np.abs(gram.diagonal))
    return float(_root(np.array([coef @ gram.dot(coef)]), gram, reach**2)[0])


def kernel_alignment(K: Matrices, L: Matrices, centered: bool = False) -> float:
    """Return <K, L> / (|K| |L|), the cosine between two matrices; 0 if either is zero.

    With `centered`, both are centred first, so that what is constant in them does not count.
    """
    grams = _as_gram(K), _as_gram(L)
    size = grams[0].size
    if grams[1].size != size:
        raise InputError(f"K covers {size} samples and L {grams[1].size}; they must be the same.")
    means = [gram.dot(np.full(size, 1 / size)) if centered else np.zeros(size) for gram in grams]
    offsets = [mean - mean.mean() / 2 for mean in means]
    # Each is measured in its own unit, so that squares neither overflow nor vanish.
    units = [np.abs(gram.diagonal).max() or 1.0 for gram in grams]
    products = np.zeros((2, 2))
    for rows in slices(size, ENTRIES_AT_ONCE // size):
        pair = [
            ((gram.block(np.arange(size)[rows]) - offset[rows, None] - offset) / unit).ravel()
            for gram, offset, unit in zip(grams, offsets, units, strict=True)
        ]
        products += [[first @ second for second in pair] for first in pair]
    norms = np.sqrt(products.diagonal())
    return float(products[0, 1] / norms.prod()) if norms.min() > ROUNDING * size else 0.0


def target_alignment(
    K: Matrices, y: Any, centered: bool = False, regression: bool = False
) -> float:
    """Return the alignment of K with the ideal kernel for the labels y.

    The ideal kernel is 1 within a class and -1 / (classes - 1) across classes: yy' for labels of
    -1 and +1. With `regression`, it is yy' for real targets.
    """
    data = Data(K, y)
    targets = real_array("y", data.y)[:, None] if regression else _class_codes(data.y)
    return kernel_alignment(data.gram, Linear().gram(targets), centered)


@dataclass(frozen=True, eq=False)
class SpectrumReport:
    """What the eigenvalues say about a symmetric matrix.

    Attributes
    ----------
    eigenvalues
        All of them, largest first.
    is_psd
        Whether the solvers accept it as a kernel.
    rank, negative
        How many eigenvalues are not zero, and how many are negative, beyond rounding.
    negative_share
        The negative eigenvalues' share of the sum of all magnitudes.
    effective_rank
        exp of the entropy of the positive eigenvalues: 1 if one dominates, the order if all are
        equal.
    """

    eigenvalues: Vector = field(repr=False)
    is_psd: bool
    largest: float
    smallest: float
    trace: float
    rank: int
    negative: int
    negative_share: float
    effective_rank: float

    def __str__(self) -> str:
        verdict = (
            f"indefinite ({self.negative} negative, {self.negative_share:.2%} of the spectrum)"
        )
        return (
            f"Order {len(self.eigenvalues)}, {'PSD' if self.is_psd else verdict}. Eigenvalues from "
            f"{self.smallest:.4g} to {self.largest:.4g}, trace {self.trace:.4g}, rank {self.rank}, "
            f"effective rank {self.effective_rank:.1f}."
        )


def spectrum_report(K: Matrices) -> SpectrumReport:
    """Decompose a kernel or similarity matrix, in cubic time, and summarise its eigenvalues."""
    gram = _as_gram(K)
    require_memory(16.0 * gram.size**2, f"The spectrum of a matrix of order {gram.size:,}")
    values = scipy.linalg.eigvalsh(gram.dense())[::-1]
    negative = values[values < -psd.precision(gram) * max(gram.trace, 0.0)]
    rounding = np.finfo(np.float32).eps if gram.single_precision else gram.size * EPSILON
    positive = values[values > rounding * np.abs(values).max()]
    shares = positive / positive.sum()
    return SpectrumReport(
        eigenvalues=values,
        is_psd=len(negative) == 0,
        largest=float(values[0]),
        smallest=float(values[-1]),
        trace=gram.trace,
        rank=len(positive) + len(negative),
        negative=len(negative),
        negative_share=float(np.abs(negative).sum() / (np.abs(values).sum() or 1.0)),
        effective_rank=float(np.exp(-shares @ np.log(shares))) if len(shares) else 0.0,
    )


def _as_gram(K: Matrices) -> Gram:
    data = Data(K)
    if len(data.grams) > 1:
        raise InputError(f"Pass one kernel matrix at a time; got {len(data.grams)}.")
    if data.has_missing:
        raise InputError("The kernel matrix holds NaN; every value must be finite.")
    return data.gram


def _class_codes(y: Any) -> Matrix:
    """Put the classes at the corners of a regular simplex about the origin."""
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y holds only one class; alignment needs at least two.")
    if len(classes) > 2 and y.dtype.kind == "f" and (classes % 1).any():
        raise InputError("y holds real numbers, not classes: pass regression=True.")
    return np.asarray(np.equal.outer(codes, np.arange(len(classes))) - 1 / len(classes))


def _root(squared: Matrix, gram: Gram, size_of_terms: float) -> Matrix:
    if not gram.known_psd and squared.min() < -psd.precision(gram) * size_of_terms:
        raise IndefiniteKernelError(
            f"A squared length came to {squared.min():.4g}: the kernel is indefinite, so it has no "
            "feature space to measure in. spectrum_report shows how far it is from PSD."
        )
    return np.asarray(np.sqrt(np.maximum(squared, 0.0, out=squared), out=squared))
