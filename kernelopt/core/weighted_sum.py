"""A weighted sum of kernel matrices, which is never formed unless asked for."""

import numpy as np

from kernelopt.core.gram import Gram
from kernelopt.core.jit import compiled
from kernelopt.core.threads import parallel_map, slices
from kernelopt.core.typing import Indices, Matrix, Vector

TILE_ENTRIES = 50_000

Located = tuple[Matrix, Indices]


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
        # Rows that have to be computed take memory, so only a few kernels' are held at a time.
        batch = len(self.terms) if all(gram.keeps_rows for _, gram in self.terms) else 4
        for terms in slices(len(self.terms), batch):
            _add_terms(out, self.terms[terms], rows, triangle)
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


def _add_terms(out: Matrix, terms: list[tuple[float, Gram]], rows: Indices, triangle: bool) -> None:
    # The last term fills up the last four, with weight 0.
    spare = -len(terms) % 4
    weights = np.array([weight for weight, _ in terms] + [0.0] * spare)
    located = [gram.locate(rows) for _, gram in terms]
    located += located[-1:] * spare

    def fill(piece: slice) -> None:
        for k in range(0, len(located), 4):
            _add_four(
                out, piece.start, piece.stop, triangle, weights[k : k + 4], *located[k : k + 4]
            )

    # A tile of the result stays in cache while every term is added to it.
    height = max(min(TILE_ENTRIES // out.shape[1], len(rows) // 4), 8)
    parallel_map(fill, slices(len(rows), height), len(terms) * height * out.shape[1])


@compiled
def _add_four(
    out: Matrix,
    first: int,
    last: int,
    triangle: bool,
    weights: Vector,
    *sources: Located,
) -> None:
    """Add rows of four matrices to out[first:last]. Four streams keep the memory bus full."""
    (A, a_rows), (B, b_rows), (C, c_rows), (D, d_rows) = sources
    p, q, r, s = weights
    for i in range(first, last):
        start = i if triangle else 0
        a, b = A[a_rows[i], start:], B[b_rows[i], start:]
        c, d = C[c_rows[i], start:], D[d_rows[i], start:]
        target = out[i, start:]
        for j in range(len(target)):
            target[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
