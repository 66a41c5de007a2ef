"""Eigenvectors, and the density of eigenvalues."""

from .basis import FourierBasis
from .density import spectral_density
