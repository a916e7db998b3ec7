"""Kernels between the nodes of one graph, and between whole graphs."""

from kernelopt.kernels.graphs.diffusion import Diffusion
from kernelopt.kernels.graphs.labelled import LabelledGraph
from kernelopt.kernels.graphs.random_walk import RandomWalk

__all__ = ["Diffusion", "LabelledGraph", "RandomWalk"]
