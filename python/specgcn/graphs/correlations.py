"""A graph on the features of a table, from their correlations."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._inputs import as_count, as_numbers, check_finite
from .._inputs.tables import index_of, is_table, labels_of
from ..graph import Graph, graph_of

# Features whose correlations are held at once.
_CORRELATION_ROWS = 1024
# What a constant column is divided by.
_TINY = float(np.finfo(np.float64).tiny)


@np.errstate(under="ignore")
def correlation(samples: ArrayLike, k: int, *, signed: bool = False) -> Graph:
    """Return a graph on the columns of ``(samples, features)`` data that comes with none.

    Each feature chooses the k others with which it has the largest absolute correlation, and that
    is the weight, with its sign if `signed`. An edge is kept if either end chose it. A constant
    feature has no edge. A frame's column names become the graph's labels.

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
    columns /= np.maximum(abs(columns).max(axis=0), _TINY)
    columns -= columns.mean(axis=0)
    columns /= np.maximum(np.linalg.norm(columns, axis=0), _TINY)
    n, neighbours, weights = table.shape[1], [], []
    for first in range(0, n, _CORRELATION_ROWS):
        block = columns[:, first : first + _CORRELATION_ROWS].T @ columns
        np.fill_diagonal(block[:, first:], 0)
        neighbours.append(np.argpartition(-abs(block), k - 1)[:, :k].astype(np.int32))
        weights.append(np.take_along_axis(block, neighbours[-1], 1))
    values = np.vstack(weights)
    chosen = _core.choosers(np.vstack(neighbours), values if signed else abs(values))
    if is_table(samples):
        labels = labels_of(index_of(samples, 1), "the header of samples")
    else:
        names = getattr(samples, "columns", None)  # those of polars
        labels = None if names is None else np.array(names, object)
    matrix = _core.symmetrized(chosen, _core.Joining.either)
    return graph_of(matrix, False, labels, signed=bool(signed))
