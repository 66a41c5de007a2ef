"""A GCN with residuals and norms, which suits graphs of any kind."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from .. import layers as L
from ..blocks import linear, normalised
from ..fields import Count, Layers, Share, one_of
from ..model import Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..stacks import Polynomials
from ..tape import by_fan_in


@dataclass(frozen=True)
class ResidualGCN(Model):
    r"""A GCN with residuals and norms, after Platonov et al. (2023) and Luo et al. (2024).

    $$ H' = H + \mathrm{relu}(\mathrm{norm}(H V + P H W + b)) $$

    $P$ is the renormalised adjacency. $V$ is a path for each node's own features, so neighbours
    need not be alike. A dense layer with a norm and a ReLU comes first, and a plain one last.

    Parameters
    ----------
    hidden : int
        The channels of every layer.
    layers : int
        The number of residual layers.
    dropout : float in [0, 1)
        The share dropped after each ReLU.
    norm : str
        `"layer"`, over a node's channels, or `"batch"`, over a channel's nodes. The second ties
        all nodes together, so every step then takes the whole graph.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, y = sg.graphs.ring(8), np.arange(8) % 2  # Neighbours always differ.
    >>> X, clf = np.eye(2)[y], sg.nn.NodeClassifier(sg.nn.ResidualGCN(), max_epochs=20)
    >>> clf.fit(X, y, G, train=[0, 1]).score(X, y, G)
    1.0
    """

    hidden: Count = 32
    layers: Layers = 8
    dropout: Share = 0.3
    norm: Annotated[str, one_of("layer", "batch")] = "layer"

    # On few labels it is soon too confident, so its loss rises while it is still learning.
    recipe = Recipe(
        learning_rate=0.01,
        weight_decay=0,
        max_epochs=1000,
        patience=100,
        watch_accuracy=True,
        accuracy_first=True,
    )
    takes_signs = True

    @property
    def depth(self) -> int | None:
        return self.layers if self.norm == "layer" else None

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        return X, Polynomials(graph.renormalized_adjacency(), np.eye(2))

    def forward(self, tape: Tape, X: Value, context: Polynomials, outputs: int) -> Value:
        # Without this first norm, one step on features that are large or all positive can silence
        # most channels for good.
        H = linear(tape, "input", X, self.hidden)
        H = normalised(tape, "input", H, self.norm, None, relu=True, **tape.noise(self.dropout))
        shape, initial = (2, self.hidden, self.hidden), by_fan_in(1 / 3, self.hidden)
        for i in range(self.layers):
            weights = tape.weight(f"layer{i}", shape, initial)
            # A batch norm would take the bias away again.
            bias = tape.bias(f"layer{i}.bias", self.hidden) if self.norm == "layer" else None
            mixed = tape(L.graph_convolution, H, weights, bias, stack=context)
            noise = tape.noise(self.dropout)
            H = normalised(tape, f"layer{i}", mixed, self.norm, H, relu=True, **noise)
        # H grows with depth, so the usual weights would start from scores that are slow to unlearn.
        weights = tape.weight("output", (self.hidden, outputs), by_fan_in(0.003, self.hidden))
        return tape(L.dense, H, weights, tape.bias("output.bias", outputs))
