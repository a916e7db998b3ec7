"""Multiclass MKL: several binary tasks that share one vector of kernel weights."""

from dataclasses import dataclass, replace
from itertools import combinations

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from kernelopt.core.checks import check_number, real_array
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.solution import Solution
from kernelopt.core.typing import Matrix
from kernelopt.formulations.blocks import factors, p_norm, sample_costs
from kernelopt.formulations.machine import NormBounded
from kernelopt.native.box import Box, Hinge
from kernelopt.native.boxes import Tasks


@dataclass
class SharedMKL(NormBounded):
    """MKL for several binary tasks t on the kernels K_i = L_i L_i', with one vector of weights.

    minimise    sum_t [ sum_i |w_it|^2 / (2 weights_i) + C sum(slack_t) ]
    subject to  y_t (sum_i L_i w_it + intercept_t) >= 1 - slack_t,  slack_t >= 0
                weights >= 0,  |weights|_p <= 1

    `Data` holds the labels of two or more classes, of any type. In the solution, "coef" has one
    row a task and one column a sample, and "intercept" one entry a task. To predict, take
    `SharedMKL.split(solution)`: one ordinary solution a task, positive on that task's +1 side.

    Parameters
    ----------
    C
        The price of slack.
    p
        From 1, which keeps few kernels, to `inf`, which is their plain sum.
    tasks
        With the classes in sorted order: "ovr" sets each class (+1) against the rest. "ovo" sets
        class j (+1) against class i for (i, j) = (0, 1), (0, 2), ..., (1, 2), .... Two classes
        make one task either way. Or a matrix with one row a task and one column a class, holding
        -1, +1, or 0 to leave the class out.
    """

    C: float = 1.0
    p: float = 2.0
    tasks: str | ArrayLike = "ovr"

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("C", self.C, above=0)
        if isinstance(self.tasks, str) and self.tasks not in ("ovr", "ovo"):
            raise InputError(f"tasks must be 'ovr', 'ovo' or a matrix; got {self.tasks!r}.")

    def prepare(self, data: Data) -> Data:
        data = super().prepare(data)
        self.box(data)  # Refuses labels that do not suit the tasks.
        return data

    def build(self, data: Data) -> cp.Problem:
        tasks, roots = self.box(data), factors(data)
        weights = cp.Variable(len(roots), name="weights", nonneg=True)
        w = [cp.Variable((L.shape[1], len(tasks.boxes))) for L in roots]
        intercept = cp.Variable(len(tasks.boxes), name="intercept")
        outputs = np.hstack(roots) @ cp.vstack(w)
        f = cp.hstack([outputs[task.rows, t] + intercept[t] for t, task in enumerate(tasks.boxes)])
        slack, ratios = cp.Variable(len(tasks.rows), nonneg=True), cp.Variable(len(w))
        constraints = [
            (cp.multiply(tasks.signs, f) >= 1 - slack).set_label("alpha"),
            cp.hstack([cp.quad_over_lin(w_i, weights[i]) for i, w_i in enumerate(w)]) <= ratios,
            p_norm(weights, self.p) <= 1,
        ]
        loss = sample_costs(data, self.C)[tasks.rows] @ slack
        return cp.Problem(cp.Minimize(cp.sum(ratios) / 2 + loss), constraints)

    def codes(self, classes: int) -> Matrix:
        """`tasks` as a matrix, for this many classes."""
        each = np.eye(classes)
        if isinstance(self.tasks, str):
            if self.tasks == "ovr" and classes > 2:
                return 2 * each - 1
            return np.array([each[j] - each[i] for i, j in combinations(range(classes), 2)])
        codes = real_array("tasks", self.tasks).astype(np.float64)
        if codes.shape[1:] != (classes,) or not codes.size or not np.isin(codes, (-1, 0, 1)).all():
            raise InputError(
                f"tasks must have one row a task and a column for each of the {classes} classes, "
                f"holding -1, 0 or +1; got {self.tasks!r}."
            )
        return codes

    def box(self, data: Data) -> Tasks:
        try:
            classes, numbers = np.unique(data.y, return_inverse=True)
        except TypeError as error:
            raise InputError("y mixes labels of different types; use one type.") from error
        if len(classes) < 2:
            raise InputError(f"SharedMKL needs two or more classes; y holds {classes.tolist()}.")
        costs, boxes = sample_costs(data, self.C), []
        for index, code in enumerate(self.codes(len(classes))):
            y = code[numbers]
            if not (costs[y > 0].any() and costs[y < 0].any()):
                raise InputError(
                    f"Task {index}, {classes[code > 0].tolist()} against "
                    f"{classes[code < 0].tolist()}, needs samples of positive weight on both sides."
                )
            rows = np.flatnonzero(y)
            # A plain box: Hinge would rescale each task's predictor, but they share one norm.
            hinge = Hinge.of(y[rows], costs[rows])
            boxes.append(Box(hinge.targets, hinge.low, hinge.high, hinge.signs, rows))
        return Tasks.of(boxes)

    @staticmethod
    def split(solution: Solution) -> list[Solution]:
        """One solution a task, which can predict. Each keeps the whole problem's bounds."""
        shared = {"weights": solution["weights"]}
        return [
            replace(solution, variables={**shared, "coef": coef, "intercept": float(intercept)})
            for coef, intercept in zip(solution["coef"], solution["intercept"], strict=True)
        ]
