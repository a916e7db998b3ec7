"""Checks of parameters and arrays, worded for the person who gave them."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelopt.core.errors import InputError


def check_number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    at_least: float | None = None,
    allow_inf: bool = False,
    whole: bool = False,
) -> None:
    """Refuse a parameter that is not a number in the stated range."""
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        number = float(value)
        if (
            (math.isfinite(number) or (allow_inf and number == math.inf))
            and (above is None or number > above)
            and (at_least is None or number >= at_least)
        ):
            return
    wanted = "a whole number" if whole else "a number" if allow_inf else "a finite number"
    if above is not None:
        wanted += f" above {above:g}"
    if at_least is not None:
        wanted += f" of at least {at_least:g}"
    raise InputError(f"{name} must be {wanted}{', or inf' if allow_inf else ''}; got {value!r}.")


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: object) -> None:
    """Refuse anything but True or False: the text "false" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")


def real_array(name: str, values: object) -> NDArray[np.floating[Any]]:
    """Return the values as floats. Arrays of single or double precision are not copied."""
    try:
        array = np.asarray(values)
        if array.dtype in (np.float32, np.float64):
            return array
        if array.dtype.kind != "c":
            return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error}).") from error
    raise InputError(f"{name} holds complex numbers; pass real ones.")


def check_finite(name: str, array: NDArray[Any]) -> None:
    """Refuse NaN and infinities, pointing at the first one."""
    finite = np.isfinite(array)
    if not finite.all():
        first = np.unravel_index(finite.argmin(), array.shape)
        found = "NaN" if np.isnan(array[first]) else "an infinite value"
        raise InputError(
            f"{name} holds {found} at position {[int(i) for i in first]}. "
            "Every value must be finite: drop that sample, or fill the value in."
        )
