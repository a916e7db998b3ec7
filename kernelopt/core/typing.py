"""Names for the arrays that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.floating[Any]]
Matrix: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

Point: TypeAlias = dict[str, Any]
"""Values of a problem's variables, by name: arrays or plain numbers."""

EPSILON = float(np.finfo(np.float64).eps)
