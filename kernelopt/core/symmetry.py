"""Checking that a stored matrix is finite and symmetric, in one pass over memory."""

from functools import lru_cache

import numpy as np

from kernelopt.core.checks import check_finite
from kernelopt.core.errors import InputError
from kernelopt.core.jit import compiled
from kernelopt.core.psd import precision
from kernelopt.core.stored import StoredGram
from kernelopt.core.typing import Matrix, Vector


def looks_symmetric(gram: StoredGram) -> bool:
    """Compare K v with K'v for one random v.

    Any NaN, infinity or asymmetric entry shows in the difference. Comparing K with its
    transpose directly would read memory against the grain, several times slower.
    """
    return bool(_asymmetry(gram.matrix, _probe(gram.size)) <= 1e-11)


def check_symmetric(name: str, gram: StoredGram, allow_nan: bool) -> None:
    """Look at every entry, and name the one that is not finite or not symmetric."""
    matrix = gram.matrix
    if allow_nan:
        missing = np.isnan(matrix)
        if (missing != missing.T).any():
            i, j = np.argwhere(missing != missing.T)[0]
            raise InputError(
                f"{name} is not symmetric: only one of entries [{i}, {j}] and [{j}, {i}] is "
                "missing (NaN). Give both or neither."
            )
        matrix = np.where(missing, 0, matrix)
    check_finite(name, matrix)
    difference = np.abs(matrix - matrix.T)
    i, j = np.unravel_index(difference.argmax(), matrix.shape)
    if difference[i, j] > 10 * precision(gram) * np.abs(matrix).max():
        raise InputError(
            f"{name} is not symmetric: entries [{i}, {j}] and [{j}, {i}] differ by "
            f"{difference[i, j]:.3g}. Pass the kernel between the training samples and "
            "themselves; if the asymmetry is noise, use (K + K.T) / 2."
        )


@lru_cache(maxsize=1)
def _probe(size: int) -> Vector:
    random = np.random.default_rng(0)
    return np.asarray(random.uniform(1, 2, size) * random.choice([-1, 1], size))


@compiled
def _asymmetry(matrix: Matrix, probe: Vector) -> float:
    """Return max |K v - K'v| relative to max |K v|."""
    size = len(probe)
    right, left = np.zeros(size), np.zeros(size)
    for i in range(0, size, 4):
        # Four rows at a time read faster. Past the end, the last row stands in with weight 0.
        j, k, n = min(i + 1, size - 1), min(i + 2, size - 1), min(i + 3, size - 1)
        p, q, r, s = probe[i], probe[j] * (j > i), probe[k] * (k > j), probe[n] * (n > k)
        sum_i = sum_j = sum_k = sum_n = 0.0
        for column in range(size):
            a, b, c, d = matrix[i, column], matrix[j, column], matrix[k, column], matrix[n, column]
            left[column] += p * a + q * b + r * c + s * d
            sum_i += a * probe[column]
            sum_j += b * probe[column]
            sum_k += c * probe[column]
            sum_n += d * probe[column]
        right[i], right[j], right[k], right[n] = sum_i, sum_j, sum_k, sum_n
    if not np.isfinite(right.sum()):
        return np.inf
    return float(np.abs(right - left).max() / (np.abs(right).max() + 1e-300))
