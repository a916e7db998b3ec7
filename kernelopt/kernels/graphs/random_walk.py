"""The random-walk kernel between labelled graphs."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelopt.core.checks import check_number
from kernelopt.core.errors import InputError
from kernelopt.core.memory import require_memory
from kernelopt.core.threads import parallel_map, slices
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.graphs.edges import Edges, is_networkx
from kernelopt.kernels.graphs.labelled import Labelled, Packed, pack, read
from kernelopt.kernels.graphs.product import ENDLESS, walk_sums

# Shares of the largest decay that is sure to converge: the default, and the most that a new
# graph is given under the default.
DEFAULT_SHARE, LARGEST_SHARE = 0.5, 0.9
MOST_STEPS = 10_000
# Work for one thread at a time, in pairs of nodes.
PIECE = 100_000


@dataclass(frozen=True, eq=False)
class Graphs:
    """Some of a packed set of graphs.

    Attributes
    ----------
    decay
        The one given, or the one fitted to the training graphs.
    decays
        That of each packed graph with itself. A pair has the geometric mean of theirs.
    """

    packed: Packed
    chosen: Indices
    codes: dict[Hashable, int]
    decay: float
    decays: Vector
    own_values: Vector

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, index: slice | Indices) -> "Graphs":
        return replace(self, chosen=self.chosen[index])


@dataclass
class RandomWalk(Kernel):
    """k(G, H) = sum over n >= 0 of decay^n times the pairs of n-step walks with equal labels.

    The samples are `LabelledGraph`s, NetworkX graphs or adjacency matrices. A walk counts as the
    product of its edges' weights. A graph with no nodes has k = 0 with every graph.

    Parameters
    ----------
    decay
        One at which the sum diverges is refused. The default always converges: it is 0.5 over
        the most two-step walks that leave any training node. A new graph too dense for that has
        its weights scaled down until it converges too.
    steps
        The longest walk counted. With a limit, any decay will do.
    node_label, edge_label
        The attributes that hold a NetworkX graph's labels. None ignores those labels, on any
        kind of graph.
    """

    decay: float | None = None
    steps: int | None = None
    node_label: str | None = "label"
    edge_label: str | None = "label"

    def __post_init__(self) -> None:
        if self.decay is not None:
            check_number("decay", self.decay, above=0)
        if self.steps is not None:
            check_number("steps", self.steps, at_least=0, whole=True)
            if self.steps > MOST_STEPS:
                raise InputError(f"steps may be {MOST_STEPS:,} at most. None counts all walks.")

    @property
    def is_psd(self) -> bool:
        return True

    def prepare(self, X: Any, training: Graphs | None = None) -> Graphs:
        graphs = self._read(X)
        if training is None:
            self._check_attributes(graphs)
        codes = {} if training is None else dict(training.codes)
        packed = pack(graphs, codes)
        _check_size(graphs)
        growth = np.array([_growth(graph.edges) for graph in graphs])
        default = DEFAULT_SHARE / (growth.max() or 1.0) if training is None else training.decay
        decay = float(self.decay or default)
        decays = np.full(len(graphs), decay)
        if self.decay is None:
            decays /= np.maximum(decay * growth / LARGEST_SHARE, 1.0)
        everyone = np.arange(len(graphs))
        samples = Graphs(packed, everyone, codes, decay, decays, np.empty(0))
        # By Cauchy-Schwarz, the sum converges for every pair if it does for each graph alone.
        own_values = self._pairs(samples, everyone, samples, everyone)
        if not np.isfinite(own_values).all():
            raise InputError(
                f"The sum over walks {'diverges' if self.steps is None else 'overflows'} on graph "
                f"{np.isfinite(own_values).argmin()} at decay={decay:g}. Any decay below "
                f"{1 / growth.max():.3g} is safe for these graphs, and so is decay=None."
            )
        return replace(samples, own_values=own_values)

    def block(self, left: Graphs, right: Graphs) -> Matrix:
        out = np.empty((len(left), len(right)))
        if left is right:
            rows, columns = np.triu_indices(len(left), 1)
            out[rows, columns] = out[columns, rows] = self._pairs(left, rows, left, columns)
            np.fill_diagonal(out, self.diagonal(left))
        else:
            rows, columns = np.indices(out.shape).reshape(2, -1)
            out[rows, columns] = self._pairs(left, rows, right, columns)
        return out

    def diagonal(self, samples: Graphs) -> Vector:
        return samples.own_values[samples.chosen]

    def _pairs(self, left: Graphs, rows: Indices, right: Graphs, columns: Indices) -> Vector:
        """Return k(left[i], right[j]) for each i in `rows` and the j beside it in `columns`."""
        rows, columns = left.chosen[rows], right.chosen[columns]
        decays = np.sqrt(left.decays[rows]) * np.sqrt(right.decays[columns])
        steps = ENDLESS if self.steps is None else int(self.steps)
        out = np.empty(len(rows))

        def fill(part: slice) -> None:
            out[part] = walk_sums(
                left.packed, rows[part], right.packed, columns[part], decays[part], steps
            )

        node_pairs = max(_mean_size(left) * _mean_size(right), 1.0)
        parallel_map(fill, slices(len(rows), int(PIECE / node_pairs)), 10 * PIECE)
        return out

    def _read(self, X: Any) -> list[Labelled]:
        self.refuse_views(X)
        if is_networkx(X) or not isinstance(X, Iterable):
            raise InputError("X must be a list of graphs. For a single graph, pass [graph].")
        if getattr(X, "shape", ())[1:] == (1,):
            X = np.asarray(X)[:, 0]
        graphs = [
            read(graph, f"graph {position}", self.node_label, self.edge_label)
            for position, graph in enumerate(X)
        ]
        if not graphs:
            raise InputError("X holds no graphs. Pass at least one.")
        return graphs

    def _check_attributes(self, graphs: list[Labelled]) -> None:
        """A misspelt attribute would quietly give the kernel on unlabelled graphs."""
        for name in ("node_label", "edge_label"):
            attribute = getattr(self, name)
            labels = (label for graph in graphs for label in getattr(graph, f"{name}s"))
            if attribute not in (None, "label") and all(label is None for label in labels):
                raise InputError(
                    f"No training graph has the attribute {name}={attribute!r}. Check its "
                    f"spelling, or pass {name}=None."
                )


def _growth(edges: Edges) -> float:
    """The most two-step walks from one node, which bounds the squared spectral radius."""
    u, v = edges.sources, edges.targets
    backwards = np.where(u == v, 0.0, edges.weights)
    walks: Any = np.ones(edges.size)
    for _ in range(2):
        onwards = np.bincount(u, edges.weights * walks[v], edges.size)
        walks = onwards + np.bincount(v, backwards * walks[u], edges.size)
    return float(walks.max(initial=0.0))


def _check_size(graphs: list[Labelled]) -> None:
    pairs = [sum(n * n for n in Counter(graph.node_labels).values()) for graph in graphs]
    largest = int(np.argmax(pairs))
    require_memory(
        2 * 3 * 8.0 * pairs[largest],  # Three vectors each, for two pairs at a time.
        f"Comparing graph {largest}, of {graphs[largest].edges.size:,} nodes, with itself",
        "RandomWalk compares many small graphs. For the nodes of a large one, use Diffusion.",
    )


def _mean_size(graphs: Graphs) -> float:
    return len(graphs.packed.labels) / len(graphs.decays)
