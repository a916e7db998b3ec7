"""Known optima, on every back end that takes the problem."""

import numpy as np
import pytest
from sklearn.svm import SVC

import kernelopt as ko
from kernelopt import formulations as F
from tests.problems import reference

GROUPS = ["a", "a", "b", "b"]
SVM_BACKENDS = ["auto", "smo", "clarabel", "scs", "osqp", "highs"]
MKL_BACKENDS = ["auto", "mirror", "newton", "clarabel", "scs"]
OPTIMA = [
    (F.SVMPrimal(), 8.321805, SVM_BACKENDS),
    (F.SVMDual(), 8.321805, SVM_BACKENDS),
    (F.MKLSDP(), 6.324007, MKL_BACKENDS),
    (F.MKLQCQP(), 6.324007, MKL_BACKENDS),
    (F.MKLSOCP(), 6.324007, MKL_BACKENDS),
    (F.BlockL1MKL(), 6.324007, MKL_BACKENDS),
    (F.MKLSDP(nonneg=False), 6.072041, ["auto", "clarabel", "scs"]),
    (F.SimplexMKL(), 6.355370, MKL_BACKENDS),
    (F.LpMKL(p=1), 6.355370, MKL_BACKENDS),
    (F.LpMKL(p=4 / 3), 5.397965, MKL_BACKENDS),
    (F.LpMKL(p=2), 4.274261, MKL_BACKENDS),
    (F.HierarchicalMKL(q=1, groups=GROUPS), 4.071097, MKL_BACKENDS),
    (F.HierarchicalMKL(q=2, groups=GROUPS), 3.092638, MKL_BACKENDS),
    (F.HierarchicalMKL(q=np.inf, groups=GROUPS), 2.263632, MKL_BACKENDS),
]
CASES = [(formulation, value, name) for formulation, value, names in OPTIMA for name in names]


@pytest.mark.parametrize(("formulation", "optimum", "backend"), CASES, ids=str)
def test_optimum_and_predictor(formulation, optimum, backend):
    problem = reference()
    count = 1 if isinstance(formulation, F.SVMPrimal | F.SVMDual) else 4
    K, K_new = problem.K[:count], problem.K_new[:count]

    solution = ko.solve(formulation, ko.Data(K, problem.y), backend, tol=1e-7)

    assert solution.status == "certified"
    assert solution.objective == pytest.approx(optimum, abs=2e-6)
    assert solution.lower <= optimum + 5e-7
    assert solution.upper >= optimum - 5e-7
    # LIBSVM, given the learned kernel, must find the same classifier.
    learned, learned_new = (np.tensordot(solution["weights"], each, 1) for each in (K, K_new))
    libsvm = SVC(kernel="precomputed", tol=1e-9).fit(learned, problem.y)
    alpha = np.zeros(30)
    alpha[libsvm.support_] = np.abs(libsvm.dual_coef_[0])
    np.testing.assert_allclose(solution["alpha"], alpha, atol=2e-3)
    assert solution["intercept"] == pytest.approx(libsvm.intercept_[0], abs=1e-3)
    expected = libsvm.decision_function(learned_new)
    np.testing.assert_allclose(solution.decision_function(K_new), expected, atol=1e-3)


@pytest.mark.parametrize(("formulation", "optimum"), [row[:2] for row in OPTIMA], ids=str)
def test_built_problem_has_the_optimum_on_its_own(formulation, optimum):
    problem = reference()
    K = problem.K[0] if isinstance(formulation, F.SVMPrimal | F.SVMDual) else problem.K
    labels = np.where(problem.y > 0, "yes", "no")

    value = formulation.build(ko.Data(K, labels)).solve("CLARABEL")

    assert value == pytest.approx(optimum, abs=2e-6)
