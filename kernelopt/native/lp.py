"""The native form of the LP machines, and the bounds that any point gives on their optimum.

Both minimise a box's loss on f = K coef + intercept. The multipliers u of that loss lie in the
box and sum to 0, and Ku holds the price of each column: what a unit of its coefficient would save.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelopt.core.certificate import Certificate
from kernelopt.core.errors import InputError
from kernelopt.core.gram import Gram
from kernelopt.core.threads import slices
from kernelopt.core.typing import EPSILON, Mask, Point, Vector
from kernelopt.core.weighted_sum import TILE_ENTRIES
from kernelopt.native.box import Box, Hinge

# Prices within this many rounding errors of 0 count as 0 in a proof of infeasibility.
RAY_ROUNDING = 100
# Relative to kernel values: how far two ways of evaluating a one-class predictor may differ,
EVALUATION_ERROR = 2e-13
# and the mean of that predictor below which its gap is absolute, since the optimum can be 0.
FLAT = 1e-5


@dataclass(frozen=True, eq=False)
class KernelLP(ABC):
    """A loss on the first samples of a symmetric matrix, whose columns are the candidates."""

    gram: Gram
    box: Box

    @abstractmethod
    def coef_slopes(self) -> tuple[Vector, Vector]:
        """The slope of each coefficient's cost below 0 and above it; infinite where forbidden."""

    @property
    @abstractmethod
    def sums_to_one(self) -> bool:
        """Whether the coefficients must."""

    @abstractmethod
    def lower_bound(self, u: Vector, prices: Vector) -> float:
        """The bound from feasible multipliers; +inf if they prove that there is no solution."""

    @abstractmethod
    def bounds(self, coef: Vector, outputs: Vector, u: Vector, lower: float) -> Certificate:
        """Complete feasible coefficients, whose outputs are K coef, to a certificate."""

    @cached_property
    def counted(self) -> Mask:
        """A sample of weight 0 is as good as absent: it has neither a loss nor a column."""
        return self.box.high > self.box.low

    @cached_property
    def lengths(self) -> Vector:
        """Numbers with |K_ij| <= lengths_i lengths_j, which bound the rounding errors."""
        gram, rows = self.gram, self.box.rows
        if gram.known_psd:
            return np.sqrt(np.abs(gram.diagonal[rows]))
        pieces = slices(len(rows), max(32, TILE_ENTRIES // gram.size))
        largest = [np.abs(gram.block(rows[piece])).max(axis=1) for piece in pieces]
        return np.asarray(np.sqrt(np.concatenate(largest)))

    def product(self, vector: Vector) -> Vector:
        return self.gram.dot(self.box.spread(vector, self.gram.size))[self.box.rows]

    def rounding(self, vector: Vector) -> Vector:
        """The error to allow for in each entry of `product(vector)`."""
        return np.asarray(EPSILON * (self.lengths @ np.abs(vector)) * self.lengths)

    def repair(self, coef: Vector) -> Vector:
        """Return feasible coefficients near any given ones."""
        low, high = self.coef_slopes()
        coef = np.nan_to_num(coef, posinf=0, neginf=0).clip(-1e100, 1e100)
        coef = np.where(self.counted & np.isfinite(np.where(coef > 0, high, low)), coef, 0.0)
        if self.sums_to_one:
            coef = coef if coef.any() else np.eye(1, len(coef), int(self.counted.argmax()))[0]
            coef /= coef.sum()
        return coef

    def certify(self, point: Point) -> Certificate:
        """Compute the bounds afresh from any "coef" and any "alpha"."""
        count = len(self.box.rows)
        coef, alpha = (np.asarray(point.get(key, ()), np.float64) for key in ("coef", "alpha"))
        if coef.shape != (self.gram.size,) or alpha.shape != (count,):
            raise InputError(
                f"The point has {coef.size} entries in 'coef' and {alpha.size} in 'alpha', but "
                f"this problem has {self.gram.size} and {count}. Start from the same samples."
            )
        usable, u = self.repair(coef[:count]), self.box.repair(self.multipliers(alpha))
        return self.bounds(usable, self.product(usable), u, self.lower_bound(u, self.product(u)))

    def multipliers(self, alpha: Vector) -> Vector:
        """Turn alpha, which is 0 at a sample with room to spare, into u."""
        return self.box.signs * alpha + self._slack_slopes

    def point(self, coef: Vector, intercept: float, u: Vector) -> Point:
        return {
            "alpha": self.box.signs * (u - self._slack_slopes) + 0.0,
            "coef": self.box.spread(coef, self.gram.size),
            "intercept": intercept,
        }

    @property
    def _slack_slopes(self) -> Vector:
        return np.where(self.box.signs > 0, self.box.low, self.box.high)


@dataclass(frozen=True, eq=False)
class SparseHinge(KernelLP):
    """|coef|_1 plus the hinge loss. Unless `signed`, a coefficient has its label's sign."""

    signed: bool
    sums_to_one = False

    def coef_slopes(self) -> tuple[Vector, Vector]:
        y, against_label = self.box.signs, 1.0 if self.signed else np.inf
        return -np.where(y < 0, 1.0, against_label), np.where(y > 0, 1.0, against_label)

    def lower_bound(self, u: Vector, prices: Vector) -> float:
        """Shrink u until no column's price is above its cost, which is 1."""
        gain, error = float(self.box.targets @ u), self.rounding(u)
        savings = np.abs(prices) if self.signed else self.box.signs * prices
        is_ray = (savings <= RAY_ROUNDING * error)[self.counted].all()
        if self.box.unbounded and gain > 0 and is_ray:
            return math.inf
        return gain / max(1.0, float((savings + error)[self.counted].max()))

    def bounds(self, coef: Vector, outputs: Vector, u: Vector, lower: float) -> Certificate:
        norm, error = float(np.abs(coef).sum()), self.rounding(coef)
        # If the outputs separate the classes, scaling them removes all loss, however large C is.
        hard = Hinge.of(self.box.signs, np.where(self.counted, np.inf, 0.0))
        best = hard.fit(outputs, 0.0, error)
        best = best._replace(value=best.value + best.scale * norm)
        if not self.box.unbounded:
            best = min(best, Box.fit(self.box, outputs, norm, error))
        return Certificate(self.point(best.scale * coef, best.intercept, u), lower, best.value)


class LowestMean(KernelLP):
    """The weighted sum of f, with a penalty where f < 0, for coefficients on the simplex."""

    sums_to_one = True

    @classmethod
    def of(cls, gram: Gram, weights: Vector, penalty: float) -> "LowestMean":
        # The multipliers sum to the total weight, so a cap at that total is the hard margin.
        caps = np.minimum(np.where(weights > 0, penalty, 0.0) * weights, 2 * weights.sum())
        rows = np.arange(len(weights))
        return cls(gram, Box(0 * weights, -weights, caps - weights, np.ones(len(rows)), rows))

    def coef_slopes(self) -> tuple[Vector, Vector]:
        return np.full(len(self.counted), -np.inf), np.zeros(len(self.counted))

    def lower_bound(self, u: Vector, prices: Vector) -> float:
        return max(0.0, -float((prices + self.rounding(u))[self.counted].max()))

    def bounds(self, coef: Vector, outputs: Vector, u: Vector, lower: float) -> Certificate:
        """Raise the best intercept until the samples on the boundary are safely inside it."""
        box, error, total = self.box, self.rounding(coef), -self.box.low.sum()
        value, _, intercept = box.fit(outputs, 0.0, error)
        safety = error * (EVALUATION_ERROR / EPSILON)
        # A solver leaves them off the boundary by about its gap, shared among the samples.
        band = 2 * min(value - lower, 1e-3 * value) / total
        depths = -(outputs + intercept)
        intercept += (depths + safety)[self.counted & (depths <= band + safety)].max(initial=0.0)
        f = outputs + intercept
        upper = box.high @ np.maximum(error - f, 0) + box.low @ np.minimum(-error - f, 0)
        floor = -FLAT * float(box.low @ self.lengths**2)
        return Certificate(self.point(coef, float(intercept), u), lower, float(upper), floor)
