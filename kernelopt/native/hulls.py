"""The nearest points of two reduced convex hulls, with u = y * alpha.

minimise    u'Ku / 2
subject to  0 <= alpha <= caps,  alpha sums to 1 in each class
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelopt.core.certificate import Certificate
from kernelopt.core.gram import Gram
from kernelopt.core.typing import EPSILON, Mask, Vector
from kernelopt.core.weighted_sum import WeightedSum
from kernelopt.native.box import Box
from kernelopt.native.boxes import reduced_hull
from kernelopt.native.machine import Machine
from kernelopt.native.problem import Method, NativeProblem, Request
from kernelopt.native.smo import SMO

# Hulls can overlap. This share of the terms of u'Ku is then the gap's scale.
FLOOR = 1e-7
# The penalty on the second equality, in units of the mean k(x, x).
STIFFNESS = 10.0


@dataclass(frozen=True)
class HullProblem(NativeProblem):
    """`machine` is the SVM whose costs are the caps, and `labels` is the matrix y y'."""

    machine: Machine
    labels: Gram

    @cached_property
    def hulls(self) -> list[tuple[Mask, Box]]:
        y, caps = self.machine.box.signs, self.machine.box.high - self.machine.box.low
        return [(y == label, reduced_hull(caps[y == label], 1.0)) for label in (1, -1)]

    def methods(self) -> dict[str, Method]:
        return {"smo": self.smo}

    def smo(self, request: Request) -> Iterator[Certificate]:
        """SMO keeps sum(u) = 0, and an augmented Lagrangian brings y'u to 2."""
        gram, y = self.machine.bank[0], self.machine.box.signs
        penalty = STIFFNESS * (gram.trace / gram.size or 1.0)
        diagonal = gram.diagonal + penalty * self.labels.diagonal
        stiff = WeightedSum([(1.0, gram), (penalty, self.labels)], diagonal, 0.0)
        box = replace(self.machine.box, targets=2 * penalty * y)
        u, _ = self.machine.start(request.start)
        smo = SMO(stiff, box, u, stiff.dot(box.spread(u, gram.size), box.rows))
        while True:
            improvable = smo.sweep(request.deadline)
            yield self.certify(y * smo.u)
            shortfall = 2 - y @ smo.u
            if not improvable and abs(shortfall) < 1e-14:
                return
            box = replace(box, targets=box.targets + penalty * shortfall * y)
            smo = SMO(stiff, box, smo.u, smo.outputs)

    def certify(self, alpha: Vector) -> Certificate:
        """The points are |w| apart. The hulls are at least as far apart as their shadows on w."""
        machine, y, alpha = self.machine, self.machine.box.signs, np.array(alpha, dtype=np.float64)
        for members, hull in self.hulls:
            alpha[members] = hull.repair(alpha[members])
        response = machine.respond(y * alpha)
        outputs, square = response.outputs[0], float(response.largest_forms[0])
        error = EPSILON * response.reach[0] * machine.lengths[0]
        # The one-class loss of some outputs is minus their least mean over the hull.
        margins = y * outputs
        apart = -sum(hull.fit(margins[own], 0.0, error[own]).value for own, hull in self.hulls)
        lower = apart**2 / square / 2 if apart > 0 else 0.0
        floor = FLOOR * float(response.reach[0]) ** 2
        point = {"alpha": alpha, "distance": float(np.sqrt(response.forms[0]))}
        if lower > 0 or square / 2 > floor:  # Otherwise w is only rounding, and has no direction.
            point["coef"] = machine.box.spread(response.u, machine.bank.size)
            point["intercept"] = -float(alpha @ outputs) / 2
        return Certificate(point, lower, square / 2, floor)
