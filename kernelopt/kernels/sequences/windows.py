"""What the kernels that slide a window along each sequence share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from kernelopt.core.checks import check_number
from kernelopt.core.errors import InputError, TooLargeError
from kernelopt.core.memory import require_memory
from kernelopt.core.threads import parallel_map, slices
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.sequences import bags
from kernelopt.kernels.sequences.bags import Bags, Postings
from kernelopt.kernels.sequences.text import SequenceKernel, Sequences

WIDEST_WINDOW = 1_000
MOST_FEATURES_A_WINDOW = 100_000
BYTES_A_FEATURE = 40
# Positions in a hash table are 32-bit.
MOST_FEATURES_AT_ONCE = 2**31 - 1
# Letters in one thread's share of the work, and how many stored values one takes as long as.
PIECE, LETTER_COST = 20_000, 10

_REMEDY = "Use a shorter window, or allow fewer mismatches, gaps or substitutions."


class Layer(ABC):
    """A family of features, whose inner product enters the kernel with one weight."""

    weight: float

    @abstractmethod
    def capacities(self, sequences: Sequences) -> Indices:
        """Return a bound on the number of distinct features in each sequence."""

    @abstractmethod
    def fill(self, sequences: Sequences, capacities: Indices, out: Bags) -> None:
        """Write each sequence's features into bags of zeros."""

    def count(self, sequences: Sequences) -> Bags:
        capacities = self.capacities(sequences)
        total = int(capacities.sum())
        _require_room(total, len(sequences))
        if total > MOST_FEATURES_AT_ONCE:
            raise TooLargeError(f"{total:,} features are too many for one index. {_REMEDY}")
        out = Bags(np.zeros_like(sequences.starts), np.empty(total, np.uint64), np.zeros(total))
        self.fill(sequences, capacities, out)
        return Bags(out.starts, out.keys[: out.starts[-1]], out.values[: out.starts[-1]])


class WindowKernel(SequenceKernel):
    """k(x, z) = phi(x)'phi(z), where phi adds up the features of each window of a sequence.

    A sequence shorter than the window has no features, and all its values are 0.
    """

    @abstractmethod
    def layers(self) -> list[Layer]:
        """Return the families of features whose weighted inner products add up to the kernel."""

    @property
    def is_psd(self) -> bool:
        return True

    def prepare(self, X: Any, training: Sequences | None = None) -> Sequences:
        sequences = super().prepare(X)
        if training is None:
            some = sequences[:: max(len(sequences) // 16, 1)]
            features = sum(int(layer.capacities(some).sum()) for layer in self.layers())
            _require_room(features * len(sequences) // len(some), len(sequences))
        return sequences

    def block(self, left: Sequences, right: Sequences) -> Matrix:
        out = np.zeros((len(left), len(right)))
        # Threads start on one row of tiles, so they differ on the right: index that side first.
        sides = zip(self._index(right), self._index(left), strict=True)
        for (weight, columns), (_, rows) in sides:
            bags.add_products(out, weight, rows, columns)
        return out

    def diagonal(self, samples: Sequences) -> Vector:
        parts = (_by_piece(layer, samples, bags.squared_norms) for layer in self.layers())
        return sum(parts, np.zeros(len(samples)))

    def multiply(self, left: Sequences, right: Sequences, coef: Vector) -> Vector:
        # Through the feature space, the cost is the sum of the two sides and not their product.
        def product(layer: Layer) -> Vector:
            vector = bags.combined(layer.count(right), np.array(coef, dtype=np.float64))
            return _by_piece(layer, left, lambda counted: bags.projected(counted, *vector))

        return sum(map(product, self.layers()), np.zeros(len(left)))

    def _index(self, sequences: Sequences) -> list[tuple[float, Postings]]:
        if sequences.index is None:
            layers = self.layers()
            sequences.index = [
                (each.weight, bags.inverted(each.count(sequences))) for each in layers
            ]
        return list(sequences.index)


def check_window(name: str, width: int) -> None:
    check_number(name, width, at_least=1, whole=True)
    if width > WIDEST_WINDOW:
        raise InputError(f"{name} must be at most {WIDEST_WINDOW:,} letters; got {width:,}.")


def check_features(features: int) -> None:
    """Refuse parameters that give one window more features than any use could need."""
    if features > MOST_FEATURES_A_WINDOW:
        raise TooLargeError(
            f"These parameters give one window more than {MOST_FEATURES_A_WINDOW:,} features, "
            f"which would exhaust memory. {_REMEDY}"
        )


def _require_room(features: int, sequences: int) -> None:
    job = f"Indexing {features:,} features of {sequences:,} sequences"
    require_memory(BYTES_A_FEATURE * features, job, _REMEDY)


def _by_piece(layer: Layer, sequences: Sequences, measure: Callable[[Bags], Vector]) -> Vector:
    """Return a weighted number for each sequence, holding few of their features at a time."""
    letters = max(int(sequences.lengths.sum()), 1)
    pieces = slices(len(sequences), len(sequences) * PIECE // letters)
    values = parallel_map(
        lambda rows: measure(layer.count(sequences[rows])), pieces, LETTER_COST * PIECE
    )
    return layer.weight * np.concatenate([np.empty(0), *values])
