"""The classic small kernel algorithms, model selection and active learning."""

from kernelopt.learning.active import ActiveLearner
from kernelopt.learning.held_out import HeldOut, leave_one_out, leave_one_out_bound
from kernelopt.learning.linear import LinearSVC
from kernelopt.learning.nearest_mean import NearestMean
from kernelopt.learning.paths import solve_path
from kernelopt.learning.pca import KernelPCA
from kernelopt.learning.perceptrons import KernelAdatron, KernelMinover, KernelPerceptron
from kernelopt.learning.selection import BoundSearch, errors_by_feature_count, search_by_bound
from kernelopt.learning.virtual import VirtualSVC

__all__ = [
    "ActiveLearner",
    "BoundSearch",
    "HeldOut",
    "KernelAdatron",
    "KernelMinover",
    "KernelPCA",
    "KernelPerceptron",
    "LinearSVC",
    "NearestMean",
    "VirtualSVC",
    "errors_by_feature_count",
    "leave_one_out",
    "leave_one_out_bound",
    "search_by_bound",
    "solve_path",
]
