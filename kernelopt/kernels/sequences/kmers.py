"""The spectrum kernel, and its inexact relatives: mismatches, gaps and wildcards."""

import string
from dataclasses import dataclass
from math import comb
from typing import Any

from kernelopt.core.checks import check_number
from kernelopt.core.errors import InputError
from kernelopt.kernels.sequences.patterns import Patterns, choices
from kernelopt.kernels.sequences.text import Sequences
from kernelopt.kernels.sequences.windows import Layer, WindowKernel, check_features, check_window

# Beyond the twenty standard amino acids, B, J, O, U, X and Z all occur in protein databases.
ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": string.ascii_uppercase}


@dataclass(repr=False)
class Spectrum(WindowKernel):
    """k(x, z) = the number of pairs of equal substrings of length k, one from each sequence."""

    k: int = 3

    def __post_init__(self) -> None:
        check_window("k", self.k)

    def layers(self) -> list[Layer]:
        return [Patterns(int(self.k), int(self.k))]


@dataclass(repr=False)
class Mismatch(WindowKernel):
    """Each window of k letters counts for every k-mer that differs from it in at most m places.

    Those neighbours are never listed. How many two windows share depends only on the number of
    places where they differ, so the kernel is a weighted sum of spectrum kernels that each skip
    up to 2m positions, and its cost does not grow with the alphabet.

    Parameters
    ----------
    alphabet
        The letters that a mismatch may bring in: "dna" (ACGT), "rna" (ACGU), "protein" (A to Z)
        or the letters themselves. A sequence that holds any other is refused.
    """

    k: int = 5
    m: int = 1
    alphabet: str = "protein"

    def __post_init__(self) -> None:
        _check_part_of_window("m", self.m, 0, "k", self.k)
        check_features(sum(comb(self.k, skipped) for skipped in self._skips))
        if len(self._letters) < 2:
            raise InputError(
                f"alphabet must be one of {list(ALPHABETS)}, or at least two letters such as "
                f"'ACGTN'; got {self.alphabet!r}."
            )

    @property
    def _skips(self) -> range:
        return range(min(2 * self.m, self.k) + 1)

    @property
    def _letters(self) -> str:
        try:
            given = "".join(self.alphabet)
        except TypeError:
            return ""
        return "".join(dict.fromkeys(self.fold(ALPHABETS.get(given.lower(), given))))

    def prepare(self, X: Any, training: Sequences | None = None) -> Sequences:
        sequences = super().prepare(X, training)
        remedy = "Give an alphabet that holds every letter, such as 'ACGTN' or 'protein'."
        sequences.require(self._letters, self, remedy)
        return sequences

    def layers(self) -> list[Layer]:
        k, weights = int(self.k), dict[int, int]()
        # Windows that differ in d places agree under comb(k - d, j - d) ways to skip j positions.
        for d in reversed(self._skips):
            counted = sum(comb(k - d, j - d) * weight for j, weight in weights.items())
            weights[d] = _shared_neighbours(k, int(self.m), len(self._letters), d) - counted
        return [Patterns(k, k - j, float(weight)) for j, weight in weights.items() if weight]


@dataclass(repr=False)
class Gappy(WindowKernel):
    """Each window of g letters counts once for every k-mer that is a subsequence of it.

    Parameters
    ----------
    decay
        If given, every way to spell the k-mer counts, times `decay` for each letter skipped
        between its first and its last. Between 0 and 1.
    """

    g: int = 6
    k: int = 4
    decay: float | None = None

    def __post_init__(self) -> None:
        _check_part_of_window("k", self.k, 1, "g", self.g)
        check_features(comb(self.g, self.k))
        if self.decay is not None:
            _check_decay(self.decay)

    def layers(self) -> list[Layer]:
        g, k = int(self.g), int(self.k)
        gaps = choices(g, k)[:, -1] - choices(g, k)[:, 0] + 1 - k
        values = None if self.decay is None else float(self.decay) ** gaps
        return [Patterns(g, k, pooled=True, values=values)]


@dataclass(repr=False)
class Wildcard(WindowKernel):
    """Each window of k letters counts for every pattern with at most m wildcards that matches it.

    Parameters
    ----------
    decay
        A pattern with j wildcards counts decay^j. Between 0 and 1.
    """

    k: int = 5
    m: int = 1
    decay: float = 1.0

    def __post_init__(self) -> None:
        _check_part_of_window("m", self.m, 0, "k", self.k)
        check_features(sum(comb(self.k, j) for j in range(self.m + 1)))
        _check_decay(self.decay)

    def layers(self) -> list[Layer]:
        k = int(self.k)
        return [Patterns(k, k - j, float(self.decay) ** (2 * j)) for j in range(self.m + 1)]


def _shared_neighbours(k: int, m: int, letters: int, d: int) -> int:
    """Count the k-mers within m mismatches of both of two k-mers that differ in d places.

    Such a k-mer changes some of the k - d common letters. At the other places it has the first
    one's letter, the second one's, or a foreign letter.
    """
    return sum(
        comb(k - d, changed)
        * (letters - 1) ** changed
        * comb(d, foreign)
        * (letters - 2) ** foreign
        * comb(d - foreign, from_first)
        for changed in range(m + 1)
        for foreign in range(d + 1)
        for from_first in range(d - foreign + 1)
        if changed + foreign + max(from_first, d - foreign - from_first) <= m
    )


def _check_part_of_window(name: str, part: int, least: int, window: str, width: int) -> None:
    check_window(window, width)
    check_number(name, part, at_least=least, whole=True)
    if part > width:
        raise InputError(
            f"{name} must be at most the window's length {window}={width}; got {part}."
        )


def _check_decay(decay: float) -> None:
    check_number("decay", decay, above=0)
    if decay > 1:
        raise InputError(f"decay must be at most 1; got {decay!r}.")
