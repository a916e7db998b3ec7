"""The sets in which a kernel is learned, and Euclidean projections on them.

A member of a set is given by its coordinates: the matrix itself, or its eigenvalues if the
eigenvectors are fixed.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from kernelopt.core.spectrum import Spectrum, decompose, eigenvalue_floor, make_psd
from kernelopt.core.typing import Matrix, Vector
from kernelopt.native.rank_one import update_rank_one


@dataclass(frozen=True, eq=False)
class Projection:
    """The member K of a set that is nearest to centre + pull u u'.

    Attributes
    ----------
    outputs
        K u, which takes quadratic time. The other two take cubic time, so they come on demand.
    curvature
        A matrix near the derivative of K u by u.
    """

    outputs: Vector
    coordinates: Callable[[], Matrix]
    curvature: Callable[[], Matrix]


class KernelSet(ABC):
    """PSD matrices with a given trace, or with any trace if that is None."""

    trace: float | None

    def level(self, values: Vector) -> float:
        """The number to take from each eigenvalue so that those still positive have the trace."""
        if self.trace is None:
            return 0.0
        falling = np.sort(values)[::-1]
        return float(((falling.cumsum() - self.trace) / np.arange(1, len(values) + 1)).max())

    def shrink(self, values: Vector) -> Vector:
        return (values - self.level(values)).clip(min=0.0)

    @abstractmethod
    def spectrum(self, coordinates: Matrix) -> Spectrum:
        """The eigenvalues and eigenvectors at any coordinates."""

    @abstractmethod
    def from_spectrum(self, spectrum: Spectrum, values: Vector) -> Matrix:
        """The coordinates of the matrix with these eigenvalues in place of the spectrum's."""

    @abstractmethod
    def outer(self, u: Vector) -> Matrix:
        """The coordinates of u u'."""

    @abstractmethod
    def matrix(self, coordinates: Matrix) -> Matrix:
        """The member at these coordinates."""

    @abstractmethod
    def project(self, centre: Spectrum, u: Vector, pull: float) -> Projection:
        """Find the member nearest to centre + pull u u'."""

    @abstractmethod
    def repair(self, coordinates: Matrix) -> Matrix:
        """Return a member near any coordinates."""

    @abstractmethod
    def lowest(self, direction: Matrix) -> float:
        """The least inner product with a member. Destroys the direction."""


@dataclass(frozen=True, eq=False)
class Spectrahedron(KernelSet):
    """All PSD matrices of the trace. Without one, the PSD cone."""

    trace: float | None

    def spectrum(self, coordinates: Matrix) -> Spectrum:
        return decompose(coordinates)

    def from_spectrum(self, spectrum: Spectrum, values: Vector) -> Matrix:
        return spectrum.with_values(values)

    def outer(self, u: Vector) -> Matrix:
        return np.outer(u, u)

    def matrix(self, coordinates: Matrix) -> Matrix:
        return coordinates

    def project(self, centre: Spectrum, u: Vector, pull: float) -> Projection:
        basis = centre.vectors
        z = (u.astype(basis.dtype) @ basis).astype(np.float64)
        values, rotation = update_rank_one(centre.values, z * pull**0.5, self.level(centre.values))
        values = self.shrink(values)
        outputs = basis @ ((values * (rotation @ z)) @ rotation).astype(basis.dtype)

        @cache
        def kernel() -> Matrix:
            root = basis @ rotation.T.astype(basis.dtype, copy=False)
            root *= np.sqrt(values).astype(basis.dtype)
            return np.asarray(root @ root.T)

        return Projection(outputs.astype(np.float64), kernel, kernel)

    def repair(self, coordinates: Matrix) -> Matrix:
        K = make_psd(coordinates)
        if self.trace is not None:
            K = K if K.trace() > 0 else np.eye(len(K))
            K *= self.trace / K.trace()
        return K

    def lowest(self, direction: Matrix) -> float:
        assert self.trace is not None, "The cone has no least inner product."
        return self.trace * eigenvalue_floor(direction)


@dataclass(frozen=True, eq=False)
class Eigenbasis(KernelSet):
    """The PSD matrices of the trace whose eigenvectors are the columns of `basis`."""

    trace: float
    basis: Matrix

    def spectrum(self, coordinates: Matrix) -> Spectrum:
        return Spectrum(coordinates, self.basis)

    def from_spectrum(self, spectrum: Spectrum, values: Vector) -> Matrix:
        return values

    def outer(self, u: Vector) -> Matrix:
        return np.square(u @ self.basis)

    def matrix(self, coordinates: Matrix) -> Matrix:
        return self.spectrum(coordinates).with_values(coordinates)

    def project(self, centre: Spectrum, u: Vector, pull: float) -> Projection:
        z = u @ self.basis
        values = self.shrink(centre.values + pull * z**2)
        return Projection(
            self.basis @ (values * z),
            lambda: values,
            lambda: self.matrix(values + 2 * pull * z**2 * (values > 0)),
        )

    def repair(self, coordinates: Matrix) -> Matrix:
        values = self.shrink(np.nan_to_num(coordinates, posinf=0.0, neginf=0.0))
        values = values + (not values.any())
        return values * (self.trace / float(values.sum()))

    def lowest(self, direction: Matrix) -> float:
        return self.trace * float(direction.min())
