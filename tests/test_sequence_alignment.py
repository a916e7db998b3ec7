"""Alignment scores against the textbook recursion, and the empirical kernel map."""

import sys

import numpy as np
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt as ko
from kernelopt.core.errors import IndefiniteKernelError, InputError
from kernelopt.formulations import SVMDual
from kernelopt.kernels import check_kernel
from kernelopt.kernels.sequences import EmpiricalMap, NeedlemanWunsch, SmithWaterman

BLOSUM62 = substitution_matrices.load("BLOSUM62")
WORDS = ["singapore", "ingpore", "pore", "", "snare", "gap"]


def best_alignment(s, t, score, opening, extension, local):
    """Try every length of gap at every cell."""
    best = np.zeros((len(s) + 1, len(t) + 1))
    for i, j in list(np.ndindex(best.shape))[1:]:
        options = [best[i - n, j] - opening - (n - 1) * extension for n in range(1, i + 1)]
        options += [best[i, j - n] - opening - (n - 1) * extension for n in range(1, j + 1)]
        if i and j:
            options.append(best[i - 1, j - 1] + score(s[i - 1], t[j - 1]))
        best[i, j] = max(*options, 0 if local else -np.inf)
    return best.max() if local else best[-1, -1]


@pytest.mark.parametrize("kind", [NeedlemanWunsch, SmithWaterman])
@pytest.mark.parametrize(
    ("scores", "letters"), [("BLOSUM62", "AWDX*"), ((2, -1), "ACÉ𝄞 "), ((1.5, -0.25), "ACG")]
)
@given(
    data=st.data(), gaps=st.sampled_from([(0, 0), (1, 1), (3, 0), (11, 1), (60, 60), (200, 0.5)])
)
def test_scores_match_the_recursion(kind, scores, letters, data, gaps):
    texts = data.draw(st.lists(st.text(letters, max_size=6), min_size=1, max_size=4))

    def score(a, b):
        return BLOSUM62[a][b] if scores == "BLOSUM62" else scores[a != b]

    expected = [[best_alignment(s, t, score, *gaps, kind.local) for t in texts] for s in texts]
    similarity = kind(scores, *gaps)
    assert_allclose(similarity(texts), expected)
    assert_allclose(similarity([text.lower() for text in texts], texts), expected)


@pytest.mark.parametrize(("kind", "mode"), [(NeedlemanWunsch, "global"), (SmithWaterman, "local")])
@pytest.mark.parametrize(("gaps", "lengths"), [((11, 1), [2720, 3100]), ((60, 60), [249, 700])])
def test_scores_stay_right_around_the_limit_of_16_bits(kind, mode, gaps, lengths):
    texts = ["W" * length for length in lengths] + ["D" * 249, "A"]
    aligner = PairwiseAligner(mode=mode, substitution_matrix=BLOSUM62)
    aligner.open_gap_score, aligner.extend_gap_score = -gaps[0], -gaps[1]
    expected = [[aligner.score(s, t) for t in texts] for s in texts]
    assert_array_equal(kind("BLOSUM62", *gaps)(texts, texts), expected)


def test_an_indefinite_matrix_of_scores_needs_the_empirical_map():
    similarity, y = NeedlemanWunsch((1, -1), 2, 2), [1, 1, 1, 0, 0, 0]
    assert not similarity.is_psd
    assert not check_kernel(similarity, WORDS, psd=False).is_psd
    with pytest.raises(IndefiniteKernelError):
        ko.solve(SVMDual(), ko.Data(similarity.gram(WORDS), y))
    gram = EmpiricalMap(similarity).gram(WORDS)
    assert_array_equal(ko.solve(SVMDual(C=100), ko.Data(gram, y)).predict(gram.cross(WORDS)), y)


@pytest.mark.parametrize("templates", [None, ["sing", "ore"]])
def test_the_empirical_map_multiplies_similarities_to_the_templates(templates):
    similarity, new = SmithWaterman((2, -1), 1, 1), ["spore", "zèbre"]
    kernel = EmpiricalMap(similarity, templates)
    known, fresh = (similarity(X, templates or WORDS) for X in (WORDS, new))
    assert_allclose(kernel(WORDS), known @ known.T)
    assert_allclose(kernel(new, WORDS), fresh @ known.T)
    check_kernel(kernel.normalized(), WORDS)


def test_the_empirical_map_takes_any_function_even_an_asymmetric_one():
    sets = [{1}, {1, 2}, {2, 3, 4}]
    features = np.array([[len(x - t) for t in sets] for x in sets])
    assert_allclose(EmpiricalMap(lambda x, t: len(x - t))(sets), features @ features.T)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: SmithWaterman()(["ACD", "AUD"]), "'U'.*sample 1"),
        (lambda: SmithWaterman("BLOSUM63"), "BLOSUM62"),
        (lambda: SmithWaterman(1), "pair"),
        (lambda: SmithWaterman((-1, 1)), "a match"),
        (lambda: SmithWaterman(gap_open=-11), "gap_open"),
        (lambda: EmpiricalMap(np.eye(3)), "Precomputed"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize("module", ["Bio.Align", "pyopal"])
def test_a_missing_aligner_gives_the_install_command(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match="pip install biopython pyopal"):
        SmithWaterman()
