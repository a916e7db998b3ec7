"""`compare`: solve several formulations on several back ends, and set the runs side by side."""

import copy
import inspect
import math
import reprlib
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING

from numba.core.event import install_timer

from kernelopt.backends.base import Backend
from kernelopt.core.certificate import relative_gap
from kernelopt.core.data import Data
from kernelopt.core.errors import BackendError, InputError, NotCertifiedWarning
from kernelopt.core.solution import Solution, Status
from kernelopt.formulations.base import Formulation
from kernelopt.solving import solve

if TYPE_CHECKING:
    import pandas as pd

REFUSED = "refused"
# Proven bounds may cross by this much, relatively, through rounding alone.
ROUNDING = 1e-9
# Solvers stop on absolute errors too, so smaller objectives are compared on this scale.
SMALLEST_SCALE = 0.1
# Imports cannot be timed from outside; a solver's take about this long.
IMPORT_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Run:
    """One row of a comparison. Its figures are those of its `Solution`.

    Attributes
    ----------
    formulation
        The name, with the parameters that differ from their defaults.
    status
        A `Status`, or "refused" if the back end did not take the problem.
    disagrees
        Whether this run and another of the same formulation cannot both be right.
    note
        Why the run was refused or is not certified, and whom it disagrees with.
    solution
        None if the run was refused.
    """

    formulation: str
    backend: str
    status: str
    objective: float = math.nan
    lower: float = -math.inf
    upper: float = math.inf
    gap: float = math.inf
    seconds: float = math.nan
    iterations: int = 0
    claim: str = ""
    disagrees: bool = False
    note: str = ""
    solution: Solution | None = field(default=None, repr=False)


COLUMNS = [column.name for column in fields(Run) if column.name != "solution"]


class Comparison(tuple[Run, ...]):
    """A sequence of `Run`: for each formulation in turn, one for each back end."""

    @property
    def disagreements(self) -> list[Run]:
        return [run for run in self if run.disagrees]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a run, with every field of `Run` but the solution."""
        import pandas as pd  # Slow to import, and solving does not need it.

        rows = [[getattr(run, column) for column in COLUMNS] for run in self]
        return pd.DataFrame(rows, columns=COLUMNS)

    def __repr__(self) -> str:
        formats = {"objective": "{:.7g}".format, "gap": "{:.1e}".format, "seconds": "{:.3f}".format}
        frame = self.to_frame()
        frame["gap"] = frame["gap"].replace(math.inf, math.nan)
        shown = frame[["formulation", "backend", "status", *formats]]
        notes = [f"{row}: {run.note}" for row, run in enumerate(self) if run.note]
        return "\n".join([shown.to_string(formatters={**formats}, na_rep="-"), *notes])


def compare(
    formulations: Formulation | Iterable[Formulation],
    data: Data,
    backends: str | Backend | Iterable[str | Backend] = "auto",
    tol: float = 1e-4,
    time_limit: float | None = None,
    *,
    progress: bool | None = None,
) -> Comparison:
    """Solve each formulation on each back end, and flag answers that contradict one another.

    A run that is refused or not certified is a row that says why; bad data raises. No run is
    charged for loading or compiling code, and none gains from the work of an earlier one.

    Parameters
    ----------
    backends
        Names or instances, as `solve` takes them.
    tol, time_limit, progress
        As in `solve`, for each run.
    """
    models = list(formulations) if isinstance(formulations, Iterable) else [formulations]
    solvers = [backends] if isinstance(backends, str | Backend) else list(backends)
    if not models or not solvers:
        raise InputError("compare needs at least one formulation and one back end.")
    for model in models:
        if not isinstance(model, Formulation):
            raise InputError(f"compare takes formulations, such as MKLSOCP(C=1.0); got {model!r}.")
        model.prepare(_unused_copy(data) if isinstance(data, Data) else data)
    solver = partial(solve, tol=tol, time_limit=time_limit, progress=progress)
    runs: list[Run] = []
    for model in models:
        group = [_run(solver, model, data, backend) for backend in solvers]
        runs += [_flagged(run, group, tol) for run in group]
    return Comparison(runs)


def describe(formulation: Formulation) -> str:
    """Return the formulation's name, with the parameters that differ from their defaults."""
    changed = [
        f"{name}={reprlib.repr(value)}"
        for name, parameter in inspect.signature(type(formulation)).parameters.items()
        if repr(value := getattr(formulation, name, parameter.default)) != repr(parameter.default)
    ]
    return f"{type(formulation).__name__}({', '.join(changed)})"


def _run(
    solver: Callable[..., Solution], model: Formulation, data: Data, backend: str | Backend
) -> Run:
    try:
        with warnings.catch_warnings(action="ignore", category=NotCertifiedWarning):
            solution = _once_loaded(lambda: solver(model, _unused_copy(data), backend))
    except BackendError as error:
        name = backend.name if isinstance(backend, Backend) else str(backend)
        return Run(describe(model), name, REFUSED, note=str(error))
    shared = {name: getattr(solution, name) for name in COLUMNS if hasattr(solution, name)}
    shared["formulation"] = describe(model)
    return Run(**shared, note=solution.message, solution=solution)


def _unused_copy(data: Data) -> Data:
    """Share the matrices, but not the factors and checks that a solve leaves cached on them."""
    return Data(
        [copy.copy(gram) for gram in data.grams],
        data.y if data.has_labels else None,
        data.sample_weight if data.weighted else None,
        data.transductive,
    )


def _once_loaded(run: Callable[[], Solution]) -> Solution:
    """Solve, and solve again if over 2% of the time went on importing, loading or compiling."""
    # Compiling can use up a time limit, so that the next solve reaches more code to compile.
    for _ in range(4):
        loading: list[float] = []
        modules = len(sys.modules)
        with install_timer("numba:compiler_lock", loading.append):
            solution = run()
        if sum(loading) + IMPORT_SECONDS * (len(sys.modules) > modules) <= 0.02 * solution.seconds:
            break
    return solution


def _flagged(run: Run, group: list[Run], tol: float) -> Run:
    rivals = [other for other in group if _below(run, other, tol) or _below(other, run, tol)]
    if not rivals:
        return run
    others = " and ".join(f"{other.backend!r} ({other.objective:.7g})" for other in rivals)
    return replace(run, disagrees=True, note=f"Disagrees with {others}. {run.note}".strip())


def _below(run: Run, other: Run, tol: float) -> bool:
    """Whether one run puts the optimum clearly below where the other does."""
    top = run.objective if run.status == Status.UNVERIFIED else run.upper
    bottom = other.objective if other.status == Status.UNVERIFIED else other.lower
    slack = tol if Status.UNVERIFIED in (run.status, other.status) else ROUNDING
    return top < bottom and relative_gap(top, bottom, SMALLEST_SCALE) > slack
