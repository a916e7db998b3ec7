"""Building a bank: a plain list of kernels, for MKL to weigh."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from kernelopt.core.checks import check_choice, check_number
from kernelopt.core.errors import InputError
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.points import column_names
from kernelopt.kernels.radial import RBF, Radial
from kernelopt.kernels.views import as_table

Kernels: TypeAlias = Kernel | Iterable[Kernel]

# The median is taken between this many samples, which fixes it to within a few per cent.
MEDIAN_SAMPLES = 500


def median_gamma(X: Any, kind: type[Radial] = RBF) -> float:
    """Return the gamma at which a typical pair of distinct samples has the value 1 / e.

    That is 1 over the median of the distances that are not 0; if all are 0, it is 1.
    """
    if not (isinstance(kind, type) and issubclass(kind, Radial)):
        raise InputError(f"kind must be the class RBF, UnsquaredRBF or ChiSquared; got {kind!r}.")
    kernel = kind()
    points = kernel.prepare(as_table(X))
    points = points[np.random.default_rng(0).permutation(len(points))[:MEDIAN_SAMPLES]]
    distances = kernel.distances(points, points)[np.triu_indices(len(points), 1)]
    return float(1 / np.median(distances[distances > 0])) if distances.any() else 1.0


def widths(X: Any, count: int = 7, ratio: float = 2.0, kind: type[Radial] = RBF) -> list[Kernel]:
    """Return kernels from wide to narrow, around the median distance in the training samples X.

    Each gamma is `ratio` times the one before, and their geometric mean is `median_gamma`.
    """
    check_number("count", count, at_least=1, whole=True)
    check_number("ratio", ratio, above=1)
    if count * np.log10(ratio) > 200:
        raise InputError(f"{count} widths at ratio {ratio} span over 200 decades; lower either.")
    middle = median_gamma(X, kind)
    return [kind(middle * float(ratio) ** (step - (count - 1) / 2)) for step in range(count)]


def per_feature(kernels: Kernels, X: Any) -> list[Kernel]:
    """Return each kernel on each column of X, column by column. Named columns go by name."""
    shape = np.shape(X)
    if len(shape) != 2:
        raise InputError(f"X must have shape (samples, features); got {shape}.")
    return per_view(kernels, column_names(X) or range(shape[1]))


def per_view(kernels: Mapping[Any, Kernels] | Kernels, views: Iterable[Any] = ()) -> list[Kernel]:
    """Return kernels on views, view by view.

    Parameters
    ----------
    kernels
        A dict from each view's name to its kernel or kernels; or, with `views`, the kernels that
        every view gets.
    views
        Anything that `.on` takes, once for each view. A dict of views gives its names.
    """
    if isinstance(kernels, Mapping):
        return [kernel.on(view) for view, each in kernels.items() for kernel in as_bank(each)]
    bank, views = as_bank(kernels), [views] if isinstance(views, str) else list(views)
    if not views:
        raise InputError("per_view needs views: per_view(kernels, names), or a dict of kernels.")
    return [kernel.on(view) for view in views for kernel in bank]


def scale(kernels: Kernels, by: str = "trace") -> list[Kernel]:
    """Bring kernels to one scale, so that their weights can be compared.

    Parameters
    ----------
    by
        "trace" or "variance", as in `Kernel.scaled`; or "diagonal", as in `Kernel.normalized`.
    """
    check_choice("by", by, ["trace", "variance", "diagonal"])
    return [k.normalized() if by == "diagonal" else k.scaled(by) for k in as_bank(kernels)]


def as_bank(kernels: Kernels) -> list[Kernel]:
    bank: list[Any] = list(kernels) if isinstance(kernels, Iterable) else [kernels]
    if not bank or not all(isinstance(kernel, Kernel) for kernel in bank):
        raise InputError(
            f"A bank is a list of one or more kernels, such as [RBF(), Linear()]; got {bank[:5]}."
        )
    return bank
