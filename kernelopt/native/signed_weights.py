"""Bounds for MKL whose weights may be negative, as long as their combination K is PSD.

Feasible multipliers u give a plane targets'u - u'Ku/2 that lies below the objective, and any vector
v gives a cut v'Kv >= 0. Both are affine in the weights, so a small LP bounds the optimum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.optimize

from kernelopt.core import psd
from kernelopt.core.certificate import Certificate
from kernelopt.core.typing import EPSILON, Matrix, Point, Vector
from kernelopt.native.machine import Machine, witness
from kernelopt.native.pencil import Pencil

# PSD matrices of trace 1 lie within sqrt(2) of each other, in the Frobenius norm.
RADIUS = 1.5


class Relaxation(NamedTuple):
    """A lower bound, with the multipliers of the planes and the cuts that prove it."""

    lower: float
    of_planes: Vector
    of_cuts: Vector


@dataclass(frozen=True, eq=False)
class SignedWeights:
    """Weights with sum_i weights_i / caps_i = 1 whose combination of kernels is PSD.

    A point holds "alpha" and "weights", and may hold "coef" and "multiplier": a matrix V for which
    V V' is the multiplier of "K is PSD". Only the directions of its columns matter to the bound.
    """

    machine: Machine
    caps: Vector

    @cached_property
    def pencil(self) -> Pencil:
        return Pencil.of(self.machine.bank)

    @cached_property
    def budget(self) -> float:
        return float((self.caps * self.machine.bank.traces).max())

    @cached_property
    def directions(self) -> Matrix:
        """Columns of changes in the shares, whose matrices are orthonormal and of trace 0.

        A position x stands for the shares even + directions x. Feasible ones have |x| < RADIUS.
        """
        flat = self.pencil.kernels.reshape(len(self.pencil.even), -1)
        differences = (flat - self.pencil.even @ flat).T
        _, R = scipy.linalg.qr(differences, mode="raw", overwrite_a=True, check_finite=False)
        _, lengths, axes = np.linalg.svd(R, full_matrices=False)
        # A kernel within rounding of a combination of the others counts as that combination.
        distinct = lengths > psd.precision(self.machine.bank.combine(self.caps)) / 10
        directions = axes[distinct].T / lengths[distinct]
        return np.asarray(directions - directions.mean(axis=0))

    def weights(self, shares: Vector) -> Vector:
        weights = self.caps.copy()
        weights[self.caps > 0] *= shares
        return weights

    def shares(self, weights: Vector) -> Vector:
        """Feasible shares near any weights."""
        pencil, used = self.pencil, self.caps > 0
        shares: Vector = np.nan_to_num(weights[used], posinf=0, neginf=0).clip(-1e100, 1e100)
        shares = shares / self.caps[used]
        if not shares.sum() > 1e-13 * np.abs(shares).sum():
            return pencil.even
        shares /= shares.sum()
        if psd.has_cholesky(pencil.combine(shares), 2 * pencil.ridge):
            return shares
        return pencil.pull_back(shares, 0.0, 1)[0]

    def repair(self, weights: Vector) -> Vector:
        return self.weights(self.shares(np.asarray(weights, dtype=np.float64)))

    def plane(self, u: Vector) -> Vector:
        """The value at x = 0, then the slopes, of the plane that feasible multipliers give."""
        box = self.machine.box
        coef = box.spread(u, self.machine.bank.size)
        plane: Vector = -self.budget / 2 * self._affine(coef[None], EPSILON)[0]
        plane[0] += box.targets @ u
        return plane

    def cuts(self, vectors: Matrix) -> tuple[Matrix, Matrix]:
        """Scale some rows v so that their cuts read 1 + slopes'x >= 0. Return both."""
        vectors = vectors[np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)]
        vectors = vectors / np.abs(vectors).max(axis=1, keepdims=True)
        cuts = self._affine(vectors, self.pencil.ridge)
        return vectors / np.sqrt(cuts[:, :1]), cuts[:, 1:] / cuts[:, :1]

    def _affine(self, vectors: Matrix, ridge: float) -> Matrix:
        forms = self.pencil.forms(vectors)
        at_even = forms.mean(axis=1) + ridge * (vectors**2).sum(axis=1)
        return np.column_stack([at_even, forms @ self.directions])

    def certify(self, point: Point) -> Certificate:
        machine, weights = self.machine, self.repair(point["weights"])
        certificate = machine.certify(point, weights)
        if certificate.infeasible:
            return certificate
        given = point.get("multiplier", np.empty((machine.bank.size, 0)))
        vectors, cuts = self.cuts(np.asarray(given, dtype=np.float64).T)
        bound = relax(self.plane(machine.box.signs * witness(certificate.point))[None], cuts)
        factor = vectors.T * np.sqrt(bound.of_cuts / self.budget)
        point = {**certificate.point, "multiplier": factor[:, bound.of_cuts > 0]}
        # The machine rounds each form upwards, which under a negative weight is the unsafe way.
        reach = np.sqrt(np.abs(machine.bank.diagonals)) @ np.abs(point["coef"])
        upper = certificate.upper - EPSILON * float(np.minimum(weights, 0.0) @ reach**2)
        return Certificate(point, bound.lower, upper)


def relax(planes: Matrix, cuts: Matrix) -> Relaxation:
    """Bound the highest plane from below, over the positions that the cuts allow.

    The LP solver only suggests multipliers. The bound holds for any that are not negative.
    """
    count, dimension = len(planes), cuts.shape[1]
    unit = float(np.abs(planes[:, 0]).min()) or 1.0
    result = scipy.optimize.linprog(
        np.eye(dimension + 1)[0],
        np.block([[-np.ones((count, 1)), planes[:, 1:] / unit], [np.zeros((len(cuts), 1)), -cuts]]),
        np.append(-planes[:, 0] / unit, np.ones(len(cuts))),
        bounds=[(None, None)] + [(-RADIUS, RADIUS)] * dimension,
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    multipliers = np.eye(1, count + len(cuts))[0]
    if result.success:
        multipliers = np.maximum(-result.ineqlin.marginals, 0.0)
    of_planes, of_cuts = np.split(multipliers / multipliers[:count].sum(), [count])
    of_cuts = unit * of_cuts
    slope = of_planes @ planes[:, 1:] - of_cuts @ cuts
    lower = of_planes @ planes[:, 0] - of_cuts.sum() - RADIUS * np.linalg.norm(slope)
    return Relaxation(float(lower), of_planes, of_cuts)
