"""Kernels: `kernel(X, Z)` returns a matrix, and `kernel.gram(X)` a lazy one."""

from kernelopt.kernels.base import Kernel
from kernelopt.kernels.vectors import RBF, Linear, Polynomial

__all__ = ["RBF", "Kernel", "Linear", "Polynomial"]
