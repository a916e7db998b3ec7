"""The substitution kernel: a k-mer counts for those that are likely to have mutated into it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelopt.core.checks import check_finite, check_number, real_array
from kernelopt.core.errors import InputError
from kernelopt.core.jit import compiled_in_order
from kernelopt.core.typing import Indices, Matrix
from kernelopt.kernels.sequences.bags import SCRAMBLE, Bags, Keys, extended, new_table, position
from kernelopt.kernels.sequences.matrices import AMINO_ACIDS, implied_probabilities
from kernelopt.kernels.sequences.text import Letters, Sequences, code_points
from kernelopt.kernels.sequences.windows import (
    MOST_FEATURES_A_WINDOW,
    Layer,
    WindowKernel,
    check_features,
    check_window,
)


@dataclass(repr=False, eq=False)
class Substitution(WindowKernel):
    """Each window a of k letters counts for every k-mer b with -sum log P(a_i | b_i) < threshold.

    Parameters
    ----------
    probabilities
        A square matrix with a row and a column for each letter of `alphabet`. Each column b is
        scaled to sum to 1 and read as P(a | b), so joint probabilities or counts will do. Or the
        name of a matrix of log-odds scores, from which probabilities are recovered.
    alphabet
        A letter outside it stands for itself alone, at no cost.
    """

    k: int = 4
    threshold: float = 6.0
    probabilities: Any = "BLOSUM62"
    alphabet: str = AMINO_ACIDS

    def __post_init__(self) -> None:
        check_window("k", self.k)
        check_number("threshold", self.threshold, above=0)
        letters = self.fold(self.alphabet) if isinstance(self.alphabet, str) else ""
        if not letters or len(set(letters)) < len(letters):
            raise InputError(
                f"alphabet must be a string of distinct letters; got {self.alphabet!r}."
            )
        self._conditional()

    def _conditional(self) -> Matrix:
        size = len(self.fold(self.alphabet))
        if isinstance(self.probabilities, str):
            joint = implied_probabilities(self.probabilities, self.alphabet.upper())
        else:
            joint = real_array("probabilities", self.probabilities).astype(np.float64)
            check_finite("probabilities", joint)
        if joint.shape != (size, size) or joint.min() < 0 or not joint.any(axis=0).all():
            raise InputError(
                f"probabilities must be {size} x {size} to match the alphabet, with no negative "
                f"entry and no column of zeros; got shape {joint.shape}. Scores are not "
                "probabilities: give a matrix of scores by its name, such as 'BLOSUM62'."
            )
        return np.asarray(joint / joint.sum(axis=0))

    def layers(self) -> list[Layer]:
        with np.errstate(divide="ignore"):
            costs = -np.log(self._conditional())
        return [Neighbours(int(self.k), float(self.threshold), self.fold(self.alphabet), costs)]


@dataclass
class Neighbours(Layer):
    """The k-mers that a window reaches at a total cost below the threshold."""

    k: int
    threshold: float
    alphabet: str
    costs: Matrix
    weight: float = 1.0

    def capacities(self, sequences: Sequences) -> Indices:
        nowhere = Bags(np.empty(0, np.intp), np.empty(0, np.uint64), np.empty(0))
        sizes = np.zeros(len(sequences), np.intp)
        check_features(self._visit(sequences, sizes, nowhere))
        possible = len({*self.alphabet, *sequences.alphabet}) ** self.k
        return np.minimum(sizes, min(possible, 2**62))

    def fill(self, sequences: Sequences, capacities: Indices, out: Bags) -> None:
        self._visit(sequences, capacities, out)

    def _visit(self, sequences: Sequences, sizes: Indices, out: Bags) -> int:
        # One row for each letter that occurs: its substitutes, cheapest first, then infinity.
        present, size = sequences.alphabet, len(self.alphabet)
        costs = np.full((len(present), size + 1), np.inf)
        substitutes = np.zeros(costs.shape, np.uint32)
        for row, letter in enumerate(present):
            if (known := self.alphabet.find(letter)) < 0:
                costs[row, 0], substitutes[row, 0] = 0.0, ord(letter)
            else:
                order = self.costs[known].argsort()
                costs[row, :size] = self.costs[known, order]
                substitutes[row, :size] = code_points(self.alphabet)[order]
        rows = np.searchsorted(code_points(present), sequences.letters)
        return _visit(
            rows, sequences.starts, self.k, self.threshold, costs, substitutes, sizes, out
        )


@compiled_in_order
def _visit(
    text: Indices,
    starts: Indices,
    k: int,
    threshold: float,
    costs: Matrix,
    substitutes: Letters,
    sizes: Indices,
    out: Bags,
) -> int:
    """Fill the bags or, given none, `sizes`. Return the size of the largest neighbourhood."""
    filling, largest = len(out.starts) > 0, 0
    # A neighbourhood that does not fit is cut short, and so found to be too large.
    words = np.empty((2, MOST_FEATURES_A_WINDOW + 1), np.uint64)
    slack = np.empty(words.shape)
    for row in range(len(sizes)):
        first = out.starts[row] if filling else 0
        keys, totals = out.keys[first:], out.values[first:]
        table, used = new_table(sizes[row]), 0
        for start in range(starts[row], starts[row + 1] - k + 1):
            found = _neighbours(
                text[start : start + k], threshold, costs, substitutes, words, slack
            )
            largest = max(largest, len(found))
            if largest > MOST_FEATURES_A_WINDOW:
                return largest
            if not filling:
                sizes[row] += len(found)
                continue
            for key in found:
                feature = position(table, keys, used, key)
                used += feature == used
                totals[feature] += 1
        if filling:
            out.starts[row + 1] = first + used
    return largest


@compiled_in_order
def _neighbours(
    window: Indices,
    threshold: float,
    costs: Matrix,
    substitutes: Letters,
    words: Keys,
    slack: Matrix,
) -> Keys:
    """Grow all of a window's neighbours a letter at a time, alternating between two rows.

    A word's slack is what it would have left if every later letter took its cheapest substitute.
    """
    words[0, 0], slack[0, 0] = SCRAMBLE, threshold
    for letter in window:
        slack[0, 0] -= costs[letter, 0]
    count, old = int(slack[0, 0] > 0), 0
    for letter in window:
        grown, new = 0, 1 - old
        for word in range(count):
            for choice in range(costs.shape[1]):
                left = slack[old, word] - (costs[letter, choice] - costs[letter, 0])
                if left <= 0 or grown == words.shape[1]:
                    break
                words[new, grown] = extended(words[old, word], substitutes[letter, choice])
                slack[new, grown] = left
                grown += 1
        count, old = grown, new
    return words[old, :count]
