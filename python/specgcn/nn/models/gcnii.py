"""GCNII, which stays trainable at any depth."""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from ...graph import Graph
from .. import layers as L
from ..blocks import linear
from ..fields import MOST_LAYERS, check_counts, check_reals
from ..model import Model, Prepared, Recipe
from ..sparse import Features
from ..stacks import Polynomials
from ..tape import Tape, Value, Weights, by_fan_in


@dataclass(frozen=True)
class GCNII(Model):
    """Chen et al. (2020): ``H <- relu(((1 - alpha) P H + alpha H_0) ((1 - b) I + b W))``.

    In layer l, ``b = log(strength / l + 1)``. Those W take 20 times the weight decay.
    """

    hidden: int = 64
    layers: int = 64
    alpha: float = 0.1
    strength: float = 0.5
    dropout: float = 0.6

    recipe = Recipe(max_epochs=1500, patience=100)

    def __post_init__(self) -> None:
        check_counts(self, "hidden")
        check_counts(self, "layers", most=MOST_LAYERS)
        check_reals(self, "alpha", "dropout")
        check_reals(self, "strength", below=inf)

    @property
    def depth(self) -> int:
        return self.layers

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        return X, Polynomials(graph.renormalized_adjacency())

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        H = linear(tape, "input", tape(L.dropout, X, **tape.noise(self.dropout)), self.hidden)
        # The factor 1 - alpha moves into the small matrix, which spares a pass over the nodes.
        first, kept = tape(L.relu, H), 1 - self.alpha
        identity, initial = np.eye(self.hidden, dtype=tape.dtype), by_fan_in(1 / 3, self.hidden)
        for i in range(self.layers):
            H = tape(L.propagate, tape(L.relu, H, **tape.noise(self.dropout)), stack=context)
            H = tape(L.mix, H, first, b=self.alpha / kept)
            weights = tape.weight(f"layer{i}", identity.shape, initial, decay=20)
            b = log(self.strength / (i + 1) + 1)
            H = tape(L.dense, H, tape(L.mix, weights, identity, a=kept * b, b=kept * (1 - b)))
        return linear(tape, "output", tape(L.relu, H, **tape.noise(self.dropout)), outputs)
