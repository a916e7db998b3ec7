"""The native form of kernel completion, and the bounds on its optimum.

minimise    sum_ij squares_ij (K_ij - target_ij)^2
subject to  linear constraints on K,  K PSD
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelopt.core import psd
from kernelopt.core.certificate import Certificate
from kernelopt.core.spectrum import eigenvalue_floor, inner, make_psd, symmetric_part
from kernelopt.core.stored import StoredGram
from kernelopt.core.typing import Matrix, Point, Vector
from kernelopt.native.linear_constraints import LinearConstraints


@dataclass(frozen=True, eq=False)
class CompletionModel:
    """The problem's data. `target` and `squares`, the squared weights, are 0 on missing entries."""

    target: Matrix
    squares: Matrix
    constraints: LinearConstraints

    @property
    def size(self) -> int:
        return len(self.target)

    @cached_property
    def typical_square(self) -> float:
        """The median squared weight, which a few heavily trusted entries do not move."""
        return float(np.median(self.squares[self.squares > 0], overwrite_input=True))

    @cached_property
    def floor(self) -> float:
        """The optimum can be 0, so a gap is never measured against less than this."""
        capped = np.minimum(self.squares, self.typical_square)
        return 1e-6 * (inner(capped * self.target, self.target) or 1.0)

    @cached_property
    def scale(self) -> float:
        """The size of a typical diagonal entry."""
        return float(np.abs(self.target.diagonal()).mean() or np.abs(self.target).max() or 1.0)

    def objective(self, K: Matrix) -> float:
        difference = np.subtract(K, self.target, dtype=K.dtype)
        return inner(np.square(difference, out=difference), self.squares)

    def gradient(self, K: Matrix) -> Matrix:
        gradient = np.subtract(K, self.target, dtype=K.dtype)
        gradient *= self.squares
        gradient *= 2
        return np.asarray(gradient)

    def lower_bound(self, multiplier: Matrix, prices: Vector) -> float:
        """The dual value at a Z that is 0 on the missing entries, and at feasible prices.

        Z + sum_i prices_i A_i must be PSD, which a multiple of the identity added to Z achieves.
        The pair is then scaled by the best factor.
        """
        slack = multiplier.copy()
        if len(self.constraints):
            slack += self.constraints.combine(prices)
        shift = -eigenvalue_floor(self.constraints.deflate(slack))
        Z = slack
        Z[:] = multiplier
        Z.flat[:: self.size + 1] += max(shift, 0.0)
        gain = -inner(Z, self.target) - float(prices @ self.constraints.bounds)
        np.divide(np.square(Z, out=Z), self.squares, out=Z, where=self.squares > 0)
        cost = float(Z.sum(dtype=np.float64))
        return gain**2 / cost if gain > 0 and cost > 0 else 0.0

    def is_ray(self, prices: Vector) -> bool:
        return self.constraints.is_ray(prices, self.scale * self.size)

    def certify(self, point: Point) -> Certificate:
        """Compute both bounds afresh, in double precision, from any kernel and multipliers."""
        if "ray" in point and self.is_ray(point["ray"]):
            return Certificate(point, math.inf, math.inf)
        K, feasible = make_psd(np.asarray(point["kernel"])), True
        if len(self.constraints):
            root = self.constraints.restore(psd.factor(StoredGram(K)))
            K, feasible = (K, False) if root is None else (root @ root.T, True)
        upper = self.objective(K) if feasible else math.inf
        Z = symmetric_part(point["multiplier"]) if "multiplier" in point else self.gradient(K)
        Z *= self.squares > 0
        prices = point.get("prices", np.zeros(len(self.constraints)))
        prices = self.constraints.repair_prices(prices)
        point = {"kernel": K, "multiplier": Z, "prices": prices}
        return Certificate(point, self.lower_bound(Z, prices), upper, self.floor)
