"""scikit-learn's own conformance checks, on every estimator."""

import numpy as np
import pytest
from sklearn.utils import estimator_checks as checks

from kernelopt import estimators as E
from kernelopt import formulations as F
from kernelopt import kernels as kn

WEIGHTS_AS_REPEATS = (
    "It asks for seven digits, beyond the default tol, and the default kernel's scale takes no "
    "notice of sample weights. With a fixed kernel and a tight tol it passes: see below."
)
NO_KERNEL = "It passes a matrix that is asymmetric or indefinite, which is refused."

ESTIMATORS = [
    E.KernelClassifier(),
    E.KernelRegressor(),
    E.KernelNoveltyDetector(),
    E.SVC(),
    E.SVC(kernel="precomputed"),
    E.SVR(),
    E.OneClassSVM(),
    E.MKLClassifier(),
    E.MKLRegressor(),
    E.KernelCompleter(),
]


def expected_failures(estimator):
    if isinstance(estimator, E.KernelCompleter):
        return {"check_estimators_pickle": NO_KERNEL}
    if getattr(estimator, "kernel", None) == "precomputed":
        names = [
            "check_classifiers_one_label_sample_weights",
            "check_estimators_dtypes",
            "check_positive_only_tag_during_fit",
        ]
        return dict.fromkeys(names, NO_KERNEL)
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, WEIGHTS_AS_REPEATS)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    expected = expected_failures(estimator)
    results = checks.check_estimator(
        estimator, expected_failed_checks=expected, on_skip=None, on_fail=None
    )
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed == {}
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)


@pytest.mark.parametrize(
    "estimator",
    [
        E.KernelClassifier(kernel=kn.RBF(0.2), multiclass="ovr", tol=1e-12),
        E.KernelRegressor(kernel=kn.RBF(0.2), tol=1e-12),
        E.SVC(gamma=0.2, tol=1e-12),
        E.SVR(gamma=0.2, tol=1e-12),
        E.MKLClassifier([kn.RBF(0.2), kn.RBF(1)], p=float("inf"), tol=1e-12),
    ],
    ids=lambda each: type(each).__name__,
)
def test_sample_weights_are_repeats(estimator):
    checks.check_sample_weight_equivalence_on_dense_data("estimator", estimator)
    checks.check_sample_weight_equivalence_on_sparse_data("estimator", estimator)


def test_a_detectors_sample_weights_are_repeats():
    # scikit-learn's check also compares labels on the boundary, where rounding decides them.
    random = np.random.default_rng(0)
    X, counts = random.standard_normal((30, 3)), random.integers(0, 4, 30)
    model = E.KernelNoveltyDetector(F.OneClass(0.3), kn.RBF(0.2), tol=1e-12)
    weighted = model.fit(X, sample_weight=counts).decision_function(X)
    repeated = model.fit(X.repeat(counts, axis=0)).decision_function(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-7)
