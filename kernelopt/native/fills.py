"""Rules that choose among the completions that fit equally well.

Each adds strength * R(K) to the fit, for a strictly convex R. The solver follows the minimiser
as the strength fades to nothing.
"""

from dataclasses import dataclass

import numpy as np

from kernelopt.core.spectrum import length
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.completion import CompletionModel


@dataclass(frozen=True, eq=False)
class Fill:
    """No preference: R = 0."""

    def first_strength(self, model: CompletionModel, weight: float) -> float:
        """Where the path starts, given the typical squared weight."""
        return 0.0

    def bias(self, model: CompletionModel, strength: float) -> float:
        """About how much the rule still adds to the gap."""
        return 0.0

    def eigenvalues(self, values: Vector, pull: float) -> Vector:
        """The proximal map, on eigenvalues, of the PSD cone and any part of pull * R."""
        return values.clip(min=0.0)

    def entries(self, model: CompletionModel, strength: float) -> tuple[Matrix, Matrix]:
        """The squared weights and the targets of the fit, with any part of strength * R."""
        return model.squares, model.target

    def spread(self, K: Matrix, values: Vector) -> float:
        """The size of the matrix against which its multiplier is balanced."""
        return 0.0


class MaxDeterminant(Fill):
    """R = -log det K, which assumes no dependence between samples that the data do not show."""

    def first_strength(self, model: CompletionModel, weight: float) -> float:
        return weight * model.scale**2 / 10

    def bias(self, model: CompletionModel, strength: float) -> float:
        return strength * model.size

    def eigenvalues(self, values: Vector, pull: float) -> Vector:
        larger = (np.abs(values) + np.sqrt(values**2 + 4 * pull)) / 2
        return np.asarray(np.where(values > 0, larger, pull / larger))

    def spread(self, K: Matrix, values: Vector) -> float:
        return 5 * float(np.median(values) * np.sqrt(len(values)))


@dataclass(frozen=True, eq=False)
class NearestTo(Fill):
    """R = the squared distance from an auxiliary matrix, over the missing entries."""

    auxiliary: Matrix

    def first_strength(self, model: CompletionModel, weight: float) -> float:
        return weight

    def bias(self, model: CompletionModel, strength: float) -> float:
        return strength * (model.scale * model.size) ** 2

    def entries(self, model: CompletionModel, strength: float) -> tuple[Matrix, Matrix]:
        known = model.squares > 0
        squares = np.where(known, model.squares, np.float64(strength))
        return squares, np.where(known, model.target, self.auxiliary)

    def spread(self, K: Matrix, values: Vector) -> float:
        return length(K - self.auxiliary)
