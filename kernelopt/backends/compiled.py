"""A CVXPY problem compiled once for one solver, and run as often as needed."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
from cvxpy.reductions.solution import Solution
from cvxpy.reductions.solvers.solving_chain import resolve_and_build_chain

from kernelopt.backends.base import Attempt
from kernelopt.backends.interrupts import run_interruptibly
from kernelopt.core.typing import Point


class Compiled:
    """The steps of `problem.solve`, apart: the solver's data, and the way back from its answer."""

    def __init__(self, problem: cp.Problem, solver: str, options: Mapping[str, Any]) -> None:
        self.problem = problem
        self.chain = resolve_and_build_chain(
            problem,
            solver.upper(),
            ignore_dpp=bool(problem.parameters()),
            solver_opts=dict(options),
            use_param_free_diffengine=True,
        )
        # For solvers that take bounds, CVXPY infers some for the variables that it adds. There
        # 0 * inf makes K @ c NaN, a later product makes NaN 0, and pos(1 - y * (K @ c)) ends up
        # fixed at 1. This turns the inference off; declared bounds still reach the solver.
        if self.chain.solver_context is not None:
            self.chain.solver_context.solver_supports_bounds = False
        self.data, self.inverse = self.chain.apply(problem)

    def run(self, options: Mapping[str, Any], warm: bool = False) -> Solution:
        settings = dict(options)
        verbose = bool(settings.pop("verbose", False))
        raw = run_interruptibly(
            lambda: self.chain.solve_via_data(self.problem, self.data, warm, verbose, settings),
            verbose,
        )
        return self.chain.invert(raw, self.inverse)  # type: ignore[no-any-return]

    def attempt(self, options: Mapping[str, Any], warm: bool) -> Attempt:
        """Run, and return the named variables and multipliers, or the reason for having none."""
        try:
            with warnings.catch_warnings(action="ignore"):
                solution = self.run(options, warm)
                return self._read(solution)
        except Exception as error:  # Each solver has its own ways to fail.
            return failure(error)

    def _read(self, solution: Solution) -> Attempt:
        iterations = max(int(solution.attr.get(cp.settings.NUM_ITERS) or 0), 0)
        if solution.status not in cp.settings.SOLUTION_PRESENT:
            value = math.nan if solution.opt_val is None else solution.opt_val
            return Attempt(None, solution.status, value, iterations)
        self.problem.unpack(solution)
        values, objective = _named_values(self.problem), _plain(self.problem.value)
        if not all(np.isfinite(each).all() for each in [*values.values(), objective]):
            claim = f"{solution.status}, with values that are not finite"
            return Attempt(None, claim, math.nan, iterations)
        return Attempt(values, solution.status, objective, iterations)


def failure(error: Exception) -> Attempt:
    return Attempt(None, f"{type(error).__name__}: {error}", math.nan, 0)


def _named_values(problem: cp.Problem) -> Point:
    values = {v.name(): v.value for v in problem.variables() if v.name() != f"var{v.id}"}
    if not problem.is_mixed_integer():
        # A second-order cone has two multipliers, and the first is that of its bound.
        values |= {c.label: c.dual_variables[0].value for c in problem.constraints if c.label}
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    array = value.toarray() if scipy.sparse.issparse(value) else np.asarray(value, dtype=float)
    return float(array) if array.ndim == 0 else array
