"""MKL with weights of either sign: eigenvector cuts beside SCS."""

import warnings
from functools import partial
from pathlib import Path

import kernelopt as ko
from benchmarks.lp import generated, magic
from benchmarks.timing import main, print_table, race
from kernelopt import formulations as F
from kernelopt import kernels as kn

BANK = [kn.RBF(0.05), kn.RBF(0.3), kn.Linear()]
# Too loose for a gap of 1e-4, so SCS's time here is less than it needs for that gap.
SCS_EPS = 1e-3


def runner(source, folder: Path, size: int, backend: str, **options):
    X, y = source(folder, size)
    K, formulation = [kernel(X) for kernel in BANK], F.MKLSDP(nonneg=False)
    return lambda: ko.solve(formulation, ko.Data(K, y), backend, options=options, progress=False)


def beside_scs(source, folder: Path) -> None:
    runs = {("scs", 200): runner(source, folder, 200, "scs", eps_abs=SCS_EPS, eps_rel=SCS_EPS)}
    runs |= {("cuts", size): runner(source, folder, size, "cuts") for size in (200, 700, 1500)}
    runs["cuts", 200]()  # Loads the compiled code.
    with warnings.catch_warnings(action="ignore", category=ko.NotCertifiedWarning):
        timings = race(runs)

    def rows():
        for key, timing in timings.items():
            found = timing.result
            bounds = f"{found.lower:.4f}", f"{found.upper:.4f}", found.gap
            yield source.__name__, *key, timing.seconds, found.iterations, *bounds

    header = "Data", "Back end", "Samples", "Seconds", "Iterations", "Lower", "Upper", "Gap"
    print_table(header, rows())


if __name__ == "__main__":
    main({source.__name__: partial(beside_scs, source) for source in (magic, generated)}, __doc__)
