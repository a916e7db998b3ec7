import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt.kernels import check_kernel
from kernelopt.kernels.generative import HMM, Fisher, ProfileHMM, TrainedHMM, TrainedProfileHMM

short_dna = st.text("ACG", max_size=5)
seeds = st.integers(0, 999)
PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def rows(rng, *shape, mask=1):
    table = rng.uniform(0.1, 1, shape) * mask
    return table / table.sum(axis=-1, keepdims=True)


def random_hmm(seed, left_to_right=False):
    rng, mask = np.random.default_rng(seed), np.tri(3).T if left_to_right else 1
    return TrainedHMM(rows(rng, 3), rows(rng, 3, 3, mask=mask), rows(rng, 3, 3), alphabet="ACG")


def random_profile(seed, length=3):
    rng, mask = np.random.default_rng(seed), np.ones((length + 1, 3, 3))
    mask[-1, :, 2] = 0
    tables = rows(rng, *mask.shape, mask=mask), rows(rng, length, 3), rows(rng, length + 1, 3)
    return TrainedProfileHMM(*tables, alphabet="ACG")


def over_all_hmm_paths(model, text):
    letters = ["ACG".index(letter) for letter in text]
    return sum(
        model.start[list(path[:1])].prod()
        * model.transitions[list(path[:-1]), list(path[1:])].prod()
        * model.emissions[list(path), letters].prod()
        for path in itertools.product(range(3), repeat=len(text))
    )


def over_all_profile_paths(model, text, column=0, state=0):
    match, insert, delete = model.transitions[column, state]
    at_end = column == len(model.matches)
    total = match * (not text) if at_end else 0
    if not at_end:
        total += delete * over_all_profile_paths(model, text, column + 1, 2)
    if text:
        letter, rest = "ACG".index(text[0]), text[1:]
        insert *= model.inserts[column, letter]
        total += insert * over_all_profile_paths(model, rest, column, 1)
        if not at_end:
            match *= model.matches[column, letter]
            total += match * over_all_profile_paths(model, rest, column + 1, 0)
    return total


def profile_in_logs(model, text):
    with np.errstate(divide="ignore"):
        moves = np.log(model.transitions)
    row = np.full((len(moves), 3), -np.inf)
    row[0, 0] = 0
    for letter in [None, *("ACG".index(letter) for letter in text)]:
        if letter is not None:
            leaving, row = logsumexp(row[:, :, None] + moves, axis=1), np.full_like(row, -np.inf)
            row[1:, 0] = leaving[:-1, 0] + np.log(model.matches[:, letter])
            row[:, 1] = leaving[:, 1] + np.log(model.inserts[:, letter])
        for k in range(1, len(row)):
            row[k, 2] = np.logaddexp.reduce(row[k - 1] + moves[k - 1, :, 2])
    return logsumexp(row[-1] + moves[-1, :, 0])


def assert_scores_are_the_gradient(model, texts, step=1e-5):
    """Compare with a central difference along a random direction in the logits."""
    direction = [np.random.default_rng(0).normal(size=table.shape) for table in model.tables]
    ahead, behind = (
        model.updated([t * np.exp(h * d) for t, d in zip(model.tables, direction, strict=True)])
        for h in (step, -step)
    )
    slope = (ahead.log_likelihood(texts) - behind.log_likelihood(texts)) / (2 * step)
    found = model.fisher_scores(texts) @ np.concatenate(direction, axis=None)
    np.testing.assert_allclose(found, slope, rtol=1e-5, atol=1e-7)


def random_text(rng, letters, length):
    return "".join(rng.choice(list(letters), length))


def relatives(rng, ancestor, count):
    """Copies with a tenth of the letters changed, deleted or followed by another."""

    def mutated(letter):
        other = rng.choice(list(PROTEIN))
        return rng.choice([letter, other, "", letter + other], p=[0.9, 0.06, 0.02, 0.02])

    return ["".join(map(mutated, ancestor)) for _ in range(count)]


