"""APPNP, which propagates by personalised PageRank."""

from dataclasses import dataclass

import numpy as np

from ...graph import Graph
from .. import layers as L
from ..blocks import perceptron
from ..fields import MOST_DEGREE, check_counts, check_reals
from ..model import Model, Prepared, Recipe
from ..sparse import Features
from ..stacks import Polynomials
from ..tape import Tape, Value, Weights


@dataclass(frozen=True)
class APPNP(Model):
    """Gasteiger et al. (2019): `steps` of ``Z <- (1 - alpha) P Z + alpha MLP(X)``.

    The MLP has biases, and a weight decay of 5e-4 on all of it. The authors' has no biases and
    5e-3 on its first layer alone, and they also drop edges of P.
    """

    hidden: int = 64
    steps: int = 10
    alpha: float = 0.1
    dropout: float = 0.5

    recipe = Recipe(max_epochs=1000, patience=100)
    depth = 1

    def __post_init__(self) -> None:
        check_counts(self, "hidden")
        check_counts(self, "steps", least=0, most=MOST_DEGREE)
        check_reals(self, "alpha", "dropout")

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        series = (1 - self.alpha) ** np.arange(self.steps + 1.0)
        series[:-1] *= self.alpha
        return X, Polynomials(graph.renormalized_adjacency(), [series])

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        return tape(
            L.propagate, perceptron(tape, X, self.hidden, outputs, self.dropout), stack=context
        )
