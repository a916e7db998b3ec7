"""Losses on the difference X between a learned kernel and a similarity.

Each is a power of an entrywise norm, which is all that a CVXPY builder needs to know, and has the
dual form Loss(X) = max over Z of <Z, X> - conjugate(Z), which solvers and certificates use.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.spectrum import length
from kernelopt.core.typing import Matrix


class Loss(ABC):
    """Loss(X) = |X|_order ** power."""

    order: ClassVar[int]
    power: ClassVar[int] = 1

    def __call__(self, X: Matrix) -> float:
        norm = length(X) if self.order == 2 else float(np.abs(X).sum(dtype=np.float64))
        return norm**self.power

    def conjugate(self, Z: Matrix) -> float:
        """The convex conjugate, at a Z that `dual_step` returned."""
        return 0.0

    @abstractmethod
    def dual_step(self, Z: Matrix, step: float = 0.0) -> Matrix:
        """Minimise step * conjugate(Y) + |Y - Z|^2 / 2. At step 0, this only makes Z feasible."""

    @abstractmethod
    def subgradient(self, X: Matrix) -> Matrix:
        """A Z that attains the maximum."""


class L1(Loss):
    """The sum of absolute entries, which lets a few of them be far off."""

    order = 1

    def dual_step(self, Z: Matrix, step: float = 0.0) -> Matrix:
        return np.clip(Z, -1.0, 1.0)

    def subgradient(self, X: Matrix) -> Matrix:
        return np.sign(X)


class Frobenius(Loss):
    """The root of the sum of squared entries."""

    order = 2

    def dual_step(self, Z: Matrix, step: float = 0.0) -> Matrix:
        return Z / max(length(Z), 1.0)

    def subgradient(self, X: Matrix) -> Matrix:
        return X / (length(X) or 1.0)


class Squared(Loss):
    """The sum of squared entries."""

    order = 2
    power = 2

    def conjugate(self, Z: Matrix) -> float:
        return self(Z) / 4

    def dual_step(self, Z: Matrix, step: float = 0.0) -> Matrix:
        return Z / (1 + step / 2)

    def subgradient(self, X: Matrix) -> Matrix:
        return 2 * X


LOSSES = {"l1": L1(), "frobenius": Frobenius(), "squared": Squared()}


def loss_named(name: object) -> Loss:
    if not isinstance(name, str) or name.lower() not in LOSSES:
        raise InputError(
            f"loss must be one of {list(LOSSES)}, or a list with one for each matrix; got {name!r}."
        )
    return LOSSES[name.lower()]