@given(seeds, st.lists(short_dna, min_size=1, max_size=10), st.booleans())
def test_hmm_matches_the_sum_over_paths_and_finite_differences(seed, texts, left_to_right):
    model = random_hmm(seed, left_to_right)
    expected = [over_all_hmm_paths(model, text) for text in texts]
    np.testing.assert_allclose(np.exp(model.log_likelihood(texts)), expected, rtol=1e-12)
    assert_scores_are_the_gradient(model, texts)


@given(seeds, st.lists(short_dna, min_size=1, max_size=10), st.integers(1, 3))
def test_profile_matches_the_sum_over_paths_and_finite_differences(seed, texts, length):
    model = random_profile(seed, length)
    expected = [over_all_profile_paths(model, text) for text in texts]
    np.testing.assert_allclose(np.exp(model.log_likelihood(texts)), expected, rtol=1e-12)
    assert_scores_are_the_gradient(model, texts)


@pytest.mark.parametrize("transitions", [np.eye(3), np.full((3, 3), 1 / 3)])
def test_long_sequences_do_not_underflow(transitions):
    model = replace(
        random_hmm(0), transitions=transitions, emissions=np.tile([0.5, 0.3, 0.2], (3, 1))
    )
    text = "ACG" * 50_000
    assert model.log_likelihood([text]) == pytest.approx(50_000 * np.log(0.03), rel=1e-10)
    assert_scores_are_the_gradient(replace(random_hmm(1), transitions=transitions), [text], 1e-4)


def test_a_state_left_far_behind_can_still_win():
    model = TrainedHMM([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]], alphabet="AC")
    expected = np.log(0.5) + 1000 * np.log(0.1) + 2000 * np.log(0.9)
    assert model.log_likelihood(["A" * 1000 + "C" * 2000]) == pytest.approx(expected)


@pytest.mark.parametrize(("columns", "letters"), [(2000, 0), (1500, 20), (5, 1500), (250, 300)])
def test_profiles_do_not_underflow_however_the_lengths_differ(columns, letters):
    model, text = random_profile(0, columns), random_text(np.random.default_rng(0), "ACG", letters)
    assert model.log_likelihood([text]) == pytest.approx(profile_in_logs(model, text), rel=1e-11)
    assert_scores_are_the_gradient(model, [text])


def test_training_recovers_a_hidden_model_and_never_loses_likelihood():
    rng = np.random.default_rng(0)
    states = np.cumsum(rng.random((40, 300)) < 0.05, axis=1) % 2
    texts = ["".join(row) for row in np.where(rng.random(states.shape) < 0.9 - 0.7 * states, *"AC")]
    models = [HMM(2, "AC", pseudocount=1e-6, rounds=n).fit(texts) for n in (0, 1, 2, 5, 100)]
    assert (np.diff([model.log_likelihood(texts).sum() for model in models]) > 0).all()
    np.testing.assert_allclose(np.sort(models[-1].emissions[:, 0]), [0.2, 0.9], atol=0.02)
    np.testing.assert_allclose(models[-1].transitions.diagonal(), 0.95, atol=0.015)


def test_a_profile_learns_the_ancestor_from_unaligned_sequences():
    rng = np.random.default_rng(0)
    ancestor = random_text(rng, PROTEIN, 60)
    assert ProfileHMM(length=60).fit(relatives(rng, ancestor, 30)).consensus == ancestor


def test_an_alignment_is_counted_as_by_hand():
    model = ProfileHMM(alphabet="ACGT", pseudocount=1e-6).from_alignment(
        ["AC-G", "a-.g", "ACTG", "TC--"]
    )
    assert model.consensus == "ACG"
    np.testing.assert_allclose(model.matches[0], [0.75, 0, 0, 0.25], atol=1e-5)
    np.testing.assert_allclose(model.inserts[2], [0, 0, 0, 1], atol=1e-3)
    from_match = [[1, 0, 0], [0.75, 0, 0.25], [1 / 3, 1 / 3, 1 / 3], [1, 0, 0]]
    np.testing.assert_allclose(model.transitions[:, 0], from_match, atol=1e-5)
    np.testing.assert_allclose(model.transitions[2, 1:, 0], 1, atol=1e-5)
    np.testing.assert_array_equal(model.fisher_scores(["A-C.G"]), model.fisher_scores(["ACG"]))


