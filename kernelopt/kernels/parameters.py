"""Flat names for the parameters of a tree of kernels, and changing them by those names."""

import copy
import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from kernelopt import kernels
from kernelopt.core.errors import InputError

if TYPE_CHECKING:
    from kernelopt.kernels.base import Kernel

AnyKernel = TypeVar("AnyKernel", bound="Kernel")

FIXED = {"parameter": False}
"""Metadata for a field that is part of a kernel's structure, and no parameter."""


class Slot(NamedTuple):
    """One parameter: the parts to descend through, its field, and what its kernel is called."""

    path: tuple[int, ...]
    field: str
    label: str
    value: Any


def parts(kernel: "Kernel") -> list["Kernel"]:
    """Return the kernels that this one is built from."""
    return [part for field in _fields(kernel) for part in _kernels_in(getattr(kernel, field.name))]


def slots(kernel: "Kernel") -> dict[str, Slot]:
    """Give each parameter the shortest name that tells it from the others."""
    found = list(_walk(kernel, (), None))
    fields = Counter(slot.field for slot in found)
    labelled = Counter((slot.label, slot.field) for slot in found)
    seen: Counter[tuple[str, str]] = Counter()
    named = {}
    for slot in found:
        key = slot.label, slot.field
        seen[key] += 1
        prefix = f"{slot.label}{seen[key] if labelled[key] > 1 else ''}_"
        name = slot.field if fields[slot.field] == 1 else prefix + slot.field
        while name in named:  # A view may itself be called "rbf1".
            name += "_"
        named[name] = slot
    return named


def clone(kernel: AnyKernel) -> AnyKernel:
    """Copy a kernel and its parts. Large fields, such as a matrix, are shared."""
    twin = copy.copy(kernel)
    _assign(twin, _part_fields(kernel, [clone(part) for part in parts(kernel)]))
    return twin


def update(kernel: "Kernel", values: dict[str, Any]) -> None:
    """Change parameters by building the kernel anew, which checks them and drops any cache."""
    named = slots(kernel)
    if unknown := [name for name in values if name not in named]:
        raise InputError(f"{kernel!r} has no parameter {unknown[0]!r}; it has {list(named)}.")
    fresh = _rebuilt(kernel, [named[name]._replace(value=values[name]) for name in values], 0)
    state = vars(fresh) | {field.name: getattr(fresh, field.name) for field in _fields(fresh)}
    vars(kernel).clear()
    _assign(kernel, state)


def _assign(kernel: "Kernel", state: dict[str, Any]) -> None:
    for name, value in state.items():
        object.__setattr__(kernel, name, value)  # A user's dataclass may be frozen.


def _rebuilt(kernel: Any, changes: list[Slot], depth: int) -> Any:
    if not changes:
        return kernel
    new_parts = [
        _rebuilt(part, [c for c in changes if c.path[depth : depth + 1] == (index,)], depth + 1)
        for index, part in enumerate(parts(kernel))
    ]
    own = {change.field: change.value for change in changes if len(change.path) == depth}
    return dataclasses.replace(kernel, **_part_fields(kernel, new_parts), **own)


def _walk(kernel: "Kernel", path: tuple[int, ...], view: str | None) -> Iterator[Slot]:
    for field in _fields(kernel):
        value = getattr(kernel, field.name)
        if field.metadata != FIXED and not _kernels_in(value):
            yield Slot(path, field.name, view or _label(kernel), value)
    for index, part in enumerate(parts(kernel)):
        yield from _walk(part, (*path, index), view or _view(kernel))


def _label(kernel: "Kernel") -> str:
    """A wrapper goes by the name of what it wraps."""
    if isinstance(kernel, kernels.algebra.Wrapper):
        return _view(kernel) or _label(kernel.kernel)
    return type(kernel).__name__.lower()


def _view(kernel: "Kernel") -> str | None:
    named = isinstance(kernel, kernels.OnColumns) and isinstance(kernel.columns, str)
    return vars(kernel)["columns"] if named else None


def _fields(kernel: Any) -> list[dataclasses.Field[Any]]:
    fields = dataclasses.fields(kernel) if dataclasses.is_dataclass(kernel) else ()
    return [field for field in fields if field.init]


def _kernels_in(value: Any) -> list["Kernel"]:
    items = value if isinstance(value, tuple) else (value,)
    return list(items) if all(isinstance(item, kernels.Kernel) for item in items) else []


def _part_fields(kernel: "Kernel", new_parts: list["Kernel"]) -> dict[str, Any]:
    """Lay new parts out in the fields that hold the present ones."""
    remaining, fields = iter(new_parts), dict[str, Any]()
    for field in _fields(kernel):
        value = getattr(kernel, field.name)
        if taken := tuple(next(remaining) for _ in _kernels_in(value)):
            fields[field.name] = taken if isinstance(value, tuple) else taken[0]
    return fields
