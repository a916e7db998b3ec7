"""Linear constraints on a symmetric matrix: <A_i, K> = b_i, or at most b_i."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array

from kernelopt.core.jit import compiled
from kernelopt.core.spectrum import decompose, eigenvalue_floor, length
from kernelopt.core.typing import EPSILON, Indices, Mask, Matrix, Vector


@dataclass(frozen=True, eq=False)
class LinearConstraints:
    """Row i of `flat` is the symmetric matrix A_i, flattened and scaled to unit length."""

    flat: csr_array
    bounds: Vector
    is_inequality: Mask

    def __len__(self) -> int:
        return len(self.bounds)

    @property
    def order(self) -> int:
        return math.isqrt(self.flat.shape[1])

    def excess(self, K: Matrix) -> Vector:
        return np.asarray(self.flat @ K.ravel() - self.bounds)

    def combine(self, prices: Vector) -> Matrix:
        """The matrix sum_i prices_i A_i."""
        return np.asarray(prices @ self.flat).reshape(self.order, self.order)

    @cached_property
    def null_space(self) -> Matrix:
        """Orthonormal columns that every feasible K maps to 0.

        If A is PSD, <A, K> = 0 means K A = 0, as when K must be centred. No finite price enforces
        that, so solver and certificate work on the orthogonal complement.
        """
        found = [np.zeros((self.order, 0))]
        for index in np.flatnonzero(self.bounds == 0).tolist():
            A = csr_array(self.flat[[index]].reshape(self.order, self.order))
            support = np.unique(A.indices)
            values, vectors = decompose(A[support][:, support].toarray())
            signs = np.sign(values) * (np.abs(values) > 1e-12)
            if signs.min() >= 0 or (signs.max() <= 0 and not self.is_inequality[index]):
                found.append(np.zeros((self.order, np.count_nonzero(signs))))
                found[-1][support] = vectors[:, signs != 0]
        return orth(np.hstack(found), 1e-10) if len(found) > 1 else found[0]

    def deflate_root(self, root: Matrix) -> Matrix:
        """Project each column off the null space."""
        N = self.null_space.astype(root.dtype)
        return root - N @ (N.T @ root) if N.size else root

    def deflate(self, matrix: Matrix) -> Matrix:
        return self.deflate_root(self.deflate_root(matrix).T).T

    def repair_prices(self, prices: Vector) -> Vector:
        prices = np.nan_to_num(np.asarray(prices, dtype=np.float64), posinf=0.0, neginf=0.0)
        return np.where(self.is_inequality, prices.clip(min=0.0), prices)

    def couplings(self, mobility: Matrix) -> csr_array:
        """How each price moves each excess, if it moves K by mobility o A_i."""
        moves = self.flat.copy()
        moves.data *= mobility.ravel()[moves.indices]
        return csr_array(moves @ self.flat.T)

    def settle(self, couplings: csr_array, excess: Vector, prices: Vector) -> Vector:
        """Improve the prices until they remove the excess, or cost 0 where there is room."""
        prices, sweeps = prices.copy(), int(np.clip(3e6 / (couplings.nnz + 1), 20, 2000))
        diagonal = np.maximum(couplings.diagonal(), EPSILON * couplings.diagonal().max() + 1e-150)
        rows = couplings.indptr, couplings.indices, couplings.data
        _relax(*rows, diagonal, excess, self.is_inequality, prices, sweeps)
        return prices

    def restore(self, root: Matrix) -> Matrix | None:
        """Move F until K = F F' meets the constraints to rounding, or return None.

        Newton's method on the factor keeps K PSD, and needs no strictly feasible point.
        """
        rows, owners, samples = self._rows
        root, violations = self.deflate_root(root.astype(np.float64)), []
        columns = samples[:, None] * root.shape[1] + np.arange(root.shape[1])
        starts = np.searchsorted(owners, np.arange(len(self) + 1)) * root.shape[1]
        for _ in range(60):
            images = rows @ root
            values = np.bincount(owners, np.einsum("ij,ij->i", images, root[samples]), len(self))
            excess = values - self.bounds
            violations.append(np.where(self.is_inequality, excess, np.abs(excess)).max())
            if violations[-1] <= 8 * EPSILON * length(root) ** 2:
                return root
            if len(violations) > 3 and not violations[-1] < min(violations[1:-2]) / 2:
                break
            shape = len(self), root.size
            slopes = csr_array((2 * images.ravel(), columns.ravel(), starts), shape)
            prices = self.settle(csr_array(slopes @ slopes.T), excess, np.zeros(len(self)))
            root -= self.deflate_root((prices @ slopes).reshape(root.shape))
        return None

    @cached_property
    def _rows(self) -> tuple[csr_array, Indices, Indices]:
        """The rows of all the A_i that are not zero, with the constraint and sample of each."""
        entries, order = self.flat.tocoo(), self.order
        row, column = np.divmod(entries.col.astype(np.intp), order)
        keys, numbers = np.unique(entries.row.astype(np.intp) * order + row, return_inverse=True)
        rows = csr_array((entries.data, (numbers, column)), (len(keys), order))
        return rows, keys // order, keys % order

    def is_ray(self, prices: Vector, scale: float) -> bool:
        """Whether the prices prove that no PSD matrix with a trace below 1e7 scale is feasible.

        Every feasible K has <sum_i prices_i A_i, K> <= prices'b (Farkas).
        """
        prices = self.repair_prices(prices)
        shortfall = -float(prices @ self.bounds)
        if not shortfall > 1e-9 * np.abs(prices) @ np.abs(self.bounds):
            return False
        scale = max(scale, float(np.abs(self.bounds).sum()))
        return shortfall > -1e7 * scale * eigenvalue_floor(self.deflate(self.combine(prices)))


@compiled
def _relax(
    starts: Indices,
    columns: Indices,
    entries: Vector,
    diagonal: Vector,
    excess: Vector,
    is_inequality: Mask,
    prices: Vector,
    sweeps: int,
) -> None:
    """Coordinate descent on p'Gp / 2 - excess'p, for a sparse G (Hildreth)."""
    for _ in range(sweeps):
        moved = 0.0
        for i in range(len(prices)):
            left = excess[i]
            for k in range(starts[i], starts[i + 1]):
                left -= entries[k] * prices[columns[k]]
            change = left / diagonal[i]
            change = max(change, -prices[i]) if is_inequality[i] else change
            prices[i] += change
            moved = max(moved, abs(change))
        if moved <= 1e-13 * np.abs(prices).max():
            return
