"""The SVM on a kernel that is known only roughly."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from kernelopt.core.checks import check_number
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Point, Vector
from kernelopt.formulations.blocks import dual_box, factors, p_norm
from kernelopt.formulations.machine import MarginClassifier
from kernelopt.native.weight_sets import Perturbation, WeightSet, conjugate


@dataclass
class SVMRobust(MarginClassifier):
    """The SVM's dual in the worst case of K_0 + sum_i eta_i K_i, for eta >= 0 and |eta|_p <= rho.

    maximise    sum(alpha) - u'K_0 u / 2 - rho |t|_q / 2,  where u = y * alpha and 1/p + 1/q = 1
    subject to  u'K_i u <= t_i  for each perturbation
                0 <= alpha <= C,  sum(u) = 0

    The first matrix in the data is the nominal kernel K_0, and the others are the perturbations.
    "weights" holds 1 and then the worst eta, and the predictor uses that kernel.

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    rho
        The radius of the uncertainty.
    p
        Its norm, from 1 to `inf`.
    """

    rho: float = 1.0
    p: float = 2.0

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("rho", self.rho, above=0)
        check_number("p", self.p, at_least=1, allow_inf=True)

    def prepare(self, data: Data) -> Data:
        data = super().prepare(data)
        if len(data.grams) < 2:
            raise InputError(
                "SVMRobust takes the nominal kernel and then at least one perturbation, as in "
                "Data([K_0, K_1], y), but the data holds one matrix. For that, use SVMDual."
            )
        return data

    def build(self, data: Data) -> cp.Problem:
        alpha, u, box = dual_box(data, self.C)
        nominal, *forms = (cp.sum_squares(L.T @ u) for L in factors(data))
        t = cp.Variable(len(forms), name="t")
        worst = nominal + self.rho * p_norm(t, conjugate(self.p))
        bounded = (cp.hstack(forms) <= t).set_label("half_eta")
        return cp.Problem(cp.Maximize(cp.sum(alpha) - worst / 2), [bounded, *box])

    def weight_set(self, data: Data) -> WeightSet:
        return Perturbation(self.p, self.rho, len(data.grams))

    def read_weights(self, data: Data, values: Point) -> Vector:
        return np.append(1.0, 2 * values["half_eta"])
