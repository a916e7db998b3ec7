"""The eigenvectors of diag(poles) + z z', in quadratic time.

The eigenvalues are the roots of the secular equation 1 + sum_i z_i^2 / (poles_i - x) = 0, one
above each pole, and the eigenvector of a root x is proportional to z / (poles - x).
"""

import math

import numpy as np

from kernelopt.core.jit import compiled
from kernelopt.core.typing import EPSILON, Matrix, Vector


def update_rank_one(poles: Vector, z: Vector, above: float) -> tuple[Vector, Matrix]:
    """Return the eigenvalues that may exceed `above`, and their eigenvectors, one a row.

    The poles come in rising order.
    """
    # Equal poles and zeros in z would each need a special case. Rounding errors remove them.
    noise = 4 * EPSILON * (max(np.abs(poles).max(), z @ z) or 1.0)
    stairs = noise * np.arange(len(poles))
    poles = np.maximum.accumulate(poles - stairs) + stairs
    z = np.copysign(np.maximum(np.abs(z), math.sqrt(noise * EPSILON)), z)
    first = max(int(np.searchsorted(poles, above)) - 1, 0)
    return _eigenpairs(poles, z, first)


@compiled
def _eigenpairs(poles: Vector, z: Vector, first: int) -> tuple[Vector, Matrix]:
    size, weights = len(z), z * z
    values, vectors = np.empty(size - first), np.empty((size - first, size))
    for k in range(first, size):
        # A root is measured from its nearer pole, so that the difference keeps all its digits.
        origin, offsets = k, poles - poles[k]
        reach = offsets[k + 1] / 2 if k + 1 < size else weights.sum()
        if k + 1 < size and _secular(offsets, weights, reach)[0] < 0:
            origin, offsets, reach = k + 1, poles - poles[k + 1], -reach
        own, weights[origin] = weights[origin], 0.0
        root = _root(offsets, weights, own, reach)
        weights[origin] = own
        values[k - first], vector, total = poles[origin] + root, vectors[k - first], 0.0
        for i in range(size):
            vector[i] = z[i] / (offsets[i] - root)
            total += vector[i] * vector[i]
        vector *= 1 / math.sqrt(total)
    return values, vectors


@compiled
def _root(offsets: Vector, weights: Vector, own: float, reach: float) -> float:
    """Solve rest(x) = own / x between 0 and `reach`: Newton's method on `rest`, or bisection."""
    low, high, x = min(reach, 0.0), max(reach, 0.0), reach / 2
    for _ in range(200):
        rest, slope = _secular(offsets, weights, x)
        low, high = (x, high) if rest < own / x else (low, x)
        constant = rest - slope * x
        spread = math.copysign(math.sqrt(constant**2 + 4 * slope * own), reach)
        # Two forms of the same root of a quadratic; each cancels where the other does not.
        stable = constant * reach > 0
        new = 2 * own / (constant + spread) if stable else (spread - constant) / (2 * slope)
        if abs(new - x) <= 1e-8 * abs(x):
            return new
        x = new if low < new < high else (low + high) / 2
    return x


@compiled
def _secular(offsets: Vector, weights: Vector, x: float) -> tuple[float, float]:
    """The secular function and its slope."""
    value, slope = 1.0, 0.0
    for i in range(len(offsets)):
        inverse = 1 / (offsets[i] - x)
        value += weights[i] * inverse
        slope += weights[i] * inverse * inverse
    return value, slope
