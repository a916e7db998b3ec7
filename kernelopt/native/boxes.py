"""The dual boxes of losses other than the hinge."""

import numpy as np

from kernelopt.core.typing import Vector
from kernelopt.native.box import Box


class Tube(Box):
    """Regression: each sample has one variable that pulls f up, and one that pulls it down."""

    @classmethod
    def of(cls, y: Vector, costs: Vector, epsilon: float) -> "Tube":
        # A large common offset would take digits from every residual.
        offset = float(np.median(y[costs > 0]))
        signs, zeros = np.repeat([1.0, -1.0], len(y)), np.zeros(len(y))
        targets = np.tile(y - offset, 2) - epsilon * signs
        low, high = np.append(zeros, -costs), np.append(costs, zeros)
        return cls(targets, low, high, signs, np.tile(np.arange(len(y)), 2), offset=offset)

    def repair(self, u: Vector) -> Vector:
        """Also cancel opposite pulls on a sample, which only lower the dual value."""
        if self.targets[self.high > 0].max() <= self.targets[self.low < 0].min():
            return np.zeros(len(u))  # A constant fits in the tube, so the optimum is exactly 0.
        net = super().repair(u).reshape(2, -1).sum(axis=0)
        return np.append(np.maximum(net, 0), np.minimum(net, 0))


def reduced_hull(caps: Vector, total: float, targets: Vector | float = 0.0) -> Box:
    """One class: 0 <= u <= caps and sum(u) = total."""
    zeros = np.zeros(len(caps))
    return Box(zeros + targets, zeros, caps, zeros + 1, np.arange(len(caps)), total)
