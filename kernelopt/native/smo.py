"""Block SMO: the one solver of the dual in `kernelopt.native.box`.

It works on a few hundred variables at a time, so that kernel values are computed or read in large
blocks, and needs no cache of rows.
"""

import time

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.typing import Indices, Vector
from kernelopt.native.block import solve_block
from kernelopt.native.box import Box

BLOCK = 512
BLOCKS_A_SWEEP = 24
REDUCTION = 0.1
MARGIN = 0.1


class SMO:
    """A feasible dual point u with its outputs Ku, which each sweep improves."""

    def __init__(self, gram: Gram, box: Box, u: Vector, outputs: Vector) -> None:
        self.gram = gram
        self.box = box
        self.u = u.copy()
        self.residuals = box.targets - outputs
        self._last_block = np.arange(0)

    @property
    def outputs(self) -> Vector:
        return self.box.targets - self.residuals

    def gap(self) -> float:
        """The duality gap, relative to the dual value."""
        outputs = self.outputs
        half_form = float(self.u @ outputs) / 2
        dual = self.box.targets @ self.u - half_form
        return float((self.box.fit(outputs, half_form).value - dual) / (abs(dual) + 1e-300))

    def solve(self, tol: float, deadline: float) -> None:
        """Sweep until the gap is below `tol`, or there is no hope or time left."""
        for _ in range(30):
            if not self.sweep(deadline) or self.gap() <= tol or time.perf_counter() > deadline:
                return

    def sweep(self, deadline: float) -> bool:
        """Aim to cut the violation tenfold. Returns False if only rounding is left to cut.

        Variables resting firmly on a bound sit the sweep out, and their residuals catch up at
        the end in one product.
        """
        rising, falling = self._candidates(slice(None))
        violation = rising.max() - falling.min()
        if not violation > 1e-14 * np.abs(self.box.targets).max():
            return False
        level, margin = self._level(rising, falling), MARGIN * violation
        is_active = (rising > level - margin) | (falling < level + margin)
        is_active[[rising.argmax(), falling.argmin()]] = True
        active, before = np.flatnonzero(is_active), self.u.copy()
        for _ in range(BLOCKS_A_SWEEP):
            if not self._step(active, REDUCTION * violation) or time.perf_counter() > deadline:
                break
        self._follow(self.u - before, np.flatnonzero(~is_active))
        return True

    def _candidates(self, among: Indices | slice) -> tuple[Vector, Vector]:
        """The residuals of the variables that can rise, and of those that can fall."""
        u, residuals = self.u[among], self.residuals[among]
        return (
            np.where(u < self.box.high[among], residuals, -np.inf),
            np.where(u > self.box.low[among], residuals, np.inf),
        )

    @staticmethod
    def _level(rising: Vector, falling: Vector) -> float:
        """An estimate of the intercept: the residual that free variables will come to share."""
        free = rising[rising == falling]
        return float(free.mean() if len(free) else (rising.max() + falling.min()) / 2)

    def _step(self, active: Indices, goal: float) -> bool:
        """Solve one block. Returns whether the active variables may need another."""
        block, tolerance = active, goal
        if len(active) > BLOCK:
            rising, falling = self._candidates(active)
            violation = rising.max() - falling.min()
            if violation <= goal:
                return False
            block, tolerance = self._choose_block(active, rising, falling), REDUCTION * violation
        rows, u = self.box.rows[block], self.u[block]
        low, high = self.box.low[block], self.box.high[block]
        solve_block(self.gram.block(rows, rows), self.residuals[block], u, low, high, tolerance)
        change = np.zeros(len(self.u))
        change[block], self.u[block] = u - self.u[block], u
        self._follow(change, active)
        return len(active) > BLOCK

    def _choose_block(self, active: Indices, rising: Vector, falling: Vector) -> Indices:
        """The worst violators each way, and free variables of the last block, against zigzags."""
        last, box = self._last_block, self.box
        kept = last[(box.low[last] < self.u[last]) & (self.u[last] < box.high[last])]
        kept = kept[np.isin(kept, active, assume_unique=True)][: BLOCK // 2]
        count = BLOCK // 4
        worst = np.union1d(
            np.argpartition(-rising, count)[:count], np.argpartition(falling, count)[:count]
        )
        fresh = np.setdiff1d(active[worst], kept, assume_unique=True)
        self._last_block = np.concatenate([fresh, kept])
        return np.sort(self._last_block)

    def _follow(self, change: Vector, variables: Indices) -> None:
        """Bring some residuals up to date with a change in u."""
        if len(variables):
            coef = self.box.spread(change, self.gram.size)
            self.residuals[variables] -= self.gram.dot(coef, self.box.rows[variables])
