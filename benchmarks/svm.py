"""An RBF SVM from raw samples, with its certificate, against LIBSVM and oneDAL."""

from functools import partial
from pathlib import Path

import numpy as np
import sklearn.svm
import sklearnex.svm
from sklearn.preprocessing import scale

import kernelopt as ko
from benchmarks import datasets
from benchmarks.timing import main, peak_megabytes, print_table, race
from kernelopt import formulations as F
from kernelopt import kernels as kn

# Looser than their default, which closes the gap ten times further than is asked of kernelopt.
PEER_TOL = 5e-3
HEADER = ["Solver", "Seconds", "Certified gap", "Times kernelopt"]


def contest(X, y, C, gamma, libsvm_repeats):
    def ours(rows=slice(None)):
        return ko.solve(F.SVMDual(C), ko.Data(kn.RBF(gamma).gram(X[rows]), y[rows]))

    def peer(library):
        return library.SVC(C=C, gamma=gamma, cache_size=2000, tol=PEER_TOL).fit(X, y)

    def gap(result):
        if isinstance(result, ko.Solution):
            return result.gap
        alpha = np.zeros(len(y))
        alpha[result.support_] = np.abs(result.dual_coef_[0])
        data = ko.Data(kn.RBF(gamma).gram(X), y).signed()
        return F.SVMDual(C).certify(data, {"alpha": alpha}).gap

    ours(slice(None, None, 20))  # Loads the compiled code.
    print(f"\n{X.shape[0]:,} x {X.shape[1]}: kernelopt adds {peak_megabytes(ours):.0f} MB at most")
    timings = race({"kernelopt": ours, "oneDAL": partial(peer, sklearnex.svm)})
    timings |= race({"LIBSVM": partial(peer, sklearn.svm)}, libsvm_repeats)
    unit = timings["kernelopt"].seconds
    print_table(
        HEADER,
        (
            (name, each.seconds, f"{gap(each.result):.0e}", each.seconds / unit)
            for name, each in timings.items()
        ),
    )


def magic(folder: Path) -> None:
    X, y = datasets.table(folder, "magic")
    contest(scale(X), y, C=10, gamma=0.1, libsvm_repeats=3)


def a9a(folder: Path) -> None:
    contest(*datasets.table(folder, "a9a"), C=1, gamma=0.05, libsvm_repeats=1)


if __name__ == "__main__":
    main({"magic": magic, "a9a": a9a}, __doc__)
