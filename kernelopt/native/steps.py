"""First-order step rules for mirror descent."""

import math

import numpy as np

from kernelopt.core.typing import Vector
from kernelopt.native.geometry import Geometry, VectorGeometry
from kernelopt.native.mirror import Evaluation, StepRule

LARGEST_GAIN = 50.0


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

    That suits the stiffest coordinates and starves the rest, so a coordinate whose slope keeps its
    sign earns a growing gain on top. Such steps work best when allowed to go uphill for a while: a
    trial need only beat a running mean of the values so far.
    """

    def __init__(self, geometry: VectorGeometry, size: float = 1.0) -> None:
        self.geometry = geometry
        self.size = size
        self._length = 0.0
        self._gains = np.ones(1)
        self._allowed = math.inf

    def propose(self, current: Evaluation) -> Vector:
        if not self._length:
            self._length = 2 * self.size * self._natural_length(current)
            self._allowed = current.value + current.uncertainty
        return self.geometry.step(
            current.position, self._gains * self._slope(current), self._length
        )

    def accepts(self, current: Evaluation, trial: Evaluation) -> bool:
        if trial.value > self._allowed:
            self._length /= 3
            return False
        self._allowed = 0.7 * self._allowed + 0.3 * trial.value + trial.uncertainty
        before, after = self._slope(current), self._slope(trial)
        self._gains = np.clip(self._gains * np.where(before * after > 0, 1.3, 0.5), 1, LARGEST_GAIN)
        length = self._secant_length(current.position, trial.position, after - before)
        self._length = min(length, 1e9 * _unit_length(trial))
        return True

    def _natural_length(self, at: Evaluation) -> float:
        """The length at which the fastest coordinate would change by about its own size."""
        rates = np.abs(at.gradient) * self.geometry.sensitivity(at.position)
        return 1 / (float((rates / np.maximum(at.position, 1e-300)).max()) or 1.0)

    def _slope(self, evaluation: Evaluation) -> Vector:
        return self.geometry.tangent(evaluation.position, evaluation.gradient, self._gains)

    def _secant_length(self, old: Vector, new: Vector, change: Vector) -> float:
        """Of the two classic estimates, take the long one unless they disagree badly."""
        geometry, gains = self.geometry, self._gains
        change = geometry.tangent(new, change, gains)
        distance = float((new - old) @ ((geometry.to_dual(new) - geometry.to_dual(old)) / gains))
        curvature = float((new - old) @ change)
        spread = float(change**2 @ (gains * geometry.sensitivity(new)))
        if not min(distance, curvature, spread) > 0:
            return 3 * self._length
        short, long = curvature / spread, distance / curvature
        return short if short < long / 2 else long


def _unit_length(evaluation: Evaluation) -> float:
    return 1 / (float(np.abs(evaluation.gradient).max()) or 1.0)
