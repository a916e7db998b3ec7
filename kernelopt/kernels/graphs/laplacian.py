"""The eigendecomposition of a graph's Laplacian, computed once and shared between kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.graphs.edges import Edges

# The matrix, its eigenvectors, and LAPACK's copy and workspace.
COPIES_WHILE_DECOMPOSING = 5
# Enough for a bank or a grid search over several networks, in any order.
REMEMBERED_GRAPHS = 4


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a matrix with one block for each connected component lies in a flat array.

    Entry (u, v) is at row_start[u] + column[v] if component[u] == component[v], and is 0
    otherwise. Blocks of one size are neighbours, so that NumPy can take them as a stack.
    """

    component: Indices
    row_start: Indices
    column: Indices
    sizes: Indices

    @classmethod
    def of(cls, links: scipy.sparse.coo_array) -> "Layout":
        _, component = connected_components(links, directed=False)
        sizes = np.bincount(component)
        width = sizes[component]
        order = np.lexsort((component, width))
        row_start, rank = np.empty_like(order), np.empty_like(order)
        row_start[order] = np.cumsum(width[order]) - width[order]
        rank[order] = np.arange(len(order))
        _, first_node = np.unique(component, return_index=True)
        return cls(component, row_start, rank - rank[first_node][component], sizes)

    @property
    def length(self) -> int:
        return int(self.sizes @ self.sizes)

    def stacks(self, flat: Vector) -> Iterator[Matrix]:
        """Yield views of shape (components, size, size), one for each size of component."""
        start = 0
        for size, count in zip(*np.unique(self.sizes, return_counts=True), strict=True):
            stop = start + count * size**2
            yield flat[start:stop].reshape(count, size, size)
            start = stop


class Laplacian:
    """Degree minus adjacency, decomposed one connected component at a time."""

    def __init__(self, edges: Edges) -> None:
        # A loop adds as much to the degree as to the adjacency.
        kept = (edges.sources != edges.targets) & (edges.weights > 0)
        u, v, weights = edges.sources[kept], edges.targets[kept], edges.weights[kept]
        links = scipy.sparse.coo_array((weights, (u, v)), shape=(edges.size, edges.size))
        self.layout = layout = Layout.of(links)
        require_memory(
            8.0 * COPIES_WHILE_DECOMPOSING * layout.length,
            f"Diffusion on a graph with {layout.sizes.max():,} connected nodes",
            "Drop weak edges, or keep only the part of the graph around the samples.",
        )
        flat = np.zeros(layout.length)
        for row, column, sign in ((u, u, 1), (v, v, 1), (u, v, -1), (v, u, -1)):
            np.add.at(flat, layout.row_start[row] + layout.column[column], sign * weights)
        self.spectra = [np.linalg.eigh(stack) for stack in layout.stacks(flat)]

    def heat(self, beta: float) -> Vector:
        """Return exp(-beta L), flat."""
        require_memory(16.0 * self.layout.length, f"The diffusion kernel for beta={beta:g}")
        flat = np.empty(self.layout.length)
        for (values, vectors), out in zip(self.spectra, self.layout.stacks(flat), strict=True):
            # The lowest eigenvalue is 0. A large beta would magnify its rounding error.
            amplitudes = np.exp(-beta / 2 * (values - values[:, :1]))
            # Modes that have died out would cost time, the more so as subnormal numbers.
            alive = np.count_nonzero(amplitudes.max(axis=0) > 1e-10)
            root = vectors[:, :, :alive] * amplitudes[:, None, :alive]
            np.matmul(root, root.mT, out=out)
        return flat


@lru_cache(maxsize=REMEMBERED_GRAPHS)
def decompose(edges: Edges) -> Laplacian:
    """Return the decomposition. A copy of a recent graph is recognised; an edited one is not."""
    return Laplacian(edges)
