"""Score the estimators on real data: digits in six views, novelty detection and regression."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff, loadmat
from sklearn import svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RepeatedStratifiedKFold,
    cross_validate,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from benchmarks.datasets import MFEAT_VIEWS
from benchmarks.timing import main, print_table
from kernelopt import estimators as E
from kernelopt import formulations as F
from kernelopt import kernels as kn

PRICES = [0.01, 0.1, 1, 10, 100]


def spread(values, digits=2):
    return f"{np.mean(values):.{digits}f} ± {np.std(values):.{digits}f}"


def digits(folder: Path):
    frames = {v: pd.read_csv(folder / f"mfeat/mfeat-{v}.csv").to_numpy() for v in MFEAT_VIEWS}
    return {view: frame[:, :-1] for view, frame in frames.items()}, frames["fac"][:, -1]


def mfeat(folder: Path) -> None:
    """Gonen and Alpaydin's protocol: C by 5 x 2 folds, whose ten models then take the test."""
    views, digit = digits(folder)
    kernels = {name: kn.Linear().normalized()(scale(view)) for name, view in views.items()}
    learning, test = train_test_split(
        np.arange(2000), test_size=1 / 3, stratify=digit, random_state=0
    )
    folds = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0)

    def accuracy(names, y, p):
        stack = E.Stack([kernels[name] for name in names])
        own = stack[np.ix_(learning, learning)]
        runs = [
            cross_validate(
                E.MKLClassifier("precomputed", p, C),
                own,
                y[learning],
                cv=folds,
                return_estimator=True,
                return_indices=True,
            )
            for C in PRICES
        ]
        best = max(runs, key=lambda run: run["test_score"].mean())
        fitted = zip(best["estimator"], best["indices"]["train"], strict=True)
        return spread(
            [100 * m.score(stack[np.ix_(test, learning[rows])], y[test]) for m, rows in fitted]
        )

    print_table(
        ["Task", "Views", "p = 1", "p = 2"],
        (
            [task, len(names), accuracy(names, y, 1), accuracy(names, y, 2)]
            for task, y in [("even against odd", digit % 2), ("0-4 against 5-9", digit < 5)]
            for names in (["fou", "kar", "pix", "zer"], MFEAT_VIEWS)
        ),
    )


def ten_digits(folder: Path) -> None:
    views, digit = digits(folder)
    X, new, y, truth = train_test_split(E.Views(views), digit, stratify=digit, random_state=0)
    models = [E.MKLClassifier(), E.MKLClassifier(p=2), E.MKLClassifier(shared_weights=True)]
    rows = [[model, 100 * model.fit(X, y).score(new, truth)] for model in models]
    peer = make_pipeline(StandardScaler(), svm.SVC()).fit(np.hstack(list(X.values())), y)
    rows.append(["scikit-learn's SVC", 100 * peer.score(np.hstack(list(new.values())), truth)])
    print_table(["Model", "Accuracy, %"], rows)


def novelty(folder: Path) -> None:
    """Fit to some normal samples, and test on the other normal ones and all the abnormal."""
    blood = pd.DataFrame(arff.loadarff(folder / "biomed/biomed.arff")[0]).dropna()
    cardio = loadmat(folder / "odds/cardio.mat")
    sets = {
        "biomed": (
            blood[["ml", "m2", "m3", "m4"]].to_numpy(),
            (blood["class"] == b"carrier").to_numpy(),
            100,
        ),
        "cardio": (cardio["X"], cardio["y"].ravel() == 1, 1000),
    }
    models = {
        "OneClassSVM(nu=0.1)": E.OneClassSVM(nu=0.1),
        "scikit-learn's": svm.OneClassSVM(nu=0.1),
        "SVDD(0.1), linear": E.KernelNoveltyDetector(F.SVDD(0.1), kn.Linear()),
        "LPOneClass(10)": E.KernelNoveltyDetector(F.LPOneClass(10)),
    }

    def scores(model, X, novel, count, seed):
        fitted = np.random.default_rng(seed).permutation(np.flatnonzero(~novel))[:count]
        pipeline = make_pipeline(StandardScaler(), model).fit(X[fitted])
        values, novel = np.delete(pipeline.decision_function(X), fitted), np.delete(novel, fitted)
        return (
            roc_auc_score(novel, -values),
            np.mean(values[novel] < 0),
            np.mean(values[~novel] < 0),
        )

    print_table(
        ["Set", "Model", "AUC", "Abnormal found", "False alarms"],
        (
            [
                name,
                label,
                *(
                    spread(each, 3)
                    for each in np.transpose([scores(model, *case, seed) for seed in range(10)])
                ),
            ]
            for name, case in sets.items()
            for label, model in models.items()
        ),
    )


def concrete(folder: Path) -> None:
    frame = pd.read_csv(folder / "concrete/concrete.csv", header=None).to_numpy()
    X, y = frame[:, :-1], frame[:, -1]
    bank = [kn.RBF(0.1), kn.RBF(0.5), *kn.per_feature([kn.RBF(0.5), kn.RBF(8)], X)]
    tuned = GridSearchCV(
        E.MKLRegressor(bank), {"C": [100, 1000]}, cv=KFold(3, shuffle=True, random_state=0)
    )
    peer = TransformedTargetRegressor(svm.SVR(), transformer=StandardScaler())
    models = {
        "MKLRegressor()": E.MKLRegressor(),
        "MKLRegressor, 18 kernels, C tuned": make_pipeline(StandardScaler(), tuned),
        "SVR(C=100)": make_pipeline(StandardScaler(), E.SVR(C=100)),
        "scikit-learn's SVR(C=100)": make_pipeline(StandardScaler(), svm.SVR(C=100)),
        "scikit-learn's SVR(), y standardised": make_pipeline(StandardScaler(), peer),
    }
    folds, scoring = KFold(5, shuffle=True, random_state=0), ["neg_root_mean_squared_error", "r2"]
    runs = {name: cross_validate(m, X, y, cv=folds, scoring=scoring) for name, m in models.items()}
    print_table(
        ["Model", "RMSE, MPa", "R²"],
        (
            [name, spread(-run[f"test_{scoring[0]}"]), spread(run["test_r2"], 3)]
            for name, run in runs.items()
        ),
    )


if __name__ == "__main__":
    jobs = {"mfeat": mfeat, "ten-digits": ten_digits, "novelty": novelty, "concrete": concrete}
    main(jobs, __doc__)
