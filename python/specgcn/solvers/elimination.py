"""Exact harmonic values on a few nodes, however weakly they hang on to the rest.

A residual hardly sees a node whose weights are tiny, and a Laplacian's diagonal cannot hold the
weak edges of a tight cluster at all. Eliminating nodes in terms of the weights themselves never
subtracts, so it loses neither.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._inputs import Array, Sparse

# Elimination is dense, so it takes the cube of a group's size.
_LARGEST_GROUP = 500


def set_to_means(links: Sparse, values: Array, nodes: Array) -> Array:
    """Set each of the `nodes` in `values` to the weighted mean of its neighbours, in place.

    Returns the nodes that it had to leave, because they form a large group.
    """
    rows = links[nodes]
    outside = np.ones(len(values))
    outside[nodes] = values[nodes] = 0
    # For each node: its edges to the others, its weight to the rest, and that times their values.
    inner, leaks, pulls = rows[:, nodes], rows @ outside, rows @ values
    groups = connected_components(inner, directed=False)[1]
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    alone = sizes[groups] == 1
    values[nodes[alone]] = pulls[alone] / leaks[alone, None]
    for size, end in zip(sizes[sizes > 1], np.cumsum(sizes)[sizes > 1], strict=True):
        if size <= _LARGEST_GROUP:
            at = order[end - size : end]
            values[nodes[at]] = _eliminated(inner[at][:, at].toarray(), leaks[at], pulls[at])
    return nodes.compress(sizes[groups] > _LARGEST_GROUP)


def _eliminated(weights: Array, leaks: Array, pulls: Array) -> Array:
    """Eliminate the nodes from the last to the first, and then substitute back.

    With t_i the total weight at i, eliminating i adds ``w_ji w_ik / t_i`` to each ``w_jk``.
    """
    for i in reversed(range(len(weights))):
        total = weights[i, :i].sum() + leaks[i]
        weights[i, :i] /= total
        pulls[i] /= total
        weights[:i, :i] += np.outer(weights[:i, i], weights[i, :i])
        leaks[:i] += weights[:i, i] * (leaks[i] / total)
        pulls[:i] += np.outer(weights[:i, i], pulls[i])
    for i in range(len(weights)):
        pulls[i] += weights[i, :i] @ pulls[:i]
    return pulls
