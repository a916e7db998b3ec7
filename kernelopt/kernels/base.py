"""What every kernel shares. A new kernel needs only its fields and `block`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from kernelopt.core.errors import InputError
from kernelopt.core.typing import Matrix, Vector
from kernelopt.kernels import tiles
from kernelopt.kernels.lazy import KernelGram
from kernelopt.kernels.tiles import Samples


class Kernel(ABC):
    """A symmetric function k(x, z), evaluated a block at a time."""

    @abstractmethod
    def block(self, left: Samples, right: Samples) -> Matrix:
        """Return k(x, z) for each x in `left` and z in `right`, as a new array."""

    @property
    def is_psd(self) -> bool:
        """Whether every Gram matrix is positive semidefinite by construction."""
        return False

    def prepare(self, X: Any, training: Samples | None = None) -> Samples:
        """Check raw samples and convert them, once, to what `block` takes.

        For new samples, `training` is the prepared training set, from which anything fitted to
        the data must be taken.
        """
        return np.array(X)

    def diagonal(self, samples: Samples) -> Vector:
        return tiles.diagonal(self.block, samples)

    def multiply(self, left: Samples, right: Samples, coef: Vector) -> Vector:
        """Return block(left, right) @ coef without storing the block."""
        return tiles.multiply(self.block, left, right, coef)

    def features(self, samples: Samples) -> Matrix | None:
        """Return explicit features, one row a sample, if they come for free."""
        return None

    def __call__(self, X: Any, Z: Any = None) -> Matrix:
        """Return the matrix k(X_i, Z_j). Z is the training set, and defaults to X."""
        return self.gram(X).dense() if Z is None else self.gram(Z).cross(X).dense()

    def gram(self, X: Any) -> KernelGram:
        """Return the matrix k(X_i, X_j) as a `Gram` that computes entries when asked."""
        return KernelGram(self, self.prepare(X))

    def on(self, columns: Any) -> "Kernel":
        """Return this kernel on some columns: an index, a slice, a list of indices or a mask."""
        return OnColumns(self, columns)


@dataclass(repr=False)
class OnColumns(Kernel):
    """A kernel that sees only some columns of the samples."""

    kernel: Kernel
    columns: Any

    def prepare(self, X: Any, training: Samples | None = None) -> Samples:
        table = scipy.sparse.csr_array(X) if scipy.sparse.issparse(X) else np.asarray(X)
        try:
            index = self.columns if isinstance(self.columns, slice) else np.asarray(self.columns)
            chosen = table[:, np.atleast_1d(np.arange(table.shape[1])[index])]
        except IndexError as error:
            raise InputError(
                f"{self!r} cannot take those columns from samples of shape {table.shape}: {error}."
            ) from error
        return self.kernel.prepare(chosen, training)

    @property
    def is_psd(self) -> bool:
        return self.kernel.is_psd

    def block(self, left: Samples, right: Samples) -> Matrix:
        return self.kernel.block(left, right)

    def diagonal(self, samples: Samples) -> Vector:
        return self.kernel.diagonal(samples)

    def multiply(self, left: Samples, right: Samples, coef: Vector) -> Vector:
        return self.kernel.multiply(left, right, coef)

    def features(self, samples: Samples) -> Matrix | None:
        return self.kernel.features(samples)

    def __repr__(self) -> str:
        return f"{self.kernel!r}.on({self.columns!r})"
