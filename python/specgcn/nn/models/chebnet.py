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
from ._signal_network import Level, PooledNetwork, on_spectrum, on_stack, pyramid

# Past this many nodes, finding a Fourier basis costs more than it could save a polynomial.
_MOST_NODES_FOR_SHORTCUT = 1024


@dataclass(frozen=True, kw_only=True)
class ChebNet(PooledNetwork):
    r"""Polynomial filters and Graclus pooling, then dense layers (Defferrard et al., 2016).

    $$ H' = \mathrm{pool}(\mathrm{relu}(\sum_{k=0}^K T_k(L - I) H W_k + b)) $$

    It scores whole signals. $L$ is the normalised Laplacian of the graph, which must be undirected,
    and after each pooling that of the coarser graph. Only the dense layers have weight decay.

    Parameters
    ----------
    filters : int or tuple of int
        The output channels of each convolution.
    degree : int
        The degree $K$, which is how many hops a filter reaches.
    pooling : int
        About how many nodes each max-pooling merges: a power of 2, or 1 for none. The clusters
        stay those of the graph in training.
    hidden : int or tuple of int
        The width of each hidden dense layer, if any.
    dropout : float in [0, 1)
        The share dropped after each hidden dense layer, or with none, before the output layer.
    basis : str
        `"chebyshev"`, or `"monomial"` for the powers $(L / 2)^k$: the second generation of filters.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(8), np.eye(8), ["left"] * 4 + ["right"] * 4
    >>> model = sg.nn.ChebNet(filters=8, degree=2, pooling=2, hidden=())
    >>> clf = sg.nn.SignalClassifier(model, learning_rate=0.3).fit(X, y, G)
    >>> clf.predict(X[[0, 7]], G).tolist()
    ['left', 'right']
    """

    filters: Widths = (32, 64)
    degree: Degree = 24
    pooling: Count = 4
    hidden: Widths = (512,)
    dropout: Share = 0.5
    basis: Annotated[str, one_of("chebyshev", "monomial")] = "chebyshev"

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        levels, terms, inputs = [], self.degree + 1, prod(X.shape[2:])
        layers = pyramid(self, graph, constants)
        for (laplacian, pool), width in zip(layers, self.filters, strict=True):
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
