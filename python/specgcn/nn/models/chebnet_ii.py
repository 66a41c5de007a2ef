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
    """He et al. (2022): an MLP, then one filter that is learned as its values at Chebyshev's nodes.

    The filter starts at 1, where it ignores the graph. It has its own dropout, and its own factors
    on the learning rate and the weight decay.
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
        """Return the filter in an estimator's `weights_`, for `plot.response` or to apply."""
        series = Chebyshev(np.asarray(self._coefficients(Tape(weights, float))), domain=(0, 2))
        return Filter(laplacian_for(self, as_graph(graph)), series, degree=self.degree)


@cache
def _interpolation(degree: int) -> Array:
    """Return the matrix from values at the ascending Chebyshev nodes to coefficients."""
    return np.linalg.inv(chebvander(chebpts1(degree + 1), degree)).T
