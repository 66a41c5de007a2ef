"""GraphSAGE, which trains on sampled neighbours."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ... import _core
from ..._inputs import Array
from ...operator import Pattern, operator_of
from .. import layers as L
from ..blocks import linear
from ..fields import Count, Share, Widths, one_of
from ..model import Batch, Features, Graph, Model, Prepared, Recipe, Tape, Value, Weights
from ..sparse import rows_of
from ..stacks import Polynomials, Stacks
from ..tape import by_fan_in


@dataclass(frozen=True)
class GraphSAGE(Model):
    r"""A network that trains on sampled neighbours, for large graphs (Hamilton et al., 2017).

    $$ h_i' = \mathrm{relu}(h_i V + m_i W + b) $$

    $m_i$ aggregates the neighbours of node $i$, and each $h_i'$ is then scaled to length 1. A dense
    layer gives the scores. Sampling keeps a mini-batch's cost from growing with the graph.
    Validation and prediction use all neighbours.

    Parameters
    ----------
    hidden : int
        The channels of every layer.
    samples : int or tuple of int
        One number for each layer, first to last: the neighbours of each node that it trains on.
    aggregator : str
        With `"mean"`, $m_i$ is the mean of the $h_j$, which follows the edge weights. With `"max"`
        it is the maximum of $\mathrm{relu}(h_j Q + c)$ in each channel.
    pool_width : int
        The columns of $Q$.
    dropout : float in [0, 1)
        The share dropped from the input of each layer but the dense one.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(6), np.eye(2).repeat(3, axis=0), [0, 0, 0, 1, 1, 1]
    >>> clf = sg.nn.NodeClassifier(sg.nn.GraphSAGE(hidden=16, samples=(2, 2))).fit(X, y, G)
    >>> clf.predict(X[1:5], sg.graphs.path(4)).tolist()  # on another graph
    [0, 0, 1, 1]
    """

    hidden: Count = 256
    samples: Widths = (25, 10)
    aggregator: Annotated[str, one_of("mean", "max")] = "mean"
    pool_width: Count = 512
    dropout: Share = 0

    recipe = Recipe(weight_decay=0, max_epochs=50, batch_size=512)

    @property
    def depth(self) -> int:
        return len(self.samples)

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        return X, Polynomials(graph.random_walk())

    def batch(self, X: Features, context: Polynomials, rows: Array, seed: int | None) -> Batch:
        if seed is None:
            blocks, read, places = context.narrowing(rows, self.depth)
            return rows_of(X, read), blocks, places
        # From the last layer back to the first. Each layer's targets are its first inputs.
        blocks, nodes, links = [], rows, context.backend.matrix
        for i, fanout in enumerate(reversed(self.samples)):
            mean, nodes = _core.sample_neighbours(links, nodes, fanout, seed + i)
            blocks.append(Polynomials(operator_of(mean)))
        return rows_of(X, nodes), blocks[::-1], np.arange(len(rows))

    def forward(self, tape: Tape, X: Value, context: Stacks, outputs: int) -> Value:
        for i, mean in enumerate(context if isinstance(context, list) else [context] * self.depth):
            X = tape(L.dropout, X, **tape.noise(self.dropout))
            if mean.own_columns is None:
                own = tape(L.first_rows, X, count=mean.shape[0])
            else:
                own = tape(L.take_rows, X, rows=mean.own_columns)
            own = linear(tape, f"layer{i}.own", own, self.hidden)
            width = X.shape[1] if self.aggregator == "mean" else self.pool_width
            shape = 1, width, self.hidden
            weights = tape.weight(f"layer{i}.neighbours", shape, by_fan_in(1 / 3, width))
            if self.aggregator == "mean":
                others = tape(L.graph_convolution, X, weights, stack=mean)
            else:  # The ReLU comes after the maximum, where there are fewer rows.
                X = linear(tape, f"layer{i}.pool", X, width)
                X = tape(L.max_pool, X, pattern=Pattern(mean.backend.matrix))
                others = tape(L.dense, tape(L.relu, X), tape(L.reshape, weights, shape=shape[1:]))
            X = tape(L.unit_length, tape(L.relu, tape(L.mix, own, others), in_place=True))
        return linear(tape, "output", X, outputs)
