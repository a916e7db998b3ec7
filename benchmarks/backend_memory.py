"""Peak memory of the CVXPY back ends, beside the estimate that guards them. Linux only.

python -m benchmarks.backend_memory [BACKEND ...]
"""

import multiprocessing
import resource
import sys
import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import psutil

import kernelopt as ko
from kernelopt import formulations as F
from kernelopt import kernels as kn
from kernelopt.backends.dialects import DIALECTS
from kernelopt.backends.shape import Shape


@dataclass
class DenseLP(ko.Classifier):
    def build(self, data):
        coef = cp.Variable(data.size)
        loss = cp.sum(cp.pos(1 - cp.multiply(data.y, data.matrix @ coef)))
        return cp.Problem(cp.Minimize(cp.norm1(coef) + loss))


@dataclass
class NearestPSD(ko.Formulation):
    def build(self, data):
        K = cp.Variable((data.size, data.size), PSD=True)
        return cp.Problem(cp.Minimize(cp.sum(cp.abs(K - data.matrix + 0.1))))


QP_SOLVERS = ["clarabel", "scs", "osqp", "highs"]
CASES = [
    (F.SVMDual(), 1200, 1, QP_SOLVERS),
    (F.SVMPrimal(), 1200, 1, QP_SOLVERS),
    (DenseLP(), 1000, 1, QP_SOLVERS),
    (F.MKLSOCP(), 600, 5, ["clarabel", "scs"]),
    (F.SimplexMKL(), 600, 5, ["clarabel", "scs"]),
    (F.MKLSDP(), 70, 5, ["clarabel"]),
    (F.MKLSDP(), 300, 5, ["scs"]),
    (NearestPSD(), 300, 1, ["scs"]),
]


def make_data(size, kernels):
    X = np.random.default_rng(0).standard_normal((size, 10))
    return ko.Data([kn.RBF(gamma=0.1 * (i + 1))(X) for i in range(kernels)], X[:, 0] > 0)


def measure(formulation, size, kernels, backend):
    ko.solve(formulation, make_data(10, kernels), backend)
    data = make_data(size, kernels)
    before = psutil.Process().memory_info().rss
    ko.solve(formulation, data, backend, time_limit=1.0)  # The peak comes with the first step.
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    estimate = DIALECTS[backend].memory(Shape.of(formulation.build(data)))
    name = type(formulation).__name__
    print(f"| {name} | {size} | {kernels} | {backend} | {peak / 1e6:.0f} | {estimate / 1e6:.0f} |")


def main(wanted):
    warnings.simplefilter("ignore", ko.NotCertifiedWarning)
    ko.solve(F.SVMDual(), make_data(10, 1), "smo")
    print("| Problem | Samples | Kernels | Back end | Peak MB | Estimate MB |", flush=True)
    for *case, backends in CASES:
        for backend in (name for name in backends if name in wanted):
            child = multiprocessing.get_context("fork").Process(
                target=measure, args=(*case, backend)
            )
            child.start()
            child.join()


if __name__ == "__main__":
    main(sys.argv[1:] or QP_SOLVERS)
