"""How a fit divides into solves: one, one for each class, or one for each pair of classes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelopt.core.typing import Indices, Matrix, Vector


class Task(NamedTuple):
    """One solve: its samples, in rising order, with their targets and weights if any."""

    rows: Indices
    y: Vector | None
    sample_weight: Vector | None

    def without(self, left_out: NDArray[Any]) -> "Task":
        """Return the task without the samples that a mask over the training set marks."""
        kept = ~left_out[self.rows]
        y, weight = (None if each is None else each[kept] for each in self[1:])
        return Task(self.rows[kept], y, weight)


@dataclass(frozen=True, eq=False)
class Plan:
    """The tasks, and a compact table for their coefficients.

    Against each other, 26 classes make 325 tasks, but a sample takes part in only 25. So its
    coefficients fill 25 slots, and its group says which task each slot belongs to.

    Attributes
    ----------
    groups
        The group of each training sample.
    outputs
        For each group, the task of each slot.
    """

    tasks: list[Task]
    groups: Indices
    outputs: Indices

    @classmethod
    def single(cls, count: int, y: Vector | None, sample_weight: Vector | None) -> "Plan":
        task = Task(np.arange(count), y, sample_weight)
        return cls([task], np.zeros(count, dtype=np.intp), np.zeros((1, 1), dtype=np.intp))

    def table(self, coefs: list[Matrix]) -> Matrix:
        """Lay each task's (kernels, its samples) array out as (kernels, slots, all samples)."""
        table = np.zeros((len(coefs[0]), self.outputs.shape[1], len(self.groups)))
        for index, (task, coef) in enumerate(zip(self.tasks, coefs, strict=True)):
            slots = (self.outputs == index).argmax(axis=1)
            table[:, slots[self.groups[task.rows]], task.rows] = coef
        return table


@dataclass(frozen=True)
class Contests:
    """The two-class problems that settle between some classes."""

    classes: int
    pairwise: bool

    @cached_property
    def sides(self) -> Matrix:
        """One row a contest: +1 or -1 for each class that takes part, and 0 for the others."""
        each = np.eye(self.classes)
        if self.classes == 2:
            return np.array([[-1.0, 1.0]])
        if self.pairwise:
            return np.array([first - second for first, second in combinations(each, 2)])
        return 2 * each - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Contests, (self.classes, self.pairwise)

    def plan(self, codes: Indices, sample_weight: Vector | None) -> Plan:
        """`codes` numbers each sample's class; -1 marks a sample that takes no part."""
        tasks, taking_part = [], codes >= 0
        for sides in self.sides:
            rows = np.flatnonzero((sides != 0)[codes] & taking_part)
            weight = None if sample_weight is None else sample_weight[rows]
            tasks.append(Task(rows, sides[codes[rows]], weight))
        outputs = np.nonzero(self.sides.T)[1].reshape(self.classes, -1)
        return Plan(tasks, codes.clip(min=0), outputs)

    def votes(self, values: Matrix) -> Matrix:
        """Count the contests that each class wins."""
        return np.asarray((values > 0) @ self.sides + (self.sides < 0).sum(axis=0))

    def scores(self, values: Matrix) -> Matrix:
        """Score each class. Between pairs, the margins only break ties, as in scikit-learn."""
        if self.classes == 2:
            return values @ self.sides
        if not self.pairwise:
            return values
        margins = values @ self.sides
        return np.asarray(self.votes(values) + margins / (3 * (np.abs(margins) + 1)))
