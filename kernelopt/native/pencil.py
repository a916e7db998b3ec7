"""Which combinations of some PSD matrices are PSD, when shares may be negative."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg

from kernelopt.core import psd
from kernelopt.core.bank import Bank
from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Matrix, Vector

# Far stricter than the allowance for input, which negative shares could exploit.
SMALLEST_RIDGE = 1e-13


@dataclass(frozen=True, eq=False)
class Pencil:
    """The matrices sum_i shares_i kernels_i + ridge I, for shares that sum to 1.

    The ridge stands for rounding. It makes each kernel positive definite, so that even shares lie
    strictly inside the feasible set, even if the kernels have a common null space.
    """

    kernels: Matrix
    ridge: float

    @classmethod
    def of(cls, bank: Bank) -> "Pencil":
        """Scale the kernels that are not zero to trace 1, and find the ridge that they need."""
        used = np.flatnonzero(bank.traces > 0)
        require_memory(
            8.0 * (2 * len(used) + 4) * bank.size**2,
            f"MKL with free signs on {len(used)} kernels of order {bank.size:,}",
            "Non-negative weights need no stored matrix.",
        )
        kernels, ridge = np.empty((len(used), bank.size, bank.size)), SMALLEST_RIDGE
        for kernel, index in zip(kernels, used.tolist(), strict=True):
            np.divide(bank[index].dense(), bank.traces[index], out=kernel)
            while not psd.has_cholesky(kernel.copy(), ridge / 2) and ridge < 1:
                psd.check_each(bank)
                ridge *= 4
            bank[index].known_psd = True
        psd.check_each(bank)
        return cls(kernels, ridge)

    @cached_property
    def even(self) -> Vector:
        return np.full(len(self.kernels), 1 / len(self.kernels))

    def combine(self, shares: Vector, ridge: float = 0.0) -> Matrix:
        matrix = np.tensordot(shares, self.kernels, 1)
        matrix.flat[:: len(matrix) + 1] += ridge
        return matrix

    def forms(self, vectors: Matrix) -> Matrix:
        """v'K_i v, with a row for each row v of `vectors` and a column for each kernel."""
        return np.asarray(np.einsum("ivm,vm->vi", vectors @ self.kernels, vectors))

    def restrict(self, basis: Matrix) -> "Pencil":
        """The same pencil on the span of some orthonormal rows."""
        return Pencil(basis @ self.kernels @ basis.T, self.ridge)

    def pull_back(self, shares: Vector, margin: float, count: int) -> tuple[Vector, Matrix]:
        """Move towards even shares until the matrix is at least `margin` times theirs.

        Also returns, as rows, up to `count` directions in which it fell short.
        """
        size, move = self.kernels.shape[1], shares - self.even
        if psd.has_cholesky(self.combine(self.even + move / (1 - margin)), self.ridge):
            return shares, np.empty((0, size))
        ratios, vectors = scipy.linalg.eigh(
            self.combine(move).T,
            self.combine(self.even, self.ridge).T,
            subset_by_index=[0, min(count, size) - 1],
            overwrite_a=True,
            overwrite_b=True,
            check_finite=False,
        )
        fraction = (1 - margin) / max(-ratios[0], 1 - margin)
        return self.even + fraction * move, vectors.T[ratios < margin - 1]
