"""Dense tables of numbers, as the models on vectors take them."""

from typing import Any

import numpy as np
import scipy.sparse

from kernelopt.core.checks import check_finite, real_array
from kernelopt.core.errors import InputError
from kernelopt.core.memory import require_memory
from kernelopt.core.typing import Matrix


def as_rows(name: str, values: Any) -> Matrix:
    """Return finite doubles, one row a sample. A flat list is one number a sample."""
    if scipy.sparse.issparse(values):
        require_memory(8.0 * np.prod(values.shape, dtype=float), f"A dense copy of {name}")
        values = values.toarray()
    rows = real_array(name, values).astype(np.float64, copy=False)
    if rows.ndim not in (1, 2) or rows.size == 0:
        raise InputError(f"{name} must have a row of numbers a sample; got shape {rows.shape}.")
    check_finite(name, rows)
    return rows.reshape(len(rows), -1)
