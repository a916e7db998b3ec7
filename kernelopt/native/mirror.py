"""Mirror descent: one loop, with the geometry and the step rule as separate parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from kernelopt.core.typing import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The objective at one position.

    Attributes
    ----------
    uncertainty
        How far the true value may lie above `value`, when it comes from an inexact solve.
    curvature
        Computes a matrix R whose R'R is the Hessian.
    """

    position: Vector
    value: float
    gradient: Vector
    uncertainty: float = 0.0
    curvature: Callable[[], Matrix] | None = None


Result = TypeVar("Result")


class StepRule(ABC, Generic[Result]):
    """Where to look next, and whether to move there."""

    @abstractmethod
    def propose(self, current: Result) -> Vector:
        """Return the next position to evaluate."""

    def accepts(self, current: Result, trial: Result) -> bool:
        """Learn from the trial, and say whether it becomes the current point."""
        return True


def mirror_descent(
    evaluate: Callable[[Vector], Result], rule: StepRule[Result], start: Vector
) -> Iterator[Result]:
    """Yield every evaluation, accepted or not, for as long as the caller wants more."""
    current = evaluate(start)
    yield current
    while True:
        trial = evaluate(rule.propose(current))
        yield trial
        if rule.accepts(current, trial):
            current = trial
