"""Three rules that train a single neuron, in feature space.

Each learns f(x) = sum_i alpha_i y_i (k(x_i, x) + 1), where the constant supplies the intercept.
With Q = y y' * (K + 1), the margins y * f are Q alpha. An epoch is one step for each sample.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from kernelopt.core.checks import check_number
from kernelopt.core.data import Data
from kernelopt.core.jit import compiled, inlined
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.learning.base import AlgorithmClassifier, Trained


class Neuron(AlgorithmClassifier):
    """Runs epochs until the rule is content."""

    def __init__(
        self, kernel: Any = None, *, C: float = 1.0, tol: float = 1e-3, max_iter: int = 1000
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    @abstractmethod
    def _epoch(self, number: int, Q: Matrix, alpha: Vector, margins: Vector) -> bool:
        """Update alpha and the margins in place, and say whether training is done."""

    def _ridge(self) -> float:
        """Adding this to the diagonal makes any classes separable: the squared hinge loss."""
        return 0.5 / self.C

    def _scale(self, alpha: Vector, margins: Vector) -> float:
        return 1.0

    def _train(self, data: Data) -> Trained:
        check_number("C", self.C, above=0, allow_inf=True)
        check_number("tol", self.tol, at_least=0)
        check_number("max_iter", self.max_iter, at_least=1, whole=True)
        everyone = np.arange(data.size)
        Q = data.gram.block(everyone, everyone)
        Q += 1
        Q *= data.y
        Q *= data.y[:, None]
        Q.flat[:: data.size + 1] += self._ridge()
        alpha, margins = np.zeros(data.size), np.zeros(data.size)
        epochs, done = 0, False
        while not done and epochs < self.max_iter:
            epochs, done = epochs + 1, self._epoch(epochs, Q, alpha, margins)
        coef = self._scale(alpha, margins) * data.y * alpha
        return Trained(coef, float(coef.sum()), epochs, done)


class KernelPerceptron(Neuron):
    """Adds each misclassified sample to the weights, until none is left (Rosenblatt).

    Parameters
    ----------
    kernel
        A kernel, or "precomputed". By default, as for `KernelClassifier`.
    C
        1 / (2 C) is added to each k(x, x) in training, so that it ends on overlapping classes too.
        `inf` is the classic rule.
    max_iter
        The most epochs.
    """

    tol = 0.0

    def __init__(self, kernel: Any = None, *, C: float = 1.0, max_iter: int = 1000) -> None:
        self.kernel = kernel
        self.C = C
        self.max_iter = max_iter

    def _epoch(self, number: int, Q: Matrix, alpha: Vector, margins: Vector) -> bool:
        _perceptron_epoch(Q, alpha, margins)
        return bool(margins.min() > 0)


class KernelMinover(Neuron):
    """Adds the sample of least margin to the weights, until that margin is widest.

    This is the rule of Krauth and Mezard. It tends to the solution of `LagrangianSVM(C)`.

    Parameters
    ----------
    kernel, C, max_iter
        As for `KernelPerceptron`.
    tol
        It stops when the margin is provably within this share of the widest.
    """

    def __init__(
        self, kernel: Any = None, *, C: float = 1.0, tol: float = 1e-2, max_iter: int = 1000
    ) -> None:
        super().__init__(kernel, C=C, tol=tol, max_iter=max_iter)

    def _epoch(self, number: int, Q: Matrix, alpha: Vector, margins: Vector) -> bool:
        _minover_epoch(Q, alpha, margins)
        # The margin is min(margins) / |w|, and none can be wider than |w| / sum(alpha).
        return bool(margins.min() * alpha.sum() > (1 - self.tol) * (alpha @ margins))

    def _scale(self, alpha: Vector, margins: Vector) -> float:
        """Put the support vectors' mean margin at 1, as in an SVM."""
        return float(alpha.sum() / (alpha @ margins)) if alpha @ margins > 0 else 1.0


class KernelAdatron(Neuron):
    """Sets each multiplier in turn so that its sample's margin is 1 (Friess and others).

    This is coordinate ascent on the dual of the hinge-loss SVM with a penalised intercept.

    Parameters
    ----------
    kernel, max_iter
        As for `KernelPerceptron`.
    C
        The bound on each multiplier. `inf` is the hard margin.
    tol
        It stops when no multiplier that can still move has a margin further than this from 1.
    """

    def _ridge(self) -> float:
        return 0.0

    def _epoch(self, number: int, Q: Matrix, alpha: Vector, margins: Vector) -> bool:
        # In a fixed order, the steps can undo each other for thousands of epochs.
        order = np.random.default_rng(number).permutation(len(alpha))
        _adatron_epoch(Q, alpha, margins, float(self.C), order)
        can_move = np.where(margins < 1, alpha < self.C, alpha > 0)
        return bool(np.abs(1 - margins[can_move]).max(initial=0) <= self.tol)


@compiled
def _perceptron_epoch(Q: Matrix, alpha: Vector, margins: Vector) -> None:
    for i in range(len(alpha)):
        if margins[i] <= 0:
            _add(Q, alpha, margins, i, 1.0)


@compiled
def _minover_epoch(Q: Matrix, alpha: Vector, margins: Vector) -> None:
    for _ in range(len(alpha)):
        _add(Q, alpha, margins, int(margins.argmin()), 1.0)


@compiled
def _adatron_epoch(Q: Matrix, alpha: Vector, margins: Vector, C: float, order: Indices) -> None:
    for i in order:
        wanted = min(max(alpha[i] + (1 - margins[i]) / Q[i, i], 0.0), C)
        if wanted != alpha[i]:
            _add(Q, alpha, margins, i, wanted - alpha[i])
            alpha[i] = wanted


@inlined
def _add(Q: Matrix, alpha: Vector, margins: Vector, i: int, step: float) -> None:
    alpha[i] += step
    for j in range(len(margins)):
        margins[j] += step * Q[i, j]
