"""Coarser and coarser graphs, for pooling."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._inputs import Array, Sparse, as_count
from .graph import Graph, GraphLike, as_graph
from .operators import require_undirected

# Each level about halves a graph, and none has more than 2^31 nodes.
_MOST_LEVELS = 64


class Coarsening(NamedTuple):
    """Node v of ``graphs[0]``, the given graph, joins node ``parents[0][v]`` of ``graphs[1]``."""

    graphs: list[Graph]
    parents: list[Array]

    @property
    def clusters(self) -> Array:
        """For each node of the finest graph, its node in the coarsest."""
        clusters = np.arange(self.graphs[0].n_nodes)
        for parents in self.parents:
            clusters = parents[clusters]
        return clusters


def coarsen(G: GraphLike, levels: int) -> Coarsening:
    """Pair up the nodes `levels` times, by Graclus's rule. Two levels pool by up to 4.

    In order of rising degree, each free node takes the free neighbour with the largest
    ``a_ij (1 / d_i + 1 / d_j)``, or stays alone. Merged weights add, so the edge within a pair
    becomes a loop and degrees are kept.

    >>> import specgcn as sg
    >>> coarsen(sg.graphs.path(6), 1).parents
    [array([0, 0, 1, 1, 2, 2])]
    """
    result = Coarsening([as_graph(G)], [])
    require_undirected(result.graphs[0], "coarsening")
    result.graphs[0].require_unsigned("coarsening")
    for _ in range(as_count(levels, "levels", most=_MOST_LEVELS)):
        result.parents.append(_core.pair_nodes(result.graphs[-1].matrix))
        result.graphs.append(Graph(merged(result.graphs[-1], result.parents[-1])))
    return result


def membership(clusters: Array) -> Sparse:
    """Return the matrix with a row for each cluster, and a 1 at each of its members."""
    n = len(clusters)
    return sp.csr_array((np.ones(n), (clusters, np.arange(n))), (clusters.max(initial=-1) + 1, n))


def merged(graph: Graph, clusters: Array) -> Sparse:
    """Return the adjacency between clusters."""
    members = membership(clusters)
    return sp.csr_array(members @ graph.adjacency().tocsr() @ members.T)
