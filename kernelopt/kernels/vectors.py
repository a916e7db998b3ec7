"""Kernels on vectors. Samples are the rows of an array, a DataFrame or a sparse matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from kernelopt.core.checks import check_number
from kernelopt.core.jit import compiled
from kernelopt.core.typing import Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.exponential import gaussian
from kernelopt.kernels.points import NARROW, Points


@dataclass
class Linear(Kernel):
    """k(x, z) = x'z."""

    @property
    def is_psd(self) -> bool:
        return True

    def prepare(self, X: Any, training: Points | None = None) -> Points:
        return Points.of(X, training)

    def block(self, left: Points, right: Points) -> Matrix:
        return left.inner(right)

    def diagonal(self, samples: Points) -> Vector:
        return samples.squared_norms

    def multiply(self, left: Points, right: Points, coef: Vector) -> Vector:
        return np.asarray(left.values @ (coef @ right.values))

    def features(self, samples: Points) -> Matrix | None:
        return samples.dense() if samples.width <= len(samples) else None


@dataclass
class Polynomial(Kernel):
    """k(x, z) = (gamma x'z + coef0)^degree."""

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        check_number("degree", self.degree, at_least=1, whole=True)
        check_number("gamma", self.gamma, above=0)
        check_number("coef0", self.coef0)

    @property
    def is_psd(self) -> bool:
        return self.coef0 >= 0

    def prepare(self, X: Any, training: Points | None = None) -> Points:
        return Points.of(X, training)

    def block(self, left: Points, right: Points) -> Matrix:
        return self._of_inner(left.inner(right))

    def diagonal(self, samples: Points) -> Vector:
        return np.ravel(self._of_inner(np.array([samples.squared_norms])))

    def _of_inner(self, inner: Matrix) -> Matrix:
        return _polynomial(inner, float(self.gamma), float(self.coef0), int(self.degree))


@dataclass
class RBF(Kernel):
    """k(x, z) = exp(-gamma |x - z|^2)."""

    gamma: float = 1.0

    def __post_init__(self) -> None:
        check_number("gamma", self.gamma, above=0)

    @property
    def is_psd(self) -> bool:
        return True

    def prepare(self, X: Any, training: Points | None = None) -> Points:
        return Points.of(X, training, centre=True)

    def block(self, left: Points, right: Points) -> Matrix:
        # |x|^2 + |z|^2 - 2 x'z cancels. Where that would show, subtract the points instead.
        reach = self.gamma * min(left.squared_norms.max(), right.squared_norms.max())
        if reach > 1e5 and not (left.sparse and left.width > NARROW):
            distances = cdist(left.dense(), right.dense(), "sqeuclidean")
            return np.asarray(np.exp(-self.gamma * distances))
        inner = left.inner(right)
        return gaussian(inner, left.squared_norms, right.squared_norms, float(self.gamma))

    def diagonal(self, samples: Points) -> Vector:
        return np.ones(len(samples))


@compiled
def _polynomial(inner: Matrix, gamma: float, coef0: float, degree: int) -> Matrix:
    base = np.empty(inner.shape[1])
    for i in range(len(inner)):
        row = inner[i]
        for j in range(len(row)):
            row[j] = base[j] = gamma * row[j] + coef0
        for _ in range(degree - 1):
            for j in range(len(row)):
                row[j] *= base[j]
    return inner
