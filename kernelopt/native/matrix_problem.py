"""What the problems that learn a whole matrix share: "mirror", with a choice of step."""

from abc import abstractmethod
from collections.abc import Iterator

from kernelopt.core.certificate import Certificate
from kernelopt.core.checks import check_choice
from kernelopt.core.spectrum import threads_for
from kernelopt.native.problem import Method, NativeProblem, Request


class MatrixProblem(NativeProblem):
    uses_blas_threads = True

    @property
    @abstractmethod
    def order(self) -> int:
        """The order of the learned matrix."""

    @abstractmethod
    def adaptive(self, request: Request) -> Iterator[Certificate]:
        """Primal-dual steps in the Euclidean geometry, with nothing to tune."""

    @abstractmethod
    def textbook(self, request: Request) -> Iterator[Certificate]:
        """Subgradient steps of length 1 / sqrt(t) in the entropic geometry."""

    def methods(self) -> dict[str, Method]:
        return {"mirror": self.mirror}

    def mirror(self, request: Request, step: str = "adaptive") -> Iterator[Certificate]:
        check_choice("step", step, ["adaptive", "textbook"])
        iterates = self.adaptive(request) if step == "adaptive" else self.textbook(request)
        while True:
            with threads_for(self.order):
                iterate = next(iterates)
            yield iterate
