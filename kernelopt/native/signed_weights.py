"""Bounds for MKL whose weights may be negative, as long as their combination is PSD."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg

from kernelopt.core import psd
from kernelopt.core.certificate import Certificate
from kernelopt.core.typing import Matrix, Point, Vector
from kernelopt.native.machine import Machine


@dataclass(frozen=True, eq=False)
class SignedWeights:
    """Weights with sum_i weights_i / caps_i = 1 whose combination of kernels is PSD.

    A point holds "alpha" and "weights", and may hold "coef" and "multiplier": the top-left block
    of the semidefinite constraint's multiplier, which is at least uu'/2.
    """

    machine: Machine
    caps: Vector

    @cached_property
    def _span(self) -> Matrix:
        """Orthonormal rows that span the kernels, each flattened."""
        kernels = zip(self.caps, self.machine.bank, strict=True)
        flat = np.array([cap * gram.dense().ravel() for cap, gram in kernels])
        return np.asarray(scipy.linalg.orth(flat.T, rcond=1e-12).T)

    def repair(self, weights: Vector) -> Vector:
        """Meet the budget, then mix in as little of the even combination as makes a PSD matrix."""
        bank, even = self.machine.bank, self.caps / np.count_nonzero(self.caps)
        weights = np.where(np.isfinite(weights) & (self.caps > 0), weights, 0.0)
        spent = (weights @ bank.traces) / (even @ bank.traces)
        if spent > 0:
            for share in [0.0, *np.geomspace(1e-14, 0.9, 40)]:
                mixed = (1 - share) * weights / spent + share * even
                combined = bank.combine(mixed)
                # Far stricter than for input: negative weights could otherwise exploit the slack.
                allowance = 1e-4 * psd.precision(combined) * combined.trace
                if psd.has_cholesky(combined.upper_triangle(), allowance):
                    return np.asarray(mixed)
        return even

    def certify(self, point: Point) -> Certificate:
        psd.check_each(self.machine.bank)
        weights = self.repair(np.asarray(point["weights"], dtype=np.float64))
        certificate = self.machine.certify(point["alpha"], point.get("coef"), weights)
        if certificate.infeasible:
            return certificate
        u = self.machine.box.signs * certificate.point["alpha"]
        return replace(certificate, lower=self._lower_bound(u, point.get("multiplier")))

    def _lower_bound(self, u: Vector, multiplier: Matrix | None) -> float:
        """Bound u'Ku/2 <= <K, B> over feasible K, for any B with B - uu'/2 PSD.

        K sees only the part of B in the span of the kernels. Taking from B the multiple of I that
        best explains that part leaves a remainder, which costs at most its largest eigenvalue.
        """
        bank, box = self.machine.bank, self.machine.box
        coef = box.spread(u, bank.size)
        B = np.outer(coef, coef) / 2
        if multiplier is not None and np.isfinite(multiplier).all():
            values, vectors = scipy.linalg.eigh(self._on_range(multiplier - B))
            B += (vectors * np.maximum(values, 0)) @ vectors.T
        seen, identity = self._span @ B.ravel(), self._span @ np.eye(bank.size).ravel()
        level = (seen @ identity) / (identity @ identity)
        remainder = ((seen - level * identity) @ self._span).reshape(B.shape)
        budget = (self.caps * bank.traces).max()
        return float(box.targets @ u - budget * (level + scipy.linalg.eigvalsh(remainder)[-1]))

    def _on_range(self, matrix: Matrix) -> Matrix:
        """Drop the part in the kernels' common null space, about which they say nothing."""
        basis = scipy.linalg.orth(psd.factor(self.machine.bank.combine(self.caps)))
        return np.asarray(basis @ (basis.T @ (matrix + matrix.T) @ basis / 2) @ basis.T)
