"""The textbook method for matrices: subgradient steps on the logarithm of the kernel.

M <- M - eta G,    K = trace * exp(M) / trace(exp(M))
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelopt.core.spectrum import eigenvalues
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.geometry import LOG_RANGE, Geometry
from kernelopt.native.kernel_sets import KernelSet
from kernelopt.native.mirror import Evaluation, mirror_descent
from kernelopt.native.steps import TextbookStep


@dataclass(frozen=True, eq=False)
class MatrixEntropy(Geometry):
    """A product of kernel sets, with von Neumann's entropy.

    A position stacks the kernels on their logarithms, which are kept because small eigenvalues
    could not be recovered from a kernel. On a set without a trace, K = scale * exp(M).
    """

    sets: Sequence[KernelSet]
    scale: float = 1.0

    def to_dual(self, position: Vector) -> Vector:
        return np.asarray(position[1])

    def from_dual(self, dual: Vector) -> Vector:
        return np.array(
            [[self._exp(each, M) for each, M in zip(self.sets, dual, strict=True)], dual]
        )

    def _exp(self, kernel_set: KernelSet, M: Matrix) -> Matrix:
        spectrum = kernel_set.spectrum(M)
        if kernel_set.trace is None:
            values = self.scale * np.exp(spectrum.values.clip(max=LOG_RANGE))
        else:
            values = np.exp(spectrum.values - spectrum.values.max())
            values *= kernel_set.trace / values.sum()
        return kernel_set.from_spectrum(spectrum, values)


def entropic_descent(
    evaluate: Callable[[Vector], Evaluation], geometry: MatrixEntropy, shape: tuple[int, ...]
) -> Iterator[Evaluation]:
    """Start from multiples of the identity. Step t moves M by 1 / sqrt(t) in the spectral norm."""

    def normalised(position: Vector) -> Evaluation:
        found = evaluate(position)
        spectra = [eigenvalues(G.copy()) if G.ndim == 2 else G for G in found.gradient]
        return replace(found, gradient=found.gradient / (np.abs(spectra).max() or 1.0))

    start = geometry.from_dual(np.zeros((len(geometry.sets), *shape)))
    # The rule measures its steps against the first gradient's largest entry.
    size = float(np.abs(normalised(start).gradient).max())
    return mirror_descent(normalised, TextbookStep(geometry, size), start)


def blend(average: Sequence[Matrix], latest: Sequence[Matrix], count: int) -> list[Matrix]:
    """Update averages in which iterate t has weight t."""
    return [a + (b - a) * (2 / (count + 1)) for a, b in zip(average or latest, latest, strict=True)]
