"""Any regression formulation, as a regressor."""

from typing import Any

from sklearn.base import RegressorMixin

from kernelopt.core.checks import real_array
from kernelopt.core.data import Data
from kernelopt.core.typing import Vector
from kernelopt.estimators.base import KernelEstimator
from kernelopt.formulations import EpsilonSVR
from kernelopt.formulations.base import Formulation, Regressor


class KernelRegressor(RegressorMixin, KernelEstimator):
    """Regression by any formulation, kernel and back end.

    Parameters
    ----------
    formulation
        Any `kernelopt.Regressor`. By default `EpsilonSVR()`.
    kernel, backend, tol, time_limit, warm_start
        As for `KernelClassifier`. A warm start needs as many samples as the last fit had.
    """

    family = Regressor

    def _formulation(self, data: Data) -> Formulation:
        return EpsilonSVR() if self.formulation is None else self.formulation

    def _targets(self, y: Any) -> Vector:
        return real_array("y", super()._targets(y)).astype(float)

    def predict(self, X: Any) -> Vector:
        return self._evaluate(X)[:, 0]
