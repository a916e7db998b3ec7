"""A geometry with one coordinate that never moves."""

from dataclasses import dataclass

import numpy as np

from kernelopt.core.typing import Vector
from kernelopt.native.geometry import VectorGeometry


@dataclass(frozen=True)
class Pinned(VectorGeometry):
    """A first coordinate that stays at 1, followed by those of another geometry."""

    rest: VectorGeometry

    def normalise(self, values: Vector) -> Vector:
        return np.append(1.0, self.rest.normalise(values[1:]))

    def sensitivity(self, position: Vector) -> Vector:
        return np.append(0.0, self.rest.sensitivity(position[1:]))

    def tangent(self, position: Vector, gradient: Vector, gains: Vector) -> Vector:
        gains = np.broadcast_to(gains, position.shape)
        return np.append(0.0, self.rest.tangent(position[1:], gradient[1:], gains[1:]))

    def to_dual(self, position: Vector) -> Vector:
        return np.append(0.0, self.rest.to_dual(position[1:]))

    def from_dual(self, dual: Vector) -> Vector:
        return np.append(1.0, self.rest.from_dual(dual[1:]))
