"""Estimators on every kind of sample, formulation and label."""

import pickle
import subprocess
import sys
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import kernelopt as ko
from kernelopt import estimators as E
from kernelopt import formulations as F
from kernelopt import kernels as kn

WINE, GRAPE = datasets.load_wine(return_X_y=True)
X, Y = scale(WINE)[::2], GRAPE[::2]
NEW, TRUTH = scale(WINE)[1::2], GRAPE[1::2]
BANK = [kn.RBF(0.05), kn.RBF(0.5).on([0, 6]), kn.Linear().normalized()]


def test_models_share_nothing():
    formulation, kernel = F.SVMDual(), kn.RBF(0.1)
    for make in (E.MKLClassifier, lambda: E.KernelClassifier(formulation, kernel)):
        first = make().fit(X, Y == 1)
        before = first.decision_function(NEW)
        assert_allclose(make().fit(X, Y != 1).decision_function(NEW), -before, atol=0.05)
        assert_array_equal(first.decision_function(NEW), before)
    make().set_params(formulation__C=9, kernel__gamma=9)
    assert (formulation.C, kernel.gamma) == (1, 0.1)


def test_changing_the_samples_later_changes_no_model():
    table = X.copy()
    model = E.SVC(kernel="linear").fit(table, Y)
    assert_array_equal(table, X)
    before = model.decision_function(NEW)
    table[:], model.support_vectors_[:] = 0, 0
    assert_array_equal(model.decision_function(NEW), before)


@pytest.mark.parametrize(
    "names",
    [np.arange(1, 11), np.array(list("abcdefghij")), np.array(list("abcdefghij"), dtype=object)],
)
@pytest.mark.parametrize("model", [E.SVC(), E.MKLClassifier()], ids=repr)
def test_ten_classes_keep_their_labels(model, names):
    digits, numbers = datasets.load_digits(return_X_y=True)
    predicted = model.fit(digits[:150], names[numbers[:150]]).predict(digits[150:300])
    assert np.mean(predicted == names[numbers[150:300]]) > 0.8


@pytest.mark.parametrize(
    "y",
    [
        Y == 1,
        np.where(Y == 1, 0.5, -0.5),
        pd.Series(Y, dtype="category"),
        pd.Series(Y).map(str),
        pd.Series(Y, dtype="Int64"),
    ],
)
def test_other_kinds_of_label(y):
    predicted = E.SVC().fit(X, y).predict(X)
    assert predicted.dtype == np.asarray(y).dtype
    assert np.mean(predicted == np.asarray(y)) > 0.95


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([*Y[:-1].tolist(), None], "NaN"),
        (np.array([*Y[:-1].tolist(), "a"], dtype=object), "mixes"),
        ([*Y[:-1].tolist(), "a"], "mixes"),
        (Y[:-1], "same samples"),
        (X[:, 0], "continuous"),
        (0 * Y, "one class"),
    ],
)
def test_bad_labels_leave_no_model(y, message):
    model = E.SVC().fit(X, Y)
    with pytest.raises(ko.InputError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_weights_that_sum_to_one_give_the_same_probabilities():
    expected = E.SVC(probability=True).fit(X, Y).predict_proba(NEW)
    model = E.SVC(C=len(Y), probability=True).fit(X, Y, np.full(len(Y), 1 / len(Y)))
    assert_allclose(model.predict_proba(NEW), expected, atol=1e-2)


def test_a_class_without_weight_is_left_out():
    weighted = E.SVC(gamma=0.1, tol=1e-9).fit(X, Y, sample_weight=1.0 * (Y != 1))
    without = E.SVC(gamma=0.1, tol=1e-9).fit(X[Y != 1], Y[Y != 1])
    assert_array_equal(weighted.classes_, [0, 2])
    assert_allclose(weighted.decision_function(NEW), without.decision_function(NEW), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "name", "bad"),
    [
        (E.KernelClassifier(F.SVMDual(), kn.RBF(0.1)), "formulation__C", 1e-3),
        (E.KernelClassifier(F.SVMDual(), 2 * kn.RBF(0.1).centered()), "kernel__gamma", 100),
        (E.MKLClassifier([kn.RBF(0.1), kn.RBF(200)], p=2), "kernels__rbf1_gamma", 100),
        (E.SVC(kernel=kn.RBF(0.1)), "kernel__gamma", 100),
    ],
)
def test_nested_parameters_take_effect(model, name, bad):
    pipeline, good = make_pipeline(StandardScaler(), model), model.get_params()[name]
    path = f"{pipeline.steps[-1][0]}__{name}"
    search = GridSearchCV(pipeline, {path: [bad, good]}, cv=3).fit(WINE, GRAPE)
    worse, better = search.cv_results_["mean_test_score"]
    assert worse < 0.7 < 0.9 < better


