"""The empirical Fisher information, and scores in coordinates that make it the identity."""

from dataclasses import dataclass

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Matrix, Vector

# Smaller than the largest by this factor, a score or an eigenvalue is rounding error.
NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Information:
    """A square root of the inverse of (1 - shrinkage) F + shrinkage diag(F), for F = U'U / n.

    The root is diag(scales) (rest I + axes diag(gains - rest) axes'). The axes are no more than
    the samples, so a model with thousands of parameters never has its F stored.
    """

    scales: Vector
    axes: Matrix
    gains: Vector
    rest: float

    @classmethod
    def of(cls, scores: Matrix, shrinkage: float) -> "Information":
        require_memory(
            8.0 * (4 * scores.size + 4 * min(scores.shape) ** 2),
            f"The empirical information of {scores.shape[1]:,} parameters",
            "Use information='identity', or a smaller model.",
        )
        # On a unit diagonal, the result does not depend on the parameters' units.
        spreads = np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(scores))
        informative = spreads > NOISE * spreads.max()
        scales = np.divide(1.0, spreads, out=np.zeros_like(spreads), where=informative)
        values, axes = _principal_axes(scores * (scales / np.sqrt(len(scores))))
        gains = ((1 - shrinkage) * values + shrinkage) ** -0.5
        return cls(scales, axes, gains, shrinkage**-0.5 if shrinkage else 0.0)

    def whiten(self, scores: Matrix) -> Matrix:
        if scores.shape[1] != len(self.scales):
            raise InputError(
                f"The model gave {scores.shape[1]} scores for a new sample, but "
                f"{len(self.scales)} for a training sample. Pass samples of the same kind."
            )
        scaled = scores * self.scales
        along_axes = (scaled @ self.axes) * (self.gains - self.rest)
        return np.asarray(self.rest * scaled + along_axes @ self.axes.T)


def _principal_axes(rows: Matrix) -> tuple[Vector, Matrix]:
    """The non-zero eigenvalues of rows' rows and their vectors, from the smaller Gram matrix."""
    wide = rows.shape[1] > len(rows)
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = values > NOISE * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    return values, rows.T @ (vectors / np.sqrt(values)) if wide else vectors
