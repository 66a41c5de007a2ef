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
    r"""The graph attention network of Veličković et al. (2018).

    $$ h_i' = \sum_j \mathrm{softmax}_j(e_{ij}) \, h_j W $$

    $$ e_{ij} = \mathrm{leakyrelu}(a \cdot h_i W + b \cdot h_j W) $$

    Here $j$ runs over node $i$ and its neighbours, and each head has its own $W$, $a$ and $b$. Each
    layer adds a bias, and an ELU stands between layers. Edge weights are not used.

    Parameters
    ----------
    hidden : int
        The channels of each head in a hidden layer.
    heads : int
        The heads of a hidden layer, whose outputs are put side by side.
    layers : int
        The number of layers, with the last.
    output_heads : int
        The heads of the last layer, which are averaged.
    dropout : float in [0, 1)
        The share dropped from a layer's input, its attention weights and the features they average.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(2).repeat(3, axis=0), [0, -1, -1, -1, -1, 1]
    >>> clf = sg.nn.NodeClassifier(sg.nn.GAT(), max_epochs=100).fit(X, y, G)
    >>> clf.predict(X, G, rows=[1, 4]).tolist()
    [0, 1]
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
