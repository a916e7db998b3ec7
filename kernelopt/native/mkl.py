"""Multiple kernel learning by mirror descent on the weights, with an SVM solved at each step."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kernelopt.core.bank import Bank, RowCache
from kernelopt.core.certificate import Certificate
from kernelopt.core.checks import check_number
from kernelopt.core.errors import InputError
from kernelopt.core.gram import Gram
from kernelopt.core.stored import StoredGram
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.block import whiten
from kernelopt.native.geometry import Geometry
from kernelopt.native.machine import Machine, Response
from kernelopt.native.mirror import Evaluation, StepRule, mirror_descent
from kernelopt.native.newton import NewtonStep
from kernelopt.native.problem import Method, NativeProblem, Request
from kernelopt.native.smo import SMO
from kernelopt.native.steps import SpectralStep, TextbookStep

Rule = Callable[[Geometry, float], StepRule[Evaluation]]
RULES: dict[str, Rule] = {"adaptive": SpectralStep, "textbook": TextbookStep}

CACHE_BYTES = 2**30
# The Hessian costs the cube of the number of free variables; past this many, a sample stands in.
MOST_FREE = 2000
Q = {"inner": 0.03, "first": 1e-2, "stall": 8, "gam": 0.3}


@dataclass(frozen=True)
class MKLProblem(NativeProblem):
    machine: Machine

    def methods(self) -> dict[str, Method]:
        return {"newton": self.newton, "mirror": self.mirror}

    def mirror(
        self, request: Request, step: str = "adaptive", step_size: float = 1.0
    ) -> Iterator[Certificate]:
        if step not in RULES:
            raise InputError(f"step must be one of {list(RULES)}; got {step!r}.")
        check_number("step_size", step_size, above=0)
        return self._descend(request, RULES[step], step_size)

    def newton(self, request: Request) -> Iterator[Certificate]:
        return self._descend(request, NewtonStep, 1.0)

    def _descend(self, request: Request, rule: Rule, size: float) -> Iterator[Certificate]:
        machine = replace(self.machine, bank=_with_caches(self.machine.bank))
        u, position = machine.start(request.start)
        objective = Objective(machine, request, u, position)
        geometry = machine.weight_set.geometry
        while True:
            best, since = np.inf, 0
            for evaluation in mirror_descent(objective, rule(geometry, size), position):
                yield objective.certificate
                if rule is TextbookStep:
                    continue
                since += 1
                if objective.outer_gap < best / 2:
                    best, since, position = objective.outer_gap, 0, evaluation.position
                if objective.ridge and objective.outer_gap < 0.3 * objective.certificate.gap:
                    position = evaluation.position
                    objective.smooth(1 / 3 if since < 3 else 1)
                    break
                if since > Q["stall"] * (1 if rule is NewtonStep else 4):
                    objective.smooth(10)
                    break


class Objective:
    """The optimal value of the SVM, as a function of the position that sets the weights."""

    def __init__(self, machine: Machine, request: Request, u: Vector, position: Vector) -> None:
        self.machine = machine
        self.request = request
        self.response = machine.respond(u)
        self.scales = machine.weight_set.scales(position, self.response.forms)
        self.accuracy = Q["first"]
        self.ridge = 0.0
        self.anchor = np.zeros_like(u)

    def smooth(self, factor: float) -> None:
        self.anchor = u = self.response.u
        c = self.certificate
        self.ridge = self.ridge * factor or min(c.upper - c.lower, abs(c.lower)) / float(u @ u)

    def __call__(self, position: Vector) -> Evaluation:
        machine, weight_set = self.machine, self.machine.weight_set
        for _ in range(20):
            weights = self.scales * position
            gram, uncertainty = self._solve_svm(weights)
            response = self.response
            self.certificate = machine.bounds(response, response, weights)
            self.scales = scales = weight_set.scales(position, response.forms)
            form = float((scales * position) @ response.forms)
            pull = response.u - self.anchor
            value = float(machine.box.targets @ response.u - (form + self.ridge * pull @ pull) / 2)
            unsettled = (
                weight_set.regulariser(weights, response.forms)
                - float(weights @ response.forms)
                + form / 2
            )
            outer = (weight_set.penalty(response.forms) - form) / 2
            size = abs(value) + 1e-300
            self.outer_gap = (outer + unsettled) / size
            self.accuracy = min(
                Q["first"],
                max(
                    Q["inner"] * self.outer_gap,
                    min(0.1 * self.request.tol, 0.1 * self.certificate.gap),
                ),
            )
            if (
                unsettled <= Q["gam"] * outer + 1e-12 * size
                or self.certificate.gap <= self.request.tol
                or time.perf_counter() > self.request.deadline
            ):
                break

        @cache
        def curvature() -> Matrix:
            root = self._hessian_root(gram, response)
            return weight_set.hessian_root(root, position, scales, response.forms)

        gradient = -scales * response.forms / 2
        return Evaluation(position, value, gradient, uncertainty * size + abs(unsettled), curvature)

    def _solve_svm(self, weights: Vector) -> tuple[Gram, float]:
        machine, before = self.machine, self.response
        gram: Gram = machine.bank.combine(weights, self.ridge)
        if 8 * gram.size**2 <= CACHE_BYTES:
            gram = RowCache(gram)
        box = machine.box
        if self.ridge:
            box = replace(box, targets=box.targets + self.ridge * self.anchor)
        smo = SMO(gram, box, before.u, weights @ before.outputs + self.ridge * before.u)
        smo.solve(self.accuracy, self.request.deadline)
        self.response = machine.respond(smo.u, before.outputs + machine.outputs(smo.u - before.u))
        return gram, min(abs(smo.gap()), 1.0)

    def _hessian_root(self, gram: Gram, response: Response) -> Matrix:
        """Only the free variables answer a small change of weights."""
        box = self.machine.box
        free = np.flatnonzero((box.low < response.u) & (response.u < box.high))
        if len(free) < 2:
            return np.zeros((1, len(response.forms)))
        free = free[:: -(-len(free) // MOST_FREE)]
        return whiten(gram.block(box.rows[free], box.rows[free]), response.outputs[:, free].T)


def _with_caches(bank: Bank) -> Bank:
    """Keep the rows of lazy kernels once computed, for as many kernels as there is room."""
    room = CACHE_BYTES // (8 * bank.size**2)
    return Bank(
        RowCache(gram) if index < room and not isinstance(gram, StoredGram) else gram
        for index, gram in enumerate(bank)
    )
