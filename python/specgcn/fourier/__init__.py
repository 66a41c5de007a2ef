"""Eigenvectors, the density of eigenvalues, and sums over them."""

from .basis import FourierBasis
from .density import spectral_density
from .traces import trace
