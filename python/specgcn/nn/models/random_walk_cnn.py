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
    """Hechtlinger et al. (2017): weights for each of a node's most visited `neighbours`, by rank.

    Visits are counted over walks of up to `steps` steps, so the node itself comes first. For data
    that has no graph, use `graphs.correlation`.
    """

    filters: Widths = (20, 20)
    neighbours: Steps = 6
    steps: Steps = 1
    hidden: Widths = ()
    dropout: Share = 0.2

    recipe = Recipe(0.001, 0, 15, 15, batch_size=100, rate_decay=0.9)

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        stack = Stack(ranked_neighbours(graph, self.neighbours, self.steps))
        return X, [Level(len(stack), partial(on_stack, stack))] * len(self.filters)
