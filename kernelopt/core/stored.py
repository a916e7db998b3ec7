"""A kernel matrix that the caller holds in memory."""

from functools import cached_property

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.jit import compiled
from kernelopt.core.typing import Indices, Matrix, Vector


class StoredGram(Gram):
    """A read-only view of a symmetric array, which is copied only if it is not contiguous."""

    def __init__(self, matrix: Matrix) -> None:
        by_rows = matrix.T if matrix.flags.f_contiguous else np.ascontiguousarray(matrix)
        self.matrix = by_rows.view()
        self.matrix.flags.writeable = False
        self.size = len(matrix)

    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        if columns is None:
            return self.matrix[rows].astype(np.float64, copy=False)
        return gather(self.matrix, rows, columns)

    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        # By symmetry K @ coef is a sum of rows, and rows lie together in memory.
        product = combine_rows(self.matrix, coef)
        return product if rows is None else product[rows]

    def _diagonal(self) -> Vector:
        return self.matrix.diagonal().astype(np.float64)

    @cached_property
    def single_precision(self) -> bool:
        # Converting float32 to float64 keeps its errors, so look at the values, not the type.
        sample = self.matrix[:: max(1, self.size // 4)]
        with np.errstate(over="ignore"):
            return np.array_equal(sample, sample.astype(np.float32), equal_nan=True)

    def dense(self) -> Matrix:
        return self.matrix if self.matrix.dtype == np.float64 else super().dense()

    def add_rows(self, out: Matrix, weight: float, rows: Indices, start: int = 0) -> None:
        _add_rows(out, weight, self.matrix, rows, start)


@compiled
def gather(matrix: Matrix, rows: Indices, columns: Indices) -> Matrix:
    """Return matrix[rows][:, columns]."""
    out = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(columns)):
            out[i, j] = row[columns[j]]
    return out


@compiled
def combine_rows(matrix: Matrix, coef: Vector) -> Vector:
    """Return coef @ matrix, reading only the rows whose coefficient is not zero."""
    out = np.zeros(matrix.shape[1])
    used = np.flatnonzero(coef)
    spare = len(used) % 4
    for i in used[:spare]:
        for column in range(len(out)):
            out[column] += coef[i] * matrix[i, column]
    # Four rows at a time keep more reads from memory in flight.
    for first in range(spare, len(used), 4):
        i, j, k, n = used[first], used[first + 1], used[first + 2], used[first + 3]
        a, b, c, d = coef[i], coef[j], coef[k], coef[n]
        for column in range(len(out)):
            out[column] += (
                a * matrix[i, column]
                + b * matrix[j, column]
                + c * matrix[k, column]
                + d * matrix[n, column]
            )
    return out


@compiled
def _add_rows(out: Matrix, weight: float, matrix: Matrix, rows: Indices, start: int) -> None:
    for i in range(len(rows)):
        target, source = out[i, start:], matrix[rows[i], start:]
        for j in range(len(target)):
            target[j] += weight * source[j]
