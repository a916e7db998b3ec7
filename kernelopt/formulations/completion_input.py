"""Checking the weights, constraints and auxiliary kernel of a completion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sparse
from scipy.sparse.csgraph import connected_components

from kernelopt.core.checks import check_finite, check_number, real_array
from kernelopt.core.data import Data
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Indices, Matrix
from kernelopt.native.completion import CompletionModel
from kernelopt.native.linear_constraints import LinearConstraints


def companion(name: str, matrix: Any, data: Data) -> Matrix:
    """A finite symmetric matrix over the same samples as the data."""
    try:
        dense = Data(matrix).matrix
    except InputError as error:
        raise InputError(f"{name} cannot be used. {error}") from error
    if len(dense) != data.size:
        raise InputError(
            f"{name} has shape {dense.shape}, but the matrix to complete has {data.gram.shape}. "
            "Both must cover the same samples."
        )
    check_finite(name, dense)
    return dense


def squared_weights(weights: Any, data: Data) -> Matrix:
    known = ~np.isnan(data.matrix)
    if weights is None:
        return known.astype(np.float32)
    dense = companion("weights", weights, data)
    if dense.min() < 0:
        raise InputError("weights must be non-negative; 0 marks an entry as missing.")
    return np.asarray(known * np.square(dense + dense.T) / 4)


def linear_constraints(
    size: int, equalities: Sequence[Any], inequalities: Sequence[Any], unit_diagonal: bool
) -> LinearConstraints:
    count = size * unit_diagonal
    diagonal = np.arange(count), np.arange(count) * (size + 1)
    rows = [sparse.csr_array((np.ones(count), diagonal), (count, size**2))]
    bounds = [1.0] * count
    for name, pairs in (("equalities", equalities), ("inequalities", inequalities)):
        for index, pair in enumerate(pairs):
            row, bound = _constraint(f"{name}[{index}]", pair, size)
            if unit_diagonal:
                row, bound = _as_tie(row, bound, size, name == "equalities")
            rows.append(row)
            bounds.append(bound)
    is_inequality = np.arange(len(bounds)) >= len(bounds) - len(inequalities)
    return LinearConstraints(sparse.vstack(rows, "csr"), np.array(bounds), is_inequality)


def _constraint(name: str, pair: Any, size: int) -> tuple[sparse.csr_array, float]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{name} must be a pair (A, b), which compares sum(A * K) with b.")
    A, bound = pair
    check_number(f"b in {name}", bound)
    A = A if sparse.issparse(A) else real_array(f"A in {name}", A)
    if A.shape != (size, size):
        raise InputError(f"A in {name} must have the shape {(size, size)}; got {A.shape}.")
    A = sparse.csr_array(A, dtype=np.float64)
    A = (A + A.T) / 2
    check_finite(f"A in {name}", A.data)
    if not (norm := float(np.linalg.norm(A.data))):
        raise InputError(f"A in {name} has no symmetric part, so it constrains nothing: drop it.")
    return sparse.csr_array(A.reshape(1, size**2) / norm), bound / norm


def _as_tie(
    row: sparse.csr_array, bound: float, size: int, is_equality: bool
) -> tuple[sparse.csr_array, float]:
    """Restate a correlation of 1 or -1 as v'Kv = 0, so that its null space v is found."""
    i, j = np.divmod(row.indices, size)
    extreme = abs((abs(bound) if is_equality else -bound) - 2**0.5) < 1e-15
    if len(i) != 2 or i[0] == j[0] or not extreme:
        return row, bound
    diagonal = sparse.csr_array(([0.5, 0.5], ([0, 0], i * (size + 1))), row.shape)
    return sparse.csr_array(diagonal - row / bound), 0.0


def check_determined(model: CompletionModel, samples: Indices, has_auxiliary: bool) -> None:
    """Refuse a pattern in which some entries could only be made up."""
    if not (diagonal := model.squares.diagonal()).all():
        sample = samples[diagonal.argmin()]
        raise InputError(
            f"Nothing determines the diagonal entry [{sample}, {sample}]: a large "
            "enough value would fit anything. Give it, or pass unit_diagonal=True."
        )
    if has_auxiliary:
        return
    linked = model.squares > 0
    linked.flat[model.constraints.flat.indices] = True
    # If every sample is linked to most of the others, no search is needed.
    if 2 * linked.sum(axis=1).min() <= model.size:
        count, groups = connected_components(sparse.csr_array(linked), directed=False)
        if count > 1:
            apart = samples[groups == np.bincount(groups).argmin()]
            raise InputError(
                f"Nothing determines the entries between samples {apart[:6].tolist()} and the "
                "others: none is known. Drop those samples, or pass a kernel from another source "
                "as auxiliary."
            )
