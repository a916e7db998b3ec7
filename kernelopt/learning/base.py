"""The estimators' input handling and prediction, for algorithms that need no solver."""

import warnings
from abc import abstractmethod
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Vector
from kernelopt.estimators.base import KernelEstimator
from kernelopt.estimators.classifier import KernelClassifier
from kernelopt.estimators.expansion import Expansion
from kernelopt.estimators.training import Training


class KernelAlgorithm(KernelEstimator):
    """An estimator on one kernel, whose own `fit` finds the coefficients."""

    def _formulation(self, data: Data) -> NoReturn:
        raise TypeError(f"{type(self).__name__} is an algorithm, and has no formulation.")

    def _begin_fit(self, X: Any) -> Training:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        training = self._training(self._checked(X, reset=True))
        if len(training.bank) > 1:
            raise InputError(f"{type(self).__name__} takes one kernel: pass the sum of these.")
        Data(training.bank).screen_psd()
        self.kernels_ = training.kernels
        return training


class Trained(NamedTuple):
    """The function K coef + intercept, and how the algorithm ended."""

    coef: Vector
    intercept: float
    epochs: int = 1
    converged: bool = True


class AlgorithmClassifier(KernelAlgorithm, KernelClassifier):
    """A rule for two classes. With more, it is trained on each pair, and the pairs vote."""

    multiclass, class_weight, probability = "ovo", None, False

    @abstractmethod
    def _train(self, data: Data) -> Trained:
        """Learn from labels of -1 and +1."""

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Fit to samples of whatever kind the kernel takes, or to a precomputed matrix."""
        y = self._targets(y)
        training = self._begin_fit(X)
        plan = self._plan(Data(training.bank, y))
        fits = [self._train(Data(training.restricted(task.rows), task.y)) for task in plan.tasks]
        self.n_iter_ = max(fit.epochs for fit in fits)
        self.intercept_ = np.array([fit.intercept for fit in fits])
        table = plan.table([fit.coef[None] for fit in fits])
        self.expansion_ = Expansion.of(training, plan, table, self.intercept_)
        self.support_ = self.expansion_.support
        self.dual_coef_ = table[0][:, self.support_]
        if not all(fit.converged for fit in fits):
            warnings.warn(
                f"{type(self).__name__} did not converge in {self.n_iter_} epochs. Raise max_iter "
                "or, if the classes overlap, lower C.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self
