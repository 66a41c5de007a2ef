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
    """Gasteiger et al. (2019): `steps` of ``Z <- (1 - alpha) P Z + alpha MLP(X)``.

    The MLP has biases, and a weight decay of 5e-4 on all of it. The authors' has no biases and
    5e-3 on its first layer alone, and they also drop edges of P.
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
