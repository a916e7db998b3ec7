"""Kernels: `kernel(X, Z)` returns a matrix, and `kernel.gram(X)` a lazy one."""

from kernelopt.kernels.algebra import Exp, Power, Product, Shifted, Sum, Weighted
from kernelopt.kernels.banks import median_gamma, per_feature, per_view, scale, widths
from kernelopt.kernels.base import Kernel
from kernelopt.kernels.conformance import check_kernel
from kernelopt.kernels.custom import Function, Precomputed
from kernelopt.kernels.feature_space import (
    SpectrumReport,
    combination_norm,
    distances_to_mean,
    feature_distances,
    kernel_alignment,
    spectrum_report,
    target_alignment,
)
from kernelopt.kernels.fitted import Centered, Normalized, Scaled
from kernelopt.kernels.radial import RBF, ChiSquared, UnsquaredRBF
from kernelopt.kernels.sharing import grams, matrices
from kernelopt.kernels.vectors import Exponential, Linear, Polynomial, Tanimoto
from kernelopt.kernels.views import OnColumns, take

__all__ = [
    "RBF",
    "Centered",
    "ChiSquared",
    "Exp",
    "Exponential",
    "Function",
    "Kernel",
    "Linear",
    "Normalized",
    "OnColumns",
    "Polynomial",
    "Power",
    "Precomputed",
    "Product",
    "Scaled",
    "Shifted",
    "SpectrumReport",
    "Sum",
    "Tanimoto",
    "UnsquaredRBF",
    "Weighted",
    "check_kernel",
    "combination_norm",
    "distances_to_mean",
    "feature_distances",
    "grams",
    "kernel_alignment",
    "matrices",
    "median_gamma",
    "per_feature",
    "per_view",
    "scale",
    "spectrum_report",
    "take",
    "target_alignment",
    "widths",
]
