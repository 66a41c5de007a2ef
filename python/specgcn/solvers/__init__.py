"""Signals that solve a linear system on a graph."""

from .energy import dirichlet_energy
from .filling import denoise, interpolate
from .linear import solve
from .walks import pagerank, resistance
