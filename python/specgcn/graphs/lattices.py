"""Paths, rings and grids."""

import numpy as np
from scipy.sparse import csr_array

from .._inputs import Array, Sparse, as_count, check_node_count
from ..graph import Graph


def path(n: int) -> Graph:
    """Return the path 0 - 1 - ... - (n - 1), with unit weights.

    Parameters
    ----------
    n : int
        The number of nodes.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.graphs.path(4).degrees
    array([1., 2., 2., 1.])
    """
    return grid(1, as_count(n, "n"))


def ring(n: int) -> Graph:
    """Return the cycle that joins each node i to (i + 1) mod n, with unit weights.

    It never has a loop or a double edge, so with fewer than three nodes it is `path(n)`.

    Parameters
    ----------
    n : int
        The number of nodes.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.graphs.ring(5).adjacency() @ [1, 0, 0, 0, 0]
    array([0., 1., 0., 0., 1.])
    """
    n = as_count(n, "n")
    check_node_count(n)
    if n < 3:
        return path(n)
    node = np.arange(n, dtype=np.int32)
    neighbours = np.stack([node - 1, node + 1], axis=1)
    neighbours[0], neighbours[-1] = (1, n - 1), (0, n - 2)
    return Graph(_adjacency_of_rows(np.full(n, 2), neighbours, np.ones(2 * n)))


def grid(rows: int, cols: int) -> Graph:
    """Return the lattice that joins each cell to the four beside it, with unit weights.

    Away from the border, its combinatorial Laplacian is minus the five-point stencil.

    Parameters
    ----------
    rows, cols : int
        The height and the width, in cells.

    Returns
    -------
    Graph
        Cell (r, c) is node `r * cols + c`, so `image.ravel()` is a signal on it.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.graphs.grid(2, 3).degrees.reshape(2, 3)
    array([[2., 3., 2.],
           [2., 3., 2.]])
    """
    rows, cols = as_count(rows, "rows"), as_count(cols, "cols")
    n = rows * cols
    check_node_count(n)
    if n == 0:
        return Graph(csr_array((0, 0)))
    steps = np.array([-cols, -1, 1, cols], dtype=np.int32)  # Up, left, right, down: ascending.
    inside = np.ones((rows, cols, 4), dtype=bool)
    inside[0, :, 0] = inside[:, 0, 1] = inside[:, -1, 2] = inside[-1, :, 3] = False
    indices = (np.arange(n, dtype=np.int32).reshape(rows, cols, 1) + steps)[inside]
    lengths = np.bitwise_count(inside.view(np.uint32)).ravel()
    return Graph(_adjacency_of_rows(lengths, indices, np.ones(len(indices), np.float32)))


def _adjacency_of_rows(row_lengths: Array, indices: Array, data: Array) -> Sparse:
    """Assemble a square matrix from rows laid end to end, with 32-bit offsets where they fit."""
    n = len(row_lengths)
    indptr: Array = np.zeros(n + 1, dtype=np.int32 if indices.size < 2**31 else np.int64)
    np.cumsum(row_lengths, out=indptr[1:])
    return csr_array((data.ravel(), indices.ravel(), indptr), shape=(n, n))
