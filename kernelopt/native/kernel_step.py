"""The proximal step on the kernels, which takes the SVM into account exactly.

minimise over K_j in their sets   SVM(K_1, ..., K_n) + sum_j |K_j - centre_j|^2 / (2 step_j)

For fixed u and gamma, K_j is the projection of centre_j + step_j u u' / (2 gamma_j). What is left
is smooth and concave in (u, gamma), and changes each centre only by rank one. So it is solved by
mirror ascent, with no further eigendecomposition.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kernelopt.core.bank import Bank
from kernelopt.core.spectrum import Spectrum
from kernelopt.core.stored import StoredGram
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.kernel_sets import Projection
from kernelopt.native.mirror import StepRule, mirror_descent
from kernelopt.native.similarity import Response, SimilarityModel, combine, on_simplex
from kernelopt.native.smo import SMO

MOST_STEPS = 8


@dataclass(frozen=True, eq=False)
class Trial:
    """A point (u, gamma), the kernels that answer it, and the SVM's two bounds on them."""

    response: Response
    projections: list[Projection]
    lower: float
    upper: float


class KernelStep(StepRule[Trial]):
    """Each step in u is an SVM whose metric is the last learned kernel plus a ridge.

    The ridge stands for the kernels' response to u. It is set to the curvature that the metric
    missed along the last step. The steps in gamma are entropic.
    """

    def __init__(self, model: SimilarityModel, u: Vector, gamma: Vector, deadline: float) -> None:
        self.model = model
        self.deadline = deadline
        self._position = np.concatenate([u, gamma])
        self._metric: Matrix = np.empty((0, 0))
        self._ridge = self._least_ridge = 0.0
        self._damping = 1.0
        self._expected: Vector = np.zeros(len(u))

    def solve(self, centres: Sequence[Spectrum], steps: Vector, allowance: float) -> Trial:
        """Go on from the last answer, until the SVM's bounds differ by `allowance` or less."""

        def evaluate(position: Vector) -> Trial:
            return self._evaluate(centres, steps, *np.split(position, [-len(steps)]))

        trials = mirror_descent(evaluate, self, self._position)
        best = next(trials)
        if not self._metric.size:
            self._set_metric(best)
        for count, trial in enumerate(trials, start=1):
            gains = self._gains(best, trial)
            done = gains and trial.upper - trial.lower <= allowance
            done = done or count == MOST_STEPS or time.perf_counter() > self.deadline
            if done:
                self.accepts(best, trial)  # The loop will not ask, but the next solve should learn.
            best = trial if gains else best
            if done:
                break
        self._position = np.concatenate([best.response.u, best.response.gamma])
        self._set_metric(best)
        return best

    def _evaluate(
        self, centres: Sequence[Spectrum], steps: Vector, u: Vector, gamma: Vector
    ) -> Trial:
        model = self.model
        projections = [
            each.project(centre, model.pad(u), float(pull))
            for each, centre, pull in zip(model.sets, centres, steps / gamma / 2, strict=True)
        ]
        response = Response(u, gamma, np.array([each.outputs for each in projections]))
        return Trial(response, projections, model.dual_value(response), model.fit(response).value)

    def _set_metric(self, trial: Trial) -> None:
        labelled = slice(len(trial.response.u))
        metric = combine([each.curvature() for each in trial.projections], trial.response.gamma)
        self._metric = np.ascontiguousarray(metric[labelled, labelled])
        scale = float(metric.trace()) / len(metric) or 1.0
        self._least_ridge = 100 * float(np.finfo(metric.dtype).eps) * scale
        self._ridge = self._ridge or scale / 10

    def propose(self, current: Trial) -> Vector:
        response = current.response
        gram = Bank([StoredGram(self._metric)]).combine(np.ones(1), self._ridge)
        smo = SMO(gram, self.model.box, response.u, response.total)
        smo.sweep(self.deadline)
        self._expected = smo.outputs
        gamma = response.gamma * (response.best_gamma / response.gamma) ** self._damping
        return np.concatenate([smo.u, on_simplex(gamma)])

    def _gains(self, current: Trial, trial: Trial) -> bool:
        """Whether the objective rose, judged from its slopes: its values lose too many digits."""
        old, new = current.response, trial.response
        slope_u = self.model.box.targets - (old.total + new.total) / 2
        slope_gamma = (old.forms / old.gamma**2 + new.forms / new.gamma**2) / 4
        rise = slope_u @ (new.u - old.u) + slope_gamma @ (new.gamma - old.gamma)
        return bool(rise >= -1e-14 * abs(current.lower))

    def accepts(self, current: Trial, trial: Trial) -> bool:
        old, new, gains = current.response, trial.response, self._gains(current, trial)
        if squared_length := (move := new.u - old.u) @ move:
            missed = float(move @ (new.total - self._expected) / squared_length)
            least = self._ridge / 4 if gains else 2 * self._ridge
            self._ridge = max(self._ridge + missed, least, self._least_ridge)
        # By the secant rule, from how much of the imbalance between the kernels the step removed.
        before, after = (np.log(each.best_gamma / each.gamma) for each in (old, new))
        if imbalance := (old.gamma * before) @ before:
            removed = 1 - (old.gamma * before) @ after / imbalance
            self._damping = float(np.clip(self._damping / np.clip(removed, 0.5, 4), 1e-3, 1))
        return gains
