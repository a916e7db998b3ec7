"""Normalising, scaling and centring: statistics of the training set, applied to any sample."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernelopt.core.errors import InputError
from kernelopt.core.typing import Indices, Mask, Matrix, Vector
from kernelopt.kernels.algebra import Wrapper, bracketed, doubles
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.lazy import checked_diagonal
from kernelopt.kernels.tiles import Samples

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
        if self.by not in ("trace", "variance"):
            raise InputError(f"by must be 'trace' or 'variance'; got {self.by!r}.")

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
    at_mean
        Which samples lie on the mean, to within rounding.
    """

    inner: Samples
    offsets: Vector
    diagonal: Vector
    at_mean: Mask
    training: Samples
    grand_mean: float

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: slice | Indices) -> "Moved":
        selected = ("inner", "offsets", "diagonal", "at_mean")
        return replace(self, **{name: getattr(self, name)[index] for name in selected})


class Centered(Wrapper):
    """<phi(x) - mean, phi(z) - mean>, where the mean is that of the training features."""

    def prepare(self, X: Any, training: Moved | None = None) -> Moved:
        inner = self.kernel.prepare(X, None if training is None else training.training)
        uncentred = checked_diagonal(self.kernel, inner)
        reference = inner if training is None else training.training
        means = _means(self.kernel, inner, reference)
        grand_mean = float(means.mean()) if training is None else training.grand_mean
        offsets = means - grand_mean / 2
        diagonal = uncentred - 2 * offsets
        # Rounding would leave such a sample a tiny length of either sign, for others to magnify.
        at_mean = np.abs(diagonal) <= ROUNDING * np.abs(uncentred)
        diagonal[at_mean] = 0.0
        at_mean &= self.is_psd  # Only then does length 0 make a sample's other values 0.
        return Moved(inner, offsets, diagonal, at_mean, reference, grand_mean)

    def block(self, left: Moved, right: Moved) -> Matrix:
        values = doubles(self.kernel.block(left.inner, right.inner))
        values -= left.offsets[:, None]
        values -= right.offsets
        values[left.at_mean] = values[:, right.at_mean] = 0.0
        return values

    def diagonal(self, samples: Moved) -> Vector:
        return samples.diagonal

    def multiply(self, left: Moved, right: Moved, coef: Vector) -> Vector:
        coef = np.where(right.at_mean, 0.0, coef)
        product = self.kernel.multiply(left.inner, right.inner, coef)
        product = product - left.offsets * coef.sum() - right.offsets @ coef
        return np.where(left.at_mean, 0.0, product)

    def features(self, samples: Moved) -> Matrix | None:
        features, training = map(self.kernel.features, (samples.inner, samples.training))
        if features is None or training is None:
            return None
        return np.where(samples.at_mean[:, None], 0.0, features - training.mean(axis=0))

    def __repr__(self) -> str:
        return f"{bracketed(self.kernel)}.centered()"


def _means(kernel: Kernel, samples: Samples, training: Samples) -> Vector:
    return kernel.multiply(samples, training, np.full(len(training), 1 / len(training)))
