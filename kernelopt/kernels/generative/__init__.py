"""Kernels from probability models: the Fisher kernel, and the probability product kernel."""

from kernelopt.kernels.generative.families import ExponentialFamily
from kernelopt.kernels.generative.fisher import Fisher
from kernelopt.kernels.generative.hmm import HMM, TrainedHMM
from kernelopt.kernels.generative.probability_product import ProbabilityProduct
from kernelopt.kernels.generative.profile import ProfileHMM, TrainedProfileHMM

__all__ = [
    "HMM",
    "ExponentialFamily",
    "Fisher",
    "ProbabilityProduct",
    "ProfileHMM",
    "TrainedHMM",
    "TrainedProfileHMM",
]
