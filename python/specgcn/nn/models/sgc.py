"""SGC, which drops all of GCN but its propagation."""

from dataclasses import dataclass

import numpy as np

from .. import layers as L
from ..fields import Degree
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Polynomials
from ..tape import by_fan_in


@dataclass(frozen=True)
class SGC(Model):
    """The simple graph convolution of Wu et al. (2019): a linear model on smoothed features.

    $$ Z = P^K X W + b $$

    $P$ is the renormalised adjacency. Dense features are smoothed once, before training.

    Parameters
    ----------
    hops : int
        The power $K$. With 0 the graph is ignored.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
    >>> clf = sg.nn.NodeClassifier(sg.nn.SGC()).fit(X, y, G)
    >>> clf.predict(X, G, rows=[1, 4]).tolist()
    ['a', 'b']
    """

    hops: Degree = 2

    recipe = Recipe(learning_rate=0.2, weight_decay=2e-5, max_epochs=100, patience=100)
    takes_signs = True
    depth = 1

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        power = Polynomials(graph.renormalized_adjacency(), np.eye(self.hops + 1)[-1:])
        if isinstance(X, np.ndarray):
            return power.expand(X)[0], Polynomials(power.operator, [[1]])
        return X, power  # Sparse features would fill in, so their scores are propagated instead.

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        weights = tape.weight("linear", (X.shape[1], outputs), by_fan_in(1 / 3, X.shape[1]))
        scores = self.embed(tape, tape(L.dense, X, weights), context)
        return tape(L.add_bias, scores, tape.bias("linear.bias", outputs))

    def embed(self, tape: Tape, last_input: Value, context: Polynomials) -> Value:
        return tape(L.propagate, last_input, stack=context) if context.degree else last_input
