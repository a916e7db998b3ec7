"""The simplex method on a dense tableau, for costs with one kink.

    minimise    sum_v max(low_v v, high_v v)   over the entries v of x and of r = targets - A x

At a vertex, as many variables rest on their kink at 0 as x has entries; the others are basic.
Every vertex is feasible, so any one will do as a start. A step goes on through kinks for as long
as the cost falls, which saves the many pivots that a solver of general LPs spends on them.
"""

import heapq
import time

import numpy as np
from scipy.linalg import lapack

from kernelopt.core.jit import compiled
from kernelopt.core.threads import slices
from kernelopt.core.typing import Indices, Matrix, Vector

# Compiled code hears neither the clock nor Ctrl-C, so it returns after updating this many entries.
ENTRIES_A_CALL = 30_000_000
SMALLEST_PIVOT = 1e-11
SLOPE_NOISE = 1e-14


class Basis:
    """The LU factors of the square part of A that defines a vertex."""

    def __init__(self, square: Matrix) -> None:
        self._factors, self._pivots, _ = lapack.dgetrf(square)

    def solve(self, right: Matrix, transposed: bool = False) -> Matrix:
        return np.asarray(lapack.dgetrs(self._factors, self._pivots, right, int(transposed))[0])


class Tableau:
    """A vertex, with the rate at which each basic variable follows each resting one.

    Variables are numbered with the residuals first, then x. At the start, the first `rank`
    residuals rest and the first `rank` entries of x are basic.
    """

    def __init__(self, A: Matrix, rank: int, values: Vector, low: Vector, high: Vector) -> None:
        height, width = A.shape
        self.low, self.high = low, high
        self.basic = np.r_[height : height + rank, rank:height]
        self.resting = np.r_[:rank, height + rank : height + width]
        self.values = values[self.basic]
        self.sides = np.where(self.values > 0, 1.0, -1.0)
        moves = Basis(A[:rank, :rank]).solve(np.hstack([np.eye(rank), A[:rank, rank:]])).T
        self.rates = np.empty((width, height))
        self.rates[:, :rank] = -moves
        self.rates[:, rank:] = moves @ A[rank:, :rank].T
        self.rates[rank:, rank:] -= A[rank:, rank:].T

    @property
    def slopes(self) -> Vector:
        """The slope of each basic variable's cost, and 0 for those that rest."""
        slopes = np.zeros(len(self.low))
        slopes[self.basic] = np.where(self.sides > 0, self.high[self.basic], self.low[self.basic])
        return slopes

    def minimise(self, most_pivots: int, deadline: float) -> None:
        """Pivot until no edge descends, one descends for ever, or a limit is met."""
        state = self.rates, self.values, self.sides, self.basic, self.resting, self.low, self.high
        for batch in slices(most_pivots, ENTRIES_A_CALL // self.rates.size):
            finished = _pivot(*state, batch.stop - batch.start)
            if finished or time.perf_counter() > deadline:
                return


@compiled
def _pivot(
    rates: Matrix,
    values: Vector,
    sides: Vector,
    basic: Indices,
    resting: Indices,
    low: Vector,
    high: Vector,
    limit: int,
) -> bool:
    """Make up to `limit` pivots. Returns whether there is none left to make."""
    slopes, kinks = np.empty(len(basic)), np.empty(len(basic))
    gradient, squares = np.empty(len(resting)), np.empty(len(resting))
    _read_costs(basic, sides, low, high, slopes, kinks)
    for j in range(len(resting)):
        gradient[j], squares[j] = _subtract(rates[j], 0.0, slopes, slopes)
    for _ in range(limit):
        noise = SLOPE_NOISE * float(np.sqrt((slopes * slopes).sum()))
        edge, sign, descent = _steepest_edge(gradient, squares, resting, low, high, noise)
        if edge < 0:
            return True
        place, step = _line_search(rates[edge], sign, descent, values, sides, kinks)
        if place < 0:
            return True
        values += sign * step * rates[edge]
        basic[place], resting[edge] = resting[edge], basic[place]
        values[place], sides[place] = sign * step, sign
        _read_costs(basic, sides, low, high, slopes, kinks)
        _exchange(rates, edge, place, slopes, gradient, squares)
    return False


@compiled
def _read_costs(
    basic: Indices, sides: Vector, low: Vector, high: Vector, slopes: Vector, kinks: Vector
) -> None:
    """Fill in each basic variable's slope, and by how much that changes at its kink."""
    for i, v in enumerate(basic):
        slopes[i], kinks[i] = high[v] if sides[i] > 0 else low[v], high[v] - low[v]


@compiled
def _steepest_edge(
    gradient: Vector, squares: Vector, resting: Indices, low: Vector, high: Vector, noise: float
) -> tuple[int, float, float]:
    """Return the resting variable to move (-1 if none), its direction, and the rate of descent."""
    best, steepest = (-1, 0.0, 0.0), noise
    for j, v in enumerate(resting):
        up, down = -gradient[j] - high[v], gradient[j] + low[v]
        steepness = max(up, down) / np.sqrt(1 + squares[j])
        if steepness > steepest:
            best, steepest = (j, 1.0 if up > down else -1.0, max(up, down)), steepness
    return best


@compiled
def _line_search(
    rates: Vector, sign: float, descent: float, values: Vector, sides: Vector, kinks: Vector
) -> tuple[int, float]:
    """Pass kinks in order, until one ends the descent. Return it (-1 if none) and the step."""
    ahead = [
        (max(sides[i] * values[i], 0.0) / abs(rates[i]), i)
        for i in range(len(rates))
        if sign * sides[i] * rates[i] < -SMALLEST_PIVOT and kinks[i] > 0
    ]
    heapq.heapify(ahead)
    passed = np.zeros(len(rates), np.bool_)
    while ahead:
        step, i = heapq.heappop(ahead)
        descent -= kinks[i] * abs(rates[i])
        if descent <= 0:
            for k in np.flatnonzero(passed):
                sides[k] = -sides[k]
            return i, step
        passed[i] = True
    return -1, 0.0


@compiled
def _exchange(
    rates: Matrix, edge: int, place: int, slopes: Vector, gradient: Vector, squares: Vector
) -> None:
    """Swap a resting variable with a basic one, and measure every edge in the same pass."""
    scaled = rates[edge] / rates[edge, place]
    scaled[place] = 1 / rates[edge, place]
    for j in range(len(rates)):
        factor = rates[j, place]
        rates[j, place] = 0.0
        if j == edge:
            rates[j], factor = 0.0, -1.0
        gradient[j], squares[j] = _subtract(rates[j], factor, scaled, slopes)


@compiled
def _subtract(row: Vector, factor: float, other: Vector, slopes: Vector) -> tuple[float, float]:
    """Take factor * other from the row. Return its product with the slopes, and with itself."""
    product = square = 0.0
    for i in range(len(row)):
        row[i] -= factor * other[i]
        product += row[i] * slopes[i]
        square += row[i] * row[i]
    return product, square
