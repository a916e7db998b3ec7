"""Giving a kernel some columns of a table, or one of several named views of the samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse

from kernelopt.core.checks import real_array
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Matrix, Vector
from kernelopt.kernels.algebra import Wrapper, bracketed
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.parameters import FIXED
from kernelopt.kernels.tiles import Samples


@dataclass(repr=False)
class OnColumns(Wrapper):
    """A kernel that sees only some columns, or one view, of the samples."""

    columns: Any = field(metadata=FIXED)

    def prepare(self, X: Any, training: Samples | None = None) -> Samples:
        if isinstance(X, Mapping):
            chosen = self._by_key(X)
        elif _is_list_of_views(X):
            chosen = self._by_key(dict(enumerate(X)))
        elif any(isinstance(column, str) for column in self._listed):
            chosen = self._by_name(X)
        else:
            chosen = self._by_position(X)
        if self.kernel.takes_table:
            chosen = as_table(chosen)
        return self.kernel.prepare(chosen, training)

    @property
    def takes_table(self) -> bool:
        return False  # What it selects from may hold anything.

    @property
    def reads_positions(self) -> bool:
        return not any(isinstance(column, str) for column in self._listed)

    @property
    def _several(self) -> bool:
        return isinstance(self.columns, list | tuple | range)

    @property
    def _listed(self) -> list[Any]:
        return list(self.columns) if self._several else [self.columns]

    def _by_key(self, views: Mapping[Any, Any]) -> Any:
        self._require(list(views))
        if not self._several:
            return views[self.columns]
        return _side_by_side([views[name] for name in self.columns])

    def _by_name(self, X: Any) -> Any:
        if not hasattr(X, "columns"):
            raise InputError(
                f"{self!r} selects by name, so X must be a DataFrame or a dict of views; got "
                f"{type(X).__name__}."
            )
        self._require(X.columns)
        return X[self._listed if self._several else self.columns]

    def _require(self, names: Any) -> None:
        if missing := [name for name in self._listed if name not in names]:
            raise InputError(
                f"{self!r} needs {missing[0]!r}, which X lacks; it has {list(names)[:20]}."
            )

    def _by_position(self, X: Any) -> Any:
        table = scipy.sparse.csr_array(X) if scipy.sparse.issparse(X) else X
        table = table if hasattr(table, "shape") else _from_rows(table)
        try:
            index = self.columns if isinstance(self.columns, slice) else np.asarray(self.columns)
            positions = np.atleast_1d(np.arange(table.shape[1])[index])
        except (IndexError, TypeError) as error:
            raise InputError(
                f"{self!r} cannot take those columns from samples of shape {table.shape}: {error}."
            ) from error
        chosen = getattr(table, "iloc", table)[:, positions]
        if np.isscalar(self.columns) and not scipy.sparse.issparse(chosen):
            column = np.asarray(chosen)
            # One column of strings or objects is a list of samples; one of numbers is a table.
            return column if column.dtype.kind in "biuf" else column[:, 0]
        return chosen

    def normalized(self) -> Kernel:
        # The kernel may have a way of its own, such as one that cannot overflow.
        return self.kernel.normalized().on(self.columns)

    def centered(self) -> Kernel:
        return self.kernel.centered().on(self.columns)

    def scaled(self, by: str = "trace") -> Kernel:
        return self.kernel.scaled(by).on(self.columns)

    def block(self, left: Samples, right: Samples) -> Matrix:
        return self.kernel.block(left, right)

    def diagonal(self, samples: Samples) -> Vector:
        return self.kernel.diagonal(samples)

    def multiply(self, left: Samples, right: Samples, coef: Vector) -> Vector:
        return self.kernel.multiply(left, right, coef)

    def features(self, samples: Samples) -> Matrix | None:
        return self.kernel.features(samples)

    def __repr__(self) -> str:
        columns = repr(self.columns)
        if len(self._listed) > 8:
            columns = f"[{self.columns[0]!r}, {self.columns[1]!r}, ..., {self.columns[-1]!r}]"
        return f"{bracketed(self.kernel)}.on({columns})"


def take(X: Any, rows: Any) -> Any:
    """Return some samples, chosen by positions, a mask or a slice.

    A dict, or a tuple of tables, holds views and is cut in each. A list holds samples.
    """
    if isinstance(X, Mapping):
        return {name: take(view, rows) for name, view in X.items()}
    if isinstance(X, tuple) and _is_list_of_views(X):
        return tuple(take(view, rows) for view in X)
    if scipy.sparse.issparse(X):
        return scipy.sparse.csr_array(X)[rows]
    if hasattr(X, "shape"):
        return getattr(X, "iloc", X)[rows]
    return [X[row] for row in np.arange(len(X))[rows]]


def as_table(view: Any) -> Any:
    """Read a lone column as one feature, or as one vector a cell."""
    if isinstance(view, Mapping) or len(getattr(view, "shape", ())) >= 2:
        return view
    table = real_array("X", list(view) if np.iterable(view) else view)
    return table[:, None] if table.ndim == 1 else table


def _is_list_of_views(X: Any) -> bool:
    return isinstance(X, list | tuple) and any(len(getattr(v, "shape", ())) == 2 for v in X)


def _from_rows(rows: Any) -> Any:
    """Make a table of a list of rows, without turning the numbers beside strings into text."""
    try:
        table = np.asarray(rows)
    except ValueError:
        return np.array(rows, dtype=object)
    return np.array(rows, dtype=object) if table.dtype.kind in "SU" else table


def _side_by_side(views: list[Any]) -> Any:
    tables = [as_table(view) for view in views]
    if len(set(counts := [table.shape[0] for table in tables])) > 1:
        raise InputError(f"The views hold {counts} samples; each must hold the same ones.")
    if any(map(scipy.sparse.issparse, tables)):
        return scipy.sparse.hstack([scipy.sparse.csr_array(table) for table in tables])
    return np.hstack(tables)
