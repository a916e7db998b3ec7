"""The command's bank of kernels. Each has a mean diagonal of 1, so their weights are comparable."""

from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from kernelopt.core.errors import InputError
from kernelopt.kernels import RBF, Kernel, Linear, Polynomial

DEGREES = {"linear": 1, "poly2": 2, "poly3": 3}
WIDTHS = {"rbf/4": 0.25, "rbf/2": 0.5, "rbf": 1.0, "rbf*2": 2.0}
GROUPS = ("polynomial",) * len(DEGREES) + ("rbf",) * len(WIDTHS)
NOTE = (
    "Linear, polynomials of degree 2 and 3, and RBFs whose widths are 1/4 to 2 times the median "
    "distance; each has a mean diagonal of 1. Hierarchical MKL takes the RBFs as one group and "
    "the others as a second."
)


def kernel_bank(X: Any) -> dict[str, Kernel]:
    """Return kernels fitted to the scale of the training samples, by name."""
    median = _median_distance(X)
    squared_norms = Linear().gram(X).diagonal
    gamma = 1 / squared_norms.mean()
    bank: dict[str, Kernel] = {}
    for name, degree in DEGREES.items():
        offset = float(degree > 1)
        shrink = np.mean((gamma * squared_norms + offset) ** degree) ** (-1 / degree)
        bank[name] = Polynomial(degree, shrink * gamma, shrink * offset)
    return bank | {name: RBF(0.5 / (width * median) ** 2) for name, width in WIDTHS.items()}


def _median_distance(X: Any) -> float:
    """The median over pairs of samples that differ, since repeated rows could make it 0."""
    distances = euclidean_distances(X[:: 1 + X.shape[0] // 2500])
    distances = distances[distances > 1e-6]
    if not distances.size:
        raise InputError("The training rows all have the same features: there is nothing to learn.")
    return float(np.median(distances))
