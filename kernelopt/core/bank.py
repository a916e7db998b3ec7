"""Several kernel matrices on the same samples, and their weighted sums."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.row_cache import CACHE_BYTES, RowCache
from kernelopt.core.shelf import Shelf
from kernelopt.core.stored import StoredGram
from kernelopt.core.threads import parallel_map
from kernelopt.core.typing import Matrix, Vector
from kernelopt.core.weighted_sum import WeightedSum

MANY = 16


class Bank:
    """A sequence of Grams of one size, with the operations that touch them all."""

    def __init__(self, grams: Iterable[Gram]) -> None:
        self._grams = tuple(grams)
        self.size = self._grams[0].size
        self.title = ""

    def __len__(self) -> int:
        return len(self._grams)

    def __iter__(self) -> Iterator[Gram]:
        return iter(self._grams)

    def __getitem__(self, index: int) -> Gram:
        return self._grams[index]

    def name(self, index: int) -> str:
        """What an error message calls one of the matrices."""
        return self.title or name_in_bank(index, len(self))

    @cached_property
    def shelf(self) -> Shelf | None:
        """The matrices, if there are many, all stored alike."""
        stored = [gram.matrix for gram in self if isinstance(gram, StoredGram)]
        kinds = {(each.dtype, each.flags.writeable, each.flags.aligned) for each in stored}
        return Shelf(stored) if len(kinds) == 1 and len(stored) == len(self) > MANY else None

    @cached_property
    def diagonals(self) -> Matrix:
        if self.shelf is not None:
            return self.shelf.diagonals()
        return np.array([gram.diagonal for gram in self])

    @cached_property
    def traces(self) -> Vector:
        return np.asarray(self.diagonals.sum(axis=1))

    def products(self, coef: Vector) -> Matrix:
        """Return K_i @ coef for every kernel i, one a row."""
        if self.shelf is not None:
            return self.shelf.products(coef)
        entries = int(np.count_nonzero(coef)) * self.size
        return np.array(parallel_map(lambda gram: gram.dot(coef), self._grams, entries))

    def cached(self) -> "Bank":
        """Return a bank that keeps the rows it computes, for as many lazy kernels as fit."""
        lazy = [index for index, gram in enumerate(self) if not isinstance(gram, StoredGram)]
        kept = set(lazy[: CACHE_BYTES // (8 * self.size**2)])
        if not kept:
            return self
        return Bank(RowCache(gram) if index in kept else gram for index, gram in enumerate(self))

    def combine(self, weights: Vector, ridge: float = 0.0) -> WeightedSum:
        """Return the matrix sum_i weights_i K_i + ridge I, without forming it."""
        return WeightedSum(self, weights, ridge)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "shelf"}


def name_in_bank(index: int, count: int) -> str:
    return "The kernel matrix" if count == 1 else f"Kernel matrix {index} (counting from 0)"
