"""The CNN that orders neighbours by a random walk."""

from dataclasses import dataclass
from functools import partial

from ..fields import Share, Steps, Widths
from ..model import Features, Graph, Prepared, Recipe, Weights
from ..stacks import Stack
from ._ranking import ranked_neighbours
from ._signal_network import Level, SignalNetwork, on_stack


@dataclass(frozen=True, kw_only=True)
class RandomWalkCNN(SignalNetwork):
    r"""A CNN that orders each node's neighbours by a random walk (Hechtlinger et al., 2017).

    $$ h_i' = \mathrm{relu}(\sum_r h_{\pi(i, r)} W_r + b) $$

    It scores whole signals, with dense layers after the convolutions. $\pi(i, r)$ is the node of
    rank $r$ in row $i$ of $\sum_{k=0}^K (D^{-1} A)^k$, which counts a walk's visits. The start is a
    visit, so node $i$ usually comes first. Ties go to the lower row. For data that has no graph,
    use `graphs.correlation`.

    Parameters
    ----------
    filters : int or tuple of int
        The output channels of each convolution.
    neighbours : int
        The number of ranks that have weights.
    steps : int
        The length $K$ of the walks.
    hidden : int or tuple of int
        The width of each hidden dense layer, if any.
    dropout : float in [0, 1)
        The share dropped after each hidden dense layer, or with none, before the output layer.

    Examples
    --------
    >>> import numpy as np, specgcn as sg
    >>> G, X, y = sg.graphs.path(8), np.eye(8), ["left"] * 4 + ["right"] * 4
    >>> model = sg.nn.RandomWalkCNN(filters=8, neighbours=3)
    >>> clf = sg.nn.SignalClassifier(model, learning_rate=0.1).fit(X, y, G)
    >>> clf.predict(X[[0, 7]], G).tolist()
    ['left', 'right']
    """

    filters: Widths = (20, 20)
    neighbours: Steps = 6
    steps: Steps = 1
    hidden: Widths = ()
    dropout: Share = 0.2

    recipe = Recipe(
        learning_rate=0.001,
        weight_decay=0,
        max_epochs=15,
        patience=15,
        batch_size=100,
        rate_decay=0.9,
    )

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        stack = Stack(ranked_neighbours(graph, self.neighbours, self.steps))
        return X, [Level(len(stack), partial(on_stack, stack))] * len(self.filters)
