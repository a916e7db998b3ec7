"""Mirror descent for kernel completion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelopt.core.certificate import Certificate
from kernelopt.core.errors import InputError
from kernelopt.core.spectrum import decompose, length
from kernelopt.core.typing import Matrix, Point, Vector
from kernelopt.native.completion import CompletionModel
from kernelopt.native.entropic import MatrixEntropy, blend, entropic_descent
from kernelopt.native.fills import Fill
from kernelopt.native.kernel_sets import Spectrahedron
from kernelopt.native.matrix_problem import MatrixProblem
from kernelopt.native.mirror import Evaluation, mirror_descent
from kernelopt.native.problem import Request
from kernelopt.native.splitting import AndersonStep, Move, working_precision

# A lower bound costs a third of an iteration, and a change of step the extrapolation's memory.
BOUND_EVERY = 3
RETUNE_EVERY = 10
# The fill's strength falls by this factor at the end of each stage.
FADE = 10.0
LONGEST_STAGE = 30


@dataclass(frozen=True)
class CompletionProblem(MatrixProblem):
    model: CompletionModel
    fill: Fill

    @property
    def order(self) -> int:
        return self.model.size

    def adaptive(self, request: Request) -> Iterator[Certificate]:
        return FadingFill(self.model, self.fill, request.tol).run(request.start or {})

    def textbook(self, request: Request) -> Iterator[Certificate]:
        """The upper bound is the best iterate's, and the lower that of the averaged gradient."""
        model = self.model
        if len(model.constraints):
            raise InputError("The textbook step cannot take linear constraints: use the default.")

        def evaluate(position: Vector) -> Evaluation:
            K = position[0, 0]
            return Evaluation(position, model.objective(K), model.gradient(K)[None])

        geometry = MatrixEntropy([Spectrahedron(None)], model.scale)
        best, average = None, list[Matrix]()
        iterates = entropic_descent(evaluate, geometry, model.target.shape)
        for count, iterate in enumerate(iterates, start=1):
            best = iterate if best is None or iterate.value < best.value else best
            average = blend(average, [model.gradient(iterate.position[0, 0])], count)
            point = {"kernel": best.position[0, 0], "multiplier": average[0]}
            yield Certificate(
                point, model.lower_bound(average[0], np.zeros(0)), best.value, model.floor
            )


@dataclass(frozen=True, eq=False)
class Iterate(Move):
    """The PSD matrix that a position leads to. Adding the residual gives the fit's own answer."""

    kernel: Matrix
    values: Vector
    root: Matrix | None


