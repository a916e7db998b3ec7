"""Evaluating a bank so that widths on the same columns compute their distances once."""

import hashlib
import math
import pickle
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from kernelopt.core.memory import require_memory
from kernelopt.core.stored import gather
from kernelopt.core.threads import slices
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels import tiles
from kernelopt.kernels.algebra import Weighted
from kernelopt.kernels.banks import Kernels, as_bank
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.fitted import Scaled
from kernelopt.kernels.lazy import CrossGram, KernelGram, columns_of
from kernelopt.kernels.parameters import clone
from kernelopt.kernels.points import Points
from kernelopt.kernels.radial import RBF, ChiSquared, Radial, UnsquaredRBF
from kernelopt.kernels.tiles import Samples
from kernelopt.kernels.views import OnColumns

# The most that a bank's lazy Grams may keep in distances: one set for 8,192 samples.
SHARED_BYTES = 2**29
ROWS_AT_ONCE = 1024
# Exactly these: a subclass may have changed `block`.
RADIAL = (RBF, UnsquaredRBF, ChiSquared)


class Width(NamedTuple):
    """A kernel in a bank, seen as a multiple of a radial kernel on some points."""

    kernel: Radial
    points: Points
    factor: float

    def of_distances(self, distances: Matrix) -> Matrix:
        values = self.kernel.of_distances(distances)
        return values if self.factor == 1 else np.multiply(values, self.factor, out=values)


def grams(kernels: Kernels, X: Any) -> list[KernelGram]:
    """Return [k.gram(X) for k in kernels], with distances shared between widths."""
    return share(_separate_grams(as_bank(kernels), X))


def matrices(kernels: Kernels, X: Any, Z: Any = None) -> list[Matrix]:
    """Return [k(X, Z) for k in kernels], with distances shared between widths."""
    bank = as_bank(kernels)
    training = _separate_grams(bank, X if Z is None else Z)
    lazy: Sequence[KernelGram | CrossGram] = training
    if Z is not None:
        new = _once_each(bank, lambda i: training[i].cross(X).samples)
        lazy = [CrossGram(gram, samples) for gram, samples in zip(training, new, strict=True)]
    require_memory(
        8.0 * sum(math.prod(each.shape) for each in lazy),
        f"Storing {len(lazy):,} kernel matrices of shape {lazy[0].shape}",
        "Lazy ones, from `grams`, store far less.",
    )
    rows = _widths((kernel, each.samples) for kernel, each in zip(bank, lazy, strict=True))
    columns = _widths((gram.kernel, gram.samples) for gram in training)
    done: dict[int, Matrix] = {}
    for family in _families(rows, columns):
        right = None if Z is None else columns[family[0]].points
        done.update(zip(family, _matrices([rows[i] for i in family], right), strict=True))
    return [done[index] if index in done else each.dense() for index, each in enumerate(lazy)]


def share(lazy: Sequence[Any]) -> list[Any]:
    """Return the same Grams, with those that differ only in width reading one distance store."""
    found = _widths((g.kernel, g.samples) if type(g) is KernelGram else (None, None) for g in lazy)
    out, room = list(lazy), SHARED_BYTES
    for family in _families(found):
        kernel, points, _ = found[family[0]]
        if 8 * len(points) ** 2 <= room:
            room -= 8 * len(points) ** 2
            store = DistanceStore(kernel, points)
            for index in family:
                out[index] = WidthGram(lazy[index], found[index], store)
    return out


class DistanceStore:
    """The distances between some points. A row is computed when first read, and then kept."""

    def __init__(self, kernel: Radial, points: Points) -> None:
        self._kernel, self._points = kernel, points
        self._matrix = np.empty((len(points), len(points)))
        self._known = np.zeros(len(points), dtype=bool)
        self._lock = threading.Lock()

    def with_rows(self, rows: Indices) -> Matrix:
        """Return the whole matrix, right at least in these rows."""
        with self._lock:
            missing = np.unique(rows[~self._known[rows]])
            for piece in slices(len(missing), ROWS_AT_ONCE):
                left = self._points[missing[piece]]
                self._matrix[missing[piece]] = tiles.matrix(
                    self._kernel.distances, left, self._points
                )
            self._known[missing] = True
        return self._matrix

    def __reduce__(self) -> tuple[Any, ...]:
        return DistanceStore, (self._kernel, self._points)


