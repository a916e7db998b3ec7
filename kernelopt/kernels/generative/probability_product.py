"""The probability product kernel between distributions."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse

from kernelopt.core.checks import check_choice, check_finite, check_number, real_array
from kernelopt.core.errors import InputError
from kernelopt.core.jit import compiled
from kernelopt.core.psd import SINGLE_PRECISION
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.points import Points


@dataclass(frozen=True, eq=False)
class Gaussians:
    means: Matrix
    covariances: Matrix
    log_determinants: Vector

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, index: slice | Indices) -> "Gaussians":
        return Gaussians(self.means[index], self.covariances[index], self.log_determinants[index])


@dataclass
class ProbabilityProduct(Kernel):
    """k(p, q) = the integral of p(x)^rho q(x)^rho. Each sample is a distribution.

    Parameters
    ----------
    rho
        1/2 gives the Bhattacharyya kernel, with k(p, p) = 1, and 1 the expected likelihood.
    family
        "discrete" takes rows of probabilities or of counts, dense or sparse; a row of zeros has
        k = 0. "gaussian" takes pairs (mean, covariance), or SciPy's `multivariate_normal`s.
    """

    rho: float = 0.5
    family: Literal["discrete", "gaussian"] = "discrete"

    def __post_init__(self) -> None:
        check_number("rho", self.rho, above=0)
        check_choice("family", self.family, ["discrete", "gaussian"])

    @property
    def is_psd(self) -> bool:
        return True

    def prepare(self, X: Any, training: Any = None) -> Points | Gaussians:
        self.refuse_views(X)
        if self.family == "gaussian":
            return _gaussians(X, training)
        return Points.of(_probabilities(X) ** self.rho, training)

    def block(self, left: Any, right: Any) -> Matrix:
        if isinstance(left, Points):
            return left.inner(right)
        logs = _log_overlaps(left.means, left.covariances, right.means, right.covariances, self.rho)
        return self._from_logs(logs + self._log_scales(left)[:, None] + self._log_scales(right))

    def diagonal(self, samples: Any) -> Vector:
        if isinstance(samples, Points):
            return samples.squared_norms
        overlaps = -(samples.log_determinants + samples.means.shape[1] * np.log(2)) / 2
        return self._from_logs(overlaps + 2 * self._log_scales(samples))

    def features(self, samples: Any) -> Matrix | None:
        narrow = isinstance(samples, Points) and samples.width <= len(samples)
        return samples.dense() if narrow else None

    def _log_scales(self, samples: Gaussians) -> Vector:
        """The factor that each Gaussian brings to any product."""
        each_axis = ((1 - 2 * self.rho) * np.log(2 * np.pi) - np.log(self.rho)) / 4
        own = (1 - self.rho) / 2 * samples.log_determinants
        return np.asarray(own + samples.means.shape[1] * each_axis)

    @staticmethod
    def _from_logs(logs: Matrix) -> Matrix:
        with np.errstate(over="ignore"):  # The Gram refuses an infinite diagonal by name.
            return np.exp(logs)


def _probabilities(X: Any) -> Any:
    counts = Points.of(X).table
    if counts.min() < 0:
        raise InputError(
            f"X holds {counts.min():g}, but discrete distributions are rows of probabilities or "
            "counts. For pairs (mean, covariance), pass family='gaussian'."
        )
    totals = counts.sum(axis=1)
    return scipy.sparse.diags_array(1 / np.where(totals > 0, totals, 1.0)) @ counts


def _gaussians(X: Any, training: Gaussians | None) -> Gaussians:
    try:
        pairs = [(item.mean, item.cov) if hasattr(item, "cov") else item for item in X]
        means = np.stack([np.atleast_1d(real_array("A mean", mean)) for mean, _ in pairs])
        spreads = np.stack([np.atleast_2d(real_array("A covariance", cov)) for _, cov in pairs])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"X must be a list of pairs (mean, covariance), all of one dimension ({error})."
        ) from error
    width = means.shape[1] if training is None else training.means.shape[1]
    if means.shape[1:] != (width,) or spreads.shape[1:] != (width, width):
        raise InputError(
            f"Each mean must have shape ({width},) and each covariance ({width}, {width}); got "
            f"{means.shape[1:]} and {spreads.shape[1:]}. For variances, pass np.diag(variances)."
        )
    means, spreads = means.astype(np.float64), spreads.astype(np.float64)
    check_finite("The list of means", means)
    check_finite("The list of covariances", spreads)
    logs = np.array([_log_determinant(matrix, row) for row, matrix in enumerate(spreads)])
    return Gaussians(means, (spreads + spreads.mT) / 2, logs)


def _log_determinant(covariance: Matrix, row: int) -> float:
    if np.abs(covariance - covariance.T).max() > SINGLE_PRECISION * np.abs(covariance).max():
        raise InputError(f"The covariance of sample {row} is not symmetric.")
    try:
        pivots = np.linalg.cholesky(covariance).diagonal() ** 2
    except np.linalg.LinAlgError:
        pivots = np.zeros(len(covariance))
    if (pivots <= 1e-12 * np.abs(covariance.diagonal())).any():
        raise InputError(
            f"The covariance of sample {row} is not positive definite, so it has no density. "
            "Add a small number to its diagonal."
        )
    return float(np.log(pivots).sum())


@compiled
def _log_overlaps(
    means: Matrix, covariances: Matrix, other_means: Matrix, others: Matrix, rho: float
) -> Matrix:
    """-(log det S + rho d' S^-1 d) / 2, for S the sum of covariances and d the means' gap."""
    out, width = np.zeros((len(means), len(other_means))), means.shape[1]
    root, gap = np.empty((width, width)), np.empty(width)
    for a in range(len(means)):
        for b in range(len(other_means)):
            # Cholesky's factor of S a row at a time, solving against d on the way.
            for i in range(width):
                remainder = means[a, i] - other_means[b, i]
                for j in range(i + 1):
                    entry = covariances[a, i, j] + others[b, i, j]
                    for k in range(j):
                        entry -= root[i, k] * root[j, k]
                    if j < i:
                        root[i, j] = entry / root[j, j]
                        remainder -= root[i, j] * gap[j]
                root[i, i] = np.sqrt(entry)
                gap[i] = remainder / root[i, i]
                out[a, b] -= np.log(root[i, i]) + rho * gap[i] ** 2 / 2
    return out
