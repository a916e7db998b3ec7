"""Column generation for the LP machines, which never stores the kernel matrix.

Each round runs the simplex method on a small part of the LP: the columns in use, with some whose
price says that they would help, and the rows near their kink. The other rows keep their slopes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelopt.core.certificate import Certificate
from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Indices, Point, Vector
from kernelopt.native.lp import KernelLP
from kernelopt.native.problem import Method, NativeProblem, Request
from kernelopt.native.simplex import Tableau
from kernelopt.native.vertices import Bordered, Vertex

# A round takes at least this many columns and rows besides those that define the vertex.
SPARE_COLUMNS, SPARE_ROWS = 40, 200
STAGES = 5


@dataclass(frozen=True)
class LPProblem(NativeProblem):
    lp: KernelLP

    def methods(self) -> dict[str, Method]:
        return {"columns": self.columns}

    def columns(self, request: Request) -> Iterator[Certificate]:
        """One iteration is one round. It reports the best bound so far on each side."""
        lp, start, lower = self.lp, None, 0.0
        u: Vector = np.zeros(len(lp.box.rows))
        if request.start is not None:
            yield (given := lp.certify(request.start))
            start, lower, u = given.point, given.lower, lp.multipliers(given.point["alpha"])
        upper, kept = math.inf, None
        for search in self._rounds(start, request.deadline):
            lower, u = max((lower, u), search.lower_bound(), key=lambda pair: pair[0])
            coef = search.problem.coefficients(search.vertex)
            primal = coef, lp.product(coef)
            bounds = lp.bounds(*primal, u, lower)
            if kept is None or bounds.upper <= upper:
                upper, kept = bounds.upper, primal
            yield bounds if kept is primal else lp.bounds(*kept, u, lower)

    def _rounds(self, start: Point | None, deadline: float) -> Iterator["Search"]:
        vertex = Bordered(self.lp, 0).vertex_near(start)
        for stage in range(STAGES):
            problem = Bordered(self.lp, stage)
            search = Search(problem, problem.vertex(vertex.tight, vertex.support))
            while not search.exhausted:
                search.step(deadline)
                yield search
            vertex = search.vertex


class Search:
    """The current vertex, multipliers u for the rows, and the prices A u of the columns."""

    def __init__(self, problem: Bordered, vertex: Vertex) -> None:
        self.problem, self.vertex = problem, vertex
        self.u: Vector = np.zeros(problem.size)
        self.prices = np.zeros(problem.size)
        self._random = np.random.default_rng(0)
        self._spare_rows = problem.size
        self._swings = np.zeros(problem.size)
        self._least_value = math.inf

    @property
    def exhausted(self) -> bool:
        """Whether rounds with every row have failed, more than once, to lower the cost."""
        return self._spare_rows >= 4 * self.problem.size

    def step(self, deadline: float) -> None:
        """Solve one part of the LP. If that does not help the whole, take more rows next time."""
        columns = self._choose_columns()
        old, rows = self.vertex, self._choose_rows(columns)
        new, u = self._solve_part(rows, columns, deadline)
        self._swings = np.maximum(0.7 * self._swings, np.abs(new.residuals - old.residuals))
        if new.value <= old.value * (1 + 1e-12) or self._spare_rows >= self.problem.size:
            self.prices += self.problem.dot(u - self.u)
            self.vertex, self.u = new, u
        if self.vertex is new and new.value < self._least_value * (1 - 1e-14):
            self._least_value = new.value
            crossed = int(np.count_nonzero(old.residuals * new.residuals < 0))
            fewer = int(0.6 * min(self._spare_rows, self.problem.size))
            wanted = max(SPARE_ROWS + len(new.tight), 2 * crossed, fewer)
            self._spare_rows = min(wanted, self.problem.size)
        else:
            self._spare_rows *= 2

    def lower_bound(self) -> tuple[float, Vector]:
        """The bound from the multipliers, once those of the tight rows are moved into the box."""
        problem, tight = self.problem, self.vertex.tight
        u = self.u.clip(problem.row_low, problem.row_high)
        u[-1] = 0.0
        excess = u.sum()
        room = (u - (problem.row_low if excess > 0 else problem.row_high))[tight]
        room[tight == problem.last] = 0.0
        if abs(excess) > 1e-14 * np.abs(u).sum():
            if abs(excess) > abs(room.sum()):
                return -math.inf, u[:-1]
            u[tight] -= room * (excess / room.sum())
        prices = (self.prices + problem.dot(u - self.u))[:-1] * problem.unit
        lp, u = problem.lp, u[:-1]
        bound = lp.lower_bound(u, prices)
        if lp.box.unbounded:
            # Rounding leaves an exact ray where equal samples have opposite labels.
            ray = lp.box.repair(np.round(u / (np.abs(u).max() or 1.0), 6))
            if lp.lower_bound(ray, lp.product(ray)) == math.inf:
                return math.inf, ray
        # A claim of infeasibility ends the search, so it must not rest on prices that drifted.
        return bound if bound < math.inf else lp.lower_bound(u, lp.product(u)), u

    def _solve_part(
        self, rows: Indices, columns: Indices, deadline: float
    ) -> tuple[Vertex, Vector]:
        """Return the vertex that the simplex method reaches, and its multipliers."""
        problem, vertex = self.problem, self.vertex
        require_memory(32.0 * len(rows) * len(columns), "The simplex method's tableau")
        A = problem.block(rows, columns)
        # The rows left out add a constant to the slope of each column.
        tilt = self.prices[columns] - self.u[rows] @ A
        low = np.append(problem.row_low[rows], problem.column_low[columns] - tilt)
        high = np.append(problem.row_high[rows], problem.column_high[columns] - tilt)
        values = np.append(vertex.residuals[rows], vertex.x[columns])
        tableau = Tableau(A, len(vertex.tight), values, low, high)
        # Later pivots gain less than fresh columns would.
        tableau.minimise(len(columns) + SPARE_COLUMNS, deadline)
        tight = tableau.resting[tableau.resting < len(rows)]
        support = tableau.basic[tableau.basic >= len(rows)] - len(rows)
        vertex, u = problem.vertex(rows[tight], columns[support]), self.u.copy()
        u[rows], slopes = np.split(tableau.slopes, [len(rows)])
        u[rows[tight]] = vertex.basis.solve((slopes - u[rows] @ A)[support], transposed=True)
        return vertex, u

    def _choose_columns(self) -> Indices:
        """The support and the most promising others, with luck to keep those from being alike."""
        problem, support = self.problem, self.vertex.support
        savings = np.maximum(self.prices - problem.column_high, problem.column_low - self.prices)
        savings *= np.where(savings > 0, self._random.random(len(savings)), 1.0)
        others = np.setdiff1d(np.flatnonzero(problem.lp.counted), support, assume_unique=True)
        others = self._random.permutation(others)
        count = SPARE_COLUMNS + len(support) // 2
        return np.append(support, others[np.argsort(-savings[others])[:count]])

    def _choose_rows(self, columns: Indices) -> Indices:
        """The tight rows, those whose multiplier is out of date, and those likeliest to cross."""
        problem, vertex = self.problem, self.vertex
        chosen = self.u != np.where(vertex.residuals > 0, problem.row_high, problem.row_low)
        swings = self._swings + 0.3 * self._swings.mean() + 1e-100
        distances = np.where(chosen, np.inf, np.abs(vertex.residuals) / swings)
        chosen[np.argsort(distances)[: self._spare_rows]] = True
        # A column moves its own sample most. The intercept's own row is the sum.
        chosen[columns], chosen[vertex.tight] = True, False
        return np.append(vertex.tight, np.flatnonzero(chosen))
