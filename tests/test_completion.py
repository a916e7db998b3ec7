"""Completing and repairing kernel matrices."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import matrices
from kernelopt.formulations.completion import KernelCompletion
from tests.problems import blobs, rbf, reference

BACKENDS = ["mirror", "clarabel", "scs"]
OPTIMUM = 6.407032


def check_matrix():
    i, j = np.indices((30, 30))
    return np.where(((i + j) % 3 == 0) & (i != j), np.nan, reference().S[0])


def hide(K, share, seed=0):
    hidden = np.triu(np.random.default_rng(seed).random(K.shape) < share, 1)
    return np.where(hidden | hidden.T, np.nan, K)


def without_samples(K, samples):
    K = K.copy()
    K[samples], K[:, samples] = np.nan, np.nan
    return K


def entry(i, j, size=12):
    return scipy.sparse.coo_array(([1.0], ([i], [j])), (size, size))


@pytest.mark.parametrize("backend", BACKENDS)
def test_check_value(backend):
    solution = ko.solve(KernelCompletion(), ko.Data(check_matrix()), backend, tol=1e-6)

    assert solution.status == "certified"
    assert solution.objective == pytest.approx(OPTIMUM, rel=1e-6)
    assert solution.objective == pytest.approx(
        np.nansum((solution["kernel"] - check_matrix()) ** 2)
    )
    assert np.linalg.eigvalsh(solution["kernel"])[0] > -1e-12


def test_textbook_step_closes_in():
    data, options = ko.Data(check_matrix()), {"step": "textbook"}
    solution = ko.solve(
        KernelCompletion(), data, "mirror", options=options, callback=lambda s: s.iteration == 400
    )
    assert solution.lower <= OPTIMUM <= solution.upper < solution.history[0].upper / 10


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_default_is_the_largest_determinant(backend):
    K0 = hide(reference().K[0][:16, :16], 0.4)
    hidden, expected = np.isnan(K0), reference().K[0][:16, :16].copy()
    for i in list(range(16)) * 100:  # The best row, given the others, is a regression.
        known = ~hidden[i] & (np.arange(16) != i)
        coef = np.linalg.solve(expected[np.ix_(known, known)], expected[known, i])
        expected[i, hidden[i]] = expected[hidden[i], i] = expected[np.ix_(hidden[i], known)] @ coef

    solution = ko.solve(KernelCompletion(), ko.Data(K0), backend)

    np.testing.assert_allclose(solution["kernel"], expected, atol=2e-3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_nearest_to_an_auxiliary_kernel(backend):
    K0, auxiliary = hide(reference().K[0][:16, :16], 0.4), reference().K[2][:16, :16]
    K, known = cp.Variable((16, 16), PSD=True), ~np.isnan(K0)
    cp.Problem(cp.Minimize(cp.sum_squares(K - auxiliary)), [K[known] == K0[known]]).solve(
        "CLARABEL"
    )

    solution = ko.solve(KernelCompletion(auxiliary=auxiliary), ko.Data(K0), backend)

    np.testing.assert_allclose(solution["kernel"], K.value, atol=2e-3)


def test_back_ends_agree_where_no_exact_fit_exists():
    first, second = (
        ko.solve(KernelCompletion(), ko.Data(check_matrix()), backend, tol=1e-6)["kernel"]
        for backend in ("mirror", "scs")
    )
    np.testing.assert_allclose(first, second, atol=2e-3)


def test_held_out_entries_have_under_half_the_error_of_mean_imputation():
    X = load_digits().data[:120] / 16
    K = rbf(X, X, 0.1)
    hidden = np.isnan(K0 := hide(K, 0.3))
    baseline = matrices.clip(np.where(hidden, np.nanmean(K0), K0))

    completed = ko.solve(KernelCompletion(), ko.Data(K0))["kernel"]

    assert np.linalg.norm((completed - K)[hidden]) < np.linalg.norm((baseline - K)[hidden]) / 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_nearest_correlation_matrix(backend):
    """The example of Higham (2002), whose answer is published to four digits."""
    A = np.array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
    K = ko.solve(KernelCompletion(unit_diagonal=True), ko.Data(A), backend, tol=1e-7)["kernel"]
    np.testing.assert_allclose(K[0], [1, 0.7607, 0.1573], atol=2e-4)
    np.testing.assert_allclose(K.diagonal(), 1, atol=1e-13)


def test_warm_start_saves_iterations():
    nearest, data = KernelCompletion(unit_diagonal=True), ko.Data(reference().S[0])
    cold = ko.solve(nearest, data, "mirror", tol=1e-7)
    assert ko.solve(nearest, data, "mirror", warm_start=cold).iterations == 1


@pytest.mark.parametrize("weight", [1e4, 1e6])
def test_one_heavy_weight_acts_as_an_equality(weight):
    data, weights = ko.Data(check_matrix()), 1 + weight * entry(0, 0, 30).toarray()
    pinned = KernelCompletion(equalities=[(entry(0, 0, 30), data.matrix[0, 0])])
    heavy = ko.solve(KernelCompletion(weights), data, "mirror")
    assert heavy.objective == pytest.approx(ko.solve(pinned, data).objective, rel=1e-3)


def test_nearest_psd_matrix_takes_one_step():
    S = reference().S[0]
    solution = ko.solve(KernelCompletion(), ko.Data(S))
    assert solution.iterations == 1
    assert solution.objective == pytest.approx((np.linalg.eigvalsh(S).clip(max=0) ** 2).sum())


@given(st.integers(0, 1000), st.booleans())
def test_bounds_enclose_the_builders_optimum_from_good_and_bad_points(seed, constrained):
    random = np.random.default_rng(seed)
    S, weights, A, B = (each + each.T for each in random.standard_normal((4, 8, 8)))
    K0 = np.where(np.abs(np.subtract.outer(range(8), range(8))) > 1, hide(S, 0.3, seed), S)
    pairs = (
        {"equalities": [(A, A.trace())], "inequalities": [(B, B.trace())]} if constrained else {}
    )
    formulation, data = KernelCompletion(np.abs(weights) + 0.5, **pairs), ko.Data(K0)
    with warnings.catch_warnings(action="ignore"):
        optimum = formulation.build(data).solve("CLARABEL")

    good = ko.solve(formulation, data, "mirror", tol=1e-3)
    bad = {k: v + random.standard_normal(v.shape) / 3 for k, v in good.variables.items()}

    for bounds in (good, formulation.certify(data, bad)):
        assert bounds.lower * (1 - 1e-5) <= optimum <= bounds.upper * (1 + 1e-5)
    if constrained:
        assert np.sum(A * good["kernel"]) == pytest.approx(A.trace(), abs=1e-10)
        assert np.sum(B * good["kernel"]) <= B.trace() + 1e-10


@pytest.mark.parametrize("value", [1.0, -1.0])
def test_a_correlation_of_one(value):
    tie = KernelCompletion(unit_diagonal=True, equalities=[(entry(0, 1, 30), value)])
    solution = ko.solve(tie, ko.Data(check_matrix()), "mirror")
    assert solution.status == "certified"
    assert solution["kernel"][0, 1] == pytest.approx(value)


def test_constraints_that_leave_no_interior():
    S, centring = reference().S[0], np.eye(30) - 1 / 30
    solution = ko.solve(KernelCompletion(equalities=[(np.ones((30, 30)), 0)]), ko.Data(S), tol=1e-8)
    np.testing.assert_allclose(
        solution["kernel"], matrices.clip(centring @ S @ centring), atol=1e-4
    )


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "constraints",
    [
        {"unit_diagonal": True, "equalities": [(entry(0, 1), 2)]},
        {"equalities": [(entry(0, 1), 2), (entry(0, 1), 1)]},
        {"inequalities": [(np.eye(12), -1)]},
    ],
)
def test_infeasible_constraints(constraints, backend):
    data = ko.Data(check_matrix()[:12, :12])
    with pytest.warns(ko.NotCertifiedWarning, match="infeasible"):
        assert ko.solve(KernelCompletion(**constraints), data, backend).status == "infeasible"


def test_absent_samples_come_from_another_source_and_feed_mkl():
    X, y = blobs(80, shift=1.5)
    noisy = X + 0.1 * np.random.default_rng(1).standard_normal(X.shape)
    K, other = 50 * rbf(X, X, 0.1), rbf(noisy, noisy, 0.1)
    K0 = without_samples(K, slice(60, None))

    completed = ko.solve(KernelCompletion(auxiliary=other), ko.Data(K0))["kernel"]

    np.testing.assert_allclose(completed[:60, :60], K[:60, :60], atol=1e-9)
    np.testing.assert_allclose(completed, matrices.complete_samples(K0, other), atol=1e-6)
    assert np.linalg.norm(completed[60:] - K[60:]) < 0.1 * np.linalg.norm(K[60:])
    assert ko.solve(F.MKLSOCP(), ko.Data([completed, other], y)).status == "certified"


@pytest.mark.parametrize(
    ("name", "value"),
    [("equalities", iter([])), ("inequalities", None), ("unit_diagonal", "False")],
)
def test_constraints_of_the_wrong_type(name, value):
    with pytest.raises(ko.InputError, match=name):
        ko.solve(KernelCompletion(**{name: value}), ko.Data(np.eye(3)))


def test_two_sources_complete_each_other():
    K = reference().K[0]
    first, second = without_samples(K, [0, 1]), without_samples(3 * K, [2, 3])
    completed = matrices.complete_samples(first, second)
    np.testing.assert_allclose(completed[:2, 4:], K[:2, 4:], atol=1e-5)
    assert np.linalg.eigvalsh(completed)[0] > 0


def test_spectrum_repairs_and_distances():
    S, values = reference().S[0], np.linalg.eigvalsh(reference().S[0])
    expected = {"clip": values.clip(0), "flip": np.sort(abs(values)), "shift": values - values[0]}
    for name, spectrum in expected.items():
        repaired = getattr(matrices, name)(S)
        np.testing.assert_allclose(np.linalg.eigvalsh(repaired), spectrum, atol=1e-12)
        rows = getattr(matrices, name)(S, S[:3])
        np.testing.assert_allclose(rows[:, 3:], repaired[:3, 3:], atol=1e-12)
    X, new = (each - reference().X.mean(axis=0) for each in (reference().X, reference().X_new))
    np.testing.assert_allclose(matrices.from_distances(cdist(X, X)), X @ X.T, atol=1e-10)
    rows = matrices.from_distances(cdist(X, X), cdist(new, X))
    np.testing.assert_allclose(rows, new @ X.T, atol=1e-10)


def complete(K0, **parameters):
    return ko.solve(KernelCompletion(**parameters), ko.Data(K0))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda K: complete(without_samples(K, [4])), r"Nothing determines .* \[4\]"),
        (lambda K: complete(np.where(np.eye(30), K, np.nan)), "Nothing determines the entries"),
        (lambda K: complete(np.where(np.eye(30), np.nan, K)), "unit_diagonal=True"),
        (lambda K: complete(K, weights=-K), "weights must be non-negative"),
        (lambda K: complete(K, auxiliary=K[:5, :5]), "auxiliary has shape"),
        (lambda K: complete(K, equalities=[K]), "must be a pair"),
        (lambda K: complete(K, inequalities=[(np.eye(3), 1)]), "must have the shape"),
        (lambda K: complete(K, fill="zeros"), "fill must be"),
        (lambda K: matrices.complete_samples(*[without_samples(K, [4])] * 2), "absent from both"),
        (lambda K: matrices.complete_samples(hide(K, 0.1), K), "use KernelCompletion"),
        (lambda K: matrices.from_distances(K), "0 from a sample to itself"),
        (lambda K: matrices.clip(K, K[:, :5]), "a column for each"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ko.InputError, match=message):
        attempt(reference().K[0])


def test_an_auxiliary_kernel_that_cannot_help_is_named():
    K = np.eye(4)
    K[3], K[:, 3] = np.nan, np.nan
    with pytest.raises(ko.InputError, match="Nothing determines the entries of sample 3"):
        ko.matrices.complete_samples(K, np.eye(4))
    with pytest.raises(ko.IndefiniteKernelError, match=r"^auxiliary is indefinite"):
        ko.matrices.complete_samples(K, 2 - np.eye(4))
