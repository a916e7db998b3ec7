"""Formulations by short name, such as "socp" or "lp:p=1.5,C=100"."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from kernelopt import formulations
from kernelopt.core.errors import InputError
from kernelopt.formulations.base import Classifier, Formulation

WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")
WORDS = {"true": True, "false": False, "none": None}


def classifiers() -> dict[str, Any]:
    """Each classifier, by its name in lower case without "MKL": BlockL1MKL is block-l1."""
    kinds = [getattr(formulations, name) for name in formulations.__all__]
    return {
        WORD_START.sub("-", kind.__name__.replace("MKL", "")).lower(): kind
        for kind in kinds
        if isinstance(kind, type) and issubclass(kind, Classifier) and is_dataclass(kind)
    }


def parse(text: str, defaults: Mapping[str, Any]) -> Formulation:
    """Build the formulation that the text names. It takes those of the defaults that apply."""
    name, *settings = re.split("[:,]", text)
    kind = _kind(name)
    known = {field.name.lower(): field.name for field in fields(kind)}
    values = {key: value for key, value in defaults.items() if key in known.values()}
    for setting in settings:
        key, equals, value = (part.strip().lower() for part in setting.partition("="))
        if key not in known or not equals:
            raise InputError(
                f"Cannot use {setting!r} in {text!r}. Write {name}:PARAMETER=VALUE, where the "
                f"parameter is one of {', '.join(known.values())}."
            )
        values[known[key]] = _value(kind, known[key], value)
    for field in fields(kind):
        if field.name not in values and field.default is field.default_factory is MISSING:
            raise InputError(f"{name} needs a value for {field.name}: {name}:{field.name}=VALUE.")
    formulation: Formulation = kind(**values)
    return formulation


def _kind(name: str) -> Any:
    wanted, known = re.sub(r"[-_\s]", "", name.lower()), classifiers()
    wanted = {"svm": "svmdual", "mkl": "socp"}.get(wanted, wanted)
    for short, kind in known.items():
        if wanted in (short.replace("-", ""), kind.__name__.lower()):
            return kind
    raise InputError(f"No formulation is named {name!r}. Choose from {', '.join(sorted(known))}.")


def _value(kind: Any, parameter: str, text: str) -> Any:
    if isinstance(getattr(kind, parameter, None), bool):
        if text not in ("true", "false"):
            raise InputError(f"{parameter} must be true or false; got {text!r}.")
        return WORDS[text]
    top, slash, bottom = text.partition("/")
    try:
        return float(top) / float(bottom if slash else 1)
    except (ValueError, ZeroDivisionError):
        return WORDS.get(text, text)
