"""Evaluating a kernel in tiles that fit in cache, on all cores."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from kernelopt.core.memory import require_memory
from kernelopt.core.threads import parallel_map, slices
from kernelopt.core.typing import Matrix, Vector

Samples: TypeAlias = Any
"""Prepared samples: anything with a length that slices and index arrays select from."""

Block: TypeAlias = Callable[[Samples, Samples], Matrix]
Blocks: TypeAlias = Callable[[Samples, Samples], Iterable[Matrix]]

TILE_ROWS, TILE_COLUMNS = 256, 512
WIDE_TILE = 64, 2048
# Computing a kernel value takes at least as long as reading this many stored ones.
VALUE_COST = 4


def matrix(block: Block, left: Samples, right: Samples | None = None) -> Matrix:
    """Return block(left, right). Without `right`, compute one triangle and mirror it."""
    # A few rows make one wide tile, and `right` keeps what it has worked out for the next few.
    if right is not None and 0 < len(left) <= WIDE_TILE[0] and 0 < len(right) <= WIDE_TILE[1]:
        return np.ascontiguousarray(block(left, right), dtype=np.float64)
    return matrices(lambda rows, columns: [block(rows, columns)], 1, left, right)[0]


def matrices(blocks: Blocks, count: int, left: Samples, right: Samples | None) -> list[Matrix]:
    """Like `matrix`, for several kernels whose tiles are computed together."""
    symmetric = right is None
    right = left if right is None else right
    shape = len(left), len(right)
    require_memory(
        8.0 * count * shape[0] * shape[1],
        f"Storing {shape[0]:,} x {shape[1]:,} kernel values",
        "A lazy kernel.gram(X) on a native back end stores none.",
    )
    outs: list[Matrix] = [np.empty(shape) for _ in range(count)]
    row_tiles = _cut(left, TILE_ROWS)
    column_tiles = row_tiles if symmetric else _cut(right, TILE_COLUMNS)

    def fill(tile: tuple[tuple[slice, Samples], tuple[slice, Samples]]) -> None:
        (rows, row_samples), (columns, column_samples) = tile
        for out, values in zip(outs, blocks(row_samples, column_samples), strict=True):
            if symmetric and rows == columns:
                values = values / 2 + values.T / 2
            elif symmetric:
                out[columns, rows] = values.T
            out[rows, columns] = values

    wanted = [
        (rows, columns)
        for rows in row_tiles
        for columns in column_tiles
        if not symmetric or rows[0].start <= columns[0].start
    ]
    parallel_map(fill, wanted, VALUE_COST * count * outs[0].size / max(len(wanted), 1))
    return outs


def multiply(block: Block, left: Samples, right: Samples, coef: Vector) -> Vector:
    """Return block(left, right) @ coef."""
    out = np.zeros(len(left))
    column_tiles = _cut(right, TILE_COLUMNS)

    def fill(rows: slice) -> None:
        row_samples = left[rows]
        for columns, column_samples in column_tiles:
            out[rows] += block(row_samples, column_samples) @ coef[columns]

    # Few columns leave room for more rows in a tile.
    height = TILE_ROWS * TILE_COLUMNS // min(max(len(right), 64), TILE_COLUMNS)
    parallel_map(fill, slices(len(left), height), VALUE_COST * height * len(right))
    return out


def diagonal(block: Block, samples: Samples) -> Vector:
    """Return k(x, x) for each sample."""
    return np.concatenate([np.diagonal(block(piece, piece)) for _, piece in _cut(samples, 32)])


def _cut(samples: Samples, longest: int) -> list[tuple[slice, Samples]]:
    return [(piece, samples[piece]) for piece in slices(len(samples), longest)]
