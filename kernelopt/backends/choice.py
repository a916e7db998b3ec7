"""Finding back ends by name, and the rule behind "auto"."""

from collections.abc import Iterator
from functools import cache

import cvxpy as cp

from kernelopt.backends.base import Backend, Job
from kernelopt.backends.conic import ConicBackend
from kernelopt.backends.native import NATIVE_NAMES, NativeBackend
from kernelopt.core.errors import BackendError, InputError, TooLargeError
from kernelopt.core.memory import require_memory


@cache
def conic_names() -> tuple[str, ...]:
    return tuple(name.lower() for name in cp.installed_solvers())


def backend_names() -> list[str]:
    """Every back end that can be asked for by name on this machine."""
    return ["auto", *NATIVE_NAMES, *conic_names()]


def choose(backend: str | Backend, job: Job) -> Iterator[Backend]:
    """Yield the back ends to try, in order. Raises if the one asked for cannot take the job."""
    if isinstance(backend, str) and backend.lower() == "auto":
        if job.options:
            raise InputError("Options belong to one back end: name it, instead of 'auto'.")
        yield from _automatic(job)
        return
    chosen = backend if isinstance(backend, Backend) else _by_name(backend)
    if error := _objection(chosen, job):
        other = next(_candidates(job), None)
        remedy = f"Use backend={other.name!r}." if other else "No installed back end can."
        raise type(error)(f"{error} {remedy}")
    yield chosen


def _by_name(name: object) -> Backend:
    key = str(name).lower()
    if key in NATIVE_NAMES:
        return NativeBackend(key)
    if key in conic_names():
        return ConicBackend(key)
    raise BackendError(f"No back end {name!r} is installed. Choose one of {backend_names()}.")


def _automatic(job: Job) -> Iterator[Backend]:
    first = next(_candidates(job), None)
    if first is None:
        raise _objection(ConicBackend("scs"), job) or BackendError(
            "No back end takes this problem."
        )
    yield first


def _candidates(job: Job) -> Iterator[Backend]:
    """The back ends that take the job, the fastest first."""
    if job.native is not None:
        yield NativeBackend(next(iter(job.native.methods())))
    for name in ("clarabel", "scs"):
        if not _objection(ConicBackend(name), job):
            yield ConicBackend(name)


def _objection(backend: Backend, job: Job) -> BackendError | None:
    try:
        if reason := backend.refusal(job):
            return BackendError(f"Back end {backend.name!r} cannot solve {job.name}: {reason}.")
        require_memory(backend.memory(job), f"Solving {job.name} on {backend.name!r}")
    except TooLargeError as error:
        return error
    return None
