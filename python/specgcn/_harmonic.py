"""Exact harmonic values on a few nodes, however weakly they hang on to the rest.

A residual hardly sees a node whose weights are tiny, and a Laplacian's diagonal cannot hold the
weak edges of a tight cluster at all. Eliminating nodes in terms of the weights themselves never
subtracts, so it loses neither.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ._matrices import Array, Sparse

# Elimination is dense, so it takes the cube of a group's size.
_LARGEST_GROUP = 500


def settle(links: Sparse, values: Array, loose: Array) -> Array:
    """Set each `loose` row of `values` to the weighted mean of its neighbours, in place.

    Returns the rows that it had to leave, because they form a large group.
    """
    rows = links[loose]
    outside = np.ones(len(values))
    outside[loose] = values[loose] = 0
    inner, leaks, pulls = rows[:, loose], rows @ outside, rows @ values
    groups = connected_components(inner, directed=False)[1]
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    alone = sizes[groups] == 1
    values[loose[alone]] = pulls[alone] / leaks[alone, None]
    for size, end in zip(sizes[sizes > 1], np.cumsum(sizes)[sizes > 1], strict=True):
        if size <= _LARGEST_GROUP:
            at = order[end - size : end]
            values[loose[at]] = _eliminated(inner[at][:, at].toarray(), leaks[at], pulls[at])
    left: Array = loose[sizes[groups] > _LARGEST_GROUP]
    return left


def _eliminated(weights: Array, leaks: Array, pulls: Array) -> Array:
    """Each node in turn hands its edges to those before it, and then learns its value from them."""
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