@pytest.mark.parametrize("names", [["0", "1"], [0.0, 0.5], [False, True]])
def test_class_weights_go_by_the_labels_as_they_are(names):
    codes = (Y == 1).astype(int)
    expected = svm.SVC(class_weight={0: 0.1}, tol=1e-9).fit(X, codes).decision_function(NEW)
    model = E.SVC(class_weight={names[0]: 0.1}, tol=1e-8).fit(X, np.take(names, codes))
    assert_allclose(model.decision_function(NEW), expected, atol=1e-3)


def test_a_nested_name_that_reaches_nothing_is_refused():
    with pytest.raises(ko.InputError, match="kernel__gamma"):
        E.KernelClassifier().set_params(kernel__gamma=1)


@pytest.mark.parametrize("arrange", [E.Stack, lambda K: E.Stack(np.array(K))])
def test_cross_validation_cuts_every_matrix(arrange):
    stack = arrange([kernel(X) for kernel in BANK])
    given = E.MKLClassifier("precomputed", p=2, tol=1e-8)
    raw = E.MKLClassifier(BANK, p=2, tol=1e-8)
    values = [
        cross_val_predict(model, samples, Y, cv=3, method="decision_function")
        for model, samples in [(given, stack), (raw, X)]
    ]
    assert_allclose(*values, atol=1e-3)


@pytest.mark.parametrize("arrange", [list, np.array, E.Stack])
def test_precomputed_banks_predict(arrange):
    model = E.MKLClassifier("precomputed", multiclass="ovo", probability=True)
    model.fit(arrange([kernel(X) for kernel in BANK]), Y)
    new = [kernel(NEW, X) for kernel in BANK]
    assert model.score(arrange(new), TRUTH) > 0.9
    assert np.mean(model.predict_proba(arrange(new)).argmax(axis=1) == TRUTH) > 0.9
    with pytest.raises(ko.InputError, match="one for each"):
        model.predict(arrange(new[:2]))
    with pytest.raises(ko.InputError, match="column for each training sample"):
        model.predict(arrange([K[:, :-1] for K in new]))


def test_a_precomputed_frame_must_keep_the_order_of_its_columns():
    K = pd.DataFrame(BANK[0](X)).add_prefix("sample ")
    model = E.SVC(kernel="precomputed").fit(K, Y)
    assert model.score(K, Y) > 0.9
    with pytest.raises(ko.InputError, match="same order"):
        model.predict(K.iloc[:, ::-1])


def test_an_indefinite_matrix_is_refused_even_if_each_pair_of_classes_is_fine():
    K = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])
    with pytest.raises(ko.IndefiniteKernelError):
        E.SVC(kernel="precomputed").fit(K, [0, 1, 2])


@pytest.mark.parametrize("classes", [2, 3])
def test_training_statistics_apply_to_new_samples(classes):
    kernel, y = kn.Polynomial(2, 0.1).centered().normalized(), Y % classes
    ours = E.SVC(kernel=kernel, tol=1e-10).fit(X, y)
    theirs = svm.SVC(kernel="precomputed", tol=1e-9).fit(kernel(X), y)
    for new in (NEW + 1, NEW[:1]):
        expected = theirs.decision_function(kernel(new, X))
        assert_allclose(ours.decision_function(new), expected, atol=1e-4)


