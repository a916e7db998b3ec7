"""Kernel completion: speed against SCS, a large job, and the error on held-out entries."""

import numpy as np
from scipy.spatial.distance import cdist

import kernelopt as ko
from benchmarks.similarity import LARGE_HEADER, generated, large_run, magic, newsgroups, versus_scs
from benchmarks.timing import main, print_table, race
from kernelopt import matrices
from kernelopt.formulations.completion import KernelCompletion


def hide(K, share=0.3):
    hidden = np.triu(np.random.default_rng(2).random(K.shape) < share, 1)
    return np.where(hidden | hidden.T, np.nan, K)


def mfeat(folder, view, size):
    """An RBF kernel, as wide as the mean squared distance, on one view of the digits."""
    table = np.loadtxt(folder / f"mfeat/mfeat-{view}.csv", delimiter=",", skiprows=1)
    X = np.random.default_rng(1).permutation(table)[:size, :-1]
    squares = cdist(X, X, "seuclidean") ** 2
    return np.exp(-squares / squares.mean())


def noisy_digits(folder, size):
    noise = np.random.default_rng(3).standard_normal((size, size))
    return [mfeat(folder, "pix", size) + 0.05 * (noise + noise.T) / 2**0.5], None


def against_scs(source):
    def job(folder):
        K0 = hide(source(folder, 500)[0][0])
        # SCS is spared the fill, so the ratio is to our time with the same freedom, and without.
        counts, free, scs, ratio = versus_scs(KernelCompletion(fill=None), K0, None, 1e-3, 20)
        default = race({"": lambda: ko.solve(KernelCompletion(), ko.Data(K0), tol=1e-3)})[""]
        print_table(
            ["Data", "Decompositions", "mirror, s", "SCS, s", "Ratio", "With the default fill, s"],
            [(source.__name__, counts, free, scs, ratio, default.seconds)],
        )

    return job


def large(folder):
    K0 = hide(magic(folder, 3000)[0][0])
    print_table(LARGE_HEADER, [("magic", *large_run(KernelCompletion(), [K0], None, 1e-3))])


def held_out(folder):
    def row(view, share):
        K = mfeat(folder, view, 200)
        hidden = np.isnan(K0 := hide(K, share))
        ours = ko.solve(KernelCompletion(), ko.Data(K0))["kernel"]
        clipped = matrices.clip(np.where(hidden, np.nanmean(K0), K0))
        errors = [float(np.sqrt(np.mean((each - K)[hidden] ** 2))) for each in (ours, clipped)]
        return view, share, *errors, errors[0] / errors[1]

    print_table(
        ["View", "Share hidden", "Default, RMS error", "Mean and clip", "Ratio"],
        (row(view, share) for view in ("pix", "fou") for share in (0.3, 0.7)),
    )


if __name__ == "__main__":
    jobs = {each.__name__: against_scs(each) for each in (newsgroups, noisy_digits, generated)}
    main({**jobs, "large": large, "held-out": held_out}, __doc__)
