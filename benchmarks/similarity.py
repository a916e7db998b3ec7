"""Learning a kernel from similarities: speed against SCS, large jobs, and accuracy."""

import time
import tracemalloc
import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist, squareform
from sklearn.model_selection import StratifiedKFold

import kernelopt as ko
from benchmarks.timing import main, print_table, race
from kernelopt import matrices
from kernelopt.formulations import SVMDual
from kernelopt.formulations.similarity import (
    EigenbasisKernel,
    MultiSimilarityKernel,
    ProxyKernel,
    SimilarityKernel,
)

LOSSES = ["l1", "frobenius", "squared"]
SCS_SECONDS = 10


def distances(folder, name):
    labels = np.load(folder / name / f"{name}-labels.npy")
    return squareform(np.load(folder / name / f"{name}.npy")), np.unique_inverse(labels)[1]


def newsgroups(folder, size):
    D, labels = distances(folder, "newsgroups")
    rows = np.random.default_rng(1).permutation(len(D))[:size]
    D = D[np.ix_(rows, rows)]
    return [matrices.from_distances(D), 1 - D], labels[rows] < 2


def generated(_, size):
    y = np.arange(size) % 2
    X = np.random.default_rng(1).standard_normal((size, 20)) + 0.5 * y[:, None] - 0.25
    first, second = X[:, :10], X[:, 10:]
    return [np.tanh(first @ first.T / 5), 1 - cdist(second, second, "chebyshev") / 2], y


