"""Turning distances, similarities and incomplete kernels into kernels, in closed form."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from kernelopt.core import psd
from kernelopt.core.checks import check_finite, real_array
from kernelopt.core.data import Data, Matrices
from kernelopt.core.errors import InputError
from kernelopt.core.spectrum import decompose, eigenvalues, symmetric_part
from kernelopt.core.typing import Mask, Matrix, Vector

__all__ = ["clip", "complete_samples", "flip", "from_distances", "shift"]


def from_distances(D: Matrices, new: ArrayLike | None = None) -> Matrix:
    """Inner products about the centroid that give these distances: -J D^2 J / 2, with J centring.

    The result is PSD if the distances are Euclidean, and an indefinite similarity otherwise.

    Parameters
    ----------
    D
        Distances, not squared, between the training samples.
    new
        Distances from new samples, one a row, to the training samples. If given, their
        similarities to the training samples are returned instead.
    """
    distances = _complete("D", D)
    rows = distances if new is None else _new_rows(new, distances)
    noise = 1e-6 * np.abs(distances).max()
    if min(distances.min(), rows.min()) < -noise or distances.diagonal().max() > noise:
        raise InputError(
            "Distances must be non-negative, and 0 from a sample to itself. If these are "
            "similarities already, use them as they are."
        )
    centre, squares = np.square(distances).mean(axis=0), np.square(rows)
    S = (squares.mean(axis=1)[:, None] + centre - centre.mean() - squares) / 2
    return symmetric_part(S) if new is None else np.asarray(S)


def clip(S: Matrices, new: ArrayLike | None = None) -> Matrix:
    """Set the negative eigenvalues to 0, which gives the nearest PSD matrix.

    With `new`, similarities from new samples (one a row) to the training samples, the same linear
    map is applied to those rows, and they are returned instead.
    """
    return _scale_eigenvalues(S, new, lambda values: 1.0 * (values > 0))


def flip(S: Matrices, new: ArrayLike | None = None) -> Matrix:
    """Change the sign of the negative eigenvalues. `new` is as for `clip`."""
    return _scale_eigenvalues(S, new, np.sign)


def shift(S: Matrices, new: ArrayLike | None = None) -> Matrix:
    """Add the least multiple of the identity that makes S PSD. Rows in `new` stay as they are."""
    matrix = _complete("S", S)
    if new is not None:
        return _new_rows(new, matrix)
    return matrix - min(float(eigenvalues(matrix.copy())[0]), 0.0) * np.eye(len(matrix))


def complete_samples(K: Matrices, auxiliary: Matrices) -> Matrix:
    """Fill in the samples that one source lacks, from another source that has them.

    Of all Gaussian covariances that keep the known block of K, the result is the nearest in
    Kullback-Leibler divergence to scale * (auxiliary + ridge I). The scale and ridge are those that
    make the divergence least.

    Parameters
    ----------
    K
        A kernel matrix, with NaN in the whole row and column of each absent sample.
    auxiliary
        A kernel on the same samples. It may lack samples too, but none that K lacks.
    """
    (target, known), (source, covered) = _with_absent("K", K), _with_absent("auxiliary", auxiliary)
    if target.shape != source.shape:
        raise InputError(
            f"K has shape {target.shape}, but auxiliary has shape {source.shape}. Both must cover "
            "the same samples, with NaN for those that are absent."
        )
    absent, shared = np.flatnonzero(~known), np.flatnonzero(known & covered)
    if not covered[absent].all():
        raise InputError(
            f"Nothing determines the entries of sample {absent[~covered[absent]][0]}: it is absent "
            "from both matrices. Drop it, or give an auxiliary kernel that has it."
        )
    if not len(shared):
        raise InputError("No sample is present in both matrices, so nothing relates them.")
    cross = source[np.ix_(absent, shared)]
    if not (linked := cross.any(axis=1)).all():
        raise InputError(
            f"Nothing determines the entries of sample {absent[linked.argmin()]}: in auxiliary, it "
            "has the value 0 with every sample that K has. Drop it, or use a wider kernel."
        )
    completed, block = target.copy(), np.ix_(shared, shared)
    values, vectors = decompose(source[block])
    values = values.clip(min=0.0)
    scale, ridge = _calibrate(values, ((target[block] @ vectors) * vectors).sum(axis=0))
    regression = (cross @ vectors / (values + ridge)) @ vectors.T
    unexplained = (
        source[np.ix_(absent, absent)] - regression @ cross.T + ridge * np.eye(len(absent))
    )
    rows = regression @ target[shared]
    rows[:, absent] = symmetric_part(scale * unexplained + rows[:, shared] @ regression.T)
    completed[absent], completed[:, absent] = rows, rows.T
    return completed


def _calibrate(values: Vector, variances: Vector) -> tuple[float, float]:
    """The scale and ridge under which eigenvalues best explain the variances along their axes."""
    ridges = (values.mean() or 1.0) * np.logspace(-8, 2, 41)
    expected = values + ridges[:, None]
    scales = (variances.clip(min=0.0) / expected).mean(axis=1)
    best = (np.log(expected).mean(axis=1) + np.log(scales + 1e-300)).argmin()
    return float(scales[best]), float(ridges[best])


def _with_absent(name: str, K: Matrices) -> tuple[Matrix, Mask]:
    """The matrix and the samples present in it, whose block must be complete and PSD."""
    matrix = Data(K).matrix
    present = np.asarray(~np.isnan(matrix).all(axis=1))
    if not present.any() or (block := Data(matrix[np.ix_(present, present)])).has_missing:
        raise InputError(
            f"In {name}, NaN must mark whole rows and columns, and not all of them. For single "
            "missing entries, use KernelCompletion."
        )
    block.grams.title = name
    psd.check_each(block.grams)
    return matrix, present


def _scale_eigenvalues(
    S: Matrices, new: ArrayLike | None, factors: Callable[[Vector], Vector]
) -> Matrix:
    matrix = _complete("S", S)
    values, vectors = spectrum = decompose(matrix)
    if new is None:
        return spectrum.with_values(values * factors(values))
    return np.asarray((_new_rows(new, matrix) @ vectors * factors(values)) @ vectors.T)


def _complete(name: str, matrix: Matrices) -> Matrix:
    dense = Data(matrix).matrix
    check_finite(name, dense)
    return dense


def _new_rows(new: ArrayLike, training: Matrix) -> Matrix:
    rows = real_array("new", new).astype(np.float64)
    if rows.ndim != 2 or rows.shape[1] != len(training) or not len(rows):
        raise InputError(
            f"new must have the shape (new samples, {len(training)}), with a column for each "
            f"training sample; got {rows.shape}."
        )
    check_finite("new", rows)
    return rows
