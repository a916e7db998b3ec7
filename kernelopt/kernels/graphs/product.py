"""Counting the walks that two graphs have in common, without building their product graph.

The product graph has a node for each pair of nodes with one label, and a step for each pair of
steps of one kind. With W its adjacency matrix, 1'W^n 1 counts the common walks of n steps.
"""

from typing import NamedTuple

import numpy as np

from kernelopt.core.jit import compiled
from kernelopt.core.typing import Indices, Vector
from kernelopt.kernels.graphs.labelled import Packed, Unsigned

# The sum's error is of the order of the squared residual.
SQUARED_RESIDUAL = 1e-14
# Closer to divergence than this, rounding decides the value.
LEAST_CURVATURE = 1e-9
ENDLESS = -1


class Product(NamedTuple):
    """The product of a left and a right graph.

    Left node u pairs with the right nodes in range(*partners[u]), and the pair (u, v) is number
    row[u] + v. Left step e pairs with the right steps in range(*matches[e]).
    """

    size: int
    row: Unsigned
    partners: Unsigned
    matches: Unsigned
    left: Packed
    right: Packed


@compiled
def walk_sums(
    left: Packed,
    rows: Indices,
    right: Packed,
    columns: Indices,
    decays: Vector,
    steps: int,
) -> Vector:
    """Return the sum over n <= steps of decay^n 1'W^n 1 for each pair; inf if it diverges."""
    sums = np.empty(len(rows))
    for pair in range(len(rows)):
        product = _product(_single(left, rows[pair]), _single(right, columns[pair]))
        if steps == ENDLESS:
            sums[pair] = _whole_series(product, decays[pair])
        else:
            sums[pair] = _first_terms(product, decays[pair], steps)
    return sums


@compiled
def _whole_series(product: Product, decay: float) -> float:
    """1'(I - decay W)^-1 1, by conjugate gradients.

    The leading eigenvector of W has no negative entry, so it holds at least a unit of the first
    residual. If the series diverges, that part cannot shrink before a curvature turns negative.
    """
    residual, direction = np.ones(product.size), np.ones(product.size)
    image, scratch = np.empty(product.size), np.empty(len(product.right.labels))
    total, squared = 0.0, float(product.size)
    while squared > SQUARED_RESIDUAL * product.size:
        _step(product, direction, image, scratch)
        curvature = length = 0.0
        for i in range(product.size):
            image[i] = direction[i] - decay * image[i]
            curvature += direction[i] * image[i]
            length += direction[i] ** 2
        if not curvature > LEAST_CURVATURE * length:
            return np.inf
        stride, previous, squared = squared / curvature, squared, 0.0
        total += stride * previous
        for i in range(product.size):
            residual[i] -= stride * image[i]
            squared += residual[i] ** 2
        for i in range(product.size):
            direction[i] = residual[i] + squared / previous * direction[i]
    return total


@compiled
def _first_terms(product: Product, decay: float, steps: int) -> float:
    """W is symmetric, so with x_n = (decay W)^n 1, each product yields two terms."""
    walks, longer = np.ones(product.size), np.empty(product.size)
    scratch = np.empty(len(product.right.labels))
    total = float(product.size)
    for length in range(1, steps + 1, 2):
        _step(product, walks, longer, scratch)
        for i in range(product.size):
            longer[i] *= decay
            total += longer[i] * (walks[i] + (longer[i] if length < steps else 0.0))
        walks, longer = longer, walks
    return total


@compiled
def _step(product: Product, x: Vector, out: Vector, moved: Vector) -> None:
    """Set out = W x: move along the right graph once for all like steps from one left node."""
    _, row, partners, matches, left, right = product
    out[:] = 0.0
    for e in range(len(left.kinds)):
        if matches[e, 0] == matches[e, 1]:
            continue
        source, target = left.sources[e], left.targets[e]
        first, last = partners[target, 0], partners[target, 1]
        if e == 0 or source != left.sources[e - 1] or left.kinds[e] != left.kinds[e - 1]:
            for v in range(first, last):
                moved[v] = 0.0
            origin = row[source]
            for f in range(matches[e, 0], matches[e, 1]):
                moved[right.targets[f]] += right.weights[f] * x[origin + right.sources[f]]
        destination, weight = row[target], left.weights[e]
        for v in range(first, last):
            out[destination + v] += weight * moved[v]


@compiled
def _product(left: Packed, right: Packed) -> Product:
    partners = _equal_ranges(left.labels, right.labels)
    row, size = np.empty(len(partners), dtype=np.uint64), 0
    for u in range(len(partners)):
        row[u] = size - np.int64(partners[u, 0])  # May wrap round; adding v wraps it back.
        size += int(np.int64(partners[u, 1] - partners[u, 0]))
    return Product(size, row, partners, _equal_ranges(left.kinds, right.kinds), left, right)


@compiled
def _equal_ranges(keys: Indices, others: Indices) -> Unsigned:
    """For each key, the start and the stop of its run in `others`. Both are sorted."""
    ranges = np.empty((len(keys), 2), dtype=np.uint64)
    start = stop = 0
    for i in range(len(keys)):
        while start < len(others) and others[start] < keys[i]:
            start += 1
        while stop < len(others) and others[stop] <= keys[i]:
            stop += 1
        ranges[i, 0], ranges[i, 1] = start, stop
    return ranges


@compiled
def _single(graphs: Packed, g: int) -> Packed:
    nodes = slice(graphs.first_node[g], graphs.first_node[g + 1])
    steps = slice(graphs.first_step[g], graphs.first_step[g + 1])
    return Packed(
        graphs.first_node[:0],
        graphs.labels[nodes],
        graphs.first_step[:0],
        graphs.kinds[steps],
        graphs.sources[steps],
        graphs.targets[steps],
        graphs.weights[steps],
    )
