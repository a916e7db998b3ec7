"""The simplest kernel classifier."""

from typing import Any

from kernelopt.core.data import Data
from kernelopt.learning.base import AlgorithmClassifier, Trained


class NearestMean(AlgorithmClassifier):
    """Assigns each sample to the class whose mean in feature space is nearest.

    f(x) = (|phi(x) - mean_-|^2 - |phi(x) - mean_+|^2) / 2
         = <phi(x), mean_+ - mean_-> - (|mean_+|^2 - |mean_-|^2) / 2

    Parameters
    ----------
    kernel
        A kernel, or "precomputed". By default, as for `KernelClassifier`.
    """

    def __init__(self, kernel: Any = None) -> None:
        self.kernel = kernel

    def _train(self, data: Data) -> Trained:
        positive, negative = ((data.y == sign) / (data.y == sign).sum() for sign in (1, -1))
        coef = positive - negative
        return Trained(coef, -float((positive + negative) @ data.gram.dot(coef)) / 2)
