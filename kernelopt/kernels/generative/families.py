"""Exponential families, whose scores are their centred sufficient statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.typing import Mask, Matrix, Vector
from kernelopt.kernels.generative.rows import as_rows


class Family(NamedTuple):
    statistics: Callable[[Matrix], list[Matrix]]
    allows: Callable[[Matrix], Mask]
    support: str


FAMILIES = {
    "gaussian": Family(lambda x: [x, x**2], np.isfinite, "finite"),
    "bernoulli": Family(lambda x: [x], lambda x: (x == 0) | (x == 1), "0 or 1"),
    "poisson": Family(lambda x: [x], lambda x: x >= 0, "at least 0"),
    "exponential": Family(lambda x: [x], lambda x: x >= 0, "at least 0"),
    "gamma": Family(lambda x: [x, np.log(x)], lambda x: x > 0, "above 0"),
    "beta": Family(lambda x: [np.log(x), np.log1p(-x)], lambda x: (x > 0) & (x < 1), "in (0, 1)"),
}


@dataclass(frozen=True)
class ExponentialFamily:
    """log P(x) = theta's(x) - Psi(theta), whose score is s(x) - E[s].

    At the most likely theta, E[s] is the mean of s over the data, so that mean is the whole fit.

    Parameters
    ----------
    statistics
        A function from samples to s, one row a sample. Or the distribution of each feature,
        independently: "gaussian", "bernoulli", "poisson", "exponential", "gamma" or "beta".
    """

    statistics: str | Callable[[Any], Any] = "gaussian"

    def __post_init__(self) -> None:
        if not callable(self.statistics) and self.statistics not in list(FAMILIES):
            raise InputError(
                f"statistics must be a function or one of {list(FAMILIES)}; "
                f"got {self.statistics!r}."
            )

    def fit(self, X: Any) -> "TrainedFamily":
        """Return the member of the family under which the samples are most likely."""
        values = self.evaluate(X)
        # Measured from the first sample, a constant statistic gets a score of exactly 0.
        return TrainedFamily(self, values[0] + (values - values[0]).mean(axis=0))

    def evaluate(self, X: Any) -> Matrix:
        """Return s(x), one row a sample."""
        if callable(self.statistics):
            return as_rows("The statistics", self.statistics(X))
        family, rows = FAMILIES[self.statistics], as_rows("X", X)
        if not (allowed := family.allows(rows)).all():
            position = np.argwhere(~allowed)[0].tolist()
            raise InputError(
                f"X holds {rows[*position]:g} at position {position}, but {self.statistics} "
                f"values are {family.support}. Choose another family, or transform the values."
            )
        return np.hstack(family.statistics(rows))

    def __repr__(self) -> str:
        return f"ExponentialFamily({getattr(self.statistics, '__name__', repr(self.statistics))})"


@dataclass(frozen=True, eq=False)
class TrainedFamily:
    """One member of an exponential family, known by the mean of its statistics."""

    family: ExponentialFamily
    mean: Vector

    def fisher_scores(self, X: Any) -> Matrix:
        values = self.family.evaluate(X)
        if values.shape[1] != len(self.mean):
            raise InputError(
                f"The new samples have {values.shape[1]} statistics, but the training samples "
                f"have {len(self.mean)}. Pass the same columns, in the same order."
            )
        return values - self.mean

    def __repr__(self) -> str:
        return f"{self.family!r}.fit(...)"
