"""The kernels that an estimator uses when it is given none."""

from typing import Any

import numpy as np
import scipy.sparse


def variance(X: Any, axis: int | None = None) -> Any:
    """The variance of a dense or sparse table: of all its entries, or along an axis."""
    if not scipy.sparse.issparse(X):
        return X.var(axis=axis)
    squares, means = (np.asarray(each.mean(axis=axis)) for each in (X.multiply(X), X))
    return np.maximum(squares - means**2, 0.0)