def magic(folder, size):
    table = np.loadtxt(folder / "magic/magic04.csv", str, delimiter=",", skiprows=1)
    table = np.random.default_rng(1).permutation(table)[:size]
    X = table[:, :-1].astype(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return [np.tanh(X @ X.T / 5)], table[:, -1]


@contextmanager
def counting_decompositions():
    """Count every call of the eigensolver, the judge's too: [with vectors, values only]."""
    counts, eigh = [0, 0], scipy.linalg.eigh

    def counted(*arguments, **keywords):
        counts[keywords.get("eigvals_only", False)] += 1
        return eigh(*arguments, **keywords)

    with mock.patch("scipy.linalg.eigh", counted):
        yield counts


def scs_at_the_same_gap(formulation, make_data, tol, seconds=SCS_SECONDS):
    """The first run, from loose tolerances to tight, that certifies `tol` or runs out of time."""
    for eps in (1e-3, 1e-4, 1e-5, 1e-6, 1e-7):
        options = {"eps_abs": eps, "eps_rel": eps}
        with warnings.catch_warnings(action="ignore"):
            solution = ko.solve(
                formulation,
                make_data(),
                "scs",
                tol,
                seconds,
                options=options,
                callback=lambda _: True,
            )
        if solution.gap <= tol or solution.seconds > seconds:
            break
    return solution


def versus_scs(formulation, S, y, tol, seconds=SCS_SECONDS):
    """One row's cells: decompositions, our seconds, SCS's seconds, and their ratio."""
    with counting_decompositions() as counts:
        assert ko.solve(formulation, ko.Data(S, y), "mirror", tol).status == "certified"
    ours = race({"": lambda: ko.solve(formulation, ko.Data(S, y), "mirror", tol)})[""].seconds
    scs = scs_at_the_same_gap(formulation, lambda: ko.Data(S, y), tol, max(seconds, 4 * ours))
    over = "" if scs.gap <= tol else "> "
    ratio = f"{over}{scs.seconds / ours:.3g}"
    return f"{counts[0]} + {counts[1]}", ours, f"{over}{scs.seconds:.3g}", ratio


def against_scs(source, *forms):
    def job(folder):
        S, y = source(folder, 300)
        print_table(
            ["Data", "Form", "Loss", "Decompositions", "mirror, s", "SCS, s", "Ratio"],
            (
                (source.__name__, form.__name__, loss, *versus_scs(form(loss=loss), S, y, 1e-3))
                for form in forms
                for loss in LOSSES
            ),
        )

    return job


def large_run(formulation, S, y, tol):
    """Status, gap, decompositions, seconds, and peak memory in matrices, with the inputs."""
    ko.solve(
        formulation,
        ko.Data([each[:150, :150] for each in S], None if y is None else y[:150]),
        tol=0.01,
    )
    tracemalloc.start()
    with counting_decompositions() as counts:
        solution = ko.solve(formulation, ko.Data(S, y), "mirror", tol, time_limit=200)
    peak = tracemalloc.get_traced_memory()[1] / sum(each.nbytes for each in S) + 1
    tracemalloc.stop()
    return solution.status, solution.gap, f"{counts[0]} + {counts[1]}", solution.seconds, peak


LARGE_HEADER = ["Job", "Status", "Gap", "Decompositions", "Seconds", "Matrices of memory"]


def large(folder):
    S, y = magic(folder, 2000)
    print_table(
        LARGE_HEADER,
        ((loss, *large_run(SimilarityKernel(loss=loss), S, y, 1e-3)) for loss in LOSSES[::-1]),
    )


def proxy(folder):
    def row(source):
        S, y = source(folder, 3000)
        started = time.perf_counter()
        np.linalg.eigh(S[0])
        unit = time.perf_counter() - started
        cells = large_run(ProxyKernel(), S[:1], y, 1e-4)
        return source.__name__, *cells, unit, cells[3] / unit

    print_table([*LARGE_HEADER, "One eigh, s", "Ratio"], map(row, (magic, generated)))


def _repaired(repair):
    def scores(D, train, test, y):
        S, new = _similarities(D, train, test)
        return ko.solve(SVMDual(), ko.Data(repair(S), y)).decision_function(repair(S, new))

    return scores


def _out_of_sample(formulation):
    def scores(D, train, test, y):
        S, new = _similarities(D, train, test)
        return ko.solve(formulation, ko.Data(S, y), tol=1e-2).decision_function(new)

    return scores


def _transductive(D, train, test, y):
    both = np.concatenate([train, test])
    data = ko.Data(_similarities(D, both, test)[0], y, transductive=True)
    return ko.solve(ProxyKernel(), data, tol=1e-2)["outputs"][len(y) :]


def _similarities(D, train, test):
    """Scaled to a mean diagonal of 1 on the training samples, so that C = 1 suits both sets."""
    among = D[np.ix_(train, train)]
    S, new = matrices.from_distances(among), matrices.from_distances(among, D[np.ix_(test, train)])
    return S / S.diagonal().mean(), new / S.diagonal().mean()


def accuracy(folder):
    """Five folds, one class against the rest, default parameters, all relearned in every fold."""
    methods = {
        each.__name__: _repaired(each) for each in (matrices.clip, matrices.flip, matrices.shift)
    }
    methods["ProxyKernel"] = _out_of_sample(ProxyKernel())
    methods["ProxyKernel, transductive"] = _transductive
    for form, loss in [
        (SimilarityKernel, "frobenius"),
        (SimilarityKernel, "l1"),
        (EigenbasisKernel, "l1"),
    ]:
        methods[f"{form.__name__}, {loss}"] = _out_of_sample(form(loss=loss))
    sets = {name: distances(folder, name) for name in ("catcortex", "newsgroups")}

    def score(method, D, labels):
        right = 0
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(D, labels):
            scores = [method(D, train, test, labels[train] == label) for label in range(4)]
            right += np.sum(np.argmax(scores, axis=0) == labels[test])
        return float(right / len(D))

    rows = (
        (name, *(score(each, *data) for data in sets.values())) for name, each in methods.items()
    )
    print_table(["Method", *sets], rows)


if __name__ == "__main__":
    jobs = {
        f"{source.__name__}-{name}": against_scs(source, form)
        for source in (newsgroups, generated)
        for name, form in [
            ("one", SimilarityKernel),
            ("multi", MultiSimilarityKernel),
            ("eigenbasis", EigenbasisKernel),
        ]
    }
    main({**jobs, "large": large, "proxy": proxy, "accuracy": accuracy}, __doc__)
