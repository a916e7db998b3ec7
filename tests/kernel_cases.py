"""Samples and user-written kernels that the tests of the kernel algebra share."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kernelopt import kernels as kn


@dataclass
class Overlap(kn.Kernel):
    """A user's kernel on vectors, with nothing but `block`."""

    cap: float = 10.0

    def block(self, left, right):
        return np.minimum(np.minimum(abs(left)[:, None], abs(right)), self.cap).sum(axis=2)


class CommonLetters(kn.Kernel):
    """A user's kernel on strings: not a dataclass, and counting in integers."""

    def block(self, left, right):
        return np.array([[len(set(x) & set(z)) for z in right] for x in left])


def table(size, width=4, seed=0):
    return np.random.default_rng(seed).standard_normal((size, width))


def small_tables(least=-3):
    """Quarters, so that duplicates, zero rows and constant columns all come up."""
    quarters = arrays(int, st.tuples(st.integers(1, 9), st.just(3)), elements=st.integers(least, 6))
    return quarters.map(lambda values: values / 4)


def close(found, expected, tolerance=1e-11):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def centred(cross, training):
    """Centre values against a training set, as the textbook does."""
    return cross - cross.mean(axis=1, keepdims=True) - training.mean(axis=0) + training.mean()
