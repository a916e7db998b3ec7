"""SMO for a problem so small that every row it reads can be kept.

There the time goes to the interpreter, and to computing kernel values again. So rows arrive a few
dozen at a time and stay, and the work between two arrivals is compiled.
"""

import time

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.jit import compiled
from kernelopt.core.stored import add_rows, gather
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.native.block import argmax, solve_block
from kernelopt.native.box import Box
from kernelopt.native.smo import REDUCTION, ROUNDING, SMO

MOST_VARIABLES = 2000
# Up to this many variables, all rows arrive at once.
ALL_AT_ONCE = 256
# Each round admits this many variables that want to rise, or this share of those held if that is
# more; and as many that want to fall.
ARRIVALS, GROWTH = 20, 0.125
# A variable on a bound sits a round out if this share of the violation separates it from moving.
MARGIN = 0.2
# After this many rounds without an arrival, a sweep ends.
PATIENCE = 4


def suits(gram: Gram, box: Box) -> bool:
    small = max(gram.size, len(box.rows)) <= MOST_VARIABLES
    return small and box.softness is None and not box.unbounded


class RowSMO(SMO):
    """Solves on the variables whose rows are held, then admits the worst of the others.

    A sweep aims straight at the violation that usually leaves a gap of `tol`.
    """

    def __init__(self, gram: Gram, box: Box, u: Vector, tol: float) -> None:
        super().__init__(gram, box, np.zeros(len(u)), np.zeros(len(u)))
        self._goal = max(tol / 10, 1e-8) * self.scale
        self._values = np.empty((len(u), gram.size))
        self._slots, self._held = np.full(len(u), -1), np.arange(0)
        first = np.arange(len(u)) if len(u) <= ALL_AT_ONCE else np.flatnonzero(u)
        self._admit(first)
        _move(self.u, self.residuals, first, u[first], self._values, self._slots, box.rows)

    def sweep(self, deadline: float) -> bool:
        block, arrivals, violation, outside = self._choose()
        if not violation > ROUNDING * self.scale:
            return False
        goal, idle = min(self._goal, REDUCTION * violation), 0
        while violation > goal and idle < PATIENCE:
            self._admit(arrivals)
            # It is no use solving much further than the variables left outside will allow.
            self._solve_held(block, max(goal, REDUCTION * outside))
            idle += not len(arrivals)
            if time.perf_counter() > deadline:
                break
            block, arrivals, violation, outside = self._choose()
        return True

    def _choose(self) -> tuple[Indices, Indices, float, float]:
        count = max(ARRIVALS, int(GROWTH * len(self._held)))
        return _choose(self.residuals, self.u, self.box.low, self.box.high, self._held, count)

    def _admit(self, variables: Indices) -> None:
        if len(variables):
            start, stop = len(self._held), len(self._held) + len(variables)
            self._values[start:stop] = self.gram.block(self.box.rows[variables])
            self._slots[variables] = np.arange(start, stop)
            self._held = np.concatenate([self._held, variables])

    def _solve_held(self, block: Indices, tolerance: float) -> None:
        box, u = self.box, self.u[block]
        K = gather(self._values, self._slots[block], box.rows[block])
        solve_block(K, self.residuals[block], u, box.low[block], box.high[block], tolerance)
        _move(self.u, self.residuals, block, u, self._values, self._slots, box.rows)


@compiled
def _choose(
    residuals: Vector, u: Vector, low: Vector, high: Vector, held: Indices, count: int
) -> tuple[Indices, Indices, float, float]:
    """Return the next block, the arrivals in it, the violation, and the arrivals' violation."""
    rise, fall = np.empty(len(u)), np.empty(len(u))
    for k in range(len(u)):
        rise[k] = residuals[k] if u[k] < high[k] else -np.inf
        fall[k] = -residuals[k] if u[k] > low[k] else -np.inf
    top, bottom = rise[argmax(rise)], fall[argmax(fall)]
    free = held[(low[held] < u[held]) & (u[held] < high[held])]
    level = residuals[free].mean() if len(free) else (top - bottom) / 2
    staying = held[np.maximum(rise[held] - level, fall[held] + level) > -MARGIN * (top + bottom)]
    rise[held] = fall[held] = -np.inf
    rising = _strongest(rise, level, count)
    fall[rising] = -np.inf
    arrivals = np.concatenate((rising, _strongest(fall, -level, count)))
    outside = 0.0
    for k in arrivals:
        outside = max(outside, rise[k] - level, fall[k] + level)
    return np.concatenate((staying, arrivals)), arrivals, top + bottom, outside


@compiled
def _strongest(urges: Vector, level: float, count: int) -> Indices:
    """Deal the variables into `count` hands, and take from each its best, if that reaches `level`.

    That needs no sort, and passes over some of the very worst, which tend to be neighbours.
    """
    places = np.full(count, -1)
    for hand in range(count):
        best = level
        for k in range(hand, len(urges), count):
            if urges[k] >= best:
                places[hand], best = k, urges[k]
    return places[places >= 0]


@compiled
def _move(
    u: Vector,
    residuals: Vector,
    block: Indices,
    moved: Vector,
    values: Matrix,
    slots: Indices,
    rows: Indices,
) -> None:
    """Set u on the block, and bring every residual up to date."""
    change = moved - u[block]
    u[block] = moved
    used, outputs = np.flatnonzero(change), np.zeros(values.shape[1])
    add_rows(outputs, values, slots[block[used]], change[used])
    for k in range(len(u)):
        residuals[k] -= outputs[rows[k]]