@pytest.mark.parametrize("kernels", [None, [kn.Linear().on(0), kn.RBF(0.1).on(1)]])
@pytest.mark.parametrize("arrange", [list, tuple, E.Views, lambda views: dict(enumerate(views))])
def test_views_of_different_widths(kernels, arrange):
    y = np.array([0, 1] * 4)
    views = [np.random.default_rng(0).normal(5 * y[:, None], 1, (8, width)) for width in (2, 5)]
    model = E.MKLClassifier(kernels).fit(arrange([view[:6] for view in views]), y[:6])
    assert_array_equal(model.predict(arrange([view[6:] for view in views])), y[6:])
    with pytest.raises(ko.InputError):
        model.predict(arrange([view[6:] for view in views[::-1]]))


def test_strings_and_tables_in_cross_validation():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("ACGT" + 4 * "ACG"[label]), 40)) for label in Y]
    spectrum = kn.Spectrum(2).normalized()
    assert cross_val_score(E.SVC(kernel=spectrum), texts, Y, cv=3).mean() > 0.9
    noise = random.standard_normal(len(Y))
    bank = [spectrum.on("text"), kn.RBF(0.1).on("noise")]
    for samples in (
        E.Views({"text": texts, "noise": noise}),
        pd.DataFrame({"text": texts, "noise": noise}),
    ):
        search = GridSearchCV(E.MKLClassifier(bank), {"C": [1, 10]}, cv=3).fit(samples, Y)
        assert search.best_score_ > 0.9
        assert (search.best_estimator_.weights_[:, 0] > 0.8).all()


def test_the_default_bank_needs_no_scaling():
    assert cross_val_score(E.MKLClassifier(), WINE, GRAPE, cv=3).mean() > 0.95
    units = 10.0 ** np.arange(-6, 7)
    plain, stretched = (E.MKLClassifier(tol=1e-8).fit(X * each, Y) for each in (1, units))
    expected = plain.decision_function(NEW)
    assert_allclose(stretched.decision_function(NEW * units), expected, atol=1e-3)


def test_the_default_bank_takes_categories():
    frame = pd.DataFrame({"size": 1000 * X[:, 2], "kind": np.array(["a", "b", "c"])[Y], "same": 1})
    model = E.MKLClassifier().fit(frame, Y)
    assert model.score(frame, Y) == 1
    assert model.predict(frame[:1].assign(kind="unseen")).shape == (1,)


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_shared_weights(multiclass):
    model = E.MKLClassifier(BANK, 2, multiclass=multiclass, shared_weights=True, tol=1e-7).fit(X, Y)
    joint = ko.solve(F.SharedMKL(1, 2, multiclass), ko.Data(kn.matrices(BANK, X), Y), "clarabel")
    assert_allclose(model.weights_, joint["weights"], atol=1e-2)
    # At those weights, every task is a plain SVM.
    kernel = sum(float(weight) * each for weight, each in zip(model.weights_, BANK, strict=True))
    plain = E.KernelClassifier(kernel=kernel, multiclass=multiclass, tol=1e-9).fit(X, Y)
    assert_allclose(model.decision_function(NEW), plain.decision_function(NEW), atol=1e-3)
    cold = model.n_iter_
    model.set_params(warm_start=True, probability=True).fit(X, Y)
    assert model.n_iter_ < cold
    assert np.mean(model.predict_proba(NEW).argmax(axis=1) == TRUTH) > 0.9


