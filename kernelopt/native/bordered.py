"""A kernel matrix with room for one variable that belongs to no sample."""

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.typing import Indices, Matrix, Vector


class Bordered(Gram):
    """K with a last row and column of zeros."""

    def __init__(self, source: Gram) -> None:
        self.source = source
        self.size = source.size + 1

    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        columns, last = np.arange(self.size) if columns is None else columns, self.source.size
        out = self.source.block(rows % last, columns % last)
        out[rows == last], out[:, columns == last] = 0.0, 0.0
        return out

    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        rows, last = np.arange(self.size) if rows is None else rows, self.source.size
        return self.source.dot(coef[:last], rows % last) * (rows < last)

    def _diagonal(self) -> Vector:
        return np.append(self.source.diagonal, 0.0)
