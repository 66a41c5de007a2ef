"""The CNN that orders neighbours by a random walk."""

from dataclasses import dataclass
from functools import partial

from ...graph import Graph
from ..fields import MOST_DEGREE, check_counts
from ..model import Prepared, Recipe
from ..sparse import Features
from ..stacks import Stack
from ..tape import Weights
from ._ranking import ranked_neighbours
from ._signal_network import Level, SignalNetwork, on_stack


@dataclass(frozen=True, kw_only=True)
class RandomWalkCNN(SignalNetwork):
    """Hechtlinger et al. (2017): weights for each of a node's most visited `neighbours`, by rank.

    Visits are counted over walks of up to `steps` steps, so the node itself comes first. For data
    that has no graph, use `graphs.correlation`.
    """

    filters: tuple[int, ...] = (20, 20)
    neighbours: int = 6
    steps: int = 1
    hidden: tuple[int, ...] = ()
    dropout: float = 0.2

    recipe = Recipe(0.001, 0, 15, 15, batch_size=100, rate_decay=0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_counts(self, "neighbours", "steps", most=MOST_DEGREE)

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        stack = Stack(ranked_neighbours(graph, self.neighbours, self.steps))
        return X, [Level(len(stack), partial(on_stack, stack))] * len(self.filters)
