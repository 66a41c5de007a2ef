"""GCNII, which stays trainable at any depth."""

from dataclasses import dataclass
from math import log

import numpy as np

from .. import layers as L
from ..blocks import linear
from ..fields import Count, Factor, Layers, Share
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Polynomials
from ..tape import by_fan_in


@dataclass(frozen=True)
class GCNII(Model):
    r"""A GCN that stays trainable at any depth (Chen et al., 2020).

    $$ H_l = \mathrm{relu}(((1 - \alpha) P H_{l-1} + \alpha H_0) ((1 - b_l) I + b_l W_l)) $$

    $P$ is the renormalised adjacency. One dense layer with a ReLU makes $H_0$ from $X$, and another
    gives the scores. The $W_l$ take 20 times the weight decay.

    Parameters
    ----------
    hidden : int
        The channels of every layer.
    layers : int
        The number of convolutions.
    alpha : float in [0, 1)
        The share of $H_0$ in each layer's input.
    strength : float
        The $s$ in $b_l = \log(s / l + 1)$. A smaller one keeps each layer nearer to the identity.
    dropout : float in [0, 1)
        The share dropped from the input of each layer.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(6), ["a", None, None, None, None, "b"]
    >>> clf = sg.nn.NodeClassifier(sg.nn.GCNII(layers=8), max_epochs=50).fit(X, y, G)
    >>> clf.predict(X, G, rows=[1, 4]).tolist()
    ['a', 'b']
    """

    hidden: Count = 64
    layers: Layers = 64
    alpha: Share = 0.1
    strength: Factor = 0.5
    dropout: Share = 0.6

    recipe = Recipe(max_epochs=1500, patience=100)
    takes_signs = True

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
