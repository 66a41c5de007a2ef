"""ChebNetII, which learns its filter."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebpts1, chebvander

from ..._inputs import Array
from ...filters import Filter
from ...graph import Graph, GraphLike, as_graph
from .. import layers as L
from ..blocks import laplacian_for, perceptron
from ..fields import Count, Degree, Factor, Share
from ..model import Features, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Polynomials
from ..tape import constant


@dataclass(frozen=True)
class ChebNetII(Model):
    r"""A perceptron, and then one learned filter on its scores (He et al., 2022).

    $$ Z = \sum_{k=0}^K c_k T_k(L - I) \, \mathrm{MLP}(X) $$

    $L$ is the normalised Laplacian, so the graph must be undirected. What is learned is not the
    $c_k$, but the filter's values at the Chebyshev points, which pass through a ReLU. They start
    at 1, where the filter ignores the graph. It can become a high-pass, so neighbours need not be
    alike.

    Parameters
    ----------
    hidden : int
        The width of the MLP, which has two layers.
    degree : int
        The degree $K$ of the filter.
    dropout : float in [0, 1)
        The share dropped from the input of each layer of the MLP.
    filter_dropout : float in [0, 1)
        The share dropped from the filter's input.
    filter_rate, filter_decay : float
        The filter's factors on the learning rate and on the weight decay.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, y = sg.graphs.ring(8), np.arange(8) % 2  # Neighbours always differ.
    >>> X, clf = np.eye(2)[y], sg.nn.NodeClassifier(sg.nn.ChebNetII(), max_epochs=50)
    >>> clf.fit(X, y, G, train=[0, 1]).score(X, y, G)
    1.0
    """

    hidden: Count = 64
    degree: Degree = 10
    dropout: Share = 0.5
    filter_dropout: Share = 0.5
    filter_rate: Factor = 0.1
    filter_decay: Factor = 100

    recipe = Recipe(max_epochs=1000, patience=200)
    takes_signs = True
    depth = 1

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        return X, Polynomials.chebyshev(laplacian_for(self, graph), self.degree)

    def _coefficients(self, tape: Tape) -> Value:
        shape, start = (self.degree + 1,), constant(1)
        values = tape.weight("filter", shape, start, rate=self.filter_rate, decay=self.filter_decay)
        return tape(L.dense, tape(L.relu, values), _interpolation(self.degree))

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        X = perceptron(tape, X, self.hidden, outputs, self.dropout)
        return self.embed(tape, tape(L.dropout, X, **tape.noise(self.filter_dropout)), context)

    def embed(self, tape: Tape, last_input: Value, context: Polynomials) -> Value:
        return tape(L.learned_filter, last_input, self._coefficients(tape), stack=context)

    def filter(self, weights: Weights, graph: GraphLike) -> Filter:
        """Return the filter that an estimator has learned, for `plot.response` or to apply.

        Parameters
        ----------
        weights : dict of ndarray
            The estimator's `weights_`.
        graph : Graph or adjacency matrix, shape (n, n)
            Any undirected graph.

        Returns
        -------
        Filter
            A polynomial of the graph's normalised Laplacian.

        Examples
        --------
        >>> import numpy as np, specgcn as sg
        >>> G, model = sg.graphs.path(4), sg.nn.ChebNetII(degree=3)
        >>> clf = sg.nn.NodeClassifier(model, max_epochs=50).fit(np.eye(4), [0, 0, 1, 1], G)
        >>> model.filter(clf.weights_, G).degree
        3
        """
        series = Chebyshev(np.asarray(self._coefficients(Tape(weights, float))), domain=(0, 2))
        return Filter(laplacian_for(self, as_graph(graph)), series, degree=self.degree)


@cache
def _interpolation(degree: int) -> Array:
    """Return the matrix from values at the ascending Chebyshev nodes to coefficients."""
    return np.linalg.inv(chebvander(chebpts1(degree + 1), degree)).T
