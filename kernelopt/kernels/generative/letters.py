"""Sequences as the columns of an emission table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.typing import Indices, Vector
from kernelopt.kernels.sequences import AllSubsequences
from kernelopt.kernels.sequences.kmers import ALPHABETS
from kernelopt.kernels.sequences.text import Sequences, code_points


class Encoded(NamedTuple):
    """Sequence i is columns[starts[i] : starts[i + 1]]."""

    columns: Indices
    starts: Indices

    @property
    def lengths(self) -> Indices:
        return np.diff(self.starts)


@dataclass(frozen=True)
class Alphabet:
    """The letters of a model. If it is open, one more column stands for every other letter."""

    letters: str
    open: bool

    def __post_init__(self) -> None:
        if not self.letters or len(set(self.letters)) < len(self.letters):
            raise InputError(
                f"The alphabet must list each letter once, whatever its case; got {self.letters!r}."
            )

    @classmethod
    def given(cls, letters: str, case_sensitive: bool) -> "Alphabet":
        """Take the letters themselves, or a name such as "dna"."""
        if not isinstance(letters, str):
            raise InputError(f"alphabet must be a string, such as 'ACGT'; got {letters!r}.")
        [folded] = read([ALPHABETS.get(letters.lower(), letters)], case_sensitive).texts
        return cls(folded, open=False)

    @classmethod
    def learn(cls, sequences: Sequences, letters: str | None, case_sensitive: bool) -> "Alphabet":
        """Return the given letters, or else an open alphabet of those in the sequences."""
        if not sequences.alphabet:
            raise InputError("The sequences are all empty, so there is nothing to train on.")
        if letters is None:
            return cls(sequences.alphabet, open=True)
        return cls.given(letters, case_sensitive)

    def __len__(self) -> int:
        return len(self.letters) + self.open

    def encode(self, sequences: Sequences) -> Encoded:
        if not self.open:
            owner: Any = self
            sequences.require(self.letters, owner, "Add them, or train with alphabet=None.")
        known = code_points(self.letters)
        column_of = np.full(int(max(known.max(), sequences.letters.max(initial=0))) + 1, len(known))
        column_of[known] = np.arange(len(known))
        return Encoded(column_of[sequences.letters], sequences.starts)

    def background(self, encoded: Encoded) -> Vector:
        """Return how common each letter is, with none impossible."""
        counts = np.bincount(encoded.columns, minlength=len(self)) + 1.0
        return np.asarray(counts / counts.sum())

    def __repr__(self) -> str:
        return f"the model ({self.letters})"


def read(X: Any, case_sensitive: bool) -> Sequences:
    """Read sequences exactly as the string kernels do."""
    return AllSubsequences(case_sensitive=case_sensitive).prepare(X)
