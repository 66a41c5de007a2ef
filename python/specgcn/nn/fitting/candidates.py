"""The models that an estimator tries when it is given none. They expect `Scaling`'s features."""

from typing import NamedTuple

from ..model import Model, Recipe
from ..models import APPNP, GCN, GraphSAGE, MagNet, ResidualGCN
from .features import Samples

# Past this many nodes, steps on the whole graph take seconds and gigabytes.
MOST_NODES_AT_ONCE = 500_000
# With fewer columns than this, dropping features leaves too little to learn from.
_MANY_COLUMNS = 64
# From this many labels on, gradients are steady enough for longer steps.
_MANY_LABELS = 2000


class Candidate(NamedTuple):
    model: Model
    recipe: Recipe
    undirected: bool = False  # It sees each edge in both directions.


def candidates_for(samples: Samples, labels: int) -> list[Candidate]:
    """Return the quick ones first, so that a slow one that falls behind can be dropped."""
    graph, dropout = samples.graph, 0.5 * (samples.features.shape[1] >= _MANY_COLUMNS)

    def recipe(rate: float, prior: float, epochs: int, patience: int) -> Recipe:
        """The loss is a mean, so a fixed `prior` is a decay that falls with `labels`."""
        return Recipe(rate, prior / labels, epochs, patience)

    blind = [
        Candidate(GCN(64, dropout=dropout, propagation="none"), recipe(0.02, 0.15, 250, 50)),
        Candidate(GCN(layers=1, dropout=0, propagation="none"), recipe(0.05, 0.1, 200, 20)),
    ]
    if graph.n_nodes > MOST_NODES_AT_ONCE and not graph.signed:
        sampled = GraphSAGE.recipe._replace(max_epochs=20, patience=3)
        return [*blind, Candidate(GraphSAGE(128), sampled, graph.directed)]
    shallow = ResidualGCN(64, layers=2, dropout=0.5), recipe(0.01, 0.1, 250, 50)
    first_order = GCN(64, dropout=dropout, propagation="first_order")
    brisk, patient = recipe(0.02, 0.3, 250, 50), recipe(0.01, 0.3, 500, 100)
    pagerank = APPNP(steps=20, dropout=1.2 * dropout), patient if labels < _MANY_LABELS else brisk
    on_graph: list[tuple[Model, Recipe]] = [
        shallow,  # for many labels
        (first_order, brisk),  # unlike neighbours
        pagerank,  # few labels
        (ResidualGCN(), recipe(0.01, 0, 800, 100)),  # patterns that span several hops
    ]
    found = [*blind, *(Candidate(*each, graph.directed) for each in on_graph)]
    if graph.directed:
        found += [Candidate(*shallow), Candidate(MagNet(32), recipe(0.01, 0.1, 500, 100))]
    return found


def safest_first(candidates: list[Candidate]) -> list[Candidate]:
    """Return them in the order in which to trust them, where labels are too few to choose by.

    APPNP does best with few labels if neighbours are alike. The simplest come next.
    """

    def risk(candidate: Candidate) -> tuple[bool, bool]:
        return type(candidate.model) is not APPNP, type(candidate.model) is not GCN

    return sorted(candidates, key=risk)
