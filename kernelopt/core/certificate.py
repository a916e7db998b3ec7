"""Bounds on an optimum, with the point that attains them."""

import math
from dataclasses import dataclass

from kernelopt.core.typing import Point


@dataclass(frozen=True)
class Certificate:
    """A feasible point, and the bounds lower <= optimum <= upper that it proves.

    Attributes
    ----------
    point
        The variables. Their objective value is `upper`.
    lower, upper
        A bound that cannot be proved is infinite. `lower` is +inf when the point proves that the
        problem has no feasible solution.
    floor
        The least scale against which the gap is measured, for problems whose optimum can be 0.
    """

    point: Point
    lower: float
    upper: float
    floor: float = 0.0

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper, self.floor)

    @property
    def infeasible(self) -> bool:
        return self.lower == math.inf


def relative_gap(lower: float, upper: float, floor: float = 0.0) -> float:
    """The distance between the bounds, relative to the larger of them."""
    if not (math.isfinite(lower) and math.isfinite(upper)):
        return math.inf
    return 0.0 if lower == upper else abs(upper - lower) / max(abs(lower), abs(upper), floor)
