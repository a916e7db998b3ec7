"""Normalising, scaling and centring: statistics of the training set, applied to any sample."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelopt.core.checks import check_choice
from kernelopt.core.errors import InputError
from kernelopt.core.typing import Indices, Matrix, Vector
from kernelopt.kernels.algebra import Wrapper, bracketed, doubles
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.lazy import checked_diagonal
from kernelopt.kernels.points import Points
from kernelopt.kernels.tiles import Samples
from kernelopt.kernels.vectors import Linear

# A difference this small, relative to its terms, is rounding error.
ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Stretched:
    """Samples, each with the factor that multiplies its feature vector, and its new k(x, x)."""

    inner: Samples
    factors: Vector
    diagonal: Vector
    scale: float = 1.0

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, index: slice | Indices) -> "Stretched":
        return Stretched(self.inner[index], self.factors[index], self.diagonal[index], self.scale)


class Stretching(Wrapper):
    """f(x) k(x, z) f(z), for some factors f."""

    @abstractmethod
    def stretch(self, inner: Samples, diagonal: Vector, training: Stretched | None) -> Stretched:
        """Find the factors for samples that the wrapped kernel has prepared."""

    def prepare(self, X: Any, training: Stretched | None = None) -> Stretched:
        inner = self.kernel.prepare(X, None if training is None else training.inner)
        return self.stretch(inner, checked_diagonal(self.kernel, inner), training)

    def block(self, left: Stretched, right: Stretched) -> Matrix:
        values = doubles(self.kernel.block(left.inner, right.inner))
        values *= left.factors[:, None]
        values *= right.factors
        return values

    def diagonal(self, samples: Stretched) -> Vector:
        return samples.diagonal

    def multiply(self, left: Stretched, right: Stretched, coef: Vector) -> Vector:
        return left.factors * self.kernel.multiply(left.inner, right.inner, right.factors * coef)

    def features(self, samples: Stretched) -> Matrix | None:
        features = self.kernel.features(samples.inner)
        return None if features is None else samples.factors[:, None] * features


class Normalized(Stretching):
    """k(x, z) / sqrt(k(x, x) k(z, z)), the cosine in feature space.

    A sample with k(x, x) = 0 has no direction. Its values are all 0, even with itself.
    """

    def stretch(self, inner: Samples, diagonal: Vector, training: Stretched | None) -> Stretched:
        if diagonal.min() < 0:
            raise InputError(
                f"{self.kernel!r} cannot be normalised: k(x, x) = {diagonal.min():.4g} at sample "
                f"{diagonal.argmin()}, and a length cannot be negative. Use it as it is."
            )
        factors = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
        return Stretched(inner, factors, doubles(diagonal > 0))

    def __repr__(self) -> str:
        return f"{bracketed(self.kernel)}.normalized()"


@dataclass(repr=False)
class Scaled(Stretching):
    """k(x, z) / s, for one number s that measures the training set in feature space.

    Parameters
    ----------
    by
        "trace": s is the mean of k(x, x), so the trace becomes the number of samples.
        "variance": s is the mean squared distance to the mean. Where s is 0, k is left as it is.
    """

    by: str = "trace"

    def __post_init__(self) -> None:
        check_choice("by", self.by, ["trace", "variance"])

    def stretch(self, inner: Samples, diagonal: Vector, training: Stretched | None) -> Stretched:
        scale = self._measure(inner, diagonal) if training is None else training.scale
        return Stretched(inner, np.full(len(inner), scale**-0.5), diagonal / scale, scale)

    def _measure(self, inner: Samples, diagonal: Vector) -> float:
        scale = diagonal.mean()
        if self.by == "variance":
            scale -= _means(self.kernel, inner, inner).mean()
        noise = ROUNDING * np.abs(diagonal).mean()
        if scale < -noise:
            raise InputError(
                f"{self.kernel!r} cannot be scaled: its {self.by} is negative, so it is not a "
                "kernel. Multiply it by a number instead."
            )
        return float(scale) if scale > noise else 1.0

    def __repr__(self) -> str:
        return f"{bracketed(self.kernel)}.scaled({'' if self.by == 'trace' else repr(self.by)})"


@dataclass(frozen=True, eq=False)
class Moved:
    """Samples, placed relative to the mean of a training set. Any selection keeps that set.

    Attributes
    ----------
    offsets
        The mean of k(x, t) over the training samples t, less half of `grand_mean`.
    constant
        Whether these are training samples that all lie on their mean, to within rounding.
    grand_mean, typical
        The mean of k(s, t), and of |k(t, t)|, over the training samples.
    """

    inner: Samples
    offsets: Vector
    diagonal: Vector
    constant: bool
    training: Samples
    grand_mean: float
    typical: float

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: slice | Indices) -> "Moved":
        inner, offsets, diagonal = self.inner[index], self.offsets[index], self.diagonal[index]
        return replace(self, inner=inner, offsets=offsets, diagonal=diagonal)


class Centered(Wrapper):
    """<phi(x) - mean, phi(z) - mean>, where the mean is that of the training features."""

    def prepare(self, X: Any, training: Moved | None = None) -> Moved:
        inner = self._prepare_inner(X, None if training is None else training.training)
        uncentred = checked_diagonal(self.kernel, inner)
        reference = inner if training is None else training.training
        means = _means(self.kernel, inner, reference)
        grand_mean = float(means.mean()) if training is None else training.grand_mean
        offsets = means - grand_mean / 2
        diagonal = uncentred - 2 * offsets
        # Rounding leaves a sample on the mean a tiny length, which normalising would magnify.
        typical = float(np.abs(uncentred).mean()) if training is None else training.typical
        diagonal[np.abs(diagonal) <= ROUNDING * (np.abs(uncentred) + ROUNDING * typical)] = 0.0
        constant = training is None and self.is_psd and not diagonal.any()
        return Moved(inner, offsets, diagonal, constant, reference, grand_mean, typical)

    def _prepare_inner(self, X: Any, training: Samples | None) -> Samples:
        if type(self.kernel) is not Linear:
            return self.kernel.prepare(X, training)
        # Moving the points first gives the same kernel, and loses no digits far from the origin.
        self.refuse_views(X)
        return Points.of(X, training, centre=True)

    def block(self, left: Moved, right: Moved) -> Matrix:
        if left.constant or right.constant:
            return np.zeros((len(left), len(right)))
        values = doubles(self.kernel.block(left.inner, right.inner))
        values -= left.offsets[:, None]
        values -= right.offsets
        return values

    def diagonal(self, samples: Moved) -> Vector:
        return samples.diagonal

    def multiply(self, left: Moved, right: Moved, coef: Vector) -> Vector:
        if left.constant or right.constant:
            return np.zeros(len(left))
        product = self.kernel.multiply(left.inner, right.inner, coef)
        return np.asarray(product - left.offsets * coef.sum() - right.offsets @ coef)

    def features(self, samples: Moved) -> Matrix | None:
        features, training = map(self.kernel.features, (samples.inner, samples.training))
        if features is None or training is None or samples.constant:
            return None
        return np.asarray(features - training.mean(axis=0))

    def __repr__(self) -> str:
        return f"{bracketed(self.kernel)}.centered()"


def _means(kernel: Kernel, samples: Samples, training: Samples) -> Vector:
    return kernel.multiply(samples, training, np.full(len(training), 1 / len(training)))
