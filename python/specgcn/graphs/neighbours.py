"""Graphs that join each point to its nearest others, or to all within a distance."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._inputs import Array, as_count, as_real
from .._inputs.matrices import from_stored
from ..graph import Graph, graph_of
from .clouds import as_cloud
from .search import nearest_others, others_within

type Metric = Literal["euclidean", "cosine"]

# A stored zero is no edge, so a weight that underflows is raised to this to keep its edge.
_SMALLEST_WEIGHT = float(np.finfo(np.float64).tiny)


@np.errstate(under="ignore", over="ignore")
def knn(
    points: ArrayLike,
    k: int,
    *,
    metric: Metric = "euclidean",
    bandwidth: Literal["global", "local"] | None = "global",
    mutual: bool = False,
) -> Graph:
    r"""Return the graph that joins each point to its k nearest others.

    An edge of length $d_{ij}$ has the weight

    $$ a_{ij} = \exp\left( -\frac{d_{ij}^2}{s_i s_j} \right) $$

    Coincident points are neighbours of weight 1. A weight too small for float64 becomes its
    smallest normal number, so the edge is kept. The search is exact.

    Parameters
    ----------
    points : array_like, shape (n, dimensions) or (n,)
        Finite coordinates. The index of a pandas object becomes the graph's labels.
    k : int
        How many neighbours each point chooses, from 1 to n - 1.
    metric : {"euclidean", "cosine"}
        With `"cosine"`, d is 1 minus the cosine of the angle between two points.
    bandwidth : {"global", "local", None}
        With `"local"`, $s_i$ is the distance from i to its k-th neighbour, which suits clusters of
        different densities. With `"global"` it is the mean of those. None gives weights of 1.
    mutual : bool
        Keep only the edges that both ends chose, and not those that either did.

    Returns
    -------
    Graph
        It is undirected, with a node for each point.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.graphs.knn([0.0, 1.0, 3.0], k=1).edges()[2].round(2)
    array([0.57, 0.11])
    >>> sg.graphs.knn([0.0, 1.0, 3.0], k=1, bandwidth=None, mutual=True).degrees
    array([1., 1., 0.])
    """
    k, cloud = as_count(k, "k"), as_cloud(points, metric)
    _check_bandwidth(bandwidth, ("global", "local"))
    n = len(cloud.coordinates)
    if not 1 <= k < n:
        raise ValueError(
            f"k must be at least 1 and less than the number of points, {n}, since a point is not "
            f"its own neighbour; got k={k}"
        )
    squares, neighbours = nearest_others(cloud.coordinates, k)
    weights = None
    if bandwidth:
        squares = cloud.squared_distances(squares)
        scales = np.sqrt(squares[:, 0])
        if bandwidth == "global":
            weights = _gaussian(squares, *[scales.mean() or 1] * 2)  # If it is 0, so is each d.
        else:
            # A point with k copies has no scale, and would cut off all that chose it.
            own, theirs = np.where(scales > 0, scales, 1)[:, None], scales[neighbours]
            weights = _gaussian(squares, own, np.where(theirs > 0, theirs, own))
    joining = _core.Joining.both if mutual else _core.Joining.either
    matrix = _core.symmetrized(_core.choosers(neighbours, weights), joining)
    return graph_of(matrix, False, cloud.labels)


@np.errstate(under="ignore", over="ignore")
def radius(
    points: ArrayLike,
    r: float,
    *,
    metric: Metric = "euclidean",
    bandwidth: Literal["global"] | None = None,
) -> Graph:
    r"""Return the graph that joins every two points that are at most `r` apart.

    Parameters
    ----------
    points : array_like, shape (n, dimensions) or (n,)
        Finite coordinates. The index of a pandas object becomes the graph's labels.
    r : float
        The longest edge. A radius whose edges would not fit in memory is refused.
    metric : {"euclidean", "cosine"}
        With `"cosine"`, the distance is 1 minus the cosine of the angle between two points.
    bandwidth : {None, "global"}
        None gives weights of 1. With `"global"`, an edge of length d has $\exp(-d^2 / r^2)$.

    Returns
    -------
    Graph
        It is undirected, with a node for each point.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.graphs.radius([0.0, 1.0, 3.0, 9.0], r=2).degrees
    array([1., 2., 1., 0.])
    """
    r, cloud = as_real(r, "r", least=0), as_cloud(points, metric)
    _check_bandwidth(bandwidth, ("global",))
    squares, neighbours, indptr = others_within(cloud.coordinates, cloud.square_beyond(r))
    n, weights = len(cloud.coordinates), None
    if bandwidth:
        weights = _gaussian(cloud.squared_distances(squares), *[cloud.in_own_unit(r) or 1] * 2)
    return graph_of(from_stored((weights, neighbours, indptr, (n, n))), False, cloud.labels)


def _check_bandwidth(bandwidth: object, choices: tuple[str, ...]) -> None:
    if bandwidth is not None and (not isinstance(bandwidth, str) or bandwidth not in choices):
        raise ValueError(
            f"bandwidth must be {', '.join(map(repr, choices))} or None, not {bandwidth!r}"
        )


def _gaussian(squares: Array, first: Array | float, second: Array | float) -> Array:
    """Return ``exp(-squares / (first second))``, whose product could underflow."""
    exponents = squares / -first
    exponents /= second
    return np.maximum(np.exp(exponents, out=exponents), _SMALLEST_WEIGHT, out=exponents)
