"""Kernels from what a user already has: a function, or a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelopt.core.checks import real_array
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.stored import StoredGram, gather
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.tiles import Samples


@dataclass(repr=False)
class Function(Kernel):
    """Any symmetric function, on samples of any type.

    Parameters
    ----------
    function
        Takes two samples and returns a number. It may be called from several threads.
    vectorized
        Whether it takes two arrays of samples instead, and returns the matrix between them.
    psd
        A promise that it is positive semidefinite, which spares the solvers checking.
    """

    function: Callable[[Any, Any], Any]
    vectorized: bool = False
    psd: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError("Function takes a callable; for a matrix, use Precomputed.")

    @property
    def is_psd(self) -> bool:
        return self.psd

    def block(self, left: Samples, right: Samples) -> Matrix:
        if self.vectorized:
            values = self.function(left, right)
        else:
            values = [[self.function(x, z) for z in right] for x in left]
        return self._checked(values, (len(left), len(right)))

    def diagonal(self, samples: Samples) -> Vector:
        if self.vectorized:
            return super().diagonal(samples)
        return self._checked([self.function(x, x) for x in samples], (len(samples),))

    def _checked(self, values: Any, shape: tuple[int, ...]) -> Matrix:
        values = real_array(f"The result of {self!r}", values).astype(np.float64)
        if values.shape != shape:
            raise InputError(
                f"{self!r} gave values of shape {values.shape}, not {shape}. It must return one "
                "number for two samples or, with vectorized=True, a matrix for two arrays of them."
            )
        if not np.isfinite(values).all():
            raise InputError(f"{self!r} gave NaN or an infinity; every value must be finite.")
        return np.asarray(values)

    def __repr__(self) -> str:
        options = "".join(f", {name}=True" for name in ("vectorized", "psd") if getattr(self, name))
        return f"Function({getattr(self.function, '__name__', self.function)}{options})"


@dataclass(repr=False, eq=False)
class Precomputed(Kernel):
    """k(i, j) = matrix[i, j]: the samples are row numbers of a matrix that covers them all.

    The matrix must be symmetric, and is not copied. Solvers check whether it is PSD.
    """

    matrix: Any

    def __post_init__(self) -> None:
        data = Data(self.matrix)
        if data.has_missing:
            raise InputError("The matrix holds NaN. Fill it in first, with KernelCompletion.")
        self.matrix = data.gram.matrix if isinstance(data.gram, StoredGram) else data.matrix

    @property
    def single_precision(self) -> bool:
        return StoredGram(self.matrix).single_precision

    def prepare(self, X: Any, training: Indices | None = None) -> Indices:
        self.refuse_views(X)
        given = np.asarray(X)
        rows = real_array("X", given[:, 0] if given.shape[1:] == (1,) else given)
        wanted = f"The samples of {self!r} are row numbers, from 0 to {len(self.matrix) - 1}"
        if rows.ndim != 1 or given.dtype == bool:
            raise InputError(f"{wanted}; got {given.dtype} values of shape {given.shape}.")
        valid = (rows >= 0) & (rows < len(self.matrix)) & (rows == np.floor(rows))
        if not valid.all():
            raise InputError(f"{wanted}; got {rows[valid.argmin()]:g}.")
        return rows.astype(np.intp)

    def block(self, left: Indices, right: Indices) -> Matrix:
        return gather(self.matrix, left, right)

    def diagonal(self, samples: Indices) -> Vector:
        return np.asarray(self.matrix.diagonal()[samples], dtype=np.float64)

    def __repr__(self) -> str:
        return f"Precomputed(<{len(self.matrix)} x {len(self.matrix)} matrix>)"
