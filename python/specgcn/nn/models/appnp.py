"""APPNP, which propagates by personalised PageRank."""

from dataclasses import dataclass

import numpy as np

from .. import layers as L
from ..blocks import perceptron
from ..fields import Count, Degree, Share
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Polynomials


@dataclass(frozen=True)
class APPNP(Model):
    r"""A perceptron whose scores spread by personalised PageRank (Gasteiger et al., 2019).

    $$ Z_0 = \mathrm{MLP}(X), \quad Z_{k+1} = (1 - \alpha) P Z_k + \alpha Z_0 $$

    $P$ is the renormalised adjacency. The MLP has two layers with biases, and a weight decay of
    5e-4 on all of it. The authors' has no biases and 5e-3 on its first layer alone, and they also
    drop edges of $P$.

    Parameters
    ----------
    hidden : int
        The width of the MLP.
    steps : int
        How often the scores are propagated.
    alpha : float in [0, 1)
        The share of a node's own scores that each step puts back.
    dropout : float in [0, 1)
        The share dropped from the input of each layer of the MLP.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
    >>> clf = sg.nn.NodeClassifier(sg.nn.APPNP(), max_epochs=100).fit(X, y, G)
    >>> clf.predict(X, G, rows=[1, 4]).tolist()
    ['a', 'b']
    """

    hidden: Count = 64
    steps: Degree = 10
    alpha: Share = 0.1
    dropout: Share = 0.5

    recipe = Recipe(max_epochs=1000, patience=100)
    takes_signs = True
    depth = 1

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        series = (1 - self.alpha) ** np.arange(self.steps + 1.0)
        series[:-1] *= self.alpha
        return X, Polynomials(graph.renormalized_adjacency(), [series])

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        return self.embed(tape, perceptron(tape, X, self.hidden, outputs, self.dropout), context)

    def embed(self, tape: Tape, last_input: Value, context: Polynomials) -> Value:
        return tape(L.propagate, last_input, stack=context)
