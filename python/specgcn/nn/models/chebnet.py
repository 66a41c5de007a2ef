"""ChebNet, whose filters are polynomials."""

from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Annotated

import numpy as np

from ...fourier import FourierBasis
from ..fields import Count, Degree, Share, Widths, one_of
from ..model import Features, Graph, Prepared, Weights
from ..stacks import Polynomials
from ._signal_network import Level, PooledNetwork, on_spectrum, on_stack

# Past this many nodes, finding a Fourier basis costs more than it could save a polynomial.
_MOST_NODES_FOR_SHORTCUT = 1024


@dataclass(frozen=True, kw_only=True)
class ChebNet(PooledNetwork):
    """Defferrard et al. (2016): polynomial filters and Graclus pooling, then dense layers.

    With ``basis="monomial"`` the polynomials are the powers of L / 2: the second generation.
    """

    filters: Widths = (32, 64)
    degree: Degree = 24
    pooling: Count = 4
    hidden: Widths = (512,)
    dropout: Share = 0.5
    basis: Annotated[str, one_of("chebyshev", "monomial")] = "chebyshev"

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        levels, terms, inputs = [], self.degree + 1, prod(X.shape[2:])
        pyramid = self.pyramid(graph, constants)
        for (laplacian, pool), width in zip(pyramid, self.filters, strict=True):
            if self.basis == "chebyshev":
                stack = Polynomials.chebyshev(laplacian, self.degree)
            else:
                stack = Polynomials(laplacian, np.diag(0.5 ** np.arange(terms)))
            convolve, n = partial(on_stack, stack), laplacian.shape[0]
            # With many channels on a small graph, the same filters cost less on the spectrum.
            if n <= _MOST_NODES_FOR_SHORTCUT and n * (inputs + width) < terms * inputs * width:
                basis = FourierBasis(laplacian)
                responses = stack.response(basis.eigenvalues).astype(X.dtype)
                convolve = partial(on_spectrum, basis.eigenvectors.astype(X.dtype), responses)
            levels.append(Level(terms, convolve, pool))
            inputs = width
        return X, levels
