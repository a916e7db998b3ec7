"""MKL over groups of kernels: sparse within a group, not sparse across groups."""

import math
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import scipy.linalg

from kernelopt.core import psd
from kernelopt.core.certificate import Certificate
from kernelopt.core.checks import check_number
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.typing import EPSILON, Indices, Matrix, Point, Vector
from kernelopt.formulations.blocks import factors, feature_weights, hinge, p_norm
from kernelopt.formulations.machine import MarginClassifier
from kernelopt.native.geometry import Simplices, norm
from kernelopt.native.weight_sets import GroupSum, Hierarchy, WeightSet


@dataclass
class HierarchicalMKL(MarginClassifier):
    """MKL that selects within each group j of kernels K_jk = L_jk L_jk', and keeps every group.

    minimise    |s|_2q^2 / 2 + C sum(slack),  where s_j = sum_k |w_jk|
    subject to  y (sum_jk L_jk w_jk + intercept) >= 1 - slack,  slack >= 0

    At q = inf a group of low rank can be part of the predictor with no finite weight. Its weights
    are then reported as inf, and the variable "kernel_coef" holds coefficients for each kernel.

    Parameters
    ----------
    C
        The price of slack. `inf` is the hard margin.
    q
        From 1, which adds one convex combination a group, to `inf`, which evens the groups out.
    groups
        A group label for each kernel; by default each kernel is its own group.
    """

    q: float = 2.0
    groups: Sequence[Hashable] | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("q", self.q, at_least=1, allow_inf=True)

    def build(self, data: Data) -> cp.Problem:
        w, outputs = feature_weights(factors(data))
        s = Simplices(self._group_numbers(data)).membership @ cp.hstack([cp.norm(x) for x in w])
        loss, margins = hinge(data, self.C, outputs)
        return cp.Problem(cp.Minimize(cp.square(p_norm(s, 2 * self.q)) / 2 + loss), margins)

    def _group_numbers(self, data: Data) -> Indices:
        labels = range(len(data.grams)) if self.groups is None else self.groups
        numbers: dict[Hashable, int] = {}
        try:
            groups = [numbers.setdefault(label, len(numbers)) for label in labels]
        except TypeError:
            groups = []
        if len(groups) != len(data.grams) or isinstance(labels, Mapping | Set):
            raise InputError(
                f"groups must give one label for each of the {len(data.grams)} kernels, such as "
                f"[0, 0, 1, 1] for two groups of two; got {self.groups!r}."
            )
        return np.array(groups)

    def weight_set(self, data: Data) -> WeightSet:
        groups = self._group_numbers(data)
        return GroupSum(groups) if self.q == 1 else Hierarchy(groups, self.q)

    def read_weights(self, data: Data, values: Point) -> Vector:
        machine = self.machine(data)
        lengths = np.array([np.linalg.norm(values[f"w{i}"]) for i in range(len(data.grams))])
        position = machine.weight_set.position(lengths)
        forms = machine.respond(machine.box.repair(data.y * values["alpha"])).forms
        return machine.weight_set.scales(position, forms) * position

    def recover(self, data: Data, values: Point) -> Point:
        point = super().recover(data, values)
        if self.q > 1:
            # Large weights magnify any error in alpha, so keep the solver's own predictor too.
            point["kernel_coef"] = np.zeros((len(data.grams), data.size))
            for i, L in enumerate(factors(data)):
                coef = scipy.linalg.lstsq(L.T, values[f"w{i}"], lapack_driver="gelsy")[0]
                point["kernel_coef"][i, : data.labelled] = coef
        return point

    def certify(self, data: Data, point: Point) -> Certificate:
        certificate = super().certify(data, point)
        if self.q == 1 or certificate.infeasible:
            return certificate
        if "kernel_coef" in point:
            separate = self._with_separate_coefficients(data, certificate, point["kernel_coef"])
            certificate = min(certificate, separate, key=lambda each: each.upper)
        return self._with_infinite_weights(data, certificate) if self.q == math.inf else certificate

    def _part_norms(self, data: Data, coefs: Matrix) -> tuple[Matrix, Vector]:
        """The outputs K_jk coef_jk and the norms |w_jk|, with an allowance for rounding."""
        outputs = np.array([gram.dot(coef) for gram, coef in zip(data.grams, coefs, strict=True)])
        reach = (np.sqrt(np.abs(data.grams.diagonals)) * np.abs(coefs)).sum(axis=1)
        return outputs, np.sqrt(np.abs((outputs * coefs).sum(axis=1)) + EPSILON * reach**2)

    def _with_separate_coefficients(
        self, data: Data, shared: Certificate, coefs: Matrix
    ) -> Certificate:
        psd.check_each(data.grams)
        coefs = np.where(np.isfinite(coefs), coefs, 0.0)
        outputs, lengths = self._part_norms(data, coefs)
        regulariser = norm(Simplices(self._group_numbers(data)).sums(lengths), 2 * self.q) ** 2 / 2
        fit = self.machine(data).box.fit(outputs.sum(axis=0)[: data.labelled], regulariser)
        point = {**shared.point, "kernel_coef": fit.scale * coefs, "intercept": fit.intercept}
        return replace(shared, point=point, upper=fit.value)

    def _with_infinite_weights(self, data: Data, certificate: Certificate) -> Certificate:
        """Mark the groups whose weight grows without limit as the gap closes.

        At the optimum, a group's multiplier 1 / weight and its slack below the largest group norm
        cannot both be positive. Near it, whichever is far the smaller is the one that vanishes.
        """
        point, simplices = certificate.point, Simplices(self._group_numbers(data))
        weights = point["weights"]
        if simplices.sums(weights).max() < 100:
            return certificate
        coefs = point.get("kernel_coef", np.outer(weights, point["coef"]))
        norms = simplices.sums(self._part_norms(data, coefs)[1])
        slack = 1 - norms / (norms.max() or 1.0)
        infinite = (simplices.sums(weights) * slack > 10)[simplices.groups]
        if not infinite.any():
            return certificate
        used = simplices.normalise(weights) > 1e-6
        weights = np.where(infinite, np.where(used, np.inf, 0.0), weights)
        return replace(certificate, point={**point, "weights": weights, "kernel_coef": coefs})
