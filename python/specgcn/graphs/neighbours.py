"""Graphs that join each point, or each feature, to those that are nearest to it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from .._inputs import Array, Sparse, as_count, as_numbers, check_finite, check_node_count
from .._inputs.tables import Nodes, index_of, is_table, labels_of
from ..graph import Graph
from .lattices import adjacency_of_rows
from .search import nearest_others

# A stored zero is no edge, so a weight that underflows is raised to this to keep its edge.
_SMALLEST_WEIGHT = float(np.finfo(np.float64).tiny)
# Coordinates within this many binary places of 1 have squares that are far from float64's limits.
_SAFE_EXPONENT = 32
# Features whose correlations are held at once.
_CORRELATION_ROWS = 1024


@np.errstate(under="ignore")
def knn(points: ArrayLike, k: int) -> Graph:
    """Return the graph that joins each point to its k nearest others, with Gaussian weights.

    An edge is kept if either end chose it. Its weight is ``exp(-d^2 / s^2)``, where d is its
    Euclidean length and s the mean distance from a point to its k-th neighbour. Coincident points
    are neighbours of weight 1, and an edge too long for float64 gets the smallest normal weight,
    so every node has at least k neighbours.

    Parameters
    ----------
    points
        Finite coordinates of shape ``(n, dimensions)``, or ``(n,)`` for points on a line. The index
        of a pandas object becomes the graph's labels.
    k
        How many neighbours each point chooses, from 1 to n - 1.

    Examples
    --------
    >>> knn([0.0, 1.0, 3.0], k=1).adjacency().tocsr().toarray().round(2).tolist()
    [[0.0, 0.57, 0.0], [0.57, 0.0, 0.11], [0.0, 0.11, 0.0]]
    """
    k = as_count(k, "k")
    coordinates = _coordinates(points)
    n = len(coordinates)
    if not 1 <= k < n:
        raise ValueError(
            f"k must be at least 1 and less than the number of points, {n}, since a point is not "
            f"its own neighbour; got k={k}"
        )
    squares, neighbours = nearest_others(coordinates, k)
    scale = np.sqrt(squares[:, 0]).mean() or 1.0  # If the mean is 0 then so is every distance.
    weights = np.maximum(np.exp(squares / -scale / scale), _SMALLEST_WEIGHT)
    chosen = adjacency_of_rows(np.full(n, k), neighbours, weights)
    chosen.sort_indices()
    index = index_of(points)
    if index is not None and index.dtype.kind == "i" and index.name is None and not index.is_unique:
        index = None  # Row numbers, as pandas.concat leaves them.
    return _either_end(chosen, labels_of(index, "the index of points"))


@np.errstate(under="ignore")
def correlation(samples: ArrayLike, k: int) -> Graph:
    """Return a graph on the columns of ``(samples, features)`` data that comes with none.

    Each feature chooses the k others with which it has the largest absolute correlation, and that
    is the weight. An edge is kept if either end chose it. A constant feature has no edge. A frame's
    column names become the graph's labels.

    >>> correlation([[1, -2, 0], [2, -4, 1], [3, -6, 0]], k=1).degrees.round(6).tolist()
    [1.0, 1.0, 0.0]
    """
    k, table = as_count(k, "k", 1), as_numbers(samples, "samples")
    if table.ndim != 2 or len(table) < 2 or k >= table.shape[1] or table.dtype.kind == "c":
        raise ValueError(
            f"samples must be real, with two rows or more and more than k={k} columns, "
            f"not {table.dtype} of shape {table.shape}"
        )
    columns = np.array(table, float, order="C")
    check_finite(columns, "samples")
    columns -= columns[0]  # Exact for a constant column, as its mean would not be.
    columns /= np.maximum(abs(columns).max(axis=0), _SMALLEST_WEIGHT)
    columns -= columns.mean(axis=0)
    columns /= np.maximum(np.linalg.norm(columns, axis=0), _SMALLEST_WEIGHT)
    n, neighbours, weights = table.shape[1], [], []
    for first in range(0, n, _CORRELATION_ROWS):
        block = abs(columns[:, first : first + _CORRELATION_ROWS].T @ columns)
        np.fill_diagonal(block[:, first:], 0)
        neighbours.append(np.sort(np.argpartition(-block, k - 1)[:, :k]))
        weights.append(np.take_along_axis(block, neighbours[-1], 1))
    chosen = adjacency_of_rows(np.full(n, k), np.vstack(neighbours), np.vstack(weights))
    if is_table(samples):
        return _either_end(chosen, labels_of(index_of(samples, 1), "the header of samples"))
    names = getattr(samples, "columns", None)  # those of polars
    return _either_end(chosen, None if names is None else np.array(names, object))


def _either_end(chosen: Sparse, labels: Array | None) -> Graph:
    """Return the graph of the edges that either of their ends has chosen."""
    graph = Graph(chosen.maximum(chosen.T))
    graph.axis = Nodes(labels)
    return graph


def _coordinates(points: ArrayLike) -> Array:
    """Return checked points as an ``(n, dimensions)`` array, in a unit that is not extreme."""
    if issparse(points):
        raise TypeError("points must be a dense array of real numbers; call toarray() on them")
    array = as_numbers(points, "points")
    if array.dtype.kind == "c":
        raise TypeError(f"points must be a dense array of real numbers, not of {array.dtype}")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(
            f"points must have shape (n, dimensions) or (n,), not {array.shape}; reshape it to "
            "one row of coordinates for each point"
        )
    check_node_count(len(array))
    array = array.astype(np.promote_types(array.dtype, float), copy=False)
    largest = max(-array.min(initial=0), array.max(initial=0))
    if not np.isfinite(largest):
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(
            f"points must be finite, but points{place} is {array[tuple(place)]}; drop that point "
            "or fill it in"
        )
    # Weights do not depend on the unit of length, and scaling by a power of two is exact.
    if abs(exponent := np.frexp(largest)[1]) > _SAFE_EXPONENT:
        array = np.ldexp(array, -exponent)
    return np.ascontiguousarray(array if array.ndim == 2 else array[:, None], float)
