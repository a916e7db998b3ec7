"""Pieces of CVXPY models that several formulations share."""

from fractions import Fraction

import cvxpy as cp
import numpy as np

from kernelopt.core import psd
from kernelopt.core.data import Data
from kernelopt.core.memory import require_memory
from kernelopt.core.stored import StoredGram
from kernelopt.core.typing import Matrix, Vector


def sample_costs(data: Data, C: float) -> Vector:
    """The price of a unit of slack for each sample: C times its weight."""
    return np.where(data.sample_weight > 0, C, 0.0) * data.sample_weight


def hinge(
    data: Data, C: float, outputs: cp.Expression
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The hinge loss of outputs + intercept, with its slack variables and constraints.

    The margin's multiplier is named "alpha". Slacks are written out because CVXPY's `pos` can
    give HiGHS wrong bounds on them.
    """
    intercept = cp.Variable(name="intercept")
    margins = cp.multiply(data.y, outputs + intercept)
    if np.isinf(C):
        counted = data.sample_weight > 0
        return cp.Constant(0.0), [(cp.multiply(counted, margins) >= counted).set_label("alpha")]
    slack = cp.Variable(data.labelled, nonneg=True)
    return sample_costs(data, C) @ slack, [(margins >= 1 - slack).set_label("alpha")]


def dual_box(data: Data, C: float) -> tuple[cp.Variable, cp.Expression, list[cp.Constraint]]:
    """Return alpha, u = y * alpha, and the constraints 0 <= alpha <= C and sum(u) = 0."""
    alpha = cp.Variable(data.labelled, name="alpha", nonneg=True)
    costs = sample_costs(data, C)
    capped = np.flatnonzero(np.isfinite(costs))
    constraints: list[cp.Constraint] = [data.y @ alpha == 0]
    if len(capped):
        constraints.append(alpha[capped] <= costs[capped])
    return alpha, cp.multiply(data.y, alpha), constraints


def factors(data: Data) -> list[Matrix]:
    """For each kernel, L with L L' equal to the kernel on the labelled samples."""
    # Refuse before factorising, which can take minutes. If a principal block has full rank, the
    # matrix is taken to have it too. Solvers need about 280 bytes for each entry of the factors.
    size, needed = data.size, 0.0
    sample = np.arange(0, size, -(-size // 500))
    if 280.0 * len(data.grams) * size**2 > 1e9:
        for gram in data.grams:
            if (features := gram.features()) is not None and features.shape[1] <= size:
                needed += 280.0 * np.count_nonzero(features)
                continue
            rank = psd.factor(StoredGram(gram.block(sample, sample))).shape[1]
            needed += 280.0 * size * (rank if rank < len(sample) else size)
            require_memory(32.0 * size**2, f"Factorising a kernel matrix of order {size:,}")
    require_memory(needed, "A CVXPY model of these kernels")
    psd.check_each(data.grams)
    return [psd.factor(gram)[: data.labelled] for gram in data.grams]


def feature_weights(roots: list[Matrix]) -> tuple[list[cp.Variable], cp.Expression]:
    """One variable w_i for each factor L_i, and the outputs sum_i L_i w_i."""
    w = [cp.Variable(L.shape[1], name=f"w{i}") for i, L in enumerate(roots)]
    return w, np.hstack(roots) @ cp.hstack(w)


def weighted_svm(
    data: Data, C: float, weights: cp.Expression
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """The SVM's cost on the kernel sum_i weights_i K_i, jointly convex in the weights."""
    w, outputs = feature_weights(factors(data))
    loss, margins = hinge(data, C, outputs)
    # Bounds on the ratios keep 0 / 0 out of the objective's value.
    ratios = cp.Variable(len(w))
    cones = cp.hstack([cp.quad_over_lin(w_i, weights[i]) for i, w_i in enumerate(w)]) <= ratios
    return cp.sum(ratios) / 2 + loss, [cones, *margins]


def p_norm(x: cp.Expression, p: float) -> cp.Expression:
    """|x|_p by second-order cones where they are exact and few, and by power cones otherwise."""
    simple = p == np.inf or float(Fraction(p).limit_denominator(8)) == p <= 16
    return cp.pnorm(x, p, approx=simple)  # type: ignore[arg-type]  # CVXPY takes any real p.
