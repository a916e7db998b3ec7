"""Published matrices of substitution scores, by name, and the probabilities behind them."""

from functools import cache

import numpy as np
import scipy

from kernelopt.core.errors import InputError
from kernelopt.core.typing import Matrix, Vector
from kernelopt.kernels.sequences.text import optional

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"


@cache
def named_matrix(name: str) -> tuple[str, Matrix]:
    """Return the letters and the scores of one of Biopython's matrices."""
    library = optional("Bio.Align.substitution_matrices")
    # The one left out scores codons, not letters.
    names = [known for known in library.load() if known != "SCHNEIDER"]
    if name.upper() not in names:
        raise InputError(f"There is no substitution matrix {name!r}; choose from {names}.")
    matrix = library.load(name.upper())
    return "".join(matrix.alphabet), np.array(matrix)


@cache
def implied_probabilities(name: str, alphabet: str) -> Matrix:
    """Recover p(a, b) = q(a) q(b) exp(scale score(a, b)) from log-odds scores.

    That each row of p sums to q(a) fixes q for any scale, and that q sums to 1 fixes the scale.
    """
    letters, scores = named_matrix(name)
    try:
        chosen = [letters.index(letter) for letter in alphabet]
        scores = scores[np.ix_(chosen, chosen)]

        def background(scale: float) -> Vector:
            return np.linalg.solve(np.exp(scale * scores), np.ones(len(scores)))

        # Scale 0 is a root too, so come down from where mismatches have no weight.
        trials = 20 * 0.9 ** np.arange(60) / scores.max()
        below = next(scale for scale in trials if background(scale).sum() > 1)
        scale = scipy.optimize.brentq(lambda scale: background(scale).sum() - 1, below, below / 0.9)
        if (frequencies := background(scale)).min() > 0:
            return np.asarray(np.outer(frequencies, frequencies) * np.exp(scale * scores))
    except (ValueError, StopIteration):
        pass
    raise InputError(
        f"The scores of {name} imply no probabilities for the letters {alphabet!r}. Leave "
        "ambiguous letters out of the alphabet, or pass a matrix of probabilities."
    )
