"""Groups of loss terms on one kernel whose proximal step has a closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelopt.core.losses import L1, Loss
from kernelopt.core.typing import Matrix
from kernelopt.native.similarity import Term


@dataclass(frozen=True, eq=False)
class Penalty:
    """One term, or all the L1 terms on a kernel. `numbers` are their places in the model."""

    terms: Sequence[Term]
    numbers: Sequence[int]

    @property
    def kernel(self) -> int:
        return self.terms[0].kernel

    @property
    def loss(self) -> Loss:
        return self.terms[0].loss

    @property
    def rho(self) -> float:
        return sum(term.rho for term in self.terms)

    @property
    def target(self) -> Matrix:
        if len(self.terms) == 1:
            return self.terms[0].target
        return np.asarray(sum(term.rho / self.rho * term.target for term in self.terms))

    def multipliers(self, point: Matrix, step: float) -> list[Matrix]:
        """The Z_l for which point - step sum_l rho_l Z_l is the proximal step from `point`."""
        found = []
        for term, slope in zip(self.terms, self._slopes, strict=True):
            excess = term.difference(point) / step
            excess -= slope
            found.append(term.loss.dual_step(excess / term.rho, 1 / (step * term.rho)))
        return found

    def force(self, multipliers: Sequence[Matrix]) -> Matrix:
        """The sum of rho_l Z_l over this group, from the multipliers of all the model's terms."""
        pairs = zip(self.terms, self.numbers, strict=True)
        return np.asarray(sum(term.rho * multipliers[number] for term, number in pairs))

    @cached_property
    def _slopes(self) -> list[Matrix | float]:
        """The slope of the other terms at each term's own target. Ties go by the terms' order."""
        slopes: list[Matrix | float] = [0.0] * len(self.terms)
        for i, term in enumerate(self.terms):
            for j, other in enumerate(self.terms[:i]):
                side = np.where(term.target >= other.target, 1.0, -1.0)
                slopes[i], slopes[j] = slopes[i] + other.rho * side, slopes[j] - term.rho * side
        return slopes


def group_terms(terms: Sequence[Term]) -> list[Penalty]:
    """L1 terms pull against each other between their targets, so apart they converge slowly."""
    groups: dict[tuple[int, int], list[int]] = {}
    for number, term in enumerate(terms):
        key = term.kernel, -1 if isinstance(term.loss, L1) else number
        groups.setdefault(key, []).append(number)
    return [Penalty([terms[i] for i in numbers], numbers) for numbers in groups.values()]
