"""Distances between vectors, dense or sparse."""

import numpy as np

from kernelopt.core.jit import compiled
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.points import Points, Sparse, csr_parts

# Below this share of |x|^2 + |z|^2, a squared distance has lost four digits to cancellation.
CANCELLED = 1e-4


def squared_distances(left: Points, right: Points) -> Matrix:
    """Return |x - z|^2, to about 11 digits however close the points are.

    Inner products give most pairs quickly; the few close ones are subtracted directly.
    """
    out = left.inner(right)
    close = _from_inner(out, left.squared_norms, right.squared_norms)
    if left.sparse:
        _subtract_sparse(
            out, close, csr_parts(left.table), left.rows, csr_parts(right.table), right.rows
        )
    else:
        _subtract_dense(out, close, left.values, right.values)
    return out


def chi_squared_distances(left: Points, right: Points) -> Matrix:
    """Return sum (x - z)^2 / (x + z), over the features where x + z > 0."""
    if not left.sparse:
        return _chi_squared_dense(left.values, right.by_feature)
    # Each term is x + z - 4 x z / (x + z), and the last part needs only the features in common.
    out = np.add.outer(left.values.sum(axis=1), right.values.sum(axis=1))
    _take_common(out, csr_parts(left.values), right.postings)
    return np.asarray(np.maximum(out, 0.0, out=out))


@compiled
def _from_inner(inner: Matrix, left_norms: Vector, right_norms: Vector) -> Indices:
    """Overwrite inner products with squared distances, or -1 if close. Return the rows with -1."""
    close = np.zeros(len(inner), dtype=np.intp)
    for i in range(len(inner)):
        row, count = inner[i], 0
        for j in range(len(row)):
            norms = left_norms[i] + right_norms[j]
            squared = norms - 2 * row[j]
            row[j] = squared if squared >= CANCELLED * norms else -1.0
            count += row[j] < 0
        close[i] = count
    return np.flatnonzero(close)


@compiled
def _subtract_dense(out: Matrix, close: Indices, left: Matrix, right: Matrix) -> None:
    for i in close:
        for j in range(len(right)):
            if out[i, j] < 0:
                total = 0.0
                for k in range(left.shape[1]):
                    total += (left[i, k] - right[j, k]) ** 2
                out[i, j] = total


@compiled
def _subtract_sparse(
    out: Matrix, close: Indices, left: Sparse, left_rows: Indices, right: Sparse, rows: Indices
) -> None:
    for i in close:
        for j in range(len(rows)):
            if out[i, j] < 0:
                out[i, j] = _squared_difference(left, left_rows[i], right, rows[j])


@compiled
def _squared_difference(left: Sparse, i: int, right: Sparse, j: int) -> float:
    """Walk along two rows together; their features are in order."""
    (x_starts, x_features, x), (z_starts, z_features, z) = left, right
    p, p_stop, q, q_stop = x_starts[i], x_starts[i + 1], z_starts[j], z_starts[j + 1]
    total = 0.0
    while p < p_stop or q < q_stop:
        in_x = q == q_stop or (p < p_stop and x_features[p] <= z_features[q])
        in_z = p == p_stop or (q < q_stop and z_features[q] <= x_features[p])
        total += ((x[p] if in_x else 0.0) - (z[q] if in_z else 0.0)) ** 2
        p, q = p + in_x, q + in_z
    return total


@compiled
def _chi_squared_dense(left: Matrix, by_feature: Matrix) -> Matrix:
    out = np.zeros((len(left), by_feature.shape[1]))
    for i in range(len(left)):
        row = out[i]
        for k in range(len(by_feature)):
            x, z = left[i, k], by_feature[k]
            for j in range(len(row)):
                total = x + z[j]
                row[j] += (x - z[j]) ** 2 / (total if total > 0 else 1.0)
    return out


@compiled
def _take_common(out: Matrix, left: Sparse, by_feature: Sparse) -> None:
    (x_starts, features, x), (z_starts, columns, z) = left, by_feature
    for i in range(len(out)):
        for p in range(x_starts[i], x_starts[i + 1]):
            for q in range(z_starts[features[p]], z_starts[features[p] + 1]):
                out[i, columns[q]] -= 4 * x[p] * z[q] / (x[p] + z[q])