def test_tasks_side_by_side_give_the_same_model(monkeypatch):
    table, y = datasets.make_blobs(1800, 3, centers=4, cluster_std=3, random_state=0)
    threaded = E.SVC().fit(table, y)
    with pytest.warns(ko.NotCertifiedWarning, match="time limit"):
        E.SVC(time_limit=1e-6).fit(table, y)
    monkeypatch.setattr("kernelopt.estimators.runs.SIDE_BY_SIDE", ())
    assert_allclose(E.SVC().fit(table, y).dual_coef_, threaded.dual_coef_, atol=1e-6)


def test_mkl_regression_finds_the_view_that_matters():
    table = np.random.default_rng(0).uniform(-2, 2, (200, 3))
    y = 1e4 * np.sin(2 * table[:, 1])
    model = E.MKLRegressor(kn.per_feature(kn.RBF(1), table)).fit(table[:120], y[:120])
    assert model.weights_[1] > 0.95
    assert model.score(table[120:], y[120:]) > 0.97


def test_numbers_stored_as_objects_or_text_do_not_become_categories():
    table, new = pd.DataFrame(X), pd.DataFrame(NEW)
    expected = E.MKLClassifier().fit(table, Y).decision_function(new)
    model = E.MKLClassifier().fit(table.astype(object), Y)
    assert_allclose(model.decision_function(new.astype(object)), expected, atol=1e-2)
    table[0] = ["?", *X[1:, 0].astype(str)]
    with pytest.raises(ko.InputError, match="Column 0 holds text that is mostly numbers"):
        model.fit(table, Y)
    assert model.fit(table.astype({0: "category"}), Y).certified_


def test_a_constant_model_has_no_support_vectors():
    model = E.SVR(epsilon=5).fit(X, Y)
    assert model.support_vectors_.shape == (0, 13)
    assert_allclose(model.predict(NEW), np.ones(len(NEW)))


def test_a_saved_model_holds_only_what_predicts(tmp_path):
    table = np.random.default_rng(0).standard_normal((300, 400))
    table[:, 0] += np.sign(table[:, 0])
    bank = [kn.RBF(1e-6), kn.Linear().on(0), 1e-3 * kn.RBF(1).on(slice(1, None))]
    model = E.MKLClassifier(bank).fit(table, table[:, 0] > 0)
    assert_array_equal(model.weights_, [0, 1, 0])
    saved = pickle.dumps((model, table[:5]))
    assert len(saved) < table.nbytes / 20
    assert_array_equal(pickle.loads(saved)[0].solution_["alpha"], model.solution_["alpha"])
    (tmp_path / "model").write_bytes(saved)
    script = "import pickle, sys; m, X = pickle.load(open(sys.argv[1], 'rb')); print(*m.predict(X))"
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    assert output.split() == [str(each) for each in table[:5, 0] > 0]


def test_prediction_evaluates_only_support_vectors_and_weighted_kernels():
    calls = {1.0: 0, 1e-9: 0}

    def counting(weight):
        def inner(A, B):
            calls[weight] += len(A) * len(B)
            return weight * A @ B.T

        return kn.Function(inner, vectorized=True, psd=True)

    model = E.MKLClassifier([counting(weight) for weight in calls], multiclass="ovo").fit(X, Y)
    calls.update(dict.fromkeys(calls, 0))
    model.predict(NEW)
    assert calls == {1.0: len(NEW) * len(model.support_), 1e-9: 0}
    assert len(model.support_) < len(X) / 2


def test_the_certificate_is_that_of_solve():
    model = E.KernelClassifier(F.MKLSOCP(C=2), BANK, "clarabel").fit(X, Y == 1)
    solution = ko.solve(F.MKLSOCP(C=2), ko.Data(kn.matrices(BANK, X), Y == 1), "newton", 1e-8)
    assert (model.certified_, model.solution_.backend) == (True, "clarabel")
    assert model.solution_.lower <= solution.upper
    assert solution.lower <= model.solution_.upper
    expected = solution.decision_function(kn.matrices(BANK, NEW, X))
    assert_allclose(model.decision_function(NEW), expected, atol=0.02)


