"""Learning kernels from similarities."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import kernelopt as ko
from kernelopt import matrices
from kernelopt.core.losses import LOSSES
from kernelopt.formulations.similarity import (
    EigenbasisKernel,
    MultiSimilarityKernel,
    ProxyKernel,
    SimilarityKernel,
)
from kernelopt.native.rank_one import update_rank_one
from tests.problems import blobs, rbf, reference

FORMS = [SimilarityKernel, MultiSimilarityKernel, EigenbasisKernel]
VALUES = [
    (43.33200, 3.490397, 24.02272),
    (21.28792, 1.975726, 12.52424),
    (5.749783, 2.954325, 14.28206),
]
OPTIMA = [(ProxyKernel(1, 1), 15.44026)] + [
    (form(1, 0.1, loss, 30), value)
    for form, values in zip(FORMS, VALUES, strict=True)
    for loss, value in zip(LOSSES, values, strict=True)
]


def data_for(formulation, S, y, **keywords):
    return ko.Data(S[:1] if isinstance(formulation, ProxyKernel) else S, y, **keywords)


def similarities(X, Z):
    return [np.tanh(X @ Z.T / 3), 1 - cdist(X, Z, "chebyshev") / 2]


@pytest.mark.parametrize("backend", ["mirror", "clarabel", "scs"])
@pytest.mark.parametrize(("formulation", "optimum"), OPTIMA, ids=str)
def test_check_values(formulation, optimum, backend):
    problem = reference()

    solution = ko.solve(formulation, data_for(formulation, problem.S, problem.y), backend, tol=1e-6)

    assert solution.status == "certified"
    assert solution.objective == pytest.approx(optimum, rel=1.5e-6)
    assert solution.lower <= optimum * (1 + 5e-7)
    # LIBSVM, given the learned kernel, must find the same classifier.
    libsvm = SVC(kernel="precomputed", tol=1e-5).fit(solution["kernel"], problem.y)
    expected = libsvm.decision_function(solution["kernel"])
    np.testing.assert_allclose(solution["outputs"], expected, atol=2e-3)


@pytest.mark.parametrize(("formulation", "optimum"), OPTIMA, ids=str)
def test_bad_points_still_enclose_the_optimum(formulation, optimum):
    problem, random = reference(), np.random.default_rng(0)
    data = formulation.prepare(data_for(formulation, problem.S, problem.y))
    good = ko.solve(formulation, data, tol=1e-3).variables
    for noise in (1e-3, 0.1, 100):
        point = {
            name: good[name] + noise * random.standard_normal(np.shape(good[name]))
            for name in ("alpha", "gamma", "parts", "multipliers")
        }
        certificate = formulation.certify(data, point)
        assert -np.inf < certificate.lower <= optimum <= certificate.upper < np.inf


@pytest.mark.parametrize(("formulation", "optimum"), OPTIMA[:3] + OPTIMA[6::3], ids=str)
def test_textbook_step_closes_in(formulation, optimum):
    problem = reference()
    data, options = data_for(formulation, problem.S, problem.y), {"step": "textbook"}

    solution = ko.solve(
        formulation, data, "mirror", options=options, callback=lambda step: step.iteration == 150
    )

    assert solution.lower <= optimum <= solution.upper < 1.1 * optimum


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("C", [2.0, np.inf])
def test_mixed_losses_weights_and_unlabelled_samples(form, C):
    X, y = blobs(18)
    weights = np.random.default_rng(0).integers(0, 3, 14)
    data = ko.Data(similarities(X, X), y[:14], sample_weight=weights, transductive=True)
    formulation = form(C, rho=[0.05, 0.5], loss=["l1", "squared"])

    solution = ko.solve(formulation, data, "mirror")

    assert solution.objective == pytest.approx(formulation.build(data).solve("CLARABEL"), rel=1e-4)
    assert not solution["alpha"][weights == 0].any()
    outputs = solution["kernel"] @ solution["learned_coef"] + solution["intercept"]
    np.testing.assert_array_equal(solution.predict_unlabelled(), np.sign(outputs[14:]))


def test_a_weight_of_two_doubles_the_price_of_slack():
    X, y = blobs(20)
    S = similarities(X, X)[0]
    weighted = ko.solve(ProxyKernel(1), ko.Data(S, y, sample_weight=np.full(20, 2)))
    assert weighted.objective == pytest.approx(ko.solve(ProxyKernel(2), ko.Data(S, y)).objective)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("loss", LOSSES)
def test_defaults_predict_well_at_any_scale(form, loss):
    X, y = blobs(220, shift=1.5)
    labels = np.where(y > 0, "yes", "no")
    S, S_new = similarities(X[:110], X[:110]), similarities(X[110:], X[:110])
    plain, scaled = (
        ko.solve(form(C=1 / scale, loss=loss), ko.Data(scale * np.array(S), labels[:110]), tol=1e-3)
        for scale in (1, 1e4)
    )
    assert scaled.objective * 1e4 == pytest.approx(plain.objective, rel=2e-3)
    assert np.mean(plain.predict(S_new) == labels[110:]) > 0.87


def test_a_large_rho_gives_the_svm_on_the_clipped_spectrum():
    X, y = blobs(60)
    S, S_new = similarities(X[:40], X[:40])[0], similarities(X[40:], X[:40])[0]
    libsvm = SVC(kernel="precomputed", tol=1e-5).fit(matrices.clip(S), y[:40])

    solution = ko.solve(ProxyKernel(rho=1e6), ko.Data(S, y[:40]))

    expected = libsvm.decision_function(matrices.clip(S, S_new))
    np.testing.assert_allclose(solution.decision_function(S_new), expected, atol=0.02)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("form", FORMS)
def test_kernels_of_any_rank_are_similarities_too(form, loss):
    X, y = blobs(40)
    for S in (X @ X.T, rbf(X, X, 0.3).astype(np.float32), np.eye(40), np.ones((40, 40))):
        assert ko.solve(form(loss=loss), ko.Data(S, y), tol=1e-3).status == "certified"


def test_warm_start_saves_iterations():
    problem, formulation = reference(), MultiSimilarityKernel(loss="l1")
    data = ko.Data(problem.S, problem.y)
    cold = ko.solve(formulation, data, tol=1e-4)
    assert ko.solve(formulation, data, tol=1e-3, warm_start=cold).iterations < cold.iterations / 3


@given(
    st.integers(0, 1000), st.sampled_from(FORMS), st.sampled_from(list(LOSSES)), st.floats(-3, 2)
)
def test_mirror_encloses_the_builders_optimum(seed, form, loss, log_rho):
    random = np.random.default_rng(seed)
    S = random.standard_normal((2, 7, 7))
    data = ko.Data(S + S.transpose(0, 2, 1), [0, 1, *random.integers(0, 2, 5)])
    formulation = form(10 ** random.uniform(-1, 2), 10**log_rho, loss)

    solution = ko.solve(formulation, data, "mirror", tol=1e-3)

    with warnings.catch_warnings(action="ignore"):
        optimum = formulation.build(data).solve("CLARABEL")
    assert solution.lower * (1 - 1e-5) <= optimum <= solution.upper * (1 + 1e-5)


@given(st.integers(0, 1000), st.floats(-12, 6))
def test_rank_one_update_with_repeated_poles_and_zeros(seed, log_size):
    random = np.random.default_rng(seed)
    poles = np.sort(random.integers(-3, 4, 12) * random.choice([1, 1e-9, np.pi], 12))
    z = 10**log_size * random.standard_normal(12) * random.choice([0, 1, 1e-8], 12)
    matrix = np.diag(poles) + np.outer(z, z)

    values, vectors = update_rank_one(poles, z, -np.inf)

    np.testing.assert_allclose(vectors.T * values @ vectors, matrix, atol=1e-11 * abs(matrix).max())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda S, y: SimilarityKernel(loss="huber"), "loss must be one of"),
        (lambda S, y: ProxyKernel(rho=0), "rho must be"),
        (lambda S, y: SimilarityKernel(trace=-1), "trace must be"),
        (lambda S, y: ko.solve(ProxyKernel(), ko.Data(S, y)), "use SimilarityKernel"),
        (lambda S, y: ko.solve(SimilarityKernel(loss=["l1"] * 3), ko.Data(S, y)), "holds 3 values"),
        (lambda S, y: ko.solve(SimilarityKernel(), ko.Data(-np.eye(30), y)), "no positive eigen"),
        (lambda S, y: ko.solve(ProxyKernel(), ko.Data(S[0], y)).predict_unlabelled(), "transduct"),
        (
            lambda S, y: ko.solve(ProxyKernel(), ko.Data(S[0], y), "mirror", options={"step": 1}),
            "step must be",
        ),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ko.InputError, match=message):
        attempt(reference().S, reference().y)


def test_the_default_rho_ignores_a_constant_offset():
    check = reference()
    rhos = [ko.solve(ProxyKernel(), ko.Data(check.S[0] + c, check.y))["rho"] for c in (0, 100)]
    assert rhos[1] == pytest.approx(rhos[0], rel=0.2)


def test_raw_distances_are_refused():
    positions = np.arange(6.0) ** 2
    data = ko.Data(np.abs(positions[:, None] - positions), [0, 0, 0, 1, 1, 1])
    with pytest.raises(ko.InputError, match=r"looks like distances.*from_distances"):
        ko.solve(ko.formulations.SimilarityKernel(), data)
