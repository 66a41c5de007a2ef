"""ChebNetII, which learns its filter."""

from dataclasses import dataclass
from functools import cache
from math import inf

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, chebpts1, chebvander

from ..._inputs import Array
from ...filters import Filter
from ...graph import Graph, GraphLike, as_graph
from .. import layers as L
from ..blocks import laplacian_for, perceptron
from ..fields import MOST_DEGREE, check_counts, check_reals
from ..model import Model, Prepared, Recipe
from ..sparse import Features
from ..stacks import Polynomials
from ..tape import Tape, Value, Weights, constant


@dataclass(frozen=True)
class ChebNetII(Model):
    """He et al. (2022): an MLP, then one filter that is learned as its values at Chebyshev's nodes.

    The filter starts at 1, where it ignores the graph. It has its own dropout, and its own factors
    on the learning rate and the weight decay.
    """

    hidden: int = 64
    degree: int = 10
    dropout: float = 0.5
    filter_dropout: float = 0.5
    filter_rate: float = 0.1
    filter_decay: float = 100

    recipe = Recipe(max_epochs=1000, patience=200)
    depth = 1

    def __post_init__(self) -> None:
        check_counts(self, "hidden")
        check_counts(self, "degree", least=0, most=MOST_DEGREE)
        check_reals(self, "dropout", "filter_dropout")
        check_reals(self, "filter_rate", "filter_decay", below=inf)

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        return X, Polynomials.chebyshev(laplacian_for(self, graph), self.degree)

    def _coefficients(self, tape: Tape) -> Value:
        shape, start = (self.degree + 1,), constant(1)
        values = tape.weight("filter", shape, start, rate=self.filter_rate, decay=self.filter_decay)
        return tape(L.dense, tape(L.relu, values), _interpolation(self.degree))

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        X = tape(
            L.dropout,
            perceptron(tape, X, self.hidden, outputs, self.dropout),
            **tape.noise(self.filter_dropout),
        )
        return tape(L.learned_filter, X, self._coefficients(tape), stack=context)

    def filter(self, weights: Weights, graph: GraphLike) -> Filter:
        """Return the filter in an estimator's `weights_`, for `plot.response` or to apply."""
        series = Chebyshev(np.asarray(self._coefficients(Tape(weights, float))), domain=(0, 2))
        return Filter(laplacian_for(self, as_graph(graph)), series, degree=self.degree)


@cache
def _interpolation(degree: int) -> Array:
    """Return the matrix from values at the ascending Chebyshev nodes to coefficients."""
    return np.linalg.inv(chebvander(chebpts1(degree + 1), degree)).T
