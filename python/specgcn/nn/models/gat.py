"""GAT, which weighs neighbours by attention."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ...graph import Graph
from ...operator import Pattern
from .. import layers as L
from ..fields import MOST_LAYERS, check_counts, check_reals
from ..model import Model, Prepared, Recipe
from ..sparse import Features
from ..tape import Tape, Value, Weights, by_fan_in


@dataclass(frozen=True)
class GAT(Model):
    """Velickovic et al. (2018): each node attends to its neighbours and itself, with several heads.

    Hidden layers join their `heads`, and the last averages its `output_heads`. Edge weights are not
    used. `dropout` falls on a layer's input, its attention weights and the features they average.
    """

    hidden: int = 8
    heads: int = 8
    layers: int = 2
    output_heads: int = 1
    dropout: float = 0.6

    recipe = Recipe(learning_rate=0.005, max_epochs=1000, patience=100, watch_accuracy=True)

    def __post_init__(self) -> None:
        check_counts(self, "hidden", "heads", "output_heads")
        check_counts(self, "layers", most=MOST_LAYERS)
        check_reals(self, "dropout")

    @property
    def depth(self) -> int:
        return self.layers

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        return X, Pattern(graph.adjacency().tocsr() + sp.eye_array(graph.n_nodes, format="csr"))

    def forward(self, tape: Tape, X: Value, context: Pattern, outputs: int) -> Value:
        n, sizes = X.shape[0], [(self.hidden, self.heads)] * (self.layers - 1)
        for i, (channels, heads) in enumerate([*sizes, (outputs, self.output_heads)]):
            X = tape(L.elu if i else L.dropout, X, **tape.noise(self.dropout))
            # Glorot's variance, for each head alone.
            initial = by_fan_in(2, X.shape[1] + channels)
            X = tape(L.dense, X, tape.weight(f"layer{i}", (X.shape[1], channels * heads), initial))
            X = tape(L.reshape, X, shape=(n, channels, heads))
            vectors = tape.weight(
                f"layer{i}.attention", (2, channels, heads), by_fan_in(2, channels + 1)
            )
            noise = tape.noise(self.dropout)
            X = tape(L.attention, X, vectors, pattern=context, drop_features=True, **noise)
            X = tape(L.reshape, X, shape=(n, channels * heads))
            if i == len(sizes) and heads > 1:
                X = tape(L.dense, X, np.repeat(np.eye(channels) / heads, heads, axis=0))
            X = tape(L.add_bias, X, tape.bias(f"layer{i}.bias", X.shape[1]))
        return X
