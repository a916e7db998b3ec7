"""MKL with weights of either sign, by eigenvector cuts around SMO.

Each round takes a Newton step in the weights that respects the cuts so far, and along which every
plane so far promises to close part of the gap (a level method). If the combined kernel is not PSD
there, its lowest eigenvectors become cuts and the step is shortened. One SVM then adds a plane.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.optimize

from kernelopt.core.certificate import Certificate
from kernelopt.core.stored import StoredGram
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.block import whiten
from kernelopt.native.problem import Method, NativeProblem, Request
from kernelopt.native.signed_weights import RADIUS, SignedWeights, relax
from kernelopt.native.smo import SMO

# The share of the gap that a step must promise to close.
LEVEL = 0.2
EIGENVECTORS = 8
# For each weight: the steps tried within the subspace in one round, and the idle cuts remembered.
SUBSPACE_STEPS, IDLE_CUTS = 5, 30


@dataclass(frozen=True, eq=False)
class Trial:
    """The SVM at one position, with its plane and a root of its Hessian."""

    position: Vector
    u: Vector
    bounds: Certificate
    plane: Vector
    root: Matrix


@dataclass(frozen=True)
class SignedProblem(NativeProblem):
    signed: SignedWeights

    def methods(self) -> dict[str, Method]:
        return {"cuts": self.cuts}

    def cuts(self, request: Request) -> Iterator[Certificate]:
        """One iteration is one SVM, and at most one partial eigendecomposition."""
        signed, start = self.signed, request.start or {}
        u, _ = signed.machine.start(request.start)
        shares = signed.shares(np.asarray(start.get("weights", signed.caps), dtype=np.float64))
        bundle, gap = Bundle(signed), 1.0
        if "multiplier" in start:
            bundle.add_directions(np.asarray(start["multiplier"], dtype=np.float64).T)
            gap = request.tol
        while True:
            trial = self._solve_svm(shares, u, gap / 100, request.deadline)
            if trial.bounds.infeasible:
                yield trial.bounds
                return
            bundle.trials.append(trial)
            yield (bounds := bundle.certificate())
            u, gap = bundle.best.u, min(bounds.gap, 1.0)
            # Stay inside the cone, where the SVM is well posed, by what costs little of the gap.
            margin = gap / 100 * min(1.0, bundle.best.bounds.upper / bundle.trials[0].bounds.upper)
            margin = margin if margin > 0 else gap / 100
            shares, vectors = signed.pencil.pull_back(bundle.propose(margin), margin, EIGENVECTORS)
            bundle.add_directions(vectors)

    def _solve_svm(self, shares: Vector, u: Vector, tol: float, deadline: float) -> Trial:
        signed, machine, box = self.signed, self.signed.machine, self.signed.machine.box
        gram = StoredGram(signed.pencil.combine(signed.budget * shares))
        smo = SMO(gram, box, u, gram.dot(box.spread(u, gram.size), box.rows))
        smo.solve(tol, deadline)
        u = box.repair(smo.u)
        images = (signed.pencil.kernels @ box.spread(u, gram.size))[:, box.rows]
        outputs = np.zeros((len(signed.caps), len(u)))
        outputs[signed.caps > 0] = machine.bank.traces[signed.caps > 0, None] * images
        response = machine.respond(u, outputs)
        root: Matrix = np.zeros((0, signed.directions.shape[1]))
        if len(free := np.flatnonzero((box.low < u) & (u < box.high))) > 1:
            pulls = signed.budget * images[:, free].T @ signed.directions
            root = whiten(gram.block(box.rows[free], box.rows[free]), pulls)
        position = np.linalg.lstsq(signed.directions, shares - signed.pencil.even)[0]
        bounds = machine.bounds(response, response, signed.weights(shares))
        return Trial(position, u, bounds, signed.plane(u), root)


class Bundle:
    """The planes and cuts found so far, and the subspace that the cuts come from."""

    def __init__(self, signed: SignedWeights) -> None:
        self.signed = signed
        self.trials: list[Trial] = []
        self._basis = np.empty((0, signed.machine.bank.size))
        self._vectors, self._cuts = signed.cuts(self._basis)
        self._lower = 0.0

    @property
    def best(self) -> Trial:
        return min(reversed(self.trials), key=lambda trial: trial.bounds.upper)

    @property
    def _planes(self) -> Matrix:
        return np.array([trial.plane for trial in self.trials])

    def add_directions(self, vectors: Matrix) -> None:
        """Cut along these rows, and widen the subspace to hold them."""
        if len(vectors):
            vectors = self._add_cuts(vectors)
            self._basis = np.linalg.qr(np.vstack([self._basis, vectors]).T)[0].T

    def _add_cuts(self, vectors: Matrix) -> Matrix:
        vectors, cuts = self.signed.cuts(vectors)
        self._vectors, self._cuts = (
            np.vstack([self._vectors, vectors]),
            np.vstack([self._cuts, cuts]),
        )
        return vectors

    def certificate(self) -> Certificate:
        """The best predictor, with one u and the cuts that prove what all the planes do."""
        box, bounds = self.signed.machine.box, self.best.bounds
        bound = relax(self._planes, self._cuts)
        self._lower = max(self._lower, bound.lower)
        us = np.array([trial.u for trial in self.trials])
        u = bound.of_planes @ us
        # The mean of planes is the plane of the mean u, less the cuts along each deviation from it.
        deviations = [
            box.spread(each - u, self._basis.shape[1]) for each in us[bound.of_planes > 0]
        ]
        vectors = np.vstack([self._vectors[bound.of_cuts > 0], *deviations])
        kept = bound.of_cuts > 0
        kept[-IDLE_CUTS * (1 + self._cuts.shape[1]) :] = True
        self._vectors, self._cuts = self._vectors[kept], self._cuts[kept]
        point = {**bounds.point, "alpha": box.signs * u, "multiplier": vectors.T}
        return replace(bounds, point=point, lower=bound.lower)

    def propose(self, margin: float) -> Vector:
        """Return the next shares, after cutting off those that fail within the subspace."""
        signed, small = self.signed, self.signed.pencil.restrict(self._basis)
        for _ in range(SUBSPACE_STEPS * (1 + self._cuts.shape[1])):
            position = self._step()
            if position is None:
                self._lower = max(self._lower, relax(self._planes, self._cuts).lower)
                position = self._step()
            position = self.best.position if position is None else position
            shares = small.even + signed.directions @ position
            if not len(self._basis):
                break
            _, failing = small.pull_back(shares, -margin, EIGENVECTORS)
            if not len(failing):
                break
            self._add_cuts(failing @ self._basis)
        return shares

    def _step(self) -> Vector | None:
        """Minimise Newton's model at the best trial, below the level. None if nothing is."""
        best, planes = self.best, self._planes
        gradient, upper = best.plane[1:], best.bounds.upper
        if not (gradient.any() and math.isfinite(upper)):
            return best.position
        level = upper - LEVEL * (upper - self._lower)
        # Just enough damping to keep the step within the ball that holds all feasible positions.
        damping = np.sqrt(np.linalg.norm(gradient) / RADIUS) * np.eye(len(gradient))
        inverse = np.linalg.inv(np.linalg.qr(np.vstack([best.root, damping]), mode="r"))
        newton = best.position - inverse @ (gradient @ inverse)
        rows = np.vstack([-planes[:, 1:], self._cuts])
        limits = np.append(planes[:, 0] - level, -np.ones(len(self._cuts)))
        move = _shortest(rows @ inverse, limits - rows @ newton)
        return None if move is None else newton + inverse @ move


def _shortest(rows: Matrix, limits: Vector) -> Vector | None:
    """The shortest w with rows w >= limits, by Lawson and Hanson's reduction to least squares."""
    lengths = np.linalg.norm(rows, axis=1) + 1e-100
    scale = (limits / lengths).max()
    if scale <= 0:
        return np.zeros(rows.shape[1])
    system, target = np.vstack([rows.T, limits / scale]) / lengths, np.eye(rows.shape[1] + 1)[-1]
    multipliers, distance = scipy.optimize.nnls(system, target, maxiter=50 * len(rows))
    residual = system @ multipliers - target
    return np.asarray(-scale * residual[:-1] / residual[-1]) if distance > 1e-4 else None
