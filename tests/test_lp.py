"""The LP classifier and the LP novelty detector, against LPs written out for SciPy."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import kernelopt as ko
from kernelopt import kernels as kn
from kernelopt.formulations.lp import LPClassifier, LPOneClass
from kernelopt.kernels.lazy import KernelGram
from tests.problems import blobs, rbf, reference

BACKENDS = ["auto", "columns", "highs", "clarabel", "scs"]
OPTIMA = [
    (LPClassifier(), 11.76158),
    (LPClassifier(signed=True), 11.76158),
    (LPOneClass(), 0.4204511),
    (LPOneClass(5), 0.415063),
]
MATRICES = {
    "rbf": lambda X: rbf(X, X, 0.5),
    "linear": lambda X: X @ X.T,
    "tanh": lambda X: np.tanh(X @ X.T - 0.5),
    "distance": lambda X: -cdist(X, X),
    "duplicates": lambda X: rbf(X.round(), X.round(), 0.5),
    "zero": lambda X: np.zeros((len(X), len(X))),
}
FORMULATIONS = st.one_of(
    st.builds(LPClassifier, st.sampled_from([0.01, 1.0, 30.0]), st.booleans()),
    st.builds(LPOneClass, st.sampled_from([None, 1.2, 4.0])),
)


def independent_optimum(formulation, K, y, weights):
    """Solve for (sizes of the coefficients, slack, intercept) on the samples that count."""
    keep = weights > 0
    K, y, weights, count = K[np.ix_(keep, keep)], y[keep], weights[keep], keep.sum()
    if isinstance(formulation, LPClassifier):
        columns = np.hstack([K, -K]) if formulation.signed else K * y
        cost = np.r_[np.ones(columns.shape[1]), formulation.C * weights, 0]
        rows, limit, equality = np.c_[y[:, None] * columns, np.eye(count), y], 1.0, {}
    else:
        penalty = formulation.penalty or 10 * weights.sum() / weights.min()
        cost = np.r_[weights @ K, penalty * weights, weights.sum()]
        rows, limit = np.c_[K, np.eye(count), np.ones(count)], 0.0
        equality = {"A_eq": [np.arange(len(cost)) < count], "b_eq": [1]}
    bounds = [(0, None)] * (len(cost) - 1) + [(None, None)]
    return linprog(cost, -rows, np.full(count, -limit), bounds=bounds, **equality).fun


def objective(formulation, point, K, y, weights):
    """The value of a point, which must be feasible."""
    coef = point["coef"]
    f = K @ coef + point["intercept"]
    assert not coef[weights == 0].any()
    if isinstance(formulation, LPClassifier):
        assert formulation.signed or (y * coef >= 0).all()
        return np.abs(coef).sum() + formulation.C * weights @ np.maximum(1 - y * f, 0)
    assert coef.min() >= 0
    assert coef.sum() == pytest.approx(1)
    assert formulation.penalty or f[weights > 0].min() >= 0
    return weights @ (f + (formulation.penalty or 0) * np.maximum(-f, 0))


@st.composite
def problems(draw, sizes):
    seed, size = draw(st.integers(0, 1000)), draw(st.sampled_from(sizes))
    X, y = blobs(size, 3, seed)
    weights = np.ones(size)
    if draw(st.booleans()):
        weights[2:] = np.random.default_rng(seed).choice([0, 0.5, 3], size - 2)
    return MATRICES[draw(st.sampled_from(list(MATRICES)))](X), y, weights


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("formulation", "optimum"), OPTIMA, ids=str)
def test_known_optima(formulation, optimum, backend):
    problem = reference()
    solution = ko.solve(formulation, ko.Data(problem.K[0], problem.y), backend, tol=1e-7)
    assert solution.status == "certified"
    assert solution.objective == pytest.approx(optimum, rel=5e-7)


@pytest.mark.parametrize(("formulation", "optimum"), OPTIMA, ids=str)
def test_osqp_and_the_built_problem_alone_reach_the_known_optima(formulation, optimum):
    data = ko.Data(reference().K[0], reference().y)
    assert formulation.build(data).solve("HIGHS") == pytest.approx(optimum, rel=5e-7)
    steady = {"adaptive_rho": False, "rho": 1.0, "max_iter": 200_000}  # OSQP crawls on LPs.
    solution = ko.solve(formulation, data, "osqp", options=steady)
    assert solution.status == "certified"
    assert solution.objective == pytest.approx(optimum, rel=1e-4)


@settings(max_examples=60)
@given(FORMULATIONS, problems([2, 9, 70]), st.sampled_from(["columns", "columns", "highs"]))
def test_solutions_attain_the_independent_optimum(formulation, problem, backend):
    solution = ko.solve(formulation, ko.Data(*problem), backend, tol=1e-6)
    optimum = pytest.approx(independent_optimum(formulation, *problem), rel=2e-6, abs=1e-7)
    assert solution.objective == optimum
    assert objective(formulation, solution, *problem) == optimum


@settings(max_examples=80)
@given(
    FORMULATIONS, problems([3, 20]), st.sampled_from([1e-6, 0.01, 1, 1e9, np.nan]), st.booleans()
)
def test_bounds_hold_from_bad_points(formulation, problem, noise, near_optimum):
    data, random = formulation.prepare(ko.Data(*problem)), np.random.default_rng(0)
    best = ko.solve(formulation, data)
    point = {
        name: near_optimum * best[name] + noise * random.standard_normal(data.size)
        for name in ("alpha", "coef")
    }
    certificate = formulation.certify(data, point)
    optimum = independent_optimum(formulation, *problem)
    assert certificate.lower - 1e-8 <= optimum <= certificate.upper + 1e-8
    value = objective(formulation, certificate.point, *problem)
    assert value == pytest.approx(certificate.upper, rel=1e-9, abs=1e-9)
    restarted = ko.solve(formulation, data, warm_start=point)
    assert restarted.objective == pytest.approx(optimum, rel=2e-4, abs=1e-7)


@pytest.mark.parametrize(
    "formulation", [LPClassifier(3), LPClassifier(0.01), LPOneClass(8)], ids=str
)
def test_rounds_on_part_of_the_rows_keep_true_bounds(formulation, monkeypatch):
    monkeypatch.setattr(KernelGram, "dense", lambda _: pytest.fail("The matrix was stored."))
    monkeypatch.setattr("kernelopt.native.columns.SPARE_ROWS", 10)
    X, y = blobs(400, 3)
    optimum = independent_optimum(formulation, rbf(X, X, 0.7), y, np.ones(400))
    solution = ko.solve(formulation, ko.Data(kn.RBF(0.7).gram(X), y), tol=1e-7)
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    assert all(step.lower - 1e-6 <= optimum <= step.upper + 1e-6 for step in solution.history)
    assert np.count_nonzero(solution["coef"]) < 150


@pytest.mark.parametrize("signed", [False, True])
def test_swapping_the_labels_negates_the_predictor(signed):
    X, y = blobs(120, 2, seed=3)
    K, K_new = rbf(X, X, 1.0), rbf(blobs(30, 2)[0], X, 1.0)
    first, second = (
        ko.solve(LPClassifier(2, signed), ko.Data(K, np.where(y > 0, *names)), tol=1e-9)
        for names in ("ab", "ba")
    )
    values = first.decision_function(K_new)
    np.testing.assert_allclose(second.decision_function(K_new), -values, atol=1e-7)
    assert set(first.predict(K_new)) == {"a", "b"}


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize("penalty", [None, 1.5, 4, 7.3, 80])
def test_penalty_bounds_the_count_of_novel_training_samples(penalty, backend):
    X, _ = blobs(80, 3, seed=1)
    gram = kn.RBF(0.3).gram(X + 5)
    solution = ko.solve(LPOneClass(penalty), ko.Data(gram), backend, tol=1e-6)
    allowed = 80 / (penalty or np.inf)
    for K in (gram.cross(X + 5), gram.dense(), rbf(X, X, 0.3)):
        f = solution.decision_function(K)
        assert (f < 0).sum() <= allowed <= (f <= 1e-6).sum()
        assert (np.abs(f) < 1e-6).sum() > 2
        if backend in ("columns", "highs"):
            assert f[np.abs(f) < 1e-6].min() >= 0
    assert solution.decision_function(rbf(X[:1] + 20, X, 0.3))[0] < 0


@pytest.mark.parametrize("formulation", [LPClassifier(2), LPOneClass(3)], ids=str)
def test_weights_act_as_repetitions(formulation):
    X, y = blobs(40)
    counts = np.arange(40) % 3
    repeated = np.repeat(np.arange(40), counts)
    K = rbf(X, X, 0.3)
    weighted = ko.solve(formulation, ko.Data(K, y, counts), tol=1e-9)
    plain = ko.solve(formulation, ko.Data(K[np.ix_(repeated, repeated)], y[repeated]), tol=1e-9)
    expected = plain.decision_function(K[:, repeated])
    np.testing.assert_allclose(weighted.decision_function(K), expected, atol=1e-7)


@pytest.mark.parametrize("backend", ["columns", "highs"])
def test_unlabelled_samples_change_nothing(backend):
    K, y = reference().K[0], reference().y[:20]
    whole = ko.solve(LPClassifier(), ko.Data(K, y, transductive=True), backend)
    assert whole.objective == pytest.approx(
        independent_optimum(LPClassifier(), K[:20, :20], y, y**2)
    )
    assert not whole["coef"][20:].any()


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize("signed", [False, True])
def test_hard_margin(signed, backend):
    K, y = reference().K[0], reference().y
    solution = ko.solve(LPClassifier(np.inf, signed), ko.Data(K, y), backend, tol=1e-6)
    optimum = independent_optimum(LPClassifier(1e5, signed), K, y, y**2)
    assert solution.objective == pytest.approx(optimum, rel=2e-6)
    assert (y * solution.decision_function(K)).min() >= 1 - 1e-12
    assert LPClassifier(np.inf).is_infeasible(ko.Data(K, y)) is False

    X, y = blobs(60, 2)
    for name in ("linear", "duplicates", "zero"):
        with pytest.warns(ko.NotCertifiedWarning, match="finite C"):
            failed = ko.solve(LPClassifier(np.inf, signed), ko.Data(MATRICES[name](X), y), backend)
        assert failed.status == "infeasible"


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_scale_of_the_matrix_does_not_matter(scale):
    data = ko.Data(scale * reference().K[0], reference().y)
    assert scale * ko.solve(LPClassifier(1 / scale), data).objective == pytest.approx(11.76158)
    assert ko.solve(LPOneClass(5), data).objective / scale == pytest.approx(0.415063)


@pytest.mark.parametrize(
    ("first", "second"), [(LPClassifier(5), LPClassifier(5.5)), (LPOneClass(9), LPOneClass(10))]
)
def test_warm_start_saves_rounds(first, second):
    X, y = blobs(500, 5)
    data = ko.Data(rbf(X, X, 0.4), y)
    cold, earlier = ko.solve(second, data), ko.solve(first, data)
    warm = ko.solve(second, data, warm_start=earlier)
    assert warm.objective == pytest.approx(cold.objective, rel=2e-4)
    assert warm.iterations < cold.iterations
    assert ko.solve(second, data, warm_start=cold).iterations == 1
    with pytest.raises(ko.InputError, match="same samples"):
        ko.solve(second, ko.Data(reference().K[0], reference().y), warm_start=cold)


def test_time_limit_and_callback_leave_a_usable_model():
    X, y = blobs(600, 5)
    K = rbf(X, X, 0.5)
    stopped = ko.solve(LPClassifier(10), ko.Data(K, y), callback=lambda step: step.iteration == 2)
    with pytest.warns(ko.NotCertifiedWarning, match="time limit"):
        late = ko.solve(
            LPClassifier(10), ko.Data(K, y), time_limit=0.01, callback=lambda _: time.sleep(0.01)
        )
    assert (stopped.status, late.status, late.iterations) == ("stopped", "time_limit", 1)
    for solution in (stopped, late):
        assert objective(LPClassifier(10), solution, K, y, y**2) == pytest.approx(solution.upper)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LPClassifier(0), "C must be a number above 0"),
        (lambda: LPClassifier(np.nan), "C must be"),
        (lambda: LPClassifier(signed="no"), "signed must be True or False"),
        (lambda: LPOneClass(1), "penalty must be a number above 1"),
        (lambda: LPOneClass(0.1), "penalty must be a number above 1"),
        (lambda: ko.solve(LPOneClass(), ko.Data(reference().K)), "takes one matrix"),
        (lambda: ko.solve(LPClassifier(), ko.Data(np.eye(3))), "needs labels"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ko.InputError, match=message):
        make()
