"""MKL on the kernels as given, with weights on the simplex or in a p-norm ball."""

from dataclasses import dataclass

import cvxpy as cp

from kernelopt.core.data import Data
from kernelopt.formulations.blocks import p_norm, weighted_svm
from kernelopt.formulations.machine import MarginClassifier, NormBounded
from kernelopt.native.weight_sets import WeightSet, lp_ball


@dataclass
class SimplexMKL(MarginClassifier):
    """MKL over convex combinations of the kernels K_i = L_i L_i', unscaled.

    minimise    sum_i |w_i|^2 / (2 weights_i) + C sum(slack)
    subject to  y (sum_i L_i w_i + intercept) >= 1 - slack,  slack >= 0
                weights >= 0,  sum(weights) = 1

    For fixed weights this is the SVM on sum_i weights_i K_i.

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    """

    def build(self, data: Data) -> cp.Problem:
        weights = cp.Variable(len(data.grams), name="weights", nonneg=True)
        cost, constraints = weighted_svm(data, self.C, weights)
        return cp.Problem(cp.Minimize(cost), [cp.sum(weights) == 1, *constraints])

    def weight_set(self, data: Data) -> WeightSet:
        return lp_ball(1, len(data.grams))


@dataclass
class LpMKL(NormBounded, MarginClassifier):
    """MKL with weights in a p-norm ball, on the kernels K_i = L_i L_i', unscaled.

    minimise    sum_i |w_i|^2 / (2 weights_i) + C sum(slack)
    subject to  y (sum_i L_i w_i + intercept) >= 1 - slack,  slack >= 0
                weights >= 0,  |weights|_p <= 1

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    p
        From 1, which keeps few kernels, to `inf`, which is their plain sum.
    """

    p: float = 2.0

    def build(self, data: Data) -> cp.Problem:
        weights = cp.Variable(len(data.grams), name="weights", nonneg=True)
        cost, constraints = weighted_svm(data, self.C, weights)
        return cp.Problem(cp.Minimize(cost), [p_norm(weights, self.p) <= 1, *constraints])
