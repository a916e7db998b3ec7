"""First-order step rules for mirror descent."""

import math
from collections import deque

import numpy as np

from kernelopt.core.typing import Vector
from kernelopt.native.geometry import Geometry
from kernelopt.native.mirror import Evaluation, StepRule


class TextbookStep(StepRule[Evaluation]):
    """Step t has length size / sqrt(t), in units of the first gradient's largest entry."""

    def __init__(self, geometry: Geometry, size: float = 1.0) -> None:
        self.geometry = geometry
        self.size = size
        self._unit = 0.0
        self._count = 0

    def propose(self, current: Evaluation) -> Vector:
        self._unit = self._unit or _unit_length(current)
        self._count += 1
        length = self.size * self._unit / math.sqrt(self._count)
        return self.geometry.step(current.position, current.gradient, length)


class SpectralStep(StepRule[Evaluation]):
    """The length is the inverse curvature seen along the last step (Barzilai and Borwein).

    Such steps work best when allowed to go uphill for a while, so a trial need only beat the worst
    of the last few points.
    """

    def __init__(self, geometry: Geometry, size: float = 1.0) -> None:
        self.geometry = geometry
        self.size = size
        self._length = 0.0
        self._recent: deque[float] = deque(maxlen=8)

    def propose(self, current: Evaluation) -> Vector:
        if not self._length:
            self._length = self.size * _unit_length(current)
            self._recent.append(current.value + current.uncertainty)
        return self.geometry.step(current.position, current.gradient, self._length)

    def accepts(self, current: Evaluation, trial: Evaluation) -> bool:
        if trial.value > max(self._recent):
            self._length /= 3
            return False
        self._recent.append(trial.value + trial.uncertainty)
        move = trial.position - current.position
        dual_move = self.geometry.to_dual(trial.position) - self.geometry.to_dual(current.position)
        distance, curvature = move @ dual_move, move @ (trial.gradient - current.gradient)
        length = distance / curvature if min(distance, curvature) > 0 else 3 * self._length
        self._length = min(float(length), 1e9 * _unit_length(trial))
        return True


def _unit_length(evaluation: Evaluation) -> float:
    return 1 / (float(np.abs(evaluation.gradient).max()) or 1.0)
