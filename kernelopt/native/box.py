"""The dual problem that every support vector machine shares.

    maximise    targets'u - u'Ku / 2
    subject to  low <= u <= high,  sum(u) = total

Variable i belongs to sample rows[i], and is its multiplier with a sign: u = signs * alpha.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kernelopt.core.typing import EPSILON, Indices, Vector


class Fit(NamedTuple):
    """The predictor scale * outputs + intercept, and its primal objective value."""

    value: float
    scale: float
    intercept: float


@dataclass(frozen=True, eq=False)
class Box:
    """The constraints and the linear term of the dual. The box contains 0."""

    targets: Vector
    low: Vector
    high: Vector
    signs: Vector
    rows: Indices
    total: float = 0.0

    @cached_property
    def unbounded(self) -> bool:
        return bool(np.isinf(self.high - self.low).any())

    def subset(self, variables: Indices) -> "Box":
        """The problem in which all other variables are held at 0."""
        targets, signs, rows = self.targets[variables], self.signs[variables], self.rows[variables]
        return Box(targets, self.low[variables], self.high[variables], signs, rows, self.total)

    def spread(self, u: Vector, size: int) -> Vector:
        """Return one coefficient for each of `size` samples."""
        return np.asarray(np.bincount(self.rows, u, size), dtype=np.float64)

    def repair(self, u: Vector) -> Vector:
        """Return a feasible point near u. Zeros stay zeros where they can."""
        u = np.clip(np.where(np.isfinite(u), u, 0.0), self.low, self.high)
        excess = u.sum() - self.total
        if abs(excess) <= 4 * EPSILON * np.abs(u).sum():
            return u
        room = np.where(u * excess > 0, u, 0.0)
        if self.total and abs(room.sum()) < abs(excess):
            room = u - (self.low if excess > 0 else self.high)
        u -= room * (excess / room.sum())
        return np.clip(u, self.low, self.high)

    def fit(self, outputs: Vector, regulariser: float, error: Vector | float = 0.0) -> Fit:
        """Choose the best intercept for these outputs, each known to within `error`.

        The loss is total * b + sum_i max(high_i r_i, low_i r_i), with r = targets - outputs - b.
        Its slope in b rises by high_i - low_i as b passes each residual, so b is a quantile.
        """
        residuals = self.targets - outputs
        order = np.argsort(residuals)
        slopes = np.cumsum((self.high - self.low)[order]) - (self.high.sum() - self.total)
        flat = 1e-12 * (slopes[-1] - slopes[0])
        ends = np.searchsorted(slopes, [-flat, flat]).clip(max=len(order) - 1)
        intercept = float(residuals[order[ends]].sum() / 2)
        residuals -= intercept
        loss = self.high @ np.maximum(residuals + error, 0)
        loss += self.low @ np.minimum(residuals - error, 0)
        return Fit(float(regulariser + loss + self.total * intercept), 1.0, intercept)


class Hinge(Box):
    """Classification: 0 <= alpha <= costs and y'alpha = 0. Infinite costs are the hard margin."""

    @classmethod
    def of(cls, y: Vector, costs: Vector) -> "Hinge":
        low, high = np.where(y < 0, -costs, 0.0), np.where(y > 0, costs, 0.0)
        return cls(targets=y, low=low, high=high, signs=y, rows=np.arange(len(y)))

    def fit(self, outputs: Vector, regulariser: float, error: Vector | float = 0.0) -> Fit:
        """Also try scaling outputs that separate the classes until no sample has any loss."""
        best = Fit(math.inf, 1.0, 0.0)
        if not self.unbounded:
            best = super().fit(outputs, regulariser, error)
        lowest_positive = float((outputs - error)[self.high > 0].min())
        highest_negative = float((outputs + error)[self.low < 0].max())
        if lowest_positive > highest_negative:
            scale = 2 / (lowest_positive - highest_negative)
            best = min(best, Fit(scale * scale * regulariser, scale, 1 - scale * lowest_positive))
        return best
