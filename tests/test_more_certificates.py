"""What every further machine owes: its builder's optimum, valid bounds, and clear refusals."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelopt as ko
from kernelopt import formulations as F
from tests.problems import blobs, mixed_bank

SINGLE = {
    "svr": F.EpsilonSVR(2.0, 0.2),
    "svr without a tube": F.EpsilonSVR(2.0, 0.0),
    "one class": F.OneClass(0.3),
    "svdd": F.SVDD(0.3),
    "ridge": F.KernelRidge(3.0),
    "squared hinge": F.SVMSquaredHinge(3.0),
    "fisher": F.KernelFisher(),
    "fisher on coef": F.KernelFisher(penalty="coef"),
    "hulls": F.NearestPoints(0.6),
    "whole hulls": F.NearestPoints(None),
}
MODELS = SINGLE | {
    "mkl regression": F.MKLRegression(p=1.5),
    "mkl one class": F.MKLOneClass(p=3),
    "mkl squared hinge": F.MKLSquaredHinge(),
    "learned C": F.MKLLearnedC(),
    "mkl fisher": F.MKLFisher(p=1),
    "mkl fisher in a ball": F.MKLFisher(),
    "robust": F.SVMRobust(rho=0.5),
    "robust in a simplex": F.SVMRobust(p=1),
    "robust in a box": F.SVMRobust(p=np.inf),
    "shared": F.SharedMKL(p=1),
    "shared pairs": F.SharedMKL(tasks="ovo"),
    "shared codes": F.SharedMKL(tasks=[[1, 0, -1], [-1, 1, 1]]),
}
WEIGHTS = np.resize([1, 2, 0, 1, 3], 24)


def arrays(name):
    """Kernels on 26 samples, and labels for the first 24."""
    X, y = blobs(26, shift=1.0)
    bank = [K / K.diagonal().mean() for K in mixed_bank(X)]
    if isinstance(MODELS[name], ko.Regressor):
        y = 5 + np.sin(X[:, 0]) + X[:, 1]
    elif isinstance(MODELS[name], F.SharedMKL):
        y = np.digitize(X[:, 0], [-0.5, 0.5])
    return [bank[0] + bank[2] / 10] if name in SINGLE else bank, y[:24]


@cache
def solved(name):
    model = MODELS[name]
    weights = WEIGHTS if model.supports_sample_weight else None
    data = model.prepare(ko.Data(*arrays(name), weights, transductive=True))
    return data, model.build(data).solve("CLARABEL"), ko.solve(model, data, tol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_every_back_end_reaches_the_builders_optimum(name):
    model, (data, optimum, best) = MODELS[name], solved(name)
    for backend in [*model.reduce(data).methods(), "clarabel", "scs"]:
        assert ko.solve(model, data, backend).objective == pytest.approx(optimum, rel=1.1e-4)
    assert ko.solve(model, data, warm_start=best).objective == pytest.approx(optimum, rel=1.1e-4)


@pytest.mark.parametrize("name", MODELS)
@given(seed=st.integers(0, 2**31), noise=st.sampled_from([1e-4, 0.1, 10, 1e6]), keep=st.booleans())
def test_bounds_enclose_the_optimum_from_any_point(name, seed, noise, keep):
    (data, optimum, best), random = solved(name), np.random.default_rng(seed)
    point = {
        key: keep * value + noise * random.standard_normal(np.shape(value))
        for key, value in best.variables.items()
    }
    point["alpha"][0] = random.choice([point["alpha"][0], np.nan, np.inf])
    certificate = MODELS[name].certify(data, point)
    assert certificate.lower <= optimum + 1e-6 * abs(optimum)
    assert certificate.upper >= optimum - 1e-6 * abs(optimum)


@pytest.mark.parametrize(
    "name", ["svr", "one class", "svdd", "ridge", "squared hinge", "mkl fisher", "hulls", "shared"]
)
def test_a_weight_counts_as_that_many_copies(name):
    (bank, y), rows = arrays(name), np.repeat(np.arange(24), WEIGHTS)
    copies = ko.solve(MODELS[name], ko.Data([K[np.ix_(rows, rows)] for K in bank], y[rows]))
    assert copies.objective == pytest.approx(solved(name)[1], rel=1.1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_an_indefinite_matrix_is_refused(name):
    bank, y = arrays(name)
    with pytest.raises(ko.InputError, match="indefinite"):
        ko.solve(MODELS[name], ko.Data([K - 0.1 * np.eye(26) for K in bank], y, transductive=True))


@pytest.mark.parametrize(
    ("make", "labels", "cause"),
    [
        (lambda: F.OneClass(1.5), None, "at most 1"),
        (lambda: F.SVDD(0), None, "nu must be"),
        (lambda: F.MKLRegression(p=0.5), [1, 2, 3], "p must be"),
        (lambda: F.EpsilonSVR(epsilon=-1), [1, 2, 3], "epsilon must be"),
        (F.KernelRidge, list("abc"), "needs numbers"),
        (lambda: F.SVMSquaredHinge(np.inf), [0, 1, 1], "finite"),
        (lambda: F.MKLLearnedC(trace=0), [0, 1, 1], "trace must be"),
        (lambda: F.KernelFisher(penalty="l1"), [0, 1, 1], "'norm' or 'coef'"),
        (F.SVMRobust, [0, 1, 1], "at least one perturbation"),
        (F.SharedMKL, [1, 1, 1], "two or more classes"),
        (lambda: F.SharedMKL(tasks="all"), [0, 1, 2], "'ovr', 'ovo'"),
        (lambda: F.SharedMKL(tasks=[[1, -1]]), [0, 1, 2], "each of the 3 classes"),
        (lambda: F.SharedMKL(tasks=[[1, 1, 0]]), [0, 1, 2], "on both sides"),
    ],
)
def test_refusals_name_the_cause(make, labels, cause):
    with pytest.raises(ko.InputError, match=cause):
        ko.solve(make(), ko.Data(np.eye(3), labels))
