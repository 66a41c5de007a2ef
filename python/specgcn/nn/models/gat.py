"""GAT, which weighs neighbours by attention."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ...operator import Pattern
from .. import layers as L
from ..fields import Count, Layers, Share
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..tape import by_fan_in


@dataclass(frozen=True)
class GAT(Model):
    """Velickovic et al. (2018): each node attends to its neighbours and itself, with several heads.

    Hidden layers join their `heads`, and the last averages its `output_heads`. Edge weights are not
    used. `dropout` falls on a layer's input, its attention weights and the features they average.
    """

    hidden: Count = 8
    heads: Count = 8
    layers: Layers = 2
    output_heads: Count = 1
    dropout: Share = 0.6

    recipe = Recipe(learning_rate=0.005, max_epochs=1000, patience=100, watch_accuracy=True)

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
            initial = by_fan_in(2, channels + 1)
            vectors = tape.weight(f"layer{i}.attention", (2, channels, heads), initial)
            noise = tape.noise(self.dropout)
            X = tape(L.attention, X, vectors, pattern=context, drop_features=True, **noise)
            X = tape(L.reshape, X, shape=(n, channels * heads))
            if i == len(sizes) and heads > 1:
                X = tape(L.dense, X, np.repeat(np.eye(channels) / heads, heads, axis=0))
            X = tape(L.add_bias, X, tape.bias(f"layer{i}.bias", X.shape[1]))
        return X
