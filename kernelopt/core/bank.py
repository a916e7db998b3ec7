"""Several kernel matrices on the same samples, and their weighted sums."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.stored import combine_rows, gather
from kernelopt.core.threads import parallel_map, slices
from kernelopt.core.typing import Indices, Matrix, Vector

TILE_ENTRIES = 50_000


class Bank:
    """A sequence of Grams of one size, with the operations that touch them all."""

    def __init__(self, grams: Iterable[Gram]) -> None:
        self._grams = tuple(grams)
        self.size = self._grams[0].size

    def __len__(self) -> int:
        return len(self._grams)

    def __iter__(self) -> Iterator[Gram]:
        return iter(self._grams)

    def __getitem__(self, index: int) -> Gram:
        return self._grams[index]

    def name(self, index: int) -> str:
        """What an error message calls one of the matrices."""
        return name_in_bank(index, len(self))

    @cached_property
    def diagonals(self) -> Matrix:
        return np.array([gram.diagonal for gram in self])

    @cached_property
    def traces(self) -> Vector:
        return np.asarray(self.diagonals.sum(axis=1))

    def products(self, coef: Vector) -> Matrix:
        """Return K_i @ coef for every kernel i, one a row."""
        entries = int(np.count_nonzero(coef)) * self.size
        return np.array(parallel_map(lambda gram: gram.dot(coef), self._grams, entries))

    def combine(self, weights: Vector, ridge: float = 0.0) -> "WeightedSum":
        """Return the matrix sum_i weights_i K_i + ridge I, without forming it."""
        terms = [(float(weights[i]), self._grams[i]) for i in np.flatnonzero(weights)]
        return WeightedSum(terms, weights @ self.diagonals + ridge, ridge)


def name_in_bank(index: int, count: int) -> str:
    return "The kernel matrix" if count == 1 else f"Kernel matrix {index} (counting from 0)"


class WeightedSum(Gram):
    """A weighted sum of Grams, plus a multiple of the identity, evaluated on demand."""

    def __init__(self, terms: list[tuple[float, Gram]], diagonal: Vector, ridge: float) -> None:
        self.terms = terms
        self.ridge = ridge
        self.size = len(diagonal)
        self.known_psd = all(weight >= 0 and gram.known_psd for weight, gram in terms)
        self._summed_diagonal = diagonal

    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        if columns is None:
            return self._rows(rows, triangle=False)
        out = self.ridge * np.equal.outer(rows, columns)
        for weight, gram in self.terms:
            out += weight * gram.block(rows, columns)
        return np.asarray(out)

    def upper_triangle(self) -> Matrix:
        """Return a new array that is right on and above the diagonal, for half the reading."""
        return self._rows(np.arange(self.size), triangle=True)

    def _rows(self, rows: Indices, triangle: bool) -> Matrix:
        out = np.zeros((len(rows), self.size))

        def fill(piece: slice) -> None:
            tile, wanted = out[piece], rows[piece]
            for weight, gram in self.terms:
                gram.add_rows(tile, weight, wanted, piece.start if triangle else 0)

        # A tile of the result stays in cache while every term is added to it.
        pieces = slices(len(rows), TILE_ENTRIES // self.size)
        parallel_map(fill, pieces, out.size * len(self.terms) / max(len(pieces), 1))
        out[np.arange(len(rows)), rows] += self.ridge
        return out

    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        out = self.ridge * (coef if rows is None else coef[rows])
        for weight, gram in self.terms:
            out += weight * gram.dot(coef, rows)
        return out

    def _diagonal(self) -> Vector:
        return self._summed_diagonal

    @property
    def single_precision(self) -> bool:
        return any(gram.single_precision for _, gram in self.terms)


class RowCache(Gram):
    """A Gram that computes each row of another at most once.

    Solvers read only the rows of support vectors, and memory is committed only for those.
    """

    def __init__(self, source: Gram) -> None:
        self.source = source
        self.size = source.size
        self.known_psd = source.known_psd
        self._store = np.empty(source.shape)
        self._slots = np.full(source.size, -1)
        self._filled = 0

    def _fetch(self, rows: Indices) -> Indices:
        """Return where each row is stored, computing those not seen before."""
        missing = np.unique(rows[self._slots[rows] < 0])
        if len(missing):
            first, self._filled = self._filled, self._filled + len(missing)
            self._store[first : self._filled] = self.source.block(missing)
            self._slots[missing] = np.arange(first, self._filled)
        return self._slots[rows]

    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        slots = self._fetch(rows)
        return self._store[slots] if columns is None else gather(self._store, slots, columns)

    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        support = np.flatnonzero(coef)
        by_slot = np.zeros(self.size)
        by_slot[self._fetch(support)] = coef[support]
        product = combine_rows(self._store, by_slot)
        return product if rows is None else product[rows]

    def _diagonal(self) -> Vector:
        return self.source.diagonal
