"""Reading an undirected graph from a matrix or from NetworkX, which is never imported."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from kernelopt.core.checks import real_array
from kernelopt.core.errors import InputError
from kernelopt.core.psd import SINGLE_PRECISION
from kernelopt.core.typing import Indices, Vector


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of a graph on the nodes 0, ..., size - 1, each listed once."""

    size: int
    sources: Indices
    targets: Indices
    weights: Vector

    @classmethod
    def of(cls, graph: Any, name: str) -> "Edges":
        """Check an adjacency matrix, dense or sparse, or a NetworkX graph."""
        return _from_networkx(graph, name) if is_networkx(graph) else _from_matrix(graph, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Edges) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[int, bytes, bytes, bytes]:
        return self.size, self.sources.tobytes(), self.targets.tobytes(), self.weights.tobytes()


def is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_directed") and hasattr(graph, "nodes")


def node_count(graph: Any) -> int:
    return int(graph.shape[0]) if scipy.sparse.issparse(graph) else len(graph)


def _from_networkx(graph: Any, name: str) -> Edges:
    if graph.is_directed():
        raise InputError(f"{name} is directed. Pass graph.to_undirected().")
    number = {node: position for position, node in enumerate(graph)}
    edges = list(graph.edges(data="weight", default=1.0))
    ends = np.array([(number[u], number[v]) for u, v, _ in edges], dtype=np.intp).reshape(-1, 2)
    weights = real_array(f"The edge weights of {name}", [weight for _, _, weight in edges])
    _check_weights(weights, name)
    return Edges(len(number), ends[:, 0], ends[:, 1], weights.astype(np.float64))


def _from_matrix(adjacency: Any, name: str) -> Edges:
    sparse = scipy.sparse.issparse(adjacency)
    matrix = scipy.sparse.csr_array(adjacency) if sparse else real_array(name, adjacency)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} must be a square adjacency matrix or a NetworkX graph; got shape "
            f"{matrix.shape}. For a list of edges, pass networkx.Graph(edges)."
        )
    rows, columns = matrix.nonzero()
    if len(rows) == 0:
        return Edges(matrix.shape[0], rows.astype(np.intp), columns.astype(np.intp), np.zeros(0))
    weights = real_array(name, matrix[rows, columns]).astype(np.float64)
    _check_weights(weights, name)
    lopsided = np.abs(weights - matrix[columns, rows]) > SINGLE_PRECISION * weights.max()
    if lopsided.any():
        u, v = rows[lopsided.argmax()], columns[lopsided.argmax()]
        raise InputError(
            f"{name} is not symmetric: entry [{u}, {v}] is {matrix[u, v]:g}, but [{v}, {u}] is "
            f"{matrix[v, u]:g}. The graph must be undirected: pass A + A.T."
        )
    once = rows <= columns
    return Edges(
        matrix.shape[0], rows[once].astype(np.intp), columns[once].astype(np.intp), weights[once]
    )


def _check_weights(weights: Vector, name: str) -> None:
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        raise InputError(
            f"{name} has an edge of weight {weights[usable.argmin()]:g}. Weights must be finite "
            "and not negative: drop that edge, or use its absolute value."
        )
