"""Features that read some positions of a window and skip the others."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from kernelopt.core.jit import compiled
from kernelopt.core.typing import Indices, Vector
from kernelopt.kernels.sequences.bags import SCRAMBLE, Bags, extended, new_table, position
from kernelopt.kernels.sequences.text import Letters, Sequences
from kernelopt.kernels.sequences.windows import Layer

Offsets = NDArray[np.uint16]


@lru_cache(maxsize=32)
def choices(width: int, kept: int) -> Offsets:
    """Return every way to choose `kept` positions of a window, one a row."""
    return np.array(list(combinations(range(width), kept)), dtype=np.uint16)


@dataclass
class Patterns(Layer):
    """One feature for each way to read `kept` of the `width` letters of a window.

    Attributes
    ----------
    pooled
        Whether a feature is the letters alone. If not, the positions are part of it.
    values
        What each row of `choices` adds to its feature. With None, a window adds 1 to each
        feature that it holds, in however many ways.
    """

    width: int
    kept: int
    weight: float = 1.0
    pooled: bool = False
    values: Vector | None = None

    def capacities(self, sequences: Sequences) -> Indices:
        ways = len(choices(self.width, self.kept))
        possible = len(sequences.alphabet) ** self.kept * (1 if self.pooled else ways)
        windows = np.maximum(sequences.lengths - self.width + 1, 0)
        return np.asarray(np.minimum(windows * ways, min(possible, 2**62)))

    def fill(self, sequences: Sequences, capacities: Indices, out: Bags) -> None:
        offsets = choices(self.width, self.kept)
        families = np.zeros(len(offsets), np.intp) if self.pooled else np.arange(len(offsets))
        values = np.ones(len(offsets)) if self.values is None else self.values
        once = self.pooled and self.values is None
        text = sequences.letters, sequences.starts
        _fill(*text, int(self.width), offsets, families, values, once, capacities, out)


@compiled
def _fill(
    letters: Letters,
    starts: Indices,
    width: int,
    offsets: Offsets,
    families: Indices,
    values: Vector,
    once: bool,
    capacities: Indices,
    out: Bags,
) -> None:
    for row, capacity in enumerate(capacities):
        keys, totals = out.keys[out.starts[row] :], out.values[out.starts[row] :]
        table, used = new_table(capacity), 0
        last_window = np.full(capacity if once else 0, -1)
        for window in range(starts[row], starts[row + 1] - width + 1):
            for way in range(len(offsets)):
                key = extended(SCRAMBLE, families[way])
                for i in range(offsets.shape[1]):
                    key = extended(key, letters[np.uint64(window + offsets[way, i])])
                feature = position(table, keys, used, key)
                used += feature == used
                if once:
                    if last_window[feature] == window:
                        continue
                    last_window[feature] = window
                totals[feature] += values[way]
        out.starts[row + 1] = out.starts[row] + used
