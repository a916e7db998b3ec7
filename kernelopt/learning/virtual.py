"""Teaching a classifier invariances, through transformed copies of its support vectors."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from kernelopt.core.errors import InputError
from kernelopt.estimators.containers import Views, holds_views
from kernelopt.estimators.svm import SVC
from kernelopt.kernels.views import take


class VirtualSVC(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fits an SVM, then fits it again on its support vectors and their transformed copies.

    This is the virtual support vector method of DeCoste and Schoelkopf. It costs far less than
    transforming every sample.

    Parameters
    ----------
    estimator
        A classifier that has `support_` once fitted. By default `SVC()`.
    invariances
        Functions that take some samples, in the form of X, and return one changed copy of each
        whose class is the same: images shifted by a pixel, or the reverse strands of DNA.

    Attributes
    ----------
    estimator_
        The second model, which predicts.
    support_
        The positions in X of the samples that were copied.
    """

    def __init__(
        self, estimator: Any = None, invariances: Sequence[Callable[[Any], Any]] = ()
    ) -> None:
        self.estimator = estimator
        self.invariances = invariances

    def fit(self, X: Any, y: Any) -> Self:
        if not np.iterable(self.invariances) or not all(map(callable, self.invariances)):
            raise InputError(f"invariances must be a list of functions; got {self.invariances!r}.")
        if get_tags(self._template()).input_tags.pairwise:
            raise InputError("Kernel values cannot be transformed: give a kernel, and the samples.")
        model = self._template().fit(X, y)
        if not hasattr(model, "support_"):
            raise InputError(f"{model!r} has no support_. Give an SVM, and put VirtualSVC last.")
        support = np.sort(model.support_)
        if len(self.invariances):
            samples = _taken(X, support)
            copies = [_transformed(each, samples) for each in self.invariances]
            labels = np.tile(np.asarray(y).ravel()[support], len(copies) + 1)
            model = self._template().fit(_joined([samples, *copies]), labels)
        self.estimator_, self.support_, self.classes_ = model, support, model.classes_
        return self

    def _template(self) -> Any:
        return SVC() if self.estimator is None else clone(self.estimator)

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(X))

    def decision_function(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(self.estimator_.decision_function(X))

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self._template()).input_tags.sparse
        return tags


def _taken(X: Any, rows: NDArray[Any]) -> Any:
    if scipy.sparse.issparse(X):
        return scipy.sparse.csr_array(X)[rows]  # First, because the DOK format is a dict.
    if holds_views(X):
        return take(Views(X).views, rows)
    return take(X if hasattr(X, "__getitem__") else np.asarray(X), rows)


def _transformed(invariance: Callable[[Any], Any], samples: Any) -> Any:
    # The function may change its argument in place.
    before, result = _shape(samples), invariance(copy.deepcopy(samples))
    after = _shape(result)
    # A list of rows may come back as a table.
    if after != before and not (isinstance(samples, list) and (after or ())[:1] == before):
        raise InputError(
            f"The invariance {invariance!r} must return one copy of each sample, in the same form: "
            f"it was given the shape {before}, and returned {after}."
        )
    return result


def _shape(samples: Any) -> Any:
    if isinstance(samples, Mapping):
        return {name: _shape(view) for name, view in samples.items()}
    return (len(samples),) if isinstance(samples, list | tuple) else getattr(samples, "shape", None)


def _joined(parts: list[Any]) -> Any:
    first = parts[0]
    if isinstance(first, Mapping):
        return {name: _joined([part[name] for part in parts]) for name in first}
    if isinstance(first, pd.DataFrame):
        frames = [pd.DataFrame(part, columns=first.columns) for part in parts]
        return pd.concat(frames, ignore_index=True)
    if scipy.sparse.issparse(first):
        return scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts], format="csr")
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    return [sample for part in parts for sample in part]
