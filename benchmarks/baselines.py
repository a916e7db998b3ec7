"""The fastest known ways to fit MKL without kernelopt: loops around scikit-learn's SVC.

Each stops on the same duality gap as kernelopt, and returns its point for the judge to confirm.
They are given the bank as one array, so that BLAS reads it on all cores, and check nothing.
"""

import time
from contextlib import suppress

import numpy as np
import scipy.optimize
import sklearn
from sklearn.svm import SVC

from kernelopt.native.box import Hinge


class Finished(Exception):
    """Ends SciPy's iteration from inside the objective."""


class SVMOracle:
    """Solves the SVM for given weights, and keeps the point and its duality gap."""

    def __init__(self, bank, y, C, p, svm_tol):
        self.bank, self.y = bank, y
        self.dual_norm = np.inf if p == 1 else p / (p - 1)
        self.box = Hinge.of(y, np.full(len(y), float(C)))
        self.svm = SVC(C=C, kernel="precomputed", tol=svm_tol, cache_size=2000)
        self.solves = 0

    def __call__(self, weights):
        count, size, _ = self.bank.shape
        used = np.flatnonzero(weights > 1e-12)
        if len(used) < count / 8:
            K = sum(weights[i] * self.bank[i] for i in used)
        else:
            K = np.tensordot(weights, self.bank, 1)
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            self.svm.fit(K, self.y)
        u = np.zeros(size)
        u[self.svm.support_] = self.svm.dual_coef_[0]
        outputs = (self.bank.reshape(-1, size) @ u).reshape(count, size)
        forms = np.maximum(outputs @ u, 0)
        upper = self.box.fit(weights @ outputs, weights @ forms / 2).value
        lower = self.y @ u - np.linalg.norm(forms, self.dual_norm) / 2
        self.gap = (upper - lower) / max(abs(upper), abs(lower))
        self.point = {"alpha": np.abs(u), "weights": weights.copy()}
        self.solves += 1
        return self.y @ u - weights @ forms / 2, forms


def slsqp_loop(bank, y, C, tol, svm_tol, seconds):
    """L1 MKL by SciPy's SLSQP on the simplex, with the objective scaled to start at 1."""
    oracle, count, first = SVMOracle(bank, y, C, 1, svm_tol), len(bank), []
    deadline = time.perf_counter() + seconds

    def objective(weights):
        value, forms = oracle(weights)
        if oracle.gap <= tol or time.perf_counter() > deadline:
            raise Finished
        first.append(value)
        return value / first[0], -forms / (2 * first[0])

    with suppress(Finished):
        scipy.optimize.minimize(
            objective,
            np.full(count, 1 / count),
            jac=True,
            method="SLSQP",
            bounds=[(0, None)] * count,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
            options={"maxiter": 2000, "ftol": 1e-14},
        )
    return oracle


def closed_form_loop(bank, y, C, p, tol, svm_tol):
    """Lp MKL by alternating the SVM with the weight update of Kloft and others (2011)."""
    oracle = SVMOracle(bank, y, C, p, svm_tol)
    weights = np.full(len(bank), len(bank) ** (-1 / p))
    for _ in range(200):
        _, forms = oracle(weights)
        if oracle.gap <= tol:
            break
        weights = (weights**2 * forms) ** (1 / (p + 1))
        weights /= np.linalg.norm(weights, p)
    return oracle
