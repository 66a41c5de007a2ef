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
    """The graphs that `coarsen` makes, and how their nodes merge.

    Attributes
    ----------
    graphs : list of Graph
        The given graph, and then one for each level.
    parents : list of ndarray
        Node v of `graphs[k]` joins node `parents[k][v]` of `graphs[k + 1]`.
    """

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
    r"""Pair up the nodes again and again, by Graclus's rule.

    In order of rising degree, each free node i takes the free neighbour j with the largest

    $$ a_{ij} \left( \frac{1}{d_i} + \frac{1}{d_j} \right) $$

    or stays alone. Merged weights add, so the edge within a pair becomes a loop and degrees are
    kept.

    Parameters
    ----------
    G : Graph or adjacency
        It must be undirected, with no negative weight.
    levels : int
        How often to pair, from 0 to 64. Two levels pool by up to 4.

    Returns
    -------
    Coarsening
        A named tuple `(graphs, parents)`. `graphs[0]` is `G`, and node v of `graphs[k]` joins node
        `parents[k][v]` of `graphs[k + 1]`. Its property `clusters` gives, for each node of `G`, its
        node in the coarsest graph.

    Examples
    --------
    >>> import specgcn as sg
    >>> coarse = sg.coarsen(sg.graphs.path(6), 1)
    >>> coarse.parents[0].tolist()
    [0, 0, 1, 1, 2, 2]
    >>> coarse.graphs[1].degrees
    array([3., 4., 3.])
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
