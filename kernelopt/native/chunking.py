"""Chunking: solve the SVM on its support vectors and the worst violators, and repeat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelopt.core.certificate import Certificate
from kernelopt.core.checks import check_number
from kernelopt.core.typing import Indices, Vector
from kernelopt.native.box import Box
from kernelopt.native.machine import Machine
from kernelopt.native.problem import Method, NativeProblem, Request
from kernelopt.native.smo import SMO

# Each sweep cuts a chunk's violation tenfold. More would be wasted: the next chunk differs.
SWEEPS = 2


@dataclass(frozen=True)
class ChunkedSVM(NativeProblem):
    machine: Machine

    def methods(self) -> dict[str, Method]:
        return {"chunking": self.chunking}

    def chunking(self, request: Request, size: int = 1000) -> Iterator[Certificate]:
        """One iteration solves one chunk, which takes in at most `size` new variables."""
        check_number("size", size, at_least=2, whole=True)
        machine, box, gram = self.machine, self.machine.box, self.machine.bank[0]
        u, weights = machine.start(request.start)
        outputs = machine.outputs(u)[0]
        random, improvable = np.random.default_rng(0), True
        while improvable:
            chunk = self._next_chunk(u, box.targets - outputs, size, random)
            smo = SMO(gram, part_of(box, chunk), u[chunk], outputs[chunk])
            improvable = sum(smo.sweep(request.deadline) for _ in range(SWEEPS)) > 0
            before, u = u, np.zeros(len(u))
            u[chunk] = smo.u
            outputs = outputs + machine.outputs(u - before)[0]
            response = machine.respond(u, outputs[None])
            yield machine.bounds(response, response, weights)

    def _next_chunk(
        self, u: Vector, residuals: Vector, size: int, random: np.random.Generator
    ) -> Indices:
        """Keep the support vectors. Add those at 0 that most want to rise, and to fall."""
        box, chunk = self.machine.box, [np.flatnonzero(u)]
        for urges, movable in ((residuals, box.high > 0), (-residuals, box.low < 0)):
            # Shuffled, because at first all urges tie.
            candidates = random.permutation(np.flatnonzero(movable & (u == 0)))
            chunk.append(candidates[np.argsort(-urges[candidates], kind="stable")[: size // 2]])
        return np.unique(np.concatenate(chunk))


def part_of(box: Box, variables: Indices) -> Box:
    """The box of some variables, for sweeps that keep their sum and leave the others alone."""
    targets, low, high = box.targets[variables], box.low[variables], box.high[variables]
    signs, rows = box.signs[variables], box.rows[variables]
    softness = None if box.softness is None else box.softness[variables]
    return Box(targets, low, high, signs, rows, box.total, softness=softness)
