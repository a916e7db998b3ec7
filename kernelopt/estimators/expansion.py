"""What a fitted model keeps: support vectors, and the kernels that have a weight."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelopt.core.errors import InputError
from kernelopt.core.threads import parallel_map, slices
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.estimators.tasks import Plan
from kernelopt.estimators.training import Training
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.tiles import TILE_COLUMNS, TILE_ROWS, VALUE_COST, Samples


class Term(NamedTuple):
    """One kernel, its support vectors as it prepared them, and their coefficients by slot."""

    kernel: Kernel
    samples: Samples
    coef: Matrix


@dataclass(frozen=True, eq=False)
class Expansion:
    """The functions f_t(x) = sum_i sum_j coef_tij k_i(x, x_j) + intercept_t, one for each task.

    A kernel value is computed once, however many tasks share its support vector.

    Attributes
    ----------
    support
        The support vectors' positions in the training set, group by group.
    ends
        Where each group ends in `support`.
    outputs
        For each group, the task of each slot.
    """

    terms: list[Term]
    intercepts: Vector
    support: Indices
    ends: Indices
    outputs: Indices

    @classmethod
    def of(cls, training: Training, plan: Plan, table: Matrix, intercepts: Vector) -> "Expansion":
        """Keep what has a coefficient in a table of shape (kernels, slots, samples)."""
        support = np.flatnonzero(table.any(axis=(0, 1)))
        support = support[np.argsort(plan.groups[support], kind="stable")]
        used = np.flatnonzero(table.any(axis=(1, 2))).tolist()
        # A constant function still needs one kernel and one sample, to check new samples.
        used, kept = (used, support) if used else ([0], np.arange(1))
        # Kernels that share their samples go on doing so. The copy lets go of the other rows.
        shared = {id(training.samples[i]): training.samples[i] for i in used}
        chosen = {key: copy.copy(samples[kept]) for key, samples in shared.items()}
        terms = [
            Term(training.kernels[i], chosen[id(training.samples[i])], table[i][:, kept])
            for i in used
        ]
        ends = np.bincount(plan.groups[support], minlength=len(plan.outputs)).cumsum()
        return cls(terms, intercepts, support, ends, plan.outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expansion, (self.terms, self.intercepts, self.support, self.ends, self.outputs)

    def prepare(self, X: Any) -> list[Samples]:
        """Return new samples as each term's kernel takes them."""
        distinct = {id(term.samples): term for term in self.terms}
        new = {key: term.kernel.prepare(X, term.samples) for key, term in distinct.items()}
        if len(counts := {len(samples) for samples in new.values()}) > 1 or 0 in counts:
            raise InputError(
                f"X holds {sorted(counts)} samples. Give at least one, and the same in every view."
            )
        return [new[id(term.samples)] for term in self.terms]

    def evaluate(
        self, new: list[Samples], finish: Callable[[Matrix], NDArray[Any]] = np.asarray
    ) -> NDArray[Any]:
        """Return finish(values), where the values have one row a sample and one column a task.

        With many classes the values outgrow memory, so they are finished a tile at a time.
        """
        if len(self.intercepts) == 1:
            return finish(_checked(self._one_function(new)[:, None]))

        def finish_tile(rows: slice) -> NDArray[Any]:
            return finish(_checked(self._all_functions([samples[rows] for samples in new])))

        cost = VALUE_COST * TILE_ROWS * len(self.support)
        return np.concatenate(parallel_map(finish_tile, slices(len(new[0]), TILE_ROWS), cost))

    def coefficients(self) -> Matrix:
        """The first kernel's coefficients, one row a task and one column a support vector."""
        coef = np.zeros((len(self.intercepts), len(self.support)))
        for piece, tasks in self._pieces():
            coef[tasks, piece] = self.terms[0].coef[:, piece]
        return coef

    def _one_function(self, new: list[Samples]) -> Vector:
        values = np.full(len(new[0]), self.intercepts[0])
        for term, samples in zip(self.terms, new, strict=True):
            values += term.kernel.multiply(samples, term.samples, term.coef[0])
        return values

    def _all_functions(self, new: list[Samples]) -> Matrix:
        values = np.repeat(self.intercepts[:, None], len(new[0]), axis=1)
        for term, samples, tiles in zip(self.terms, new, self._tiles, strict=True):
            for support, coef, tasks in tiles:
                values[tasks] += coef @ term.kernel.block(samples, support).T
        return values.T

    @cached_property
    def _tiles(self) -> list[list[tuple[Samples, Matrix, Indices]]]:
        pieces = list(self._pieces())
        return [
            [(term.samples[piece], term.coef[:, piece], tasks) for piece, tasks in pieces]
            for term in self.terms
        ]

    def _pieces(self) -> Iterator[tuple[slice, Indices]]:
        for start, end, tasks in zip([0, *self.ends], self.ends, self.outputs, strict=False):
            for piece in slices(end - start, TILE_COLUMNS):
                yield slice(start + piece.start, start + piece.stop), tasks


def _checked(values: Matrix) -> Matrix:
    if not np.isfinite(values).all():
        raise InputError("The kernel overflows on X. Scale X as the training samples were scaled.")
    return values
