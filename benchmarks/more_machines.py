"""The 2-norm soft margin against a published table, and two machines against scikit-learn."""

from pathlib import Path

import numpy as np
from scipy.io import arff
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale
from sklearn.svm import NuSVC

import kernelopt as ko
from benchmarks.datasets import table
from benchmarks.timing import main, print_table, race
from kernelopt import formulations as F
from kernelopt import kernels as kn

# Lanckriet, Cristianini, Bartlett, El Ghaoui and Jordan (2004), JMLR 5, section 6.1: the kernels
# used, whether C is learned, the optimal value and the test accuracy.
PUBLISHED = [
    ([0], False, 32.726, 78.1),
    ([1], False, 25.386, 59.0),
    ([2], False, 45.891, 84.3),
    ([0, 1, 2], False, 16.034, 84.6),
    ([0], True, 19.643, 81.3),
    ([1], True, 25.153, 59.6),
    ([2], True, 16.004, 84.7),
    ([0, 1, 2], True, 15.985, 84.6),
]


def heart(folder: Path) -> None:
    """Three kernels of unit diagonal, 200 splits of 80% and 20%, traces over both parts."""
    records, _ = arff.loadarff(folder / "heart/heart-statlog.arff")
    *features, label = records.dtype.names
    X, y = scale(np.column_stack([records[name] for name in features])), records[label]
    kernels = [kn.Polynomial(2, 1.0, 1.0), kn.RBF(gamma=1.0), kn.Linear()]
    bank, size = np.array([kernel.normalized()(X) for kernel in kernels]), len(y)
    labelled = size * 4 // 5

    def score(used, learned, seed):
        order = np.random.default_rng(seed).permutation(size)
        K = bank[np.ix_(used, order, order)]
        model = F.MKLLearnedC(4 * size) if learned else F.MKLSquaredHinge(1.0, 3 * size)
        solution = ko.solve(model, ko.Data(K, y[order[:labelled]], transductive=True))
        right = solution.predict(K[:, labelled:]) == y[order[labelled:]]
        return solution.objective, 100 * right.mean()

    def row(used, learned, value, accuracy):
        scores = np.array([score(used, learned, seed) for seed in range(200)])
        means, errors = scores.mean(axis=0), scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
        ours = [f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True)]
        names = ", ".join(["polynomial", "RBF", "linear"][i] for i in used)
        return names, "learned" if learned else "1", ours[0], str(value), ours[1], str(accuracy)

    header = ["Kernels", "C", "Value", "Published", "Accuracy %", "Published"]
    print_table(header, (row(*each) for each in PUBLISHED))


def peers(folder: Path) -> None:
    """Fits on 3,000 rows of each class of magic. Equal classes make the hulls those of NuSVC."""
    X, y = table(folder, "magic")
    random, kernel = np.random.default_rng(0), kn.RBF(gamma=0.1)
    rows = np.concatenate([random.permutation(np.flatnonzero(y == c))[:3000] for c in (-1, 1)])
    X, y = scale(X[rows]), y[rows]

    def row(model, peer):
        runners = {
            "ours": lambda: ko.solve(model, ko.Data(kernel.gram(X), y)),
            "peer": lambda: peer.fit(X, y),
        }
        ours, theirs = race(runners).values()
        return model, ours.result.gap, ours.seconds, theirs.seconds, theirs.seconds / ours.seconds

    pairs = [
        (F.KernelRidge(1.0), KernelRidge(alpha=1.0, kernel="rbf", gamma=0.1)),
        (F.NearestPoints(0.5), NuSVC(nu=0.5, gamma=0.1, cache_size=2000)),
    ]
    header = ["Model", "Gap", "kernelopt, s", "scikit-learn, s", "Ratio"]
    print_table(header, (row(*pair) for pair in pairs))


if __name__ == "__main__":
    main({"heart": heart, "peers": peers}, __doc__)
