"""MKL against the fastest known alternatives, at the same certified gap."""

import statistics
from functools import partial
from pathlib import Path

import numpy as np

import kernelopt as ko
from benchmarks import baselines, datasets
from benchmarks.timing import main, peak_megabytes, print_table, race
from kernelopt import formulations as F

TOL = 1e-4
# The SLSQP loop takes minutes with hundreds of kernels. Stopping it understates the ratio.
SLSQP_SECONDS = 5.0
CONIC_SECONDS = 30.0


def fit(formulation, bank, y, backend="auto", tol=TOL):
    """The whole public call, with the input checks and the certificate."""
    solution = ko.solve(formulation, ko.Data(bank, y), backend, tol=tol)
    assert solution.status == "certified", solution.message
    return solution


def against(formulation, bank, y, baseline, svm_tols):
    """Race a baseline, at each of its SVM's tolerances, and report it at its best."""
    fit(formulation, bank[:, :100, :100], y[:100])  # Loads the compiled code.
    runners = {tol: partial(baseline, tol=TOL, svm_tol=tol) for tol in svm_tols}
    timings = race({"ours": partial(fit, formulation, bank, y), **runners})
    ours = timings.pop("ours")
    peer = min(timings.values(), key=lambda timing: (timing.result.gap > TOL, timing.seconds))
    judged = formulation.certify(formulation.prepare(ko.Data(bank, y)), peer.result.point)
    assert max(judged.lower, ours.result.lower) <= min(judged.upper, ours.result.upper)
    memory = peak_megabytes(partial(fit, formulation, bank, y))
    cut = "over " if peer.result.gap > TOL else ""
    return (
        f"{len(y):,} x {len(bank)}",
        ours.seconds,
        ours.result.iterations,
        memory,
        f"{cut}{peer.seconds:.3g}",
        peer.result.solves,
        f"{judged.gap:.0e}",
        peer.seconds / ours.seconds,
    )


COLUMNS = ["Points x kernels", "Seconds", "SVMs", "MB", "Baseline", "SVMs", "Its gap", "Ratio"]


def l1(folder: Path) -> None:
    ratios = []

    def row(name, bank, y, C, seconds, svm_tols):
        baseline = partial(baselines.slsqp_loop, bank, y, C, seconds=seconds)
        cells = against(F.SimplexMKL(C), bank, y, baseline, svm_tols)
        ratios.append(cells[-1])
        return name, *cells

    def rows():
        for name in datasets.SIMPLEMKL_SETS:
            bank, y = datasets.simplemkl_bank(folder, name)
            yield row(
                name, bank, y, 100, SLSQP_SECONDS, [1e-3, 1e-5] if len(bank) < 200 else [1e-5]
            )
        for size in (1000, 3000):
            yield row("magic", *datasets.magic_bank(folder, size), 1, np.inf, [1e-3, 1e-5])

    print_table(["L1 MKL", *COLUMNS], rows())
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


def solves(folder: Path) -> None:
    def row(name):
        banks = (datasets.simplemkl_bank(folder, name, seed) for seed in range(20))
        counts = [fit(F.SimplexMKL(100), *bank, "mirror", 1e-2).iterations for bank in banks]
        return name, statistics.fmean(counts), max(counts)

    print_table(["Mirror descent", "Mean SVMs", "Most"], map(row, datasets.SIMPLEMKL_SETS))


def lp(folder: Path) -> None:
    def rows():
        for name, (bank, y), C in problems():
            for p in (4 / 3, 2):
                baseline = partial(baselines.closed_form_loop, bank, y, C, p)
                yield (
                    f"{name}, p = {p:.3g}",
                    *against(F.LpMKL(C, p), bank, y, baseline, [1e-3, 1e-5]),
                )

    def problems():
        for name in ("pima", "sonar"):
            yield name, datasets.simplemkl_bank(folder, name), 100
        for size in (1000, 3000):
            yield "magic", datasets.magic_bank(folder, size), 1

    print_table(["Lp MKL", *COLUMNS], rows())


def hierarchy(folder: Path) -> None:
    bank, y, views = datasets.mfeat_bank(folder)
    formulations = {"L1": F.SimplexMKL()}
    formulations |= {f"q = {q}": F.HierarchicalMKL(1, q, views) for q in (1, 2, np.inf)}
    timings = race({name: partial(fit, each, bank, y) for name, each in formulations.items()}, 5)
    print_table(
        ["mfeat", "Seconds", "Iterations", "Times L1"],
        (
            (name, timing.seconds, timing.result.iterations, timing.seconds / timings["L1"].seconds)
            for name, timing in timings.items()
        ),
    )


def conic(folder: Path) -> None:
    bank, y = datasets.magic_bank(folder, 500)

    def run(backend):
        return ko.solve(F.MKLSOCP(), ko.Data(bank, y), backend, time_limit=CONIC_SECONDS)

    for backend in ("auto", "scs", "clarabel"):
        fit(F.MKLSOCP(), bank[:, :30, :30], y[:30], backend)
    timings = race({"auto": partial(run, "auto")})
    timings |= race({name: partial(run, name) for name in ("scs", "clarabel")}, repeats=1)
    unit = timings["auto"].seconds
    print_table(
        ["500 x 50, MKLSOCP", "Status", "Seconds", "Times auto"],
        ((name, t.result.status, t.seconds, t.seconds / unit) for name, t in timings.items()),
    )


if __name__ == "__main__":
    main({job.__name__: job for job in (l1, solves, lp, hierarchy, conic)}, __doc__)
