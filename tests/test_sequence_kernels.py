"""The window kernels and all-subsequences, against their feature maps written out in full."""

import math
import pickle
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kernelopt as ko
from kernelopt.core.errors import InputError, TooLargeError
from kernelopt.formulations import SimplexMKL, SVMDual
from kernelopt.kernels import RBF, check_kernel
from kernelopt.kernels.sequences import (
    AllSubsequences,
    Gappy,
    Mismatch,
    Spectrum,
    Substitution,
    Wildcard,
)
from kernelopt.kernels.sequences.matrices import AMINO_ACIDS, implied_probabilities

LETTERS = "ACÉ𝄞"
TEXTS = st.lists(st.text(LETTERS, max_size=9), min_size=1, max_size=5)
MUTATIONS = np.array([[8, 1, 0.5], [1.3, 6, 0], [0.7, 3, 9.5]])
KERNELS = [
    Spectrum(2),
    Mismatch(3, 1, LETTERS),
    Gappy(4, 2),
    Gappy(4, 3, decay=0.5),
    Wildcard(3, 2, decay=0.7),
    Substitution(3, 3.0, MUTATIONS, "ACÉ"),
    AllSubsequences(),
]


def windows(text, width):
    return [text[start : start + width] for start in range(len(text) - width + 1)]


def assert_is_inner_product(kernel, texts, features):
    vectors = []
    for text in texts:
        vectors.append(Counter())
        for name, value in features(text):
            vectors[-1][name] += value
    expected = np.array([[sum(x[f] * z[f] for f in x) for z in vectors] for x in vectors])
    assert_allclose(kernel(texts), expected, rtol=1e-12)
    assert_allclose(kernel(texts, texts[:1]), expected[:, :1], rtol=1e-12)


def random_texts(count, letters, longest, seed=0):
    random = np.random.default_rng(seed)
    return ["".join(random.choice(list(letters), random.integers(longest))) for _ in range(count)]


@given(TEXTS, st.integers(1, 5))
def test_spectrum_counts_shared_substrings(texts, k):
    assert_is_inner_product(Spectrum(k), texts, lambda x: [(w, 1) for w in windows(x, k)])


@pytest.mark.parametrize(("k", "m"), [(1, 1), (3, 0), (3, 1), (4, 1), (3, 2), (5, 2), (4, 3)])
@pytest.mark.parametrize("alphabet", ["AC", LETTERS])
def test_mismatch_matches_listed_neighbourhoods(k, m, alphabet):
    def features(text):
        for window, word in product(windows(text, k), product(alphabet, repeat=k)):
            if sum(a != b for a, b in zip(window, word, strict=True)) <= m:
                yield word, 1

    assert_is_inner_product(Mismatch(k, m, alphabet), random_texts(8, alphabet, 14), features)


def test_a_3_mer_has_76_neighbours_among_26_letters():
    assert Mismatch(3, 1, "protein")(["sin"]) == 76


@given(TEXTS, st.integers(1, 3), st.integers(0, 3))
def test_gappy_counts_a_subsequence_once_a_window(texts, k, gaps):
    def features(text):
        return [(word, 1) for w in windows(text, k + gaps) for word in set(combinations(w, k))]

    assert_is_inner_product(Gappy(k + gaps, k), texts, features)


@given(TEXTS, st.integers(1, 3), st.integers(0, 3), st.floats(0.1, 1))
def test_weighted_gappy_counts_every_spelling(texts, k, gaps, decay):
    def features(text):
        for window, at in product(windows(text, k + gaps), combinations(range(k + gaps), k)):
            yield tuple(window[i] for i in at), decay ** (at[-1] - at[0] + 1) / decay**k

    assert_is_inner_product(Gappy(k + gaps, k, decay), texts, features)


@given(TEXTS, st.sampled_from([(1, 1), (3, 0), (3, 1), (4, 2)]), st.floats(0.1, 1))
def test_wildcard_matches_listed_patterns(texts, size, decay):
    k, m = size

    def features(text):
        for window in windows(text, k):
            for pattern in product(*[(letter, "*") for letter in window]):
                if pattern.count("*") <= m:
                    yield pattern, decay ** pattern.count("*")

    assert_is_inner_product(Wildcard(k, m, decay), texts, features)


@given(TEXTS, st.integers(1, 3), st.floats(0.01, 8))
def test_substitution_matches_listed_neighbourhoods(texts, k, threshold):
    chance = np.eye(4)  # The fourth letter is not in the kernel's alphabet.
    chance[:3, :3] = MUTATIONS / MUTATIONS.sum(axis=0)

    def features(text):
        for window, word in product(windows(text, k), product(range(4), repeat=k)):
            if chance[[LETTERS.index(a) for a in window], word].prod() > math.exp(-threshold):
                yield word, 1

    assert_is_inner_product(Substitution(k, threshold, MUTATIONS, "ACÉ"), texts, features)