class FadingFill:
    """Alternates between the PSD cone and the fit, while the rule for missing entries fades."""

    def __init__(self, model: CompletionModel, fill: Fill, tol: float) -> None:
        self.model = model
        self.fill = fill
        self.tol = tol
        weight = model.typical_square
        self.strength = fill.first_strength(model, weight)
        self.least_step = self.step = 1 / (2 * weight)
        self.precision = working_precision(model.size, model.scale * weight**0.5, tol)
        self.prices: Vector = np.zeros(len(model.constraints))
        self.negligible = 0.0
        self.stage_length = 0
        self.earlier: tuple[Matrix, Matrix] | None = None
        self._set_fit()

    def _set_fit(self) -> None:
        """The fit's proximal step takes Y to mobility o Y + anchor, and then to the constraints."""
        squares, target = self.fill.entries(self.model, self.strength)
        stiffness = np.multiply(squares, 2 * self.step, dtype=self.precision)
        self.mobility = 1 / (1 + stiffness)
        self.anchor = np.multiply(stiffness * self.mobility, target, dtype=self.precision)
        if len(self.prices):
            self.couplings = self.step * self.model.constraints.couplings(self.mobility)

    def _start(self, earlier: Point) -> Matrix:
        """Resume from an earlier point, unless a fill must follow its path from the beginning."""
        target = self.fill.entries(self.model, self.strength)[1]
        shapes = [np.shape(earlier.get(name, ())) for name in ("kernel", "multiplier", "prices")]
        if self.strength or shapes != [target.shape, target.shape, self.prices.shape]:
            return target
        self.prices = self.model.constraints.repair_prices(earlier["prices"])
        slack = earlier["multiplier"] + self.model.constraints.combine(self.prices)
        return np.asarray(earlier["kernel"] - self.step * slack)

    def run(self, warm_start: Point) -> Iterator[Certificate]:
        model, lower, upper, point = self.model, 0.0, math.inf, Point()
        start = self._start(warm_start).astype(self.precision)
        iterates = mirror_descent(self._evaluate, AndersonStep(self._restart), start)
        del start
        earlier = self.prices
        for count, iterate in enumerate(iterates):
            value = model.objective(iterate.kernel)
            size = max(value, model.floor)
            self.negligible = min(self.tol * size, max(upper - lower, 1e-15 * size)) / 10
            faded = self.fill.bias(model, self.strength) <= self.tol * size
            due = faded and count % BOUND_EVERY == 0
            kernel, value = self._feasible(iterate, value, due or count % 10 == 0)
            if not point or value < upper:
                upper, point = value, {**point, "kernel": kernel}
            if due:
                Z = model.gradient(iterate.kernel + iterate.residual)
                if (bound := model.lower_bound(Z, self.prices)) > lower:
                    lower, point = bound, {**point, "multiplier": Z, "prices": self.prices}
            if upper == math.inf and count % 5 == 0:
                ray, earlier = self.prices - earlier, self.prices
                if model.is_ray(ray):
                    yield Certificate({**point, "ray": ray}, math.inf, math.inf)
            yield Certificate(point, lower, upper, model.floor)

    def _feasible(self, iterate: Iterate, value: float, due: bool) -> tuple[Matrix, float]:
        """A matrix that meets the constraints, and its objective. That is inf if there is none."""
        if iterate.root is None:
            return iterate.kernel, value
        if not due:
            return iterate.kernel, math.inf
        if (root := self.model.constraints.restore(iterate.root)) is None:
            self.precision = np.float64  # A proof of infeasibility will need it.
            return iterate.kernel, math.inf
        return (K := root @ root.T), self.model.objective(K)

    def _evaluate(self, position: Matrix) -> Iterate:
        constraints = self.model.constraints
        spectrum = decompose(constraints.deflate(position))
        values = self.fill.eigenvalues(spectrum.values, self.step * self.strength)
        root = constraints.deflate_root(spectrum.root(values))
        K = root @ root.T
        fitted = (2 * K - position) * self.mobility + self.anchor
        if len(constraints):
            self.prices = constraints.settle(
                self.couplings, constraints.excess(fitted), self.prices
            )
            fitted -= self.mobility * constraints.combine(self.step * self.prices)
        fitted -= K
        return Iterate(position, fitted, K, values, root if len(constraints) else None)

    def _restart(self, iterate: Iterate) -> Matrix | None:
        self.stage_length += 1
        if self.fill.bias(self.model, self.strength) > self.negligible:
            position = self._fade(iterate)
        else:
            position = self._balance(iterate)
        if iterate.needs_double:
            self.precision = np.float64
        if position is None and iterate.position.dtype == self.precision:
            return None
        self._set_fit()
        return (iterate.position if position is None else position).astype(self.precision)

    def _fade(self, iterate: Iterate) -> Matrix | None:
        """Weaken the fill once the iterate has caught up with the path."""
        pushed = length(iterate.kernel - iterate.position)
        settled = iterate.distance <= min(0.03, math.sqrt(self.tol) / 2) * pushed
        if not settled and self.stage_length < LONGEST_STAGE:
            return None
        # If the data can be fitted exactly, the multiplier fades too, and the step must grow.
        spread = self.fill.spread(iterate.kernel, iterate.values)
        growth = min(max(spread / (pushed + 1e-300), 1 / FADE), FADE)
        self.step = max(self.step * growth, self.least_step)
        self.strength, self.stage_length, self.earlier = self.strength / FADE, 0, None
        return iterate.position + iterate.residual

    def _balance(self, iterate: Iterate) -> Matrix | None:
        """Change the step so that the kernel and its scaled multiplier travel equally far."""
        if self.stage_length % RETUNE_EVERY != 2:
            return None
        K, push = iterate.kernel, iterate.kernel - iterate.position
        earlier, self.earlier = self.earlier, (K, push)
        if earlier is None:
            return None
        ratio = (length(K - earlier[0]) + 1e-300) / (length(push - earlier[1]) + 1e-300)
        factor = min(max(ratio**0.5, 0.1), 10)
        if 2 / 3 < factor < 3 / 2 or not 1e-12 < factor * self.step / self.least_step < 1e12:
            return None
        self.step *= factor
        push *= factor
        return K - push
