"""A problem that is solved as another one."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from kernelopt.core.certificate import Certificate
from kernelopt.core.typing import Point
from kernelopt.native.problem import Method, NativeProblem, Request


@dataclass(frozen=True)
class Restated(NativeProblem):
    """The methods of `problem`, with iterates translated outward and warm starts inward."""

    problem: NativeProblem
    outward: Callable[[Certificate], Certificate]
    inward: Callable[[Point], Point] = dict

    @property
    def uses_blas_threads(self) -> bool:  # type: ignore[override]
        return self.problem.uses_blas_threads

    def methods(self) -> dict[str, Method]:
        return {name: self._translated(method) for name, method in self.problem.methods().items()}

    def _translated(self, method: Method) -> Method:
        @functools.wraps(method)
        def run(request: Request, **options: Any) -> Iterator[Certificate]:
            start = request.start and self.inward(request.start)
            return map(self.outward, method(replace(request, start=start), **options))

        return run
