"""Choosing a kernel's parameters without validation data, and features without a leak."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.model_selection import LeaveOneOut, ParameterGrid, cross_val_predict
from sklearn.pipeline import Pipeline

from kernelopt.core.checks import check_number
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.solution import Solution
from kernelopt.formulations.svm import SVMDual
from kernelopt.kernels.base import Kernel
from kernelopt.learning.held_out import leave_one_out_bound
from kernelopt.learning.paths import solve_path


@dataclass(frozen=True, eq=False)
class BoundSearch:
    """The candidate with the lowest leave-one-out bound; of equals, the first.

    Attributes
    ----------
    kernel, C, solution
        That candidate, and its SVM on all the samples.
    table
        One row a candidate: its parameters, and "bound".
    """

    kernel: Kernel
    C: float
    bound: float
    solution: Solution = field(repr=False)
    table: pd.DataFrame = field(repr=False)


def search_by_bound(
    kernel: Kernel,
    X: Any,
    y: ArrayLike,
    grid: Mapping[str, Any],
    sample_weight: ArrayLike | None = None,
) -> BoundSearch:
    """Choose the parameters of a two-class SVM by its leave-one-out bound: one fit a candidate.

    Parameters
    ----------
    grid
        The values to try, under the names of `kernel.get_params()`. It may also hold "C", which is
        otherwise 1.
    """
    if not isinstance(kernel, Kernel):
        raise InputError(f"Give one kernel, such as RBF(); got {kernel!r}.")
    if not isinstance(grid, Mapping) or not all(np.ndim(v) and len(v) for v in grid.values()):
        raise InputError(f"grid must map names to lists, as in {{'gamma': [0.1, 1]}}: {grid!r}.")
    lists = {name: list(values) for name, values in grid.items()}
    costs, rows, best = lists.pop("C", [1.0]), [], None
    for parameters in ParameterGrid(lists):
        candidate = clone(kernel).set_params(**parameters)
        data = Data(candidate.gram(X), y, sample_weight)
        for C, fit in zip(costs, solve_path(SVMDual(), data, "C", costs, tol=1e-6), strict=True):
            # A hard margin that does not exist bounds nothing.
            bound = leave_one_out_bound(SVMDual(C), data, fit) if fit.variables else 1.0
            rows.append({**parameters, "C": C, "bound": bound})
            if best is None or bound < best[2]:
                best = candidate, C, bound, fit
    assert best is not None
    return BoundSearch(*best, pd.DataFrame(rows))


def errors_by_feature_count(
    classifier: Any,
    X: Any,
    y: ArrayLike,
    counts: Iterable[int],
    score_func: Callable[..., Any] = f_classif,
    cv: Any = None,
) -> "pd.Series[Any]":
    """Count held-out errors when only the best features are kept, chosen anew in each fold.

    On wide data, features chosen on all the samples make even noise look separable.

    Parameters
    ----------
    classifier
        Any scikit-learn classifier or pipeline.
    counts
        The numbers of features to keep.
    score_func
        As for `SelectKBest`. For two classes the default ranks features as the t-test does.
    cv
        As for `cross_val_predict`. By default, leave-one-out.
    """
    errors, width = {}, np.shape(X)[-1]
    for count in counts:
        check_number("Each count", count, at_least=1, whole=True)
        if count > width:
            raise InputError(f"Cannot keep {count} features: X has {width}.")
        model = Pipeline([("filter", SelectKBest(score_func, k=count)), ("model", classifier)])
        predicted = cross_val_predict(model, X, y, cv=LeaveOneOut() if cv is None else cv)
        errors[count] = int(np.sum(predicted != np.ravel(y)))
    return pd.Series(errors, name="errors", dtype=int).rename_axis("features")
