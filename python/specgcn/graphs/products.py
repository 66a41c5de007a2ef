"""The product of two graphs, for signals over nodes and time."""

import itertools

import numpy as np

from .. import _core
from .._inputs import check_node_count
from .._inputs.labels import as_objects
from ..graph import Graph, GraphLike, as_any_graph, graph_of

# What a node and an entry take, and a node's label if it has one.
_NODE_BYTES, _ENTRY_BYTES, _LABEL_BYTES = 8, 12, 72


def product(G: GraphLike, H: GraphLike) -> Graph:
    r"""Return the Cartesian product of two graphs, as for a signal over nodes and time.

    $$ A = A_G \otimes I + I \otimes A_H $$

    It joins (i, j) to (k, j) as G joins i to k, and to (i, l) as H joins j to l. Loops add. Unless
    two loops of opposite signs meet, the eigenvalues of the combinatorial Laplacian are the sums of
    one of G's and one of H's.

    Parameters
    ----------
    G, H : Graph or adjacency
        If either is directed or signed, so is the product.

    Returns
    -------
    Graph
        Row `i * H.n_nodes + j` is the node (i, j), so an array of shape `(G.n_nodes, H.n_nodes)`
        is a signal once it is ravelled. If either graph has labels, the product's are pairs, as in
        `frame.stack()`.

    Examples
    --------
    >>> import specgcn as sg
    >>> G = sg.Graph.from_edges(["a"], ["b"])
    >>> sg.graphs.product(G, sg.graphs.path(2)).nodes.tolist()
    [('a', 0), ('a', 1), ('b', 0), ('b', 1)]
    """
    G, H = as_any_graph(G), as_any_graph(H)
    check_node_count(n := G.n_nodes * H.n_nodes)
    has_labels = G.axis.labels is not None or H.axis.labels is not None
    entries = G.matrix.entries * H.n_nodes + H.matrix.entries * G.n_nodes
    size = (_NODE_BYTES + _LABEL_BYTES * has_labels) * n + _ENTRY_BYTES * entries
    if size > _core.available_memory():
        raise ValueError(
            f"the product has {n:,} nodes and {entries:,} entries, which need about "
            f"{size / 1e9:,.0f} GB and do not fit in memory"
        )
    pairs = itertools.product(as_objects(G.nodes), as_objects(H.nodes)) if has_labels else None
    labels = None if pairs is None else np.fromiter(pairs, object, n)
    matrix = _core.cartesian_product(G.matrix, H.matrix)
    return graph_of(matrix, G.directed or H.directed, labels, signed=G.signed or H.signed)
