"""scikit-learn estimators for any formulation, kernel and back end."""

from kernelopt.estimators.classifier import KernelClassifier
from kernelopt.estimators.containers import Stack, Views
from kernelopt.estimators.svm import SVC

__all__ = ["SVC", "KernelClassifier", "Stack", "Views"]