def test_an_uncertified_fit_warns_and_still_predicts():
    with pytest.warns(ko.NotCertifiedWarning, match="time limit"):
        model = E.MKLClassifier(time_limit=1e-6).fit(X, Y)
    assert not model.certified_
    assert model.gap_ > model.tol
    assert model.predict(NEW).shape == TRUTH.shape


def test_an_infeasible_fit_says_why():
    with pytest.raises(ko.InputError, match="finite C"), pytest.warns(ko.NotCertifiedWarning):
        E.SVC(C=np.inf, kernel="linear").fit([[0], [1], [2]], [0, 1, 0])


def test_warm_starts():
    cold = E.MKLClassifier(BANK, tol=1e-6).fit(X, Y)
    warm = clone(cold).set_params(warm_start=True).fit(X[:-5], Y[:-5]).fit(X, Y)
    assert_allclose(warm.decision_function(NEW), cold.decision_function(NEW), atol=0.01)
    assert warm.fit(X, Y).n_iter_ < cold.n_iter_ / 2
    # A start that no longer fits is dropped.
    assert warm.set_params(kernels=BANK[:2]).fit(X, Y).fit(X[::2], Y[::2]).certified_


@dataclass
class LeastSquares(ko.Classifier):
    def build(self, data):
        coef = cp.Variable(data.size, name="coef")
        fit = cp.sum_squares(data.matrix @ coef - data.y)
        return cp.Problem(cp.Minimize(fit + cp.sum_squares(coef)))


def test_a_users_own_formulation():
    kernel = kn.RBF(0.1)
    model = E.KernelClassifier(LeastSquares(), kernel, multiclass="ovr").fit(X, Y)
    K = kernel(X)
    coef = np.linalg.solve(K @ K + np.eye(len(K)), K @ (2 * np.eye(3)[Y] - 1))
    assert_allclose(model.decision_function(NEW), kernel(NEW, X) @ coef, atol=1e-5)
    assert not model.certified_
    with pytest.raises(ko.InputError, match="sample weights"):
        model.set_params(class_weight="balanced").fit(X, Y)
    with pytest.raises(ko.InputError, match="Regressor"):
        E.KernelRegressor(LeastSquares()).fit(X, Y)


WRAPPERS = {
    ko.Classifier: E.KernelClassifier,
    ko.Regressor: E.KernelRegressor,
    ko.NoveltyDetector: E.KernelNoveltyDetector,
}
ARGUMENTS = {"HierarchicalMKL": {"groups": [0, 0, 1]}}


@pytest.mark.parametrize(
    "name", [name for name in F.__all__ if issubclass(getattr(F, name), tuple(WRAPPERS))]
)
def test_every_formulation_predicts_as_its_solution_does(name):
    formulation = getattr(F, name)(**ARGUMENTS.get(name, {}))
    (wrapper,) = (each for base, each in WRAPPERS.items() if isinstance(formulation, base))
    bank = BANK if "MKL" in name or name == "SVMRobust" else BANK[:1]
    table, y = X[::3], 1.0 * (Y[::3] == 1)
    model = wrapper(formulation, bank, tol=1e-3, warm_start=True).fit(table[:-2], y[:-2])
    model = pickle.loads(pickle.dumps(model.fit(table, y))).fit(table, y)
    values = getattr(model, "decision_function", model.predict)(NEW)
    expected = model.solution_.decision_function(kn.matrices(bank, NEW, table))
    assert model.certified_
    assert_allclose(values, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "samples", "message"),
    [
        (E.SVC(), {"view": X}, "several views"),
        (E.MKLClassifier([X @ X.T]), X, "'precomputed'"),
        (E.KernelClassifier(kernel="rbf"), X, "must be a Kernel"),
        (
            E.MKLClassifier(),
            pd.DataFrame({"x": Y, "day": pd.date_range("2020", periods=89)}),
            "dates",
        ),
        (E.MKLClassifier(), [X, X[1:]], "same samples"),
    ],
)
def test_samples_that_do_not_suit_the_kernel(model, samples, message):
    with pytest.raises(ko.InputError, match=message):
        model.fit(samples, Y)


