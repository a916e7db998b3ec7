"""The presets give scikit-learn's answers, with the same scale, sign and layout."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale

import kernelopt as ko
from kernelopt import estimators as E
from kernelopt import formulations as F
from kernelopt import kernels as kn

KERNELS = [
    {},
    {"gamma": "auto"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": 0.3},
    {"kernel": lambda A, B: (A @ B.T) ** 2 / 10},
]


def blobs(classes, count=120, seed=0):
    X, y = datasets.make_blobs(count, 4, centers=classes, cluster_std=6, random_state=seed)
    return train_test_split(scale(X) + 0.5, y, random_state=0, stratify=y)


def both(name, X, y, sample_weight=None, **arguments):
    ours = getattr(E, name)(tol=1e-10, **arguments).fit(X, y, sample_weight)
    return ours, getattr(svm, name)(tol=1e-9, **arguments).fit(X, y, sample_weight)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("arguments", KERNELS)
def test_svc(classes, arguments):
    X, new, y, _ = blobs(classes)
    ours, theirs = both("SVC", X, y, **arguments)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("arguments", KERNELS)
def test_svr_and_one_class(arguments):
    X, new, _, _ = blobs(3)
    ours, theirs = both("SVR", X, 50 + np.sin(X.sum(axis=1)), C=2, epsilon=0.2, **arguments)
    assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-4)
    assert_array_equal(ours.support_, theirs.support_)
    ours, theirs = both("OneClassSVM", X + 1, None, nu=0.25, **arguments)
    for method in ("decision_function", "score_samples", "predict"):
        expected = getattr(theirs, method)(new + 1)
        assert_allclose(getattr(ours, method)(new + 1), expected, atol=1e-4, rtol=1e-4)


@given(st.integers(0, 1000), st.integers(2, 6), st.booleans(), st.booleans())
def test_weights_pairs_and_ties(seed, classes, sparse, break_ties):
    X, new, y, _ = blobs(classes, 80, seed)
    X, new = (
        scipy.sparse.csr_array(np.where(abs(A) > 1.5, A, 0)) if sparse else A for A in (X, new)
    )
    weights = np.random.default_rng(seed).uniform(0.2, 3, len(y))
    shape = "ovr" if break_ties else "ovo"
    arguments = {"class_weight": {0: 3.0}, "decision_function_shape": shape, "C": 3}
    ours, theirs = both("SVC", X, y, weights, break_ties=break_ties, **arguments)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)
    assert_array_equal(ours.predict(new), theirs.predict(new))


def test_default_tolerance_is_as_close_as_scikit_learns():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X = scale(X)
    exact = svm.SVC(class_weight="balanced", tol=1e-9).fit(X, y).decision_function(X)
    assert_allclose(E.SVC(class_weight="balanced").fit(X, y).decision_function(X), exact, atol=2e-3)


def test_many_rows_and_support_vectors_cross_tiles():
    X, new, y, _ = blobs(3, 3000)
    ours, theirs = both("SVC", X, np.random.default_rng(0).permutation(y), gamma=2)
    assert ours.n_support_.min() > 512
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_coefficients_and_support_vectors(classes):
    X, _, y, _ = blobs(classes)
    ours, theirs = both("SVC", X, y, kernel="linear")
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    ours, theirs = both("SVC", X, y)
    assert_allclose(ours.support_vectors_, theirs.support_vectors_)
    assert not hasattr(ours, "coef_")


def test_one_against_the_rest():
    X, new, y, _ = blobs(4)
    ours = E.KernelClassifier(F.SVMDual(2), kn.RBF(0.3), multiclass="ovr", tol=1e-10).fit(X, y)
    theirs = OneVsRestClassifier(svm.SVC(C=2, gamma=0.3, tol=1e-9)).fit(X, y)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-4)


@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (4, "ovo"), (4, "ovr")])
def test_probabilities_are_as_good_as_scikit_learns(classes, multiclass):
    X, new, y, truth = blobs(classes, 600, seed=2)
    # So narrow a kernel fits its own samples perfectly: only held-out values calibrate it.
    ours = E.KernelClassifier(F.SVMDual(30), kn.RBF(2), multiclass=multiclass, probability=True)
    theirs = CalibratedClassifierCV(svm.SVC(C=30, gamma=2), ensemble=False).fit(X, y)
    p = ours.fit(X, y).predict_proba(new)
    assert_allclose(p.sum(axis=1), 1)
    assert log_loss(truth, p) < 1.1 * log_loss(truth, theirs.predict_proba(new))
    assert_allclose(np.exp(ours.predict_log_proba(new)), p)
    assert not hasattr(clone(ours).set_params(probability=False), "predict_proba")


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
@pytest.mark.parametrize("argument", ["shrinking", "cache_size", "max_iter", "verbose"])
def test_unsupported_arguments_are_refused(name, argument):
    with pytest.raises(TypeError, match=argument):
        getattr(E, name)(**{argument: 1})
    with pytest.raises(ValueError, match=argument):
        getattr(E, name)().set_params(**{argument: 1})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kernel": "sigmoid"}, "not positive semidefinite"),
        ({"kernel": "gaussian"}, "kernel must be"),
        ({"kernel": kn.RBF(), "gamma": 2}, "kernel__gamma"),
        ({"gamma": "median"}, "gamma"),
        ({"gamma": -1}, "gamma"),
        ({"C": 0}, "C must be"),
        ({"decision_function_shape": "all"}, "decision_function_shape"),
        ({"probability": "yes"}, "probability"),
        ({"class_weight": "even"}, "class_weight"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {7: 2}}, "class_weight"),
        ({"time_limit": 0}, "time_limit"),
        ({"backend": "none"}, "back end"),
    ],
)
def test_unsupported_values_are_refused(arguments, message):
    X, _, y, _ = blobs(3)
    with pytest.raises(ko.InputError, match=message):
        E.SVC(**arguments).fit(X, y)
