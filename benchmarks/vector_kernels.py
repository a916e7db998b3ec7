"""Gram matrices of vector kernels against scikit-learn, and banks of widths."""

from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.metrics import pairwise

import kernelopt as ko
from benchmarks.timing import main, peak_megabytes, print_table, race
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt.core.bank import Bank


def gaussian(size, width):
    return np.random.default_rng(0).standard_normal((size, width))


def fingerprints():
    """Bits in the shape of a drug screen: 1,316 compounds, 1% of 139,351 features set."""
    bits = scipy.sparse.random_array((1316, 139_351), density=0.01, format="csr", rng=0)
    return bits.sign()


def unsquared(X, gamma):
    K = pairwise.euclidean_distances(X)
    K *= -gamma
    return np.exp(K, out=K)


def tanimoto(X):
    K = pairwise.linear_kernel(X)
    return K / (np.add.outer(K.diagonal(), K.diagonal()) - K)


def against_scikit_learn(cases, repeats=3):
    def row(kernel, X):
        peer = {
            kn.RBF: lambda: pairwise.rbf_kernel(X, gamma=kernel.gamma),
            kn.Polynomial: lambda: pairwise.polynomial_kernel(X, None, kernel.degree, kernel.gamma),
            kn.UnsquaredRBF: lambda: unsquared(X, kernel.gamma),
            kn.ChiSquared: lambda: pairwise.chi2_kernel(X, gamma=kernel.gamma),
            kn.Tanimoto: lambda: tanimoto(X),
        }[type(kernel)]
        kernel(X[:300])
        # Only some rows are kept, so that each run finds the memory that the last one freed.
        runners = {run: lambda run=run: run()[::500].copy() for run in (partial(kernel, X), peer)}
        ours, theirs = race(runners, repeats).values()
        np.testing.assert_allclose(ours.result, theirs.result, rtol=1e-8, atol=1e-12)
        shape = f"{X.shape[0]:,} x {X.shape[1]:,}"
        speed_up = theirs.seconds / ours.seconds
        degree = f", degree {kernel.degree}" if isinstance(kernel, kn.Polynomial) else ""
        return type(kernel).__name__ + degree, shape, ours.seconds, theirs.seconds, speed_up

    header = ["Kernel", "Samples", "kernelopt, s", "scikit-learn, s", "Speed-up"]
    print_table(header, (row(*case) for case in cases))


def gram(_: Path) -> None:
    X = gaussian(6000, 30)
    kernels = [kn.RBF(1 / 30), kn.Polynomial(3, 1 / 30), kn.Polynomial(2, 1 / 30)]
    against_scikit_learn([(kernel, X) for kernel in [*kernels, kn.UnsquaredRBF(0.1)]], repeats=5)


def shapes(_: Path) -> None:
    bits = fingerprints()
    against_scikit_learn(
        [
            (kn.RBF(0.1), gaussian(200, 10)),
            (kn.RBF(1e-3), gaussian(3000, 784)),
            (kn.ChiSquared(0.01), abs(gaussian(1500, 100))),
            (kn.RBF(1e-3), bits),
            (kn.Tanimoto(), bits),
        ]
    )


def bank(_: Path) -> None:
    def row(size, width):
        X = gaussian(size, width)
        widths = kn.widths(X, 10)
        kn.matrices(widths, X[:300])

        def peer():
            distances = pairwise.euclidean_distances(X, squared=True)
            return [np.exp(K := -kernel.gamma * distances, out=K) for kernel in widths]

        runners = [lambda: kn.matrices(widths, X), lambda: [k(X) for k in widths], peer]
        # Only one row of each matrix is kept, so that the results do not fill the memory.
        timings = race({run: lambda run=run: [K[7].copy() for K in run()] for run in runners})
        shared, separate, theirs = timings.values()
        np.testing.assert_allclose(shared.result, theirs.result, atol=1e-9)
        return f"{size:,} x {width}", shared.seconds, separate.seconds, theirs.seconds

    header = ["Samples", "`matrices`, s", "One at a time, s", "scikit-learn and NumPy, s"]
    print_table(header, (row(*shape) for shape in [(3000, 30), (2000, 784)]))


def mkl(_: Path) -> None:
    def row(size, width):
        X = gaussian(size, width)
        y = np.linalg.norm(X[:, :2] + 1, axis=1) > 1.7
        widths = kn.widths(X, 10)

        def fit(grams, count=size):
            return ko.solve(F.MKLSOCP(), ko.Data(grams(X[:count]), y[:count]), tol=1e-3)

        # A Bank goes into Data as it is, with nothing shared.
        ways = [partial(kn.grams, widths), lambda X: Bank(k.gram(X) for k in widths)]
        for way in ways:
            fit(way, 300)
        shared, separate = race({way: partial(fit, way) for way in ways}).values()
        np.testing.assert_allclose(shared.result.objective, separate.result.objective, rtol=2e-3)
        megabytes = [peak_megabytes(partial(fit, way)) for way in ways]
        return f"{size:,} x {width}", shared.seconds, separate.seconds, *megabytes

    header = ["Samples", "Shared, s", "Separate, s", "Shared, MB", "Separate, MB"]
    print_table(header, (row(*shape) for shape in [(2000, 2), (2000, 30), (1500, 784)]))


if __name__ == "__main__":
    main({"gram": gram, "shapes": shapes, "bank": bank, "mkl": mkl}, __doc__)
