"""The bounds hold at any point, however bad. Optima come from Clarabel on the CVXPY model."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt.native.box import Box, Hinge
from tests.problems import blobs, mixed_bank

SIZE = 14
FORMULATIONS = [
    F.SVMDual(C=2.0),
    F.SVMPrimal(C=np.inf),
    F.MKLSOCP(C=3.0, trace=5.0),
    F.MKLQCQP(C=np.inf),
    F.MKLSDP(C=0.5, nonneg=False),
    F.SimplexMKL(C=0.3),
    F.LpMKL(p=1.5),
    F.LpMKL(p=np.inf),
    F.HierarchicalMKL(q=1, groups=[0, 1, 0, 1]),
    F.HierarchicalMKL(q=3, groups=[0, 1, 0, 1]),
    F.HierarchicalMKL(q=np.inf, groups=[0, 0, 1, 2]),
]


@cache
def solved(index, seed):
    formulation = FORMULATIONS[index]
    X, y = blobs(SIZE, seed=seed)
    bank = mixed_bank(X)[: 1 if isinstance(formulation, F.SVMDual | F.SVMPrimal) else 4]
    weight = np.random.default_rng(seed).choice([0.0, 0.5, 1.0, 1.0, 3.0], SIZE)
    data = formulation.prepare(ko.Data(bank, y, weight))
    return data, formulation.build(data).solve("CLARABEL"), ko.solve(formulation, data, "clarabel")


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("index", range(len(FORMULATIONS)), ids=lambda i: str(FORMULATIONS[i]))
@given(
    problem=st.integers(0, 2),
    seed=st.integers(0, 2**32 - 1),
    noise=st.sampled_from([0, 1e-6, 1e-3, 0.1, 1, 1e3]),
    spoil=st.sampled_from([None, 0.0, -1.0, np.nan, np.inf]),
)
def test_bounds_enclose_the_optimum_from_any_point(index, problem, seed, noise, spoil):
    data, optimum, solution = solved(index, problem)
    random = np.random.default_rng(seed)
    point = {}
    for name, value in solution.variables.items():
        point[name] = value + noise * random.standard_normal(np.shape(value))
        if spoil is not None:
            point[name] = np.where(random.random(np.shape(value)) < 0.3, spoil, point[name])

    certificate = FORMULATIONS[index].certify(data, point)

    assert certificate.lower <= optimum * (1 + 1e-6)
    assert certificate.upper >= optimum * (1 - 1e-6)
    if noise == 0 and spoil is None:
        assert certificate.gap <= 1e-4


@given(seed=st.integers(0, 2**32 - 1), scale=st.sampled_from([1e-3, 1, 1e3]))
def test_repair_lands_in_the_box(seed, scale):
    random = np.random.default_rng(seed)
    low, high = -random.random(9) * random.integers(0, 2, 9), random.random(9)
    total = random.choice([0.0, high.sum() / 2])
    box = Box(np.ones(9), low, high, np.ones(9), np.arange(9), total)

    u = box.repair(scale * random.standard_normal(9))

    assert ((low <= u) & (u <= high)).all()
    assert u.sum() == pytest.approx(total, abs=1e-12)


@given(seed=st.integers(0, 2**32 - 1))
def test_intercept_beats_every_other(seed):
    random = np.random.default_rng(seed)
    y, costs, outputs = np.resize([1.0, -1.0], 11), random.random(11), random.standard_normal(11)

    def hinge(scale, intercept):
        return costs @ np.maximum(0, 1 - y * (scale * outputs + intercept))

    fit = Hinge.of(y, costs).fit(outputs, 0.0)

    assert fit.value == pytest.approx(hinge(fit.scale, fit.intercept), abs=1e-12)
    assert fit.value <= min(hinge(1, intercept) for intercept in y - outputs) + 1e-12


def test_upper_bound_is_the_value_of_the_returned_model():
    X, y = blobs(60)
    bank = mixed_bank(X)

    solution = ko.solve(F.SimplexMKL(C=2.0), ko.Data(bank, y), "mirror", tol=0.05)

    K, coef = np.tensordot(solution["weights"], bank, 1), solution["coef"]
    loss = np.maximum(0, 1 - y * solution.decision_function(bank)).sum()
    assert solution.upper == pytest.approx(coef @ K @ coef / 2 + 2.0 * loss, rel=1e-10)
    alpha = solution.variables.get("witness", solution["alpha"])
    u = y * alpha
    dual = alpha.sum() - max(u @ each @ u for each in bank) / 2
    assert solution.lower == pytest.approx(dual, rel=1e-10)


@pytest.mark.parametrize("backend", ["smo", "clarabel", "scs"])
def test_alpha_belongs_to_the_predictor_on_an_ill_conditioned_kernel(backend):
    X, y = blobs(30, seed=1)
    K = mixed_bank(X)[0] + 1e6 * np.outer(X[:, 3], X[:, 3])

    solution = ko.solve(F.SVMDual(), ko.Data(K, y), backend)

    from_alpha = K @ (y * solution["alpha"]) + solution["intercept"]
    np.testing.assert_allclose(from_alpha, solution.decision_function(K), atol=1e-6)
