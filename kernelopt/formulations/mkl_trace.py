"""MKL with non-negative weights under a trace budget, in three equivalent forms.

All solve  min SVM(sum_i weights_i K_i)  subject to  weights >= 0,  sum_i weights_i trace(K_i) = c.
The builders rescale each kernel to the trace c, which conic solvers need to stay accurate, so
their own weights lie on the simplex.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from kernelopt.core.checks import check_number
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Matrix, Point, Vector
from kernelopt.formulations.blocks import dual_box, factors, feature_weights, hinge
from kernelopt.formulations.machine import MarginClassifier
from kernelopt.native.weight_sets import Budget, WeightSet


@dataclass
class TraceBudget(MarginClassifier):
    """MKL whose learned kernel has a given trace."""

    trace: float | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.trace is not None:
            check_number("trace", self.trace, above=0)

    def budget(self, data: Data) -> float:
        return data.size if self.trace is None else self.trace

    def caps(self, data: Data) -> Vector:
        """The weight at which each kernel alone spends the budget; 0 for a kernel of zeros."""
        traces = data.grams.traces
        if not traces.max() > 0:
            raise InputError("Every kernel matrix is zero, so none can have the trace asked for.")
        return self.budget(data) / np.where(traces > 0, traces, np.inf)

    def scaled_factors(self, data: Data) -> list[Matrix]:
        return [np.sqrt(cap) * L for cap, L in zip(self.caps(data), factors(data), strict=True)]

    def weight_set(self, data: Data) -> WeightSet:
        return Budget(self.caps(data))

    def read_weights(self, data: Data, values: Point) -> Vector:
        # The shares are known only up to a common factor, which the budget then fixes.
        return np.asarray(self.caps(data) * values["shares"])


@dataclass
class MKLQCQP(TraceBudget):
    """MKL as a quadratically constrained program, with u = y * alpha.

    maximise    sum(alpha) - t / 2
    subject to  u'K_i u * trace / trace(K_i) <= t  for each kernel
                0 <= alpha <= C,  sum(u) = 0

    The multipliers of the quadratic constraints give the kernel weights.

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    trace
        The trace of the learned kernel; by default the number of samples.
    """

    def build(self, data: Data) -> cp.Problem:
        alpha, u, box = dual_box(data, self.C)
        t = cp.Variable(name="t")
        forms = cp.hstack([cp.sum_squares(L.T @ u) for L in self.scaled_factors(data)])
        objective = cp.Maximize(cp.sum(alpha) - t / 2)
        return cp.Problem(objective, [(forms <= t).set_label("shares"), *box])


@dataclass
class MKLSOCP(TraceBudget):
    """MKL as a second-order cone program, with K_i = L_i L_i' and u = y * alpha.

    maximise    sum(alpha) - s^2 / 2
    subject to  |L_i'u| * sqrt(trace / trace(K_i)) <= s  for each kernel
                0 <= alpha <= C,  sum(u) = 0

    The multipliers of the cones give the kernel weights. Conic solvers do best on this form.

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    trace
        The trace of the learned kernel; by default the number of samples.
    """

    def build(self, data: Data) -> cp.Problem:
        alpha, u, box = dual_box(data, self.C)
        s = cp.Variable(name="s")
        norms = cp.hstack([cp.norm(L.T @ u) for L in self.scaled_factors(data)])
        objective = cp.Maximize(cp.sum(alpha) - cp.square(s) / 2)
        return cp.Problem(objective, [(norms <= s).set_label("shares"), *box])


@dataclass
class BlockL1MKL(TraceBudget):
    """MKL as a primal with one block of features for each kernel, scaled to the trace.

    minimise    (sum_i |w_i|)^2 / 2 + C sum(slack)
    subject to  y (sum_i L_i w_i + intercept) >= 1 - slack,  slack >= 0

    The sum of norms switches whole blocks off; each |w_i| gives its kernel's weight.

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    trace
        The trace of the learned kernel; by default the number of samples.
    """

    def build(self, data: Data) -> cp.Problem:
        w, outputs = feature_weights(self.scaled_factors(data))
        norms = cp.Variable(len(w), name="shares")
        loss, margins = hinge(data, self.C, outputs)
        cones = cp.hstack([cp.norm(w_i) for w_i in w]) <= norms
        return cp.Problem(cp.Minimize(cp.square(cp.sum(norms)) / 2 + loss), [cones, *margins])
