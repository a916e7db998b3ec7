"""The linear SVM, paths, leave-one-out, and the scores of model selection and active learning."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import decomposition, svm
from sklearn.datasets import load_digits, load_svmlight_file
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import LeaveOneOut, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import kernelopt as ko
from benchmarks.datasets import magic_bank, table
from benchmarks.timing import main, peak_megabytes, print_table, race
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt import learning as L
from kernelopt.estimators import SVC

COSTS = np.logspace(-2, 2, 20)


def real_set(folder: Path, name: str, size: int | None = None):
    X, y = table(folder, name)
    rows = np.random.default_rng(0).permutation(len(y))[:size]
    return X[rows] if name == "a9a" else scale(X[rows]), y[rows]


def linear_sets(folder: Path):
    random = np.random.default_rng(0)
    X = random.standard_normal((1_000_000, 34))
    y = np.sign(X @ random.standard_normal(34) + 2 * random.standard_normal(len(X)))
    yield "1,000,000 x 34, independent", X, y
    X = X[:100_000] @ (np.eye(34) + 0.2 * random.standard_normal((34, 34))) + 0.5
    yield "100,000 x 34, correlated", X, y[:100_000]
    X, y = load_svmlight_file(folder / "a9a/a9a")
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    yield "a9a, sparse", X, y
    yield "magic", *real_set(folder, "magic")


def linear_row(name, X, y):
    def objective(model):
        slack = np.maximum(1 - y * model.decision_function(X), 0)
        return (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2 + slack @ slack

    lower = L.LinearSVC(tol=1e-9).fit(X, y).solution_.lower
    # The baseline gets its primal solver, at the loosest tolerance that reaches the same gap.
    for tol in (1e-1, 1e-2, 1e-3, 1e-4, 1e-5):
        baseline = svm.LinearSVC(dual=False, tol=tol)
        if objective(baseline.fit(X, y)) <= lower * (1 + 1e-4):
            break
    runners = {"ours": lambda: L.LinearSVC().fit(X, y), "theirs": lambda: baseline.fit(X, y)}
    ours, theirs = race(runners).values()
    errors = [f"{objective(each.result) / lower - 1:.0e}" for each in (ours, theirs)]
    memory = [round(peak_megabytes(run)) for run in runners.values()]
    ratio = theirs.seconds / ours.seconds
    return name, ours.seconds, theirs.seconds, ratio, tol, " / ".join(errors), *memory


def linear(folder: Path) -> None:
    header = ["Data", "kernelopt, s", "LIBLINEAR, s", "Speed-up", "Its tol", "Excess", "MB", "MB"]
    print_table(header, (linear_row(*each) for each in linear_sets(folder)))


def path_row(name, formulation, new_data, parameter, values, tol=1e-4, repeats=3):
    def cold():
        data, kind = new_data(), type(formulation)
        fixed = vars(formulation)
        return [ko.solve(kind(**{**fixed, parameter: v}), data, tol=tol) for v in values]

    def warm():
        return L.solve_path(formulation, new_data(), parameter, values, tol=tol)

    ko.solve(formulation, new_data(), tol=0.1)
    path, fits = race({"path": warm, "cold": cold}, repeats).values()
    for one, other in zip(path.result, fits.result, strict=True):
        assert one.status == other.status == "certified"
        assert abs(one.objective - other.objective) <= 2 * tol * other.objective
    return name, path.seconds, fits.seconds, fits.seconds / path.seconds


def svm_path_row(folder, name, size, gamma, costs=COSTS, repeats=3):
    X, y = real_set(folder, name, size)
    label = f"{name}, {len(y):,} rows, C from {costs[0]:g} to {costs[-1]:g}"
    job = F.SVMDual(), lambda: ko.Data(kn.RBF(gamma).gram(X), y), "C", costs
    return path_row(label, *job, repeats=repeats)


PATH_HEADER = ["Data", "Path, s", "Cold fits, s", "Speed-up"]


def path(folder: Path) -> None:
    jobs = [
        ("sonar", None, 1 / 60),
        ("ionosphere", None, 1 / 33),
        ("pima", None, 1 / 8),
        ("a9a", 6000, 0.05),
        ("magic", 4000, 0.1, 10 * COSTS),
    ]
    print_table(PATH_HEADER, (svm_path_row(folder, *job) for job in jobs))


def large_path(folder: Path) -> None:
    print_table(PATH_HEADER, [svm_path_row(folder, "magic", None, 0.1, repeats=1)])


def other_paths(folder: Path) -> None:
    X, y = real_set(folder, "ionosphere", 200)
    S, rhos = np.tanh(X @ X.T / 10), np.logspace(-2, 1, 20)
    bank, labels = magic_bank(folder, 500)
    jobs = [
        ("ProxyKernel, rho", F.ProxyKernel(), lambda: ko.Data(S, y), "rho", rhos),
        ("SimilarityKernel, rho", F.SimilarityKernel(), lambda: ko.Data(S, y), "rho", rhos, 1e-3),
        ("MKLSOCP, C", F.MKLSOCP(), lambda: ko.Data(bank, labels), "C", COSTS),
    ]
    print_table(PATH_HEADER, (path_row(*job, repeats=1) for job in jobs))


def leave_one_out_row(folder, name, gamma):
    X, y = real_set(folder, name)
    K = kn.RBF(gamma)(X)
    model = svm.SVC(kernel="precomputed")
    bound = L.leave_one_out_bound(F.SVMDual(), ko.Data(K, y))
    ours, theirs = race(
        {
            "ours": lambda: L.leave_one_out(F.SVMDual(), ko.Data(K, y)),
            "theirs": lambda: cross_val_predict(model, K, y, cv=LeaveOneOut()),
        },
        repeats=1,
    ).values()
    errors = ours.result.error, float(np.mean(theirs.result != y)), bound
    times = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
    return name, f"{ours.result.refits} of {len(y)}", *times, *errors


def leave_one_out(folder: Path) -> None:
    header = ["Data", "Refits", "kernelopt, s", "scikit-learn, s", "Speed-up", "Error", "Its error"]
    jobs = [("sonar", 1 / 60), ("ionosphere", 1 / 33), ("pima", 1 / 8)]
    print_table([*header, "Bound"], (leave_one_out_row(folder, *job) for job in jobs))


def pca(folder: Path) -> None:
    X, _ = real_set(folder, "magic", 5000)
    baseline = decomposition.KernelPCA(5, kernel="rbf", gamma=0.1)
    ours, theirs = race(
        {
            "ours": lambda: L.KernelPCA(5, kn.RBF(0.1)).fit_transform(X),
            "theirs": lambda: baseline.fit_transform(X),
        }
    ).values()
    assert np.allclose(ours.result, theirs.result, atol=1e-6)
    row = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
    print_table(["kernelopt, s", "scikit-learn, s", "Speed-up"], [row])


def bound(folder: Path) -> None:
    def row(name):
        X, y = real_set(folder, name)
        found = L.search_by_bound(kn.RBF(), X, y, {"gamma": 2.0 ** np.arange(-4, 5) / X.shape[1]})
        errors = {
            gamma: L.leave_one_out(F.SVMDual(), ko.Data(kn.RBF(gamma)(X), y)).error
            for gamma in found.table["gamma"]
        }
        best, chosen = min(errors, key=errors.get), found.kernel.gamma
        return name, chosen, found.bound, errors[chosen], best, errors[best]

    header = ["Data", "Chosen gamma", "Its bound", "Its error", "Best gamma", "Its error"]
    print_table(header, map(row, ["sonar", "ionosphere", "pima"]))


def colon(folder: Path) -> None:
    frame = pd.read_csv(folder / "colon/colon.csv")
    X, y = np.log(frame.iloc[:, :-1].to_numpy()), frame["label"].to_numpy(dtype=str)
    X -= X.mean(axis=1, keepdims=True)  # Each array's own brightness.
    counts = [2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000]
    model = make_pipeline(StandardScaler(), SVC(kernel="linear"))
    leaked = [
        np.sum(
            cross_val_predict(model, SelectKBest(k=k).fit_transform(X, y), y, cv=LeaveOneOut()) != y
        )
        for k in counts
    ]
    rows = [
        ["Chosen in each fold", *L.errors_by_feature_count(model, X, y, counts)],
        ["Chosen once, on all samples", *leaked],
    ]
    print_table(["Genes", *map(str, counts)], rows)


def active_sets(folder: Path):
    bits = np.random.default_rng(0).integers(2, size=(4000, 31))
    yield "majority of 31 bits", kn.Linear(), 100, 2.0 * bits - 1, bits.sum(axis=1) > 15
    X, y = load_digits(return_X_y=True)
    yield "digits, odd or even", kn.RBF(1e-3), 10, X, y % 2
    yield "ionosphere", kn.RBF(1 / 33), 10, *real_set(folder, "ionosphere")
    yield "magic, 4,000 rows", kn.RBF(0.1), 10, *real_set(folder, "magic", 4000)


def active_run(kernel, C, X, y, strategy, seed, budgets):
    """Test errors at each budget, and the labels and error at the first stop."""
    X, X_new, y, y_new = train_test_split(X, y, test_size=0.3, random_state=seed)
    pool = kernel.gram(X)
    learner = L.ActiveLearner(F.SVMDual(C), pool, strategy=strategy, random_state=seed)
    cross, errors, stop = pool.cross(X_new), [], None
    while len(learner.rows) < budgets[-1]:
        rows = learner.query()
        learner.teach(rows, y[rows])
        if len(learner.rows) in budgets:
            errors.append(100 * np.mean(learner.predict(cross) != y_new))
        if learner.settled and not stop:
            stop = len(learner.rows), 100 * np.mean(learner.predict(cross) != y_new)
    whole = ko.solve(F.SVMDual(C), ko.Data(pool, y)).predict(cross)
    return [*errors, 100 * np.mean(whole != y_new)], stop


def active(folder: Path) -> None:
    budgets = [25, 50, 100, 200]

    def rows():
        for name, *job in active_sets(folder):
            for strategy in ("nearest", "random"):
                runs = [active_run(*job, strategy, seed, budgets) for seed in range(5)]
                errors = np.mean([errors for errors, _ in runs], axis=0)
                stops = [stop for _, stop in runs if stop]
                means = "{:.0f} labels, {:.1f}".format(*np.mean(stops, axis=0)) if stops else ""
                yield name, strategy, *(f"{e:.1f}" for e in errors), len(stops), means

    header = ["Data", "Queries", *map(str, budgets), "Whole pool", "Settled", "At the stop"]
    print_table(header, rows())


if __name__ == "__main__":
    jobs = [linear, path, large_path, other_paths, leave_one_out, pca, bound, colon, active]
    main({job.__name__: job for job in jobs}, __doc__)
