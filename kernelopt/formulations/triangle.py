"""Entrywise norms of a symmetric matrix in a CVXPY model, at half the size."""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from kernelopt.core.spectrum import symmetric_part
from kernelopt.core.typing import Indices, Matrix, Vector


@dataclass(frozen=True)
class Triangle:
    """The upper triangle as a vector, scaled to have the whole matrix's norm of this order.

    A vector is its own triangle.
    """

    shape: tuple[int, ...]
    order: int

    @cached_property
    def _entries(self) -> tuple[Indices, ...]:
        size = self.shape[0]
        return np.triu_indices(size) if len(self.shape) == 2 else (np.arange(size),)

    @cached_property
    def _scales(self) -> Vector:
        return np.where(self._entries[0] == self._entries[-1], 1.0, 2 ** (1 / self.order))

    def of(self, X: cp.Expression) -> cp.Expression:
        return cp.multiply(self._scales, X[self._entries])

    def unpack(self, packed: Vector) -> Matrix:
        """The symmetric Z whose inner product with X is that of `packed` with X's triangle."""
        Z = np.zeros(self.shape)
        Z[self._entries] = self._scales * packed
        return symmetric_part(Z)
