"""The interface through which every solver sees a kernel matrix."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Indices, Matrix, Vector


class Gram(ABC):
    """A symmetric matrix of kernel values, stored or computed on demand.

    Attributes
    ----------
    size
        The order of the matrix.
    known_psd
        Whether it is positive semidefinite by construction, or has passed the full check.
    keeps_rows
        Whether `locate` points into memory that the Gram holds anyway.
    """

    size: int
    known_psd: bool = False
    keeps_rows: bool = False

    @abstractmethod
    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        """Return K[rows][:, columns] as a new array of doubles; whole rows by default."""

    @abstractmethod
    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        """Return K[rows] @ coef, for all rows by default. Zero coefficients cost nothing."""

    @abstractmethod
    def _diagonal(self) -> Vector: ...

    @cached_property
    def diagonal(self) -> Vector:
        return self._diagonal()

    @property
    def trace(self) -> float:
        return float(self.diagonal.sum())

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def single_precision(self) -> bool:
        """Whether the entries carry the rounding errors of float32."""
        return False

    @staticmethod
    def together(grams: list["Gram"]) -> list["Gram"]:
        """Return an equal bank, in which the Grams of this class share what work they can."""
        return grams

    def features(self) -> Matrix | None:
        """Return a matrix L with K = L L', if one is at hand without factorising."""
        return None

    def dense(self) -> Matrix:
        """Return the whole matrix, in doubles. It may be shared: do not write to it."""
        require_memory(8.0 * self.size**2, f"Storing a kernel matrix of order {self.size:,}")
        return self.block(np.arange(self.size))

    def locate(self, rows: Indices) -> tuple[Matrix, Indices]:
        """Return an array that holds these rows, and where: with no copy, if they are in memory."""
        return self.block(rows), np.arange(len(rows))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Matrix:
        return np.array(self.dense(), dtype=dtype, copy=copy)

    def __matmul__(self, coef: Vector) -> Vector:
        return self.dot(np.asarray(coef, dtype=np.float64))