class WidthGram(KernelGram):
    """A radial kernel's matrix, computed from distances that other widths read too."""

    def __init__(self, gram: KernelGram, width: Width, store: DistanceStore) -> None:
        super().__init__(gram.kernel, gram.samples, gram.columns)
        self._width, self._store = width, store

    def block(self, rows: Indices, columns: Indices | None = None) -> Matrix:
        distances = self._store.with_rows(rows)
        chosen = distances[rows] if columns is None else gather(distances, rows, columns)
        return self._width.of_distances(chosen)

    def dot(self, coef: Vector, rows: Indices | None = None) -> Vector:
        kernel, _, factor = self._width
        product = factor * kernel.combine_rows(self._store.with_rows(np.flatnonzero(coef)), coef)
        return product if rows is None else product[rows]


def _separate_grams(bank: list[Kernel], X: Any) -> list[KernelGram]:
    prepared = _once_each(bank, lambda index: bank[index].prepare(X))
    columns = columns_of(X)
    return [KernelGram(clone(k), each, columns) for k, each in zip(bank, prepared, strict=True)]


def _once_each(bank: list[Kernel], prepare: Callable[[int], Samples]) -> list[Samples]:
    """Prepare samples for each kernel, but only once for kernels that would get the same."""
    first: dict[Hashable, int] = {}
    sources = [first.setdefault(_recipe(kernel) or i, i) for i, kernel in enumerate(bank)]
    prepared = {index: prepare(index) for index in first.values()}
    return [prepared[index] for index in sources]


def _recipe(kernel: Kernel) -> tuple[Hashable, ...] | None:
    """Say how a radial kernel prepares its samples: gamma and weights have no part in it."""
    if isinstance(kernel, OnColumns):
        inner = _recipe(kernel.kernel)
        return inner and (*inner, pickle.dumps(kernel.columns))
    if isinstance(kernel, Weighted):
        return _recipe(kernel.kernel)
    return (type(kernel),) if type(kernel) in RADIAL else None


def _widths(prepared: Iterable[tuple[Kernel | None, Samples]]) -> dict[int, Width]:
    """Find the multiples of radial kernels in a bank, by position."""
    found = {}
    for index, (kernel, samples) in enumerate(prepared):
        factor = 1.0
        while isinstance(kernel, OnColumns | Weighted | Scaled):
            if isinstance(kernel, Weighted):
                factor *= kernel.weight
            elif isinstance(kernel, Scaled):
                factor, samples = factor / samples.scale, samples.inner
            kernel = kernel.kernel
        if isinstance(kernel, Radial) and type(kernel) in RADIAL:
            found[index] = Width(kernel, samples, factor)
    return found


def _families(*sides: dict[int, Width]) -> list[list[int]]:
    """Group the positions of widths that have one kind of distance, between equal points."""
    if len(sides[0]) < 2:
        return []
    families, digest = defaultdict(list), cache(_digest)
    for index, width in sides[0].items():
        families[type(width.kernel), *(digest(side[index].points) for side in sides)].append(index)
    return [family for family in families.values() if len(family) > 1]


def _digest(points: Points) -> Hashable:
    table = points.values
    arrays = (table.indptr, table.indices, table.data) if points.sparse else (table,)
    return table.shape, *(hashlib.sha256(np.ravel(each).data).digest() for each in arrays)


def _matrices(family: list[Width], right: Points | None) -> list[Matrix]:
    """Turn each tile of distances into every width's values while it is in cache."""

    def blocks(left: Points, right: Points) -> Iterator[Matrix]:
        distances = family[0].kernel.distances(left, right)
        return (width.of_distances(distances) for width in family)

    return tiles.matrices(blocks, len(family), family[0].points, right)
