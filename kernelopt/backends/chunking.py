"""The back end "chunking", for whatever block SMO takes."""

from collections.abc import Iterator
from dataclasses import dataclass

from kernelopt.backends.base import Attempt, Job
from kernelopt.backends.native import NativeBackend
from kernelopt.native.chunking import ChunkedSVM
from kernelopt.native.svm import SVMProblem


@dataclass
class ChunkingBackend(NativeBackend):
    name: str = "chunking"

    def refusal(self, job: Job) -> str | None:
        return None if isinstance(job.native, SVMProblem) else super().refusal(job)

    def run(self, job: Job) -> Iterator[Attempt]:
        assert isinstance(job.native, SVMProblem)
        job.native = ChunkedSVM(job.native.machine)
        return super().run(job)
