"""The step rule of the primal-dual methods that learn a matrix.

They keep the kernel K and the loss's multiplier Z in one position, V = K - step Z. An evaluation
takes a Euclidean mirror step in K, which is a projection, and then one in Z. Its residual is how
far V moved (Douglas and Rachford). The rule extrapolates from the last few residuals (Anderson).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from kernelopt.core.spectrum import inner, length
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.mirror import StepRule

MEMORY = 3
RELAXATION = 1.9
# Single precision halves the time and memory, until the residual nears its rounding errors.
SINGLE_FROM_ORDER = 100
SINGLE_UNTIL = 1e-5


def working_precision(order: int, scale: float, tol: float) -> type[np.floating[Any]]:
    single = order >= SINGLE_FROM_ORDER and 1e-8 < scale < 1e8 and tol >= SINGLE_UNTIL
    return np.float32 if single else np.float64


@dataclass(frozen=True, eq=False)
class Move:
    """A position, and how far one primal and one dual step move it."""

    position: Matrix
    residual: Matrix

    @cached_property
    def distance(self) -> float:
        return length(self.residual)

    @cached_property
    def needs_double(self) -> bool:
        single = self.position.dtype == np.float32
        return single and self.distance < SINGLE_UNTIL * length(self.position)


AnyMove = TypeVar("AnyMove", bound=Move)


class AndersonStep(StepRule[AnyMove], Generic[AnyMove]):
    """Go to the combination of recent steps whose residuals come nearest to cancelling.

    Parameters
    ----------
    restart
        Sees each accepted move. If it changes the iteration, it returns where to start again.
    """

    def __init__(self, restart: Callable[[AnyMove], Matrix | None]) -> None:
        self.restart = restart
        self._count = 0
        self._restarted = False
        self._residuals = self._images = np.empty((MEMORY, 0), np.float32)
        self._products = np.zeros((MEMORY, MEMORY))

    def propose(self, current: AnyMove) -> Vector:
        position = self.restart(current)
        self._restarted = position is not None
        if position is not None:
            self._count = 0
            return position
        image = current.position + RELAXATION * current.residual
        if used := min(self._count, MEMORY):
            overlaps = [inner(past, current.residual) for past in self._residuals[:used]]
            weights = np.linalg.lstsq(self._products[:used, :used], overlaps, rcond=1e-6)[0]
            for weight, past in zip(weights.tolist(), self._images, strict=False):
                image -= weight * past.reshape(image.shape)
        return image

    def accepts(self, current: AnyMove, trial: AnyMove) -> bool:
        if self._restarted:
            return True
        if self._count and not trial.distance <= 1.5 * current.distance:
            self._count = 0
            return False
        self._remember(current, trial)
        return True

    def _remember(self, current: Move, trial: Move) -> None:
        # Differences keep their relative accuracy in single precision, at half the memory.
        if not self._residuals.size:
            self._residuals, self._images = np.empty((2, MEMORY, trial.residual.size), np.float32)
        slot, self._count = self._count % MEMORY, self._count + 1
        np.subtract(trial.residual.ravel(), current.residual.ravel(), out=self._residuals[slot])
        np.subtract(trial.position.ravel(), current.position.ravel(), out=self._images[slot])
        self._images[slot] += RELAXATION * self._residuals[slot]
        used = min(self._count, MEMORY)
        overlaps = [inner(past, self._residuals[slot]) for past in self._residuals[:used]]
        self._products[slot, :used] = self._products[:used, slot] = overlaps