@pytest.mark.parametrize("model", [HMM(3), ProfileHMM()])
def test_raw_sequences_go_from_training_to_prediction(model):
    rng = np.random.default_rng(1)
    texts = [t for _ in range(2) for t in relatives(rng, random_text(rng, PROTEIN, 50), 30)]
    labels = np.repeat(["kinase", "globin"], 30)
    gram = Fisher(model).normalized().gram(texts[::2])
    solution = ko.solve(F.SVMDual(C=10), ko.Data(gram, labels[::2]))
    assert np.array_equal(solution.predict(gram.cross(texts[1::2])), labels[1::2])


@pytest.mark.parametrize("model", [HMM(2, rounds=3), ProfileHMM(rounds=3)])
@given(
    st.lists(st.text("ACgté", max_size=12), max_size=10), st.sampled_from(["identity", "empirical"])
)
def test_kernels_are_symmetric_and_psd_by_every_route(model, texts, information):
    assert check_kernel(Fisher(model, information), ["ACGT", "", *texts]).is_psd


@pytest.mark.parametrize("recipe", [HMM, ProfileHMM])
def test_case_is_ignored_and_every_letter_counts_or_is_refused_by_name(recipe):
    dna = ["ACGTAC", "GGTACA", "TTACG"]
    kernel = Fisher(recipe())
    np.testing.assert_array_equal(kernel(["acGTac", "ggtaca", "TTACG"]), kernel(dna))
    assert not np.allclose(*kernel(["ACWKLGT", "ACGT"], dna))
    with pytest.raises(ko.InputError, match="'K', 'L', 'W'"):
        Fisher(recipe(alphabet="dna"))(["ACWKLGT"], dna)
    assert not np.allclose(*Fisher(recipe(case_sensitive=True))(["ACGT", "acgt"], dna))


def test_an_empty_sequence_has_zero_scores_under_an_hmm():
    assert not Fisher(HMM())([""], ["ACGT", "AAC"]).any()


def test_reprs_are_short():
    assert repr(Fisher(HMM(8))) == "Fisher(HMM(states=8))"
    assert (
        repr(Fisher(random_profile(0))) == "Fisher(TrainedProfileHMM(<3 columns>, alphabet='ACG'))"
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: HMM(10**7), "needs about"),
        (lambda: ProfileHMM(10**12).fit(["ACGT"]), "needs about"),
        (lambda: ProfileHMM().fit(["ACGT" * 250_000]), "use HMM"),
        (lambda: random_profile(0, 50_000).fisher_scores(["A" * 10**6]), "needs about"),
        (lambda: HMM(0), "states"),
        (lambda: HMM(pseudocount=0), "pseudocount"),
        (lambda: HMM().fit(["", ""]), "all empty"),
        (lambda: HMM().fit("ACGT"), r"\[X\]"),
        (lambda: HMM(alphabet="ACa").fit(["A"]), "each letter once"),
        (lambda: ProfileHMM().from_alignment(["AC", "A"]), "row 1 has 1"),
        (lambda: ProfileHMM().from_alignment(["A--", "-A-", "--A"]), "mostly gaps"),
        (lambda: TrainedHMM([1], [[0.5]], [[1]], alphabet="A"), "transitions must be prob"),
        (lambda: TrainedHMM([1], np.eye(2), [[1]], alphabet="A"), r"shape \(1, 1\)"),
        (lambda: TrainedHMM([1], [[1]], [[1, 0]], alphabet="AC").fisher_scores(["C"]), "ity 0"),
        (lambda: replace(random_profile(0), matches=np.eye(3)), "at least 1e-30"),
    ],
)
def test_bad_input_and_astronomic_sizes_are_refused_by_name(call, cause):
    with pytest.raises(ko.InputError, match=cause):
        call()