def test_probabilities_recovered_from_blosum62_give_its_scores_back():
    from Bio.Align import substitution_matrices

    joint = implied_probabilities("BLOSUM62", AMINO_ACIDS)
    background = joint.sum(axis=0)
    scores = np.array(substitution_matrices.load("BLOSUM62"))[:20, :20]
    assert joint.sum() == pytest.approx(1)
    assert_allclose(np.log(joint / np.outer(background, background)), 0.324 * scores, atol=1e-3)
    K = Substitution(3, 6.0)(["ILV", "LIV", "DWP"])
    assert K[0, 1] > 0 == K[0, 2]


@given(TEXTS)
def test_all_subsequences_matches_listed_subsequences(texts):
    def features(text):
        return [(word, 1) for n in range(len(text) + 1) for word in combinations(text, n)]

    assert_is_inner_product(AllSubsequences(), texts, features)


def test_all_subsequences_check_values():
    K = AllSubsequences()(["car", "cart", "car", ""], ["cat", "chart", "dug", "a"])
    assert_array_equal(K.diagonal(), [4, 16, 1, 1])
    assert AllSubsequences()(["a" * 514]) == pytest.approx(float(math.comb(1028, 514)))


def exact_subsequence_pairs(s, t):
    row = [1] * (len(t) + 1)
    for letter in s:
        running, previous = 0, row[:]
        for j, other in enumerate(t):
            running += previous[j] * (letter == other)
            row[j + 1] += running
    return row[-1]


def test_normalised_subsequences_match_integers_too_large_for_doubles():
    random = np.random.default_rng(0)
    s = "".join(random.choice(list("AAACGT"), 800))
    t = s[:300] + "TT" + s[340:]
    st_, ss, tt = (exact_subsequence_pairs(*pair) for pair in [(s, t), (s, s), (t, t)])
    assert ss > 2**1024
    cosine = math.sqrt(Fraction(st_**2, ss * tt))
    assert_allclose(AllSubsequences().normalized()([s, t]), [[1, cosine], [cosine, 1]], rtol=1e-10)


def test_normalised_subsequences_take_thousands_of_letters():
    kernel = AllSubsequences().on("dna").normalized()
    K = kernel({"dna": ["a" * 4000]}, {"dna": ["a" * 3900, "a" * 4000]})
    squared = Fraction(math.comb(7900, 4000) ** 2, math.comb(8000, 4000) * math.comb(7800, 3900))
    assert_allclose(K, [[math.sqrt(squared), 1]], rtol=1e-9)


@pytest.mark.parametrize("length", [515, 10**6])
def test_raw_subsequence_counts_that_overflow_are_refused(length):
    with pytest.raises(InputError, match=r"Sample 1.*AllSubsequences\(\).normalized\(\)"):
        AllSubsequences()(["abc", "a" * length])


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@given(texts=TEXTS)
def test_symmetric_psd_and_the_same_by_every_route(kernel, texts):
    check_kernel(kernel, texts)
    check_kernel(kernel.normalized(), texts)
    K, cosines = kernel(texts), kernel.normalized()(texts)
    norms = np.sqrt(K.diagonal())
    assert_array_equal(cosines.diagonal(), norms > 0)
    assert_allclose(cosines * np.outer(norms, norms), K, rtol=1e-12)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_lazy_and_stored_grams_agree_over_several_tiles(kernel):
    texts = random_texts(300, LETTERS, 12)
    gram, K = kernel.gram(texts), kernel(texts)
    rows, coef = np.array([299, 3, 3, 170]), np.random.default_rng(0).normal(size=300)
    assert_allclose(gram.block(rows), K[rows], rtol=1e-12)
    assert_allclose(gram @ coef, K @ coef, atol=1e-10 * K.max())
    assert_allclose(gram.cross(texts) @ coef, K @ coef, atol=1e-10 * K.max())
    assert_array_equal(gram.cross(texts) @ np.zeros(300), 0)
    assert_array_equal(pickle.loads(pickle.dumps(gram)).dense(), K)


@pytest.mark.parametrize(("letters", "k"), [("ACGT", 2), ("ACGT", 5), (AMINO_ACIDS, 2), ("AB", 80)])
def test_spectrum_matches_scikit_learn_on_rare_and_common_k_mers(letters, k):
    from sklearn.feature_extraction.text import CountVectorizer

    texts = random_texts(300, letters, 300)
    texts += [text[5:] for text in texts[:20]]
    counts = CountVectorizer(analyzer="char", ngram_range=(k, k)).fit_transform(texts)
    assert_array_equal(Spectrum(k)(texts), (counts @ counts.T).toarray())
    assert_array_equal(Spectrum(k).gram(texts) @ np.ones(320), counts @ counts.T @ np.ones(320))


@pytest.mark.parametrize(("letters", "k"), [("ACGT", 8), ("AÉ一丁𝄞\0", 6), (AMINO_ACIDS, 4)])
def test_different_k_mers_get_different_keys(letters, k):
    kernel, words = Spectrum(k), ["".join(word) for word in product(letters, repeat=k)]
    keys = kernel.layers()[0].count(kernel.prepare(words)).keys
    assert len(set(keys.tolist())) == len(words)