@pytest.mark.parametrize(
    ("formulation", "kernel"),
    [(F.LPOneClass(10), None), (F.SVDD(0.1), None), (F.MKLOneClass(0.1), BANK)],
)
def test_novelty_detectors(formulation, kernel):
    model = E.KernelNoveltyDetector(formulation, kernel).fit(X[Y == 0])
    assert np.mean(model.decision_function(X[Y == 0]) < -1e-3) <= 0.1
    assert (model.predict(NEW[TRUTH == 2]) == -1).all()


def test_a_ball_measures_the_length_of_new_samples():
    circle = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])
    model = E.KernelNoveltyDetector(F.SVDD(0.25), kn.Linear(), tol=1e-9).fit(circle)
    assert_allclose(model.decision_function([[0, 0], [3, 0]]), [0.5, -4], atol=1e-4)
    with pytest.raises(ko.InputError, match=r"k\(x, x\)"):
        model.set_params(kernel="precomputed").fit(kn.Linear()(circle + 1))


def similarities(width):
    """An indefinite similarity between all the wines."""
    return np.tanh(scale(WINE) @ scale(WINE).T / width + 1)


@pytest.mark.parametrize(
    ("formulation", "widths"),
    [
        (F.ProxyKernel(), [5]),
        (F.SimilarityKernel(), [3, 10]),
        (F.MultiSimilarityKernel(), [3, 10]),
        (F.EigenbasisKernel(), [3, 10]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_similarity_formulations_classify(formulation, widths):
    whole, fitted, new = E.Stack([*map(similarities, widths)]), slice(0, None, 4), slice(1, None, 2)
    with pytest.raises(ko.IndefiniteKernelError):
        E.MKLClassifier("precomputed").fit(whole[fitted, fitted], GRAPE[fitted])
    model = E.KernelClassifier(formulation, "precomputed", tol=1e-3, warm_start=True)
    model.fit(whole[fitted, fitted], GRAPE[fitted])
    assert model.score(whole[new, fitted], TRUTH) > 0.85
    assert "kernel" in model.solutions_[0]
    saved = pickle.loads(pickle.dumps(model))
    assert "kernel" not in saved.solutions_[0]
    assert_array_equal(saved.predict(whole[new, fitted]), model.predict(whole[new, fitted]))
    assert saved.fit(whole[fitted, fitted], GRAPE[fitted]).certified_


def test_completion_can_return_a_frame():
    K = pd.DataFrame(BANK[0](X[:10])).add_prefix("sample ")
    pipeline = make_pipeline(E.KernelCompleter()).set_output(transform="pandas")
    pd.testing.assert_frame_equal(pipeline.fit_transform(K), K, atol=1e-3)


def test_completion_in_a_pipeline():
    K = kn.RBF(0.05)(X)
    gaps = np.triu(np.random.default_rng(0).random(K.shape) < 0.3, 1)
    gaps |= gaps.T
    given = np.where(gaps, np.nan, K)
    pipeline = make_pipeline(E.KernelCompleter(), E.SVC(kernel="precomputed"))
    assert cross_val_score(pipeline, given, Y, cv=3).mean() > 0.9
    fitted, new = np.ix_(*[range(0, 89, 2)] * 2), np.ix_(range(1, 89, 2), range(0, 89, 2))
    completer = E.KernelCompleter().fit(given[fitted])
    errors = (completer.transform(given[new]) - K[new])[gaps[new]]
    assert np.sqrt(np.mean(errors**2)) < K[new][gaps[new]].std() / 3
    with pytest.raises(ko.InputError, match="no known entry"):
        completer.transform(np.full((1, 45), np.nan))
