"""What a formulation reduces to, so that hand-written solvers can take it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from kernelopt.core.certificate import Certificate
from kernelopt.core.typing import Point


@dataclass(frozen=True)
class Request:
    """What a solver is asked for.

    Attributes
    ----------
    tol
        The relative gap wanted.
    deadline
        The reading of `time.perf_counter` at which to give up.
    start
        Variables of an earlier solution, which need not be feasible.
    """

    tol: float
    deadline: float = math.inf
    start: Point | None = None


Method: TypeAlias = Callable[..., Iterator[Certificate]]
"""A generator that takes a `Request`, and options by keyword, and yields once an iteration.

It need not decide when to stop. Its bounds are only its own view: the judge recomputes them.
"""


class NativeProblem(ABC):
    """A problem with its data, and the methods that solve it."""

    # True where the time goes to large factorisations, rather than to the package's own threads.
    uses_blas_threads: ClassVar[bool] = False

    @abstractmethod
    def methods(self) -> dict[str, Method]:
        """The methods that can solve this problem, by back end name, the fastest first."""