def test_unseen_letters_count_in_a_new_sample_s_length():
    K = Spectrum(2).normalized()(["ACGЖЖ"], ["ACG", "TTT"])
    assert_allclose(K, [[2 / math.sqrt(4 * 2), 0]])


def test_proteins_given_to_a_dna_kernel_are_refused_by_name():
    with pytest.raises(InputError, match=r"'K', 'L', 'M'.*sample 1"):
        Mismatch(3, 1, "dna")(["ACGT", "MKLA"])
    with pytest.raises(InputError, match="'N'"):
        Mismatch(3, 1, "ACGT")(["ACNT"], ["ACGT"])


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_case_and_unicode_spelling_do_not_matter(kernel):
    assert_array_equal(kernel(["acCAéAc", "cae\u0301ca"]), kernel(["ACCAÉAC", "CAÉCA"]))


def test_case_can_be_kept():
    assert Spectrum(2, case_sensitive=True)(["Abc"], ["abc"]) == 1
    assert Mismatch(1, 1, "aAb", case_sensitive=True)(["A"]) == 3
    assert Spectrum(7)(["Straße"], ["STRASSE"]) == 1


def test_short_sequences_are_zero_vectors():
    K = Mismatch(3, 1, "dna").normalized()(["", "AC", "ACG"])
    assert_array_equal(K, np.diag([0, 0, 1]))


def test_sequences_may_come_in_any_container():
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    texts = ["ACGT", "CGTA"]
    forms = [np.array(texts), np.array(texts, "S"), pd.Series(texts, [5, 2]), pd.DataFrame(texts)]
    forms += [map(Seq, texts), [SeqRecord(Seq(text)) for text in texts]]
    for X in forms:
        assert_array_equal(Spectrum(2)(X), [[3, 2], [2, 3]])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ("ACGT", r"use \[X\]"),
        ([], "no sequences"),
        (["AC", None], "Sample 1 is None"),
        (pd.Series(["AC", np.nan]), "Sample 1 is nan"),
        (np.zeros((3, 2)), "one column"),
        ({"dna": ["AC"]}, "views"),
    ],
)
def test_bad_samples_are_named(X, cause):
    with pytest.raises(InputError, match=cause):
        Spectrum(2)(X)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Spectrum(0), "k must"),
        (lambda: Spectrum(2.5), "whole"),
        (lambda: Spectrum(10**12), "at most 1,000"),
        (lambda: Mismatch(3, 4), "m must"),
        (lambda: Mismatch(3, 1, 4), "alphabet"),
        (lambda: Mismatch(1000, 500), "features"),
        (lambda: Gappy(4, 6), "k must"),
        (lambda: Gappy(60, 30), "features"),
        (lambda: Wildcard(100, 20), "features"),
        (lambda: Wildcard(3, 1, decay=2), "decay"),
        (lambda: Substitution(2, 3.0, -MUTATIONS, "ACG"), "negative"),
        (lambda: Substitution(2, 3.0, MUTATIONS, "ACGT"), "4 x 4"),
        (lambda: Substitution(2, 3.0, MUTATIONS, "AaC"), "distinct"),
        (lambda: Substitution(2, 3.0, "BLOSUM62", "AÉ"), "imply no probabilities"),
        (lambda: Substitution(30, 1000.0)([AMINO_ACIDS * 2]), "features"),
    ],
)
def test_bad_and_astronomic_parameters_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_an_index_too_large_for_memory_is_refused_before_it_is_built():
    with pytest.raises(TooLargeError, match="GB"):
        Gappy(18, 9).gram([AMINO_ACIDS * 500] * 10_000)


def test_parameters_show_and_change_through_the_algebra():
    kernel = Mismatch(3, 1, "dna").normalized() + AllSubsequences().normalized()
    kernel.set_params(k=4)
    assert repr(kernel) == (
        "Mismatch(k=4, m=1, alphabet='dna').normalized() + AllSubsequences().normalized()"
    )


def test_mkl_finds_a_planted_motif_beside_a_table():
    random = np.random.default_rng(0)
    y = np.arange(160) % 2
    texts = ["".join(random.choice(list("ACGT"), 30)) for _ in y]
    texts = [x[:9] + "TATAGCGC" + x[17:] if label else x for x, label in zip(texts, y, strict=True)]
    X = pd.DataFrame({"dna": texts, "noise": random.normal(size=len(y))})
    bank = [Mismatch(6, 1, "dna").normalized().centered().on("dna"), RBF().on("noise")]
    grams = [kernel.gram(X[:100]) for kernel in bank]
    solution = ko.solve(SimplexMKL(C=1.0), ko.Data(grams, y[:100]))
    assert solution["weights"][0] > 0.9
    assert np.mean(solution.predict([gram.cross(X[100:]) for gram in grams]) == y[100:]) > 0.9
    lazy, stored = (ko.solve(SVMDual(), ko.Data(K, y[:100])) for K in (grams[0], grams[0].dense()))
    assert lazy.objective == pytest.approx(stored.objective, rel=1e-3)
