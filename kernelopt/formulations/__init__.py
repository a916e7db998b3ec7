"""The formulations. Each is a dataclass of hyperparameters that builds a CVXPY problem."""

from kernelopt.formulations.lp import LPClassifier, LPOneClass
from kernelopt.formulations.mkl_hierarchical import HierarchicalMKL
from kernelopt.formulations.mkl_norm import LpMKL, SimplexMKL
from kernelopt.formulations.mkl_sdp import MKLSDP
from kernelopt.formulations.mkl_trace import MKLQCQP, MKLSOCP, BlockL1MKL
from kernelopt.formulations.one_class import SVDD, MKLOneClass, OneClass
from kernelopt.formulations.regression import EpsilonSVR, MKLRegression
from kernelopt.formulations.svm import SVMDual, SVMPrimal

__all__ = [
    "MKLQCQP",
    "MKLSDP",
    "MKLSOCP",
    "SVDD",
    "BlockL1MKL",
    "EpsilonSVR",
    "HierarchicalMKL",
    "LPClassifier",
    "LPOneClass",
    "LpMKL",
    "MKLOneClass",
    "MKLRegression",
    "OneClass",
    "SVMDual",
    "SVMPrimal",
    "SimplexMKL",
]
