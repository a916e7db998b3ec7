"""Least squares on one kernel, where the dual has no bounds and one Newton step solves it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from kernelopt.core.certificate import Certificate
from kernelopt.native.machine import Machine
from kernelopt.native.problem import Method, Request
from kernelopt.native.svm import SVMProblem

# The matrix then takes 0.8 GB. SMO needs none of it.
LARGEST_FACTORISED = 10_000


class FactorisedProblem(SVMProblem):
    uses_blas_threads = True

    def methods(self) -> dict[str, Method]:
        return {"newton": self.newton, **super().methods()}

    def newton(self, request: Request) -> Iterator[Certificate]:
        """One Cholesky factorisation. If rounding leaves a gap, SMO goes on from there."""
        box = self.machine.box
        free, u = np.flatnonzero(box.high), np.zeros(len(box.rows))
        right = np.column_stack([box.targets[free], np.ones(len(free))])
        matrix = box.face(self.machine.bank[0], free).T
        _, solved, failed_at = lapack.dposv(matrix, right, lower=True, overwrite_a=True)
        if not failed_at:
            # The intercept is the multiple of the second column that brings the sum to 0.
            u[free] = solved[:, 0] - solved[:, 0].sum() / solved[:, 1].sum() * solved[:, 1]
        yield self.machine.certify(u, None, np.ones(1))
        yield from self.smo(replace(request, start={"alpha": u}))


def least_squares(machine: Machine) -> SVMProblem:
    small = len(machine.box.rows) <= LARGEST_FACTORISED
    return FactorisedProblem(machine) if small else SVMProblem(machine)
