"""The LP machines: column generation beside HiGHS on the whole LP."""

from functools import partial
from itertools import product
from pathlib import Path

import highspy
import numpy as np
import scipy.sparse
from sklearn.preprocessing import scale

import kernelopt as ko
from benchmarks.datasets import table
from benchmarks.timing import main, peak_megabytes, print_table, race
from kernelopt import kernels as kn
from kernelopt.formulations.lp import LPClassifier, LPOneClass

# Several times faster on these dense LPs than HiGHS's defaults, or its other methods.
HIGHS_OPTIONS = {"output_flag": False, "presolve": "off", "simplex_scale_strategy": 0}
KERNEL = kn.RBF(0.1)


def magic(folder: Path, size: int):
    X, y = table(folder, "magic")
    rows = np.random.RandomState(1).permutation(len(y))[:size]
    return scale(X[rows]), y[rows]


def generated(_: Path, size: int):
    """Two overlapping Gaussian classes in ten dimensions."""
    y = np.resize([1.0, -1.0], size)
    return np.random.default_rng(1).standard_normal((size, 10)) + 0.3 * y[:, None], y


def highs(formulation, K, y):
    """Give HiGHS the whole dual LP, which it solves at least as fast as the primal."""
    size, model = len(K), highspy.Highs()
    for name, value in HIGHS_OPTIONS.items():
        model.setOptionValue(name, value)
    if isinstance(formulation, LPClassifier):
        model.addVars(size, np.zeros(size), np.full(size, formulation.C))
        cost, rows = -np.ones(size), np.vstack([y[:, None] * K * y, y])
        low = np.append(np.full(size, -1 if formulation.signed else -np.inf), 0)
        high, signs = np.append(np.ones(size), 0), y
    else:
        model.addVars(size, np.zeros(size), np.full(size, formulation.penalty))
        model.addVar(-np.inf, np.inf)
        cost, rows = -np.eye(1, size + 1, size)[0], np.pad(K, (0, 1), constant_values=1)
        rows[-1, -1] = 0
        low, high = np.append(np.full(size, -np.inf), size), np.append(K.sum(axis=1), size)
        signs = 1.0
    rows = scipy.sparse.csr_array(rows)
    model.changeColsCost(len(cost), np.arange(len(cost)), cost)
    model.addRows(size + 1, low, high, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
    model.run()
    solution = model.getSolution()
    coef = -signs * np.array(solution.row_dual[:size])
    return {"alpha": np.array(solution.col_value[:size]), "coef": coef}


def solve(formulation, K, y):
    return ko.solve(formulation, ko.Data(K, y), progress=False)


def beside_highs(formulations, sources, folder: Path) -> None:
    def rows():
        for source, formulation in product(sources, formulations):
            X, y = source(folder, 2000)
            K = KERNEL(X)
            solve(formulation, K[:50, :50], y[:50])  # Loads the compiled code.
            runs = {run.__name__: partial(run, formulation, K, y) for run in (solve, highs)}
            ours, theirs = race(runs).values()
            judged = formulation.certify(formulation.prepare(ko.Data(K, y)), theirs.result)
            support = np.count_nonzero(ours.result["coef"])
            times = ours.seconds, theirs.seconds, theirs.seconds / ours.seconds
            yield source.__name__, formulation, support, *times, ours.result.gap, judged.gap

    header = "Data", "LP", "Support", "Columns, s", "HiGHS, s", "Ratio", "Gap", "HiGHS's gap"
    print_table(header, rows())


def lazy(folder: Path) -> None:
    def rows():
        for size, formulation in [
            (10_000, LPClassifier(1)),
            (10_000, LPClassifier(10)),
            (10_000, LPOneClass(10)),
            (19_020, LPClassifier(1)),
        ]:
            X, y = magic(folder, size)
            solve(formulation, KERNEL.gram(X[:300]), y[:300])
            run = partial(solve, formulation, KERNEL.gram(X), y)
            peak, timing = peak_megabytes(run), race({"columns": run})["columns"]
            support, gap = np.count_nonzero(timing.result["coef"]), timing.result.gap
            yield f"{size:,}", formulation, support, timing.seconds, gap, peak, 8e-6 * size**2

    header = "Samples", "LP", "Support", "Seconds", "Gap", "Peak MB", "MB of the matrix"
    print_table(header, rows())


if __name__ == "__main__":
    jobs = {
        "highs": partial(beside_highs, [LPClassifier(1), LPOneClass(10)], [magic, generated]),
        "large-support": partial(beside_highs, [LPClassifier(10)], [magic, generated]),
        "lazy": lazy,
    }
    main(jobs, __doc__)
