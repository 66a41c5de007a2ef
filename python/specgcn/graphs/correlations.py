"""A graph on the features of a table, from their correlations."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._inputs import Array, as_count, as_numbers, check_finite, check_node_count
from .._inputs.tables import index_of, is_table, labels_of
from ..graph import Graph, graph_of

# Features whose correlations are held at once.
_CORRELATION_ROWS = 512
# What a constant column is divided by.
_TINY = float(np.finfo(np.float64).tiny)


@np.errstate(under="ignore")
def correlation(samples: ArrayLike, k: int, *, signed: bool = False) -> Graph:
    r"""Return a graph on the columns of a table, for data that come with none.

    Each feature chooses the k others with which it has the largest absolute correlation, and that
    is the weight. An edge is kept if either end chose it. A constant feature has no edge.

    $$ a_{ij} = \frac{|\mathrm{cov}(x_i, x_j)|}{\sigma_i \sigma_j} $$

    Parameters
    ----------
    samples : array_like or DataFrame, shape (samples, features)
        Finite real numbers, in two rows or more. A frame's column names become the graph's labels.
    k : int
        How many others each feature chooses, from 1 to `features - 1`.
    signed : bool
        Keep the sign of each correlation, in a signed graph.

    Returns
    -------
    Graph
        It has a node for each feature.

    Examples
    --------
    >>> import specgcn as sg
    >>> samples = [[1, -2, 0], [2, -4, 1], [3, -6, 0]]
    >>> sg.graphs.correlation(samples, k=1).degrees.round(6)
    array([1., 1., 0.])
    """
    k, table = as_count(k, "k", 1), as_numbers(samples, "samples")
    if table.ndim != 2 or len(table) < 2 or k >= table.shape[1] or table.dtype.kind == "c":
        raise ValueError(
            f"samples must be real, with two rows or more and more than k={k} columns, "
            f"not {table.dtype} of shape {table.shape}"
        )
    check_node_count(table.shape[1])
    columns = np.array(table, float, order="C")
    check_finite(columns, "samples")
    columns[:, abs(columns).max(axis=0) > 1] /= 2  # so that no difference overflows
    columns -= columns[0]  # Exact for a constant column, as its mean would not be.
    columns /= np.maximum(abs(columns).max(axis=0), _TINY)
    columns -= columns.mean(axis=0)
    columns /= np.maximum(np.linalg.norm(columns, axis=0), _TINY)
    neighbours, values = _most_correlated(columns, k)
    chosen = _core.choosers(neighbours, values if signed else abs(values))
    if is_table(samples):
        labels = labels_of(index_of(samples, 1), "the header of samples")
    else:
        names = getattr(samples, "columns", None)  # those of polars
        labels = None if names is None else np.array(names, object)
    matrix = _core.symmetrized(chosen, _core.Joining.either)
    return graph_of(matrix, False, labels, signed=bool(signed))


def _most_correlated(columns: Array, k: int) -> tuple[Array, Array]:
    """Return each unit column's k others of the largest inner product in size, and those products.

    A strip of the upper triangle serves its own rows and, transposed, all later ones.
    """
    n = columns.shape[1]
    neighbours, values = np.zeros((n, k), np.int32), np.zeros((n, k))

    def offer(rows: slice, products: Array, first_column: int) -> None:
        # The sizes of those that are kept so far, and then of the new ones.
        sizes = np.empty((len(products), k + products.shape[1]))
        np.abs(values[rows], out=sizes[:, :k])
        np.abs(products, out=sizes[:, k:])
        best, each = sizes.argpartition(-k)[:, -k:], np.arange(len(sizes))[:, None]
        old, new = (each, np.minimum(best, k - 1)), (each, np.maximum(best - k, 0))
        neighbours[rows] = np.where(best < k, neighbours[rows][old], best - k + first_column)
        values[rows] = np.where(best < k, values[rows][old], products[new])

    for first in range(0, n, _CORRELATION_ROWS):
        last = first + _CORRELATION_ROWS
        strip = columns[:, first:last].T @ columns[:, first:]
        np.fill_diagonal(strip, 0)
        offer(slice(first, last), strip, first)
        if last < n:
            offer(slice(last, n), strip[:, _CORRELATION_ROWS:].T, first)
    return neighbours, values
