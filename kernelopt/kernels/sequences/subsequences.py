"""The all-subsequences kernel, and a form of it that cannot overflow.

With K(i, j) the kernel between the first i letters of s and the first j of t,

    K(i, j) = K(i - 1, j) + P(i, j),    P(i, j) = P(i, j - 1) + [s_i = t_j] K(i - 1, j - 1).

K can grow fourfold with each letter. Divided by the norms of the two prefixes it is a cosine, at
most 1 at any length. Each step then carries the ratio of the norms of two successive prefixes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.jit import compiled
from kernelopt.core.threads import parallel_map
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.sequences.text import Letters, SequenceKernel, Sequences, code_points

# So many sequences of similar length advance together, in vector instructions.
LANES = 32
NO_LETTER = 2**32 - 1


@dataclass(frozen=True, eq=False)
class Prefixes:
    """Sequences, each with the factor by which every letter scales the recursion."""

    sequences: Sequences
    ratios: Any

    def __len__(self) -> int:
        return len(self.sequences)

    def __getitem__(self, rows: slice | Indices) -> "Prefixes":
        return Prefixes(self.sequences[rows], self.ratios[rows])


@dataclass(repr=False)
class AllSubsequences(SequenceKernel):
    """k(x, z) = the number of pairs of equal subsequences, the empty one included.

    One value takes time proportional to the product of the two lengths. The count can pass the
    range of doubles from 515 letters on, and is then refused; `normalized()` takes any length.
    """

    @property
    def is_psd(self) -> bool:
        return True

    def block(self, left: Sequences, right: Sequences) -> Matrix:
        rows = _unscaled(left)
        return _block(rows, rows if left is right else _unscaled(right))

    def diagonal(self, samples: Sequences) -> Vector:
        counts = np.empty(len(samples))
        for row in range(len(samples)):
            alone = _unscaled(samples[row : row + 1])
            # Each subsequence pairs at least with itself, so 1,024 letters always overflow.
            counts[row] = _block(alone, alone)[0, 0] if samples.lengths[row] < 1024 else np.inf
            if not np.isfinite(counts[row]):
                raise InputError(
                    f"Sample {row}, of {samples.lengths[row]:,} letters, has more pairs of equal "
                    f"subsequences than a double can hold. Use {self!r}.normalized(), which "
                    "takes any length; add, multiply or centre after that."
                )
        return counts

    def normalized(self) -> Kernel:
        return NormalizedSubsequences(self)


@dataclass(repr=False)
class NormalizedSubsequences(Kernel):
    """The cosine of the all-subsequences kernel, computed without forming the counts."""

    kernel: AllSubsequences

    @property
    def is_psd(self) -> bool:
        return True

    def prepare(self, X: Any, training: Prefixes | None = None) -> Prefixes:
        sequences = self.kernel.prepare(X)
        steps = float(np.mean(sequences.lengths**2))
        ratios = parallel_map(_ratios, [code_points(text) for text in sequences.texts], steps)
        return Prefixes(sequences, np.fromiter(ratios, object, len(ratios)))

    def block(self, left: Prefixes, right: Prefixes) -> Matrix:
        return _block(left, right)

    def diagonal(self, samples: Prefixes) -> Vector:
        return np.ones(len(samples))

    def __repr__(self) -> str:
        return f"{self.kernel!r}.normalized()"


def _unscaled(sequences: Sequences) -> Prefixes:
    return Prefixes(sequences, np.fromiter(map(np.ones, sequences.lengths), object))


@compiled
def _ratios(letters: Letters) -> Vector:
    """Return the norm of each prefix over that of the next, from half of the table K(s, s)."""
    ratios, cosines = np.empty(len(letters)), np.ones(len(letters) + 1)
    for i, letter in enumerate(letters):
        running, before = 0.0, cosines[0]
        for j in range(i):
            running = ratios[j] * (running + (before if letters[j] == letter else 0.0))
            before = cosines[j + 1]
            cosines[j + 1] += running
        # By symmetry, K(i, i) = 2 K(i, i - 1).
        ratios[i] = 1 / np.sqrt(2 * cosines[i])
        for j in range(i + 1):
            cosines[j] *= ratios[i]
    return ratios


def _block(left: Prefixes, right: Prefixes) -> Matrix:
    out, lengths = np.empty((len(left), len(right))), right.sequences.lengths
    own = left.sequences.letters, np.concatenate([np.empty(0), *left.ratios]), left.sequences.starts
    by_length = lengths.argsort()

    def fill(first: int) -> None:
        columns = by_length[first : first + LANES]
        rows = by_length[: first + LANES] if left is right else np.arange(len(left))
        # Padding that matches nothing and scales by 1 leaves a finished lane as it is.
        letters = np.full((lengths[columns[-1]], len(columns)), NO_LETTER, np.uint32)
        ratios = np.ones(letters.shape)
        for lane, column in enumerate(columns):
            letters[: lengths[column], lane] = code_points(right.sequences.texts[column])
            ratios[: lengths[column], lane] = right.ratios[column]
        out[np.ix_(rows, columns)] = values = _rows(letters, ratios, *own, rows)
        if left is right:
            out[np.ix_(columns, rows)] = values.T

    groups = range(0, len(right), LANES)[::-1]
    parallel_map(fill, groups, len(own[0]) * lengths.sum() / max(len(groups), 1))
    return out


@compiled
def _rows(
    lane_letters: Letters,
    lane_ratios: Matrix,
    letters: Letters,
    ratios: Vector,
    starts: Indices,
    rows: Indices,
) -> Matrix:
    out = np.empty((len(rows), lane_letters.shape[1]))
    for line, row in enumerate(rows):
        start, stop = starts[row], starts[row + 1]
        values = _lanes(lane_letters, lane_ratios, letters[start:stop], ratios[start:stop])
        for lane, value in enumerate(values):
            out[line, lane] = value
    return out


@compiled
def _lanes(lane_letters: Letters, lane_ratios: Matrix, letters: Letters, ratios: Vector) -> Vector:
    """Run the recursion between one sequence (j) and several others (i) at once."""
    lanes = lane_letters.shape[1]
    table, running, before = np.ones((len(letters) + 1, lanes)), np.empty(lanes), np.empty(lanes)
    for j, ratio in enumerate(ratios):
        for lane in range(lanes):
            table[j + 1, lane] = table[j, lane] * ratio
    for i in range(len(lane_letters)):
        for lane in range(lanes):
            running[lane], before[lane] = 0.0, table[0, lane]
            table[0, lane] *= lane_ratios[i, lane]
        for j in range(len(letters)):
            letter, ratio = letters[j], ratios[j]
            for lane in range(lanes):
                above, corner = table[j + 1, lane], before[lane]
                total = ratio * (
                    running[lane] + (corner if lane_letters[i, lane] == letter else 0.0)
                )
                table[j + 1, lane] = lane_ratios[i, lane] * (above + total)
                running[lane], before[lane] = total, above
    return table[-1, :]
