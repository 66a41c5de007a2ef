"""Signals that solve a linear system on a graph."""

from .interpolation import interpolate
from .smoothing import denoise, dirichlet_energy
