"""Fisher scores of a Gaussian mixture that scikit-learn has fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from kernelopt.core.errors import InputError
from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Matrix, Vector
from kernelopt.kernels.generative.rows import as_rows


@dataclass(frozen=True, eq=False)
class Mixture:
    """A Gaussian mixture, with scores for the logits of its weights, its means and its spreads.

    A component's mean and covariance are measured in its own standard deviations, in units that
    give a lone Gaussian F = I. So the scores do not depend on the units of the features.

    Attributes
    ----------
    roots
        For each component, a triangular P with P P' the inverse covariance, or P's diagonal.
    """

    weights: Vector
    means: Matrix
    roots: Matrix
    covariance_type: str

    @classmethod
    def of(cls, fitted: Any) -> "Mixture":
        kind, means = fitted.covariance_type, np.asarray(fitted.means_, dtype=np.float64)
        roots = np.asarray(fitted.precisions_cholesky_, dtype=np.float64)
        if kind == "tied":
            roots = np.broadcast_to(roots, (len(means), *roots.shape))
        elif kind == "spherical":
            roots = np.broadcast_to(roots[:, None], means.shape)
        return cls(np.asarray(fitted.weights_, dtype=np.float64), means, roots, kind)

    def fisher_scores(self, X: Any) -> Matrix:
        points = self._check(X)
        if self.roots.ndim == 3:
            standard = (points - self.means[:, None]) @ self.roots
            diagonals = self.roots.diagonal(axis1=1, axis2=2)
        else:
            standard = (points - self.means[:, None]) * self.roots[:, None]
            diagonals = self.roots
        standard = standard.swapaxes(0, 1)  # (samples, components, features)
        log_scales = np.log(self.weights) + np.log(diagonals).sum(axis=1)
        shares = softmax(log_scales - (standard**2).sum(axis=2) / 2, axis=1)[:, :, None]
        spreads = shares * self._spread_scores(standard)
        if self.covariance_type == "tied":
            spreads = spreads.sum(axis=1)
        parts = shares[:, :, 0] - self.weights, shares * standard, spreads
        return np.hstack([part.reshape(len(points), -1) for part in parts])

    def _spread_scores(self, standard: Matrix) -> Matrix:
        variances = (standard**2 - 1) / np.sqrt(2)
        if self.covariance_type == "spherical":
            return np.asarray(variances.sum(axis=2, keepdims=True) / np.sqrt(standard.shape[2]))
        if self.covariance_type == "diag":
            return np.asarray(variances)
        i, j = np.triu_indices(standard.shape[2], 1)
        return np.concatenate([variances, standard[:, :, i] * standard[:, :, j]], axis=2)

    def _check(self, X: Any) -> Matrix:
        points, (components, width) = as_rows("X", X), self.means.shape
        if points.shape[1] != width:
            raise InputError(
                f"The samples have {points.shape[1]} features, but the mixture has {width}. "
                "Pass the same columns, in the same order."
            )
        each = 1 + width + (width * (width + 1) // 2 if self.roots.ndim == 3 else width)
        require_memory(
            3 * 8.0 * len(points) * components * each,
            f"Scoring {len(points):,} samples on {components * each:,} parameters",
            "Use fewer components, or covariance_type='diag'.",
        )
        return points
