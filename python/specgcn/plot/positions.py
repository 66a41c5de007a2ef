"""Positions for the nodes of a graph that has none, in time linear in its size.

Each component is drawn by pivot MDS (Brandes and Pich, 2006): classical scaling of the hops to a
few spread-out nodes. The components are then packed on shelves, largest first.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components, dijkstra

from .._inputs import Array, Sparse
from ..graph import GraphLike, as_any_graph

# More pivots draw more faithfully, and each costs a search of the graph.
_PIVOTS = 24
# Components up to this size are drawn as circles, all at once.
_CIRCLE_NODES = 6


def layout(G: GraphLike) -> Array:
    """Return the positions that `signal` uses when it is given none.

    Nodes that are few hops apart lie close together, and components lie side by side. The positions
    are the same at every call.

    Parameters
    ----------
    G : Graph or adjacency
        Weights, signs and directions play no part.

    Returns
    -------
    ndarray, shape (n, 2)
        Rows follow `G.nodes`.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.plot.layout(sg.graphs.grid(3, 4)).shape
    (12, 2)
    """
    graph = as_any_graph(G)
    # Only the pattern counts, and weights of opposite signs must not cancel.
    adjacency = abs(graph.adjacency().tocsr())
    if graph.directed:
        adjacency = adjacency.maximum(adjacency.T).tocsr()
    if adjacency.shape[0] == 0:
        return np.zeros((0, 2))
    component = connected_components(adjacency, directed=False)[1]
    order, sizes = np.argsort(component, kind="stable"), np.bincount(component)
    starts = np.cumsum(sizes) - sizes
    angles = 2 * np.pi * (np.argsort(order) - starts[component]) / sizes[component]
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * (sizes[component, None] > 1)

    hops, rng = _hops_to_pivots(adjacency, component, order, starts), np.random.default_rng(0)
    for start, size in np.column_stack([starts, sizes])[sizes > _CIRCLE_NODES]:
        nodes = order[start : start + size]
        squares = hops[nodes] ** 2
        squares -= squares.mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        values, axes = np.linalg.eigh(squares.T @ squares)
        drawn = squares @ axes[:, :-3:-1] / np.maximum(values[:-3:-1], 1e-9) ** 0.25
        # Nodes with the same hops to every pivot would hide each other.
        drawn += rng.normal(0, 0.1 * np.ptp(drawn) / max(hops[nodes].max(), 1), drawn.shape)
        drawn -= (drawn.max(axis=0) + drawn.min(axis=0)) / 2
        points[nodes] = drawn / abs(drawn).max()

    sides = np.sqrt(sizes)
    return np.asarray(_shelve(sides)[component] + 0.4 * sides[component, None] * points)


def _hops_to_pivots(adjacency: Sparse, component: Array, order: Array, starts: Array) -> Array:
    """One search serves all components. Each pivot is the node furthest from those before it."""
    hops = np.empty((_PIVOTS, len(component)))
    nearest, pivots = np.full(len(component), np.inf), order[starts]
    for row in hops:
        row[:] = dijkstra(adjacency, indices=pivots, unweighted=True, min_only=True)
        np.minimum(nearest, row, out=nearest)
        furthest = np.flatnonzero(nearest == np.maximum.reduceat(nearest[order], starts)[component])
        pivots[component[furthest]] = furthest
    return hops.T


def _shelve(sides: Array) -> Array:
    """Return the centres of squares with these sides, in rows that make about a square."""
    centres = np.empty((len(sides), 2))
    width, x, y, height = max(sides.max(), 1.1 * np.linalg.norm(sides)), 0.0, 0.0, 0.0
    for index in np.argsort(-sides, kind="stable").tolist():
        side = sides[index]
        if x + side > width:
            x, y, height = 0.0, y - height, 0.0
        centres[index] = x + side / 2, y - side / 2
        x, height = x + side, max(height, side)
    return centres
