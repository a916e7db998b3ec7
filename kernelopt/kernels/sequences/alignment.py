"""Alignment scores. They are similarities, not kernels: their matrices can be indefinite.

Opal aligns many sequences at once in vector instructions. What it cannot take (fractional or
large scores, more than 26 different letters) goes to Biopython's aligner.
"""

import string
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from kernelopt.core.checks import check_number
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Mask, Matrix, Vector
from kernelopt.kernels.sequences.matrices import named_matrix
from kernelopt.kernels.sequences.text import SequenceKernel, Sequences, optional

OPAL_LETTERS = string.ascii_uppercase
OPAL_LARGEST_STEP = 60
# Opal's global scores go wrong, silently, once they leave 16 bits.
OPAL_LARGEST_SCORE = 30_000


@dataclass(repr=False)
class Alignment(SequenceKernel):
    """The score of the best alignment of two sequences.

    Parameters
    ----------
    scores
        The name of a substitution matrix, such as "BLOSUM62", "PAM250" or "NUC.4.4", whose
        letters are then the only ones allowed. Or a pair (match, mismatch), for any text.
    gap_open, gap_extend
        A gap of n letters costs gap_open + (n - 1) gap_extend.
    """

    scores: str | tuple[float, float] = "BLOSUM62"
    gap_open: float = 11
    gap_extend: float = 1

    local: ClassVar[bool]

    def __post_init__(self) -> None:
        check_number("gap_extend", self.gap_extend, at_least=0)
        check_number("gap_open", self.gap_open, at_least=self.gap_extend)
        for module in ("Bio.Align", "pyopal"):
            optional(module)
        if isinstance(self.scores, str):
            named_matrix(self.scores)
        elif not isinstance(self.scores, tuple | list) or len(self.scores) != 2:
            raise InputError(
                "scores must be the name of a matrix, such as 'BLOSUM62', or a pair (match, "
                f"mismatch), such as (1, -1); got {self.scores!r:.60}."
            )
        else:
            check_number("The score of a mismatch", self.scores[1])
            check_number("The score of a match", self.scores[0], above=max(self.scores[1], 0))

    def prepare(self, X: Any, training: Sequences | None = None) -> Sequences:
        sequences = super().prepare(X)
        if isinstance(self.scores, str):
            remedy = "Replace them (X is any amino acid), or pass scores=(match, mismatch)."
            sequences.require(named_matrix(self.scores)[0], self, remedy)
        return sequences

    def block(self, left: Sequences, right: Sequences) -> Matrix:
        # Against an empty sequence, the other is one gap.
        lengths = left.lengths[:, None] + right.lengths
        gaps = np.where(lengths > 0, self.gap_open + (lengths - 1.0) * self.gap_extend, 0.0)
        out = np.zeros(gaps.shape) if self.local else 0.0 - gaps
        letters = "".join(sorted({*left.alphabet, *right.alphabet}))
        rows, columns = self._suits_opal(left, letters), self._suits_opal(right, letters)
        if rows.any() and columns.any():
            scores = self._by_opal(left.texts[rows], right.texts[columns], letters)
            out[np.ix_(rows, columns)] = scores
        rest = np.outer(left.lengths > 0, right.lengths > 0) & ~np.outer(rows, columns)
        if rest.any():
            score = self._biopython().score
            out[rest] = [score(left.texts[i], right.texts[j]) for i, j in np.argwhere(rest)]
        return out

    def diagonal(self, samples: Sequences) -> Vector:
        score = self._biopython().score
        return np.array([score(text, text) if text else 0.0 for text in samples.texts])

    def _matrix(self, letters: str) -> Matrix:
        if not isinstance(self.scores, str):
            return np.where(np.eye(len(letters)), *self.scores)
        known, scores = named_matrix(self.scores)
        chosen = [known.index(letter) for letter in letters]
        return scores[np.ix_(chosen, chosen)]

    def _suits_opal(self, sequences: Sequences, letters: str) -> Mask:
        if 0 < len(letters) <= len(OPAL_LETTERS):
            scores = self._matrix(letters)
            steps = np.abs([*scores.flat, self.gap_open, self.gap_extend])
            if not (steps % 1).any() and steps.max() <= OPAL_LARGEST_STEP:
                reach = sequences.lengths * max(scores.max(), 2 * self.gap_extend)
                return (sequences.lengths > 0) & (self.local | (reach < OPAL_LARGEST_SCORE))
        return np.zeros(len(sequences), bool)

    def _by_opal(self, left: Any, right: Any, letters: str) -> list[list[int]]:
        opal, aliases = optional("pyopal"), OPAL_LETTERS[: len(letters)]
        renamed = str.maketrans(letters, aliases)
        matrix = optional("scoring_matrices").ScoringMatrix(self._matrix(letters).tolist(), aliases)
        aligner = opal.Aligner(matrix, int(self.gap_open), int(self.gap_extend))
        align = partial(aligner.align, algorithm="sw" if self.local else "nw")
        targets = opal.Database([text.translate(renamed) for text in right], aliases)
        return [[hit.score for hit in align(text.translate(renamed), targets)] for text in left]

    def _biopython(self) -> Any:
        aligner = optional("Bio.Align").PairwiseAligner(mode="local" if self.local else "global")
        aligner.open_gap_score, aligner.extend_gap_score = -self.gap_open, -self.gap_extend
        if isinstance(self.scores, str):
            letters, scores = named_matrix(self.scores)
            library = optional("Bio.Align.substitution_matrices")
            aligner.substitution_matrix = library.Array(letters, dims=2, data=scores)
        else:
            aligner.match_score, aligner.mismatch_score = self.scores
        return aligner


class NeedlemanWunsch(Alignment):
    """The score of the best global alignment, from end to end. See `Alignment` for parameters."""

    local = False


class SmithWaterman(Alignment):
    """The score of the best local alignment, at least 0. See `Alignment` for parameters."""

    local = True
