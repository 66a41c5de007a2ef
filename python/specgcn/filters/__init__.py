"""Polynomials of an operator, and the filters, banks and wavelets that are made of them."""

from .diffusion import heat
from .filter import Filter, FilterBank
from .polynomials import chebyshev_basis, chebyshev_filter, polynomial_filter, propagate
from .wavelets import Wavelets
