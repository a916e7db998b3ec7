"""Several views, or several matrices, in a form that scikit-learn can split into folds."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse

from kernelopt.core.checks import real_array
from kernelopt.core.data import as_list_of_matrices
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Matrix
from kernelopt.kernels.views import take


class Views(Mapping[Any, Any]):
    """Views of the same samples. A name picks a view; an index array picks samples in them all.

    Parameters
    ----------
    views
        A dict, or a list whose views then go by position.
    """

    def __init__(self, views: Any) -> None:
        self.views = dict(views if isinstance(views, Mapping) else enumerate(views))
        counts = {name: _length(view) for name, view in self.views.items()}
        if len(set(counts.values())) != 1:
            raise InputError(f"Give views that all hold the same samples; these hold {counts}.")
        self.shape = (max(counts.values()),)

    def __getitem__(self, key: Any) -> Any:
        # scikit-learn selects samples with X[rows, ...].
        rows = key[0] if isinstance(key, tuple) and key[-1] is Ellipsis else key
        if isinstance(rows, np.ndarray | list | slice):
            return Views(take(self.views, rows))
        return self.views[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.views)

    def __len__(self) -> int:
        return len(self.views)

    def __repr__(self) -> str:
        return f"Views({list(self)}, samples={self.shape[0]})"


class Stack:
    """Kernel matrices of one shape. Indexing cuts the same rows and columns from each.

    Parameters
    ----------
    matrices
        A list of matrices, or an array of shape (kernels, rows, columns). Neither is copied.
    """

    def __init__(self, matrices: Any) -> None:
        self.matrices = [_as_matrix(each) for each in as_list_of_matrices("X", matrices)]
        shapes = sorted({matrix.shape for matrix in self.matrices})
        if len(shapes) > 1 or len(shapes[0]) != 2:
            raise InputError(
                "Precomputed kernels must be matrices of one shape, (samples, training samples); "
                f"got {shapes}. Reshape your data with X.reshape(1, -1) if it is one sample."
            )
        self.shape = shapes[0]

    def __getitem__(self, index: Any) -> "Stack":
        return Stack([matrix[index] for matrix in self.matrices])

    def __repr__(self) -> str:
        return f"Stack(kernels={len(self.matrices)}, shape={self.shape})"


def holds_views(X: Any) -> bool:
    """Whether X is a dict of views, or a list of tables."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and len(getattr(X[0], "shape", ())) == 2
    return isinstance(X, Mapping) and not scipy.sparse.issparse(X)  # One format is a dict.


def _length(view: Any) -> int:
    return int(view.shape[0]) if hasattr(view, "shape") else len(view)


def _as_matrix(values: Any) -> Matrix:
    return real_array("X", values.toarray() if scipy.sparse.issparse(values) else values)
