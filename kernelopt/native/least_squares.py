"""Least squares on one kernel, where the dual has no bounds and one Newton step solves it."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from kernelopt.core.certificate import Certificate
from kernelopt.native.machine import Machine
from kernelopt.native.problem import Method, Request
from kernelopt.native.svm import SVMProblem

# The matrix then takes 0.8 GB. SMO needs none of it.
LARGEST_FACTORISED = 10_000
# SMO goes first on this many samples or more, unless C k(x, x) is above STIFF.
SMALL = 2_000
STIFF = 10.0


class FactorisedProblem(SVMProblem):
    @property
    def uses_blas_threads(self) -> bool:  # type: ignore[override]
        """Whether factorising should beat SMO, which is quick if the softness is large."""
        box = self.machine.box
        stiffness = self.machine.lengths.mean() ** 2 / np.mean(box.drag(box.signs))
        return bool(len(box.rows) < SMALL or stiffness > STIFF)

    def methods(self) -> dict[str, Method]:
        order = ["newton", "smo"] if self.uses_blas_threads else ["smo", "newton"]
        return {name: getattr(self, name) for name in order}

    def newton(self, request: Request) -> Iterator[Certificate]:
        """One Cholesky factorisation. Any gap that it leaves is rounding, which no step can cut."""
        box = self.machine.box
        free, u = np.flatnonzero(box.high), np.zeros(len(box.rows))
        right = np.column_stack([box.targets[free], np.ones(len(free))])
        matrix = box.face(self.machine.bank[0], free).T
        _, solved, failed_at = lapack.dposv(matrix, right, lower=True, overwrite_a=True)
        if not failed_at:
            # The intercept is the multiple of the second column that brings the sum to 0.
            u[free] = solved[:, 0] - solved[:, 0].sum() / solved[:, 1].sum() * solved[:, 1]
        yield self.machine.certify({"alpha": u}, np.ones(1))


def least_squares(machine: Machine) -> SVMProblem:
    small = len(machine.box.rows) <= LARGEST_FACTORISED
    return FactorisedProblem(machine) if small else SVMProblem(machine)
