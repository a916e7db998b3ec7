"""Kernel matrices that are computed on demand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.gram import Gram
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels import tiles
from kernelopt.kernels.tiles import Samples

if TYPE_CHECKING:
    from kernelopt.kernels.base import Kernel


class KernelGram(Gram):
    """The matrix of a kernel on its training samples. It stores the samples and nothing else."""

    def __init__(self, kernel: "Kernel", samples: Samples) -> None:
        self.kernel = kernel
        self.samples = samples
        self.size = len(samples)
        self.known_psd = kernel.is_psd
        _check_values(kernel, self.diagonal)

    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        if columns is rows:
            return tiles.matrix(self.kernel.block, self.samples[rows])
        right = self.samples if columns is None else self.samples[columns]
        return tiles.matrix(self.kernel.block, self.samples[rows], right)

    def dense(self) -> Matrix:
        matrix = tiles.matrix(self.kernel.block, self.samples)
        np.fill_diagonal(matrix, self.diagonal)
        return matrix

    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        return CrossGram(self, self.samples if rows is None else self.samples[rows]) @ coef

    def _diagonal(self) -> Vector:
        return self.kernel.diagonal(self.samples)

    def features(self) -> Matrix | None:
        return self.kernel.features(self.samples)

    def cross(self, X_new: Any) -> "CrossGram":
        """Return the lazy matrix between new samples and these, for `decision_function`."""
        samples = self.kernel.prepare(X_new, self.samples)
        _check_values(self.kernel, self.kernel.diagonal(samples))
        return CrossGram(self, samples)

    def __repr__(self) -> str:
        return f"{self.kernel!r}.gram(<{self.size} samples>)"


@dataclass(frozen=True, eq=False)
class CrossGram:
    """Kernel values between some samples (rows) and the training samples (columns)."""

    training: KernelGram
    samples: Samples

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.samples), self.training.size

    def __matmul__(self, coef: Vector) -> Vector:
        support = np.flatnonzero(coef)
        right = self.training.samples[support]
        return self.training.kernel.multiply(self.samples, right, coef[support])

    def dense(self) -> Matrix:
        return tiles.matrix(self.training.kernel.block, self.samples, self.training.samples)


def _check_values(kernel: "Kernel", diagonal: Vector) -> None:
    if not np.isfinite(diagonal).all():
        raise InputError(
            f"{kernel!r} overflows or is NaN at sample {np.isfinite(diagonal).argmin()}. "
            "Standardise the features, or lower the kernel's parameters."
        )
