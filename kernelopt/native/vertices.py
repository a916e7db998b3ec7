"""An LP machine in the form that the simplex method takes, and its vertices."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from kernelopt.core.typing import Indices, Matrix, Point, Vector
from kernelopt.native.lp import KernelLP
from kernelopt.native.simplex import Basis


@dataclass(frozen=True, eq=False)
class Vertex:
    """The point at which the `tight` rows have no residual, and only the `support` is in use."""

    tight: Indices
    support: Indices
    basis: Basis
    x: Vector
    residuals: Vector
    value: float


class Bordered:
    """The LP with finite slopes, on the symmetric matrix A = [K / unit, 1; 1', 0].

    The last column is the intercept's, and the last row sums the coefficients. A constraint
    becomes a slope too steep to be worth climbing. The targets are jittered, so that ties do not
    stall the simplex method. Each `stage` brings both closer to the true problem.
    """

    def __init__(self, lp: KernelLP, stage: int) -> None:
        self.lp, box = lp, lp.box
        self.last, self.size = len(box.rows), len(box.rows) + 1
        self.unit = float(np.mean(lp.lengths**2)) or 1.0
        cap = 1e4 ** (stage + 1) / self.unit if box.unbounded else np.inf
        low, high = box.low.clip(min=-cap), box.high.clip(max=cap)
        wall = (1 + 2 * (high - low).sum() * lp.lengths.max() ** 2) / self.unit
        self.row_low = np.append(low, -wall * lp.sums_to_one)
        self.row_high = np.append(high, wall * lp.sums_to_one)
        self.column_low, self.column_high = (
            np.append((slopes / self.unit).clip(-2 * wall, 2 * wall), 0.0)
            for slopes in lp.coef_slopes()
        )
        self.targets = np.append(box.targets, 1.0)
        jitter = np.random.default_rng(0).uniform(-1, 1, self.size)
        self.jittered = self.targets + 1e-9 * 0.1**stage * jitter

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        A = self.lp.gram.block(rows % self.last, columns % self.last)
        A /= self.unit
        A[rows == self.last] = columns != self.last
        A[:, columns == self.last] = (rows != self.last)[:, None]
        return A

    def dot(self, vector: Vector) -> Vector:
        return np.append(self.lp.product(vector[:-1]) / self.unit + vector[-1], vector[:-1].sum())

    def vertex(self, tight: Indices, support: Indices) -> Vertex:
        basis, x = Basis(self.block(tight, support)), np.zeros(self.size)
        x[support] = np.nan_to_num(basis.solve(self.jittered[tight])).clip(-1e100, 1e100)
        residuals = self.jittered - self.dot(x)
        residuals[tight] = 0.0
        value = np.maximum(self.row_low * residuals, self.row_high * residuals).sum()
        value += np.maximum(self.column_low * x, self.column_high * x).sum()
        return Vertex(tight, support, basis, x, residuals, float(value))

    def coefficients(self, vertex: Vertex) -> Vector:
        """The vertex without its jitter, as feasible coefficients on the caller's matrix."""
        x = np.zeros(self.size)
        x[vertex.support] = vertex.basis.solve(self.targets[vertex.tight])
        x[np.abs(x) < 1e-14 * np.abs(x).max()] = 0.0
        return self.lp.repair(x[:-1] / self.unit)

    def vertex_near(self, point: Point | None) -> Vertex:
        """The vertex that an earlier solution suggests, if it beats the intercept alone."""
        cold = self.vertex(np.array([self.lp.counted.argmax()]), np.array([self.last]))
        if point is None:
            return cold
        coef = point["coef"][: self.last]
        support = np.flatnonzero(np.abs(coef) > 1e-7 * np.abs(coef).max())
        distances = np.abs(self.targets[:-1] - self.lp.product(coef) - point["intercept"])
        distances = np.append(distances, 0.0) + 1e-6 * distances.mean() + 1e-100
        rows = np.flatnonzero(self.row_high > self.row_low)
        rows = rows[np.argsort(distances[rows])[: 2 * len(support) + 2]]
        # Pivoting finds independent columns, then independent rows, the nearest first.
        support = np.append(self.last, support)
        A = self.block(rows, support)
        A[:, 0] *= 10 * np.abs(A).max()  # The intercept must be among them.
        R, order = scipy.linalg.qr(A, mode="r", pivoting=True)
        A[:, 0] = rows != self.last
        kept = order[: np.count_nonzero(np.abs(R.diagonal()) > 1e-13 * abs(R[0, 0]))]
        _, order = scipy.linalg.qr(A[:, kept].T / distances[rows], mode="r", pivoting=True)
        warm = self.vertex(rows[order[: len(kept)]], support[kept])
        return warm if warm.value < cold.value or self.lp.sums_to_one else cold
