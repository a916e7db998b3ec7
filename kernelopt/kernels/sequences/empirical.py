"""The empirical kernel map, which makes a kernel of any similarity."""

from dataclasses import dataclass
from typing import Any

from kernelopt.core.errors import InputError
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels import tiles
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.custom import Function
from kernelopt.kernels.tiles import Samples
from kernelopt.kernels.vectors import Linear


@dataclass(frozen=True, eq=False)
class Mapped:
    """Samples as their similarities to the templates, which every selection keeps."""

    points: Samples
    templates: Samples

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | Indices) -> "Mapped":
        return Mapped(self.points[rows], self.templates)


@dataclass(repr=False, eq=False)
class EmpiricalMap(Kernel):
    """k(x, z) = the sum over templates t of s(x, t) s(z, t), which is PSD whatever s is.

    Parameters
    ----------
    similarity
        A `Kernel`, PSD or not, or a function of two samples of any type.
    templates
        Samples, as `similarity` takes them. By default, the training samples.
    """

    similarity: Any
    templates: Any = None

    def __post_init__(self) -> None:
        if not callable(self.similarity):
            raise InputError(
                "similarity must be a kernel or a function of two samples; for a matrix, use "
                f"Precomputed(matrix). Got {type(self.similarity).__name__}."
            )

    @property
    def is_psd(self) -> bool:
        return True

    @property
    def costly(self) -> bool:
        return False  # The similarities are computed once, by `prepare`.

    def prepare(self, X: Any, training: Mapped | None = None) -> Mapped:
        known = isinstance(self.similarity, Kernel)
        similarity = self.similarity if known else Function(self.similarity)
        if training is None and self.templates is None:
            samples = templates = similarity.prepare(X)
        else:
            templates = (
                similarity.prepare(self.templates) if training is None else training.templates
            )
            samples = similarity.prepare(X, templates)
        # A kernel is symmetric, which halves the work. A plain function need not be.
        halved = known and samples is templates
        values = tiles.matrix(similarity.block, samples, None if halved else templates)
        points = Linear().prepare(values, None if training is None else training.points)
        return Mapped(points, templates)

    def block(self, left: Mapped, right: Mapped) -> Matrix:
        return Linear().block(left.points, right.points)

    def diagonal(self, samples: Mapped) -> Vector:
        return Linear().diagonal(samples.points)

    def multiply(self, left: Mapped, right: Mapped, coef: Vector) -> Vector:
        return Linear().multiply(left.points, right.points, coef)

    def features(self, samples: Mapped) -> Matrix | None:
        return Linear().features(samples.points)

    def __repr__(self) -> str:
        templates = "" if self.templates is None else ", templates=<given>"
        return f"EmpiricalMap({getattr(self.similarity, '__name__', self.similarity)}{templates})"
