"""Checks of an estimator's options."""

from collections.abc import Sequence

import numpy as np

from kernelopt.core.errors import InputError


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")
