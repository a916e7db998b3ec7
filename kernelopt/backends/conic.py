"""The adapter for every solver that CVXPY drives."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from kernelopt.backends.base import Attempt, Backend, Job
from kernelopt.core.typing import Point


@dataclass(frozen=True)
class Dialect:
    """A solver's names for the settings that `solve` controls."""

    tolerances: tuple[str, ...] = ()
    time_limit: str | None = None


DIALECTS = {
    "clarabel": Dialect(("tol_gap_abs", "tol_gap_rel", "tol_feas"), "time_limit"),
    "scs": Dialect(("eps_abs", "eps_rel"), "time_limit_secs"),
    "osqp": Dialect(("eps_abs", "eps_rel"), "time_limit"),
    "highs": Dialect(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), "time_limit"),
}


@dataclass
class ConicBackend(Backend):
    name: str

    def refusal(self, job: Job) -> str | None:
        try:
            job.problem.get_problem_data(self.name.upper())
        except cp.SolverError:
            return "it does not handle this problem's cones"
        return None

    def run(self, job: Job) -> Iterator[Attempt]:
        dialect, problem = DIALECTS.get(self.name, Dialect()), job.problem
        for factor in (1e-2, 1e-4, 1e-6):
            options: dict[str, Any] = dict.fromkeys(
                dialect.tolerances, max(factor * job.request.tol, 1e-10)
            )
            if dialect.time_limit and math.isfinite(job.seconds_left):
                options[dialect.time_limit] = max(job.seconds_left, 1e-3)
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Solution may be inaccurate")
                    value = problem.solve(self.name.upper(), **{**options, **job.options})
            except cp.SolverError:
                yield Attempt(None, "solver_error", math.nan, 0)
                return
            solved = problem.status in cp.settings.SOLUTION_PRESENT
            point = job.formulation.recover(job.data, _values(problem)) if solved else None
            yield Attempt(point, problem.status, value, problem.solver_stats.num_iters or 0)


def _values(problem: cp.Problem) -> Point:
    values: Point = {v.name(): v.value for v in problem.variables() if v.name() != f"var{v.id}"}
    values |= {c.label: c.dual_value for c in problem.constraints if c.label}
    return {name: float(value) if value.ndim == 0 else value for name, value in values.items()}
