"""The small estimators, against scikit-learn's counterparts and its conformance checks."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import decomposition, linear_model, neighbors, svm
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import kernelopt as ko
from kernelopt import kernels as kn
from kernelopt import learning as L
from kernelopt.estimators import SVC, KernelClassifier
from tests.problems import blobs, rbf

IRIS, SPECIES = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[SPECIES]


def unchanged(X):
    return X


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        L.KernelPCA(),
        L.NearestMean(),
        L.KernelPerceptron(),
        L.KernelMinover(),
        L.KernelAdatron(),
        L.LinearSVC(),
        L.VirtualSVC(invariances=[unchanged]),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_conforms_to_scikit_learn(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(("size", "count"), [(60, 5), (400, 4), (400, 1), (12, None)])
def test_pca_matches_scikit_learn(size, count):
    (X, _), (X_new, _) = blobs(size), blobs(9, seed=1)
    expected = decomposition.KernelPCA(count, kernel="rbf", gamma=0.2, eigen_solver="dense").fit(X)
    K = rbf(X, X, 0.2)
    for kernel, old, new in [(kn.RBF(0.2), X, X_new), ("precomputed", K, rbf(X_new, X, 0.2))]:
        model = L.KernelPCA(count, kernel)
        assert model.fit_transform(old) == pytest.approx(expected.transform(X), abs=1e-8)
        assert model.transform(new) == pytest.approx(expected.transform(X_new), abs=1e-8)
    assert np.array_equal(K, rbf(X, X, 0.2))


def test_pca_gives_zeros_past_the_rank():
    X = blobs(300, features=2)[0] + 50
    scores = L.KernelPCA(5, kn.Linear()).fit(X).transform(X)
    assert abs(scores[:, :2]) == pytest.approx(abs(decomposition.PCA().fit_transform(X)), abs=1e-8)
    assert not scores[:, 2:].any()
    assert L.KernelPCA(kernel=kn.Linear()).fit_transform(X).shape == (300, 2)
    assert not L.KernelPCA(2).fit_transform(np.ones((300, 2))).any()


def test_nearest_mean_is_the_nearest_centroid_in_feature_space():
    kernel, rows = kn.Polynomial(2), np.arange(20, 150)
    features = kernel.feature_map(IRIS)
    expected = neighbors.NearestCentroid().fit(
        features[rows, :][:, features.std(0) > 0], NAMES[rows]
    )
    predicted = L.NearestMean(kernel).fit(IRIS[rows], NAMES[rows]).predict(IRIS)
    assert np.array_equal(predicted, expected.predict(features[:, features.std(0) > 0]))


def test_perceptron_takes_the_steps_of_the_classic_rule():
    X, y = blobs(100, shift=2.5)
    model = L.KernelPerceptron(kn.Linear(), C=np.inf).fit(X, y)
    expected = linear_model.Perceptron(shuffle=False, tol=None, max_iter=model.n_iter_).fit(X, y)
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X))
    assert model.n_iter_ > 1
    with pytest.warns(ConvergenceWarning, match="lower C"):
        model.fit(*blobs(100))


@pytest.mark.parametrize(
    ("model", "loss"), [(L.KernelMinover, "squared_hinge"), (L.KernelAdatron, "hinge")]
)
def test_minover_and_adatron_reach_the_widest_margin(model, loss):
    X, y = blobs(60)
    fitted = model(kn.Linear(), C=0.1, tol=1e-4, max_iter=10**5).fit(X, y)
    expected = svm.LinearSVC(C=0.1, loss=loss, tol=1e-8, max_iter=10**6).fit(X, y)
    assert fitted.decision_function(X) == pytest.approx(expected.decision_function(X), abs=2e-3)


@pytest.mark.parametrize("model", [L.NearestMean, L.KernelPerceptron, L.KernelAdatron])
def test_precomputed_matrices_and_strings(model):
    K = rbf(IRIS, IRIS, 0.5)
    scores = cross_val_score(model("precomputed"), K, NAMES, cv=3)
    assert scores == pytest.approx(cross_val_score(model(kn.RBF(0.5)), IRIS, NAMES, cv=3))
    model("precomputed").fit(K, SPECIES == 1)
    assert np.array_equal(K, rbf(IRIS, IRIS, 0.5))
    fitted = model(kn.Spectrum(2)).fit(["aaab", "aaac", "xyxy", "yxyz"], [0, 0, 1, 1])
    assert fitted.predict(["aaaa", "xyx"]).tolist() == [0, 1]
    with pytest.raises(ko.IndefiniteKernelError):
        model("precomputed").fit([[1, 2], [2, 1]], [0, 1])
    with pytest.raises(ko.InputError, match="one kernel"):
        model([kn.RBF(), kn.Linear()]).fit(IRIS, NAMES)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, scipy.sparse.csr_matrix])
def test_linear_svc_matches_liblinear(form):
    model = pickle.loads(pickle.dumps(L.LinearSVC(C=3, tol=1e-9).fit(form(IRIS), NAMES)))
    expected = svm.LinearSVC(C=3, tol=1e-10).fit(IRIS, NAMES)
    assert model.certified_
    assert model.coef_ == pytest.approx(expected.coef_, abs=1e-4)
    assert model.intercept_ == pytest.approx(expected.intercept_, abs=1e-4)
    assert np.array_equal(model.predict(form(IRIS)), expected.predict(IRIS))


def shifted(images):
    return np.roll(np.asarray(images).reshape(-1, 8, 8), 1, axis=2).reshape(-1, 64)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_virtual_support_vectors_teach_an_invariance(form):
    X, y = load_digits(n_class=4, return_X_y=True)
    model = L.VirtualSVC(SVC(gamma=1e-3, tol=1e-8), [shifted]).fit(form(X[:200]), y[:200])
    first = svm.SVC(gamma=1e-3, tol=1e-6).fit(X[:200], y[:200])
    support = X[first.support_], y[first.support_]
    second = svm.SVC(gamma=1e-3, tol=1e-6)
    second.fit(np.vstack([support[0], shifted(support[0])]), np.tile(support[1], 2))
    assert model.decision_function(X) == pytest.approx(second.decision_function(X), abs=1e-3)
    assert model.score(shifted(X[200:]), y[200:]) > first.score(shifted(X[200:]), y[200:]) + 0.1


def test_virtual_support_vectors_on_views_of_strings():
    def reverse(views):
        views["text"] = [text[::-1] for text in views["text"]]
        return views

    X, y = {"text": ["abab1", "abcd", "wxyz", "wxy2"]}, [0, 0, 1, 1]
    base = KernelClassifier(kernel=kn.Spectrum(2).on("text"))
    model = L.VirtualSVC(base, [reverse]).fit(X, y)
    assert model.predict({"text": ["dcb", "zyx"]}).tolist() == [0, 1]
    assert X["text"][1] == "abcd"
    with pytest.raises(ko.InputError, match="one copy of each"):
        L.VirtualSVC(invariances=[lambda X: X[:1]]).fit(IRIS, NAMES)


def test_linear_svc_is_certified_on_wildly_scaled_features():
    X, y = blobs(30_000, features=10)
    model = L.LinearSVC(C=1000).fit(X * 10.0 ** np.arange(-3, 7), y)
    slack = np.maximum(1 - y * model.decision_function(X * 10.0 ** np.arange(-3, 7)), 0)
    scaled = np.maximum(1 - y * svm.LinearSVC(C=1000).fit(X, y).decision_function(X), 0)
    assert model.certified_
    assert slack @ slack == pytest.approx(scaled @ scaled, rel=1e-3)
