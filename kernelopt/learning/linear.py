"""A linear SVM for millions of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from kernelopt.core.bank import Bank
from kernelopt.core.data import Data
from kernelopt.core.solution import Solution, Status
from kernelopt.core.typing import Indices, Matrix
from kernelopt.estimators.classifier import KernelClassifier
from kernelopt.estimators.runs import Run
from kernelopt.estimators.tasks import Plan
from kernelopt.estimators.training import Training
from kernelopt.formulations.lagrangian import LagrangianSVM
from kernelopt.kernels.vectors import Linear
from kernelopt.native.features import FeatureGram


class LinearSVC(KernelClassifier):
    """`LagrangianSVM` on the features as they are: the default model of scikit-learn's `LinearSVC`.

    A dense table of doubles, or a CSR matrix, is read in place. The fitted model predicts from
    `coef_` and `intercept_`, and keeps no samples, though `solutions_` has a multiplier for each.
    Each class is set against the rest.

    Parameters
    ----------
    C
        As in scikit-learn.
    class_weight
        As for `KernelClassifier`. With more than two classes, a factor applies in every task;
        in scikit-learn, only in that of its own class.
    tol
        The relative duality gap to prove.
    backend, time_limit, warm_start
        As for `KernelClassifier`.
    """

    kernel, multiclass, probability = Linear(), "ovr", False

    def __init__(
        self,
        C: float = 1.0,
        *,
        tol: float = 1e-4,
        class_weight: Any = None,
        backend: Any = "auto",
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.tol = tol
        self.class_weight = class_weight
        self.backend = backend
        self.time_limit = time_limit
        self.warm_start = warm_start

    def _formulation(self, data: Data) -> LagrangianSVM:
        return LagrangianSVM(self.C)

    def _training(self, X: Any) -> Training:
        gram = FeatureGram(X)
        return OnFeatures(Bank([gram]), [self.kernel], [gram])

    def _keep(self, run: Run, data: Data, plan: Plan, solutions: list[Solution]) -> None:
        self.gap_ = max(solution.gap for solution in solutions)
        self.certified_ = all(solution.status is Status.CERTIFIED for solution in solutions)
        self.n_iter_ = max(solution.iterations for solution in solutions)
        self.intercept_ = np.array([solution["intercept"] for solution in solutions])
        self.coef_ = np.array([solution["w"] for solution in solutions])
        self.solutions_ = solutions

    def _evaluate(self, X: Any, finish: Callable[[Matrix], Any] = np.asarray) -> NDArray[Any]:
        check_is_fitted(self)
        values = self._checked(X, reset=False) @ self.coef_.T + self.intercept_
        return np.asarray(finish(values))

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self)


class OnFeatures(Training):
    def restricted(self, rows: Indices) -> Bank:
        if len(rows) == self.bank.size:
            return self.bank
        return Bank([FeatureGram(self.samples[0].table[rows])])
