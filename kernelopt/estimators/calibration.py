"""Turning decision values into probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

from kernelopt.core.typing import Matrix, Vector
from kernelopt.estimators.tasks import Contests

# Pairwise probabilities stay this far from 0 and 1, which keeps their coupling well posed.
LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False)
class Calibration:
    """A sigmoid for each contest, and the rule that joins their probabilities."""

    contests: Contests
    slopes: Vector
    offsets: Vector

    def __call__(self, values: Matrix) -> Matrix:
        logits = values * self.slopes + self.offsets
        if self.contests.classes == 2:
            return np.asarray(expit(logits * [-1, 1]))
        if self.contests.pairwise:
            return _coupled(expit(logits), self.contests.classes)
        return np.asarray(softmax(log_expit(logits), axis=1))


def fit_sigmoid(values: Vector, y: Vector, weights: Vector) -> tuple[float, float]:
    """Platt's fit: logistic regression, with targets drawn in so that the slope stays finite."""
    # Weights count samples here. If they summed to 1, every target would be drawn in to near 1/2.
    weights = weights / min(weights[weights > 0].mean(), 1.0)
    positives, negatives = weights[y > 0].sum(), weights[y < 0].sum()
    targets = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    spread, shares = float(values.std()) or 1.0, weights / weights.sum()
    design = np.column_stack([values / spread, np.ones(len(y))])

    def loss(line: Vector) -> tuple[float, Vector]:
        logits = design @ line
        value = shares @ (np.logaddexp(0, logits) - targets * logits)
        return float(value), (shares * (expit(logits) - targets)) @ design

    slope, offset = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", tol=1e-12).x
    return slope / spread, offset


def _coupled(wins: Matrix, classes: int) -> Matrix:
    """Wu, Lin and Weng's rule: the p that sums to 1 and minimises sum (r_ji p_i - r_ij p_j)^2."""
    first, second = np.triu_indices(classes, 1)
    r = np.zeros((len(wins), classes, classes))
    r[:, first, second] = wins.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    r[:, second, first] = 1 - r[:, first, second]
    form = np.eye(classes) * (r**2).sum(axis=1)[:, None] - r * r.swapaxes(1, 2)
    # Adding a constant changes nothing where p sums to 1, and makes the form invertible.
    p = np.linalg.solve(form + 1, np.ones(classes)).clip(min=0)
    return np.asarray(p / p.sum(axis=1, keepdims=True))
