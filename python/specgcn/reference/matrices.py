"""A graph's Laplacians, its gradient and its normalised adjacencies."""

import numpy as np

from .arrays import Array, Matrix, dense, reciprocal


def laplacian(A: Matrix, kind: str = "sym") -> Array:
    """Return a graph's Laplacian.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.
    kind : {"sym", "combinatorial", "rw"}
        "combinatorial" is $L = D - A$, "sym" is $D^{-1/2} L D^{-1/2}$ and "rw" is $D^{-1} L$.

    Returns
    -------
    ndarray, shape (n, n)
        The matrix.

    Examples
    --------
    >>> from specgcn.reference import laplacian
    >>> laplacian([[3, 1], [1, 0]]).tolist()
    [[0.25, -0.5], [-0.5, 1.0]]
    """
    A = dense(A)
    degrees = abs(A).sum(axis=1)
    links = A - np.diag(np.diag(A).clip(0))  # A positive loop cancels in D - A, and so exactly.
    L: Array = np.diag(abs(links).sum(axis=1)) - links
    if kind == "combinatorial":
        return L
    if kind == "sym":
        return np.asarray(reciprocal(degrees**0.5) @ L @ reciprocal(degrees**0.5))
    if kind == "rw":
        return np.asarray(reciprocal(degrees) @ L)
    raise ValueError(f"kind must be 'sym', 'combinatorial' or 'rw', not {kind!r}")


def magnetic_laplacian(A: Matrix, q: float = 0.25, kind: str = "sym") -> Array:
    r"""Return the Hermitian Laplacian of a directed graph, with the directions in its phases.

    $$ L = D - H, \quad H_{uv} = \frac{a_{uv} + a_{vu}}{2} e^{i \theta_{uv}} $$

    Here $\theta_{uv} = 2 \pi q \, \mathrm{sign}(a_{uv} - a_{vu})$, and $D$ has the degrees of
    $(A + A^T) / 2$.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.
    q : float
        The phase of an edge, in turns.
    kind : {"sym", "combinatorial"}
        The normalisation, as in `laplacian`.

    Returns
    -------
    ndarray, shape (n, n)
        The complex matrix.

    Examples
    --------
    >>> from specgcn.reference import magnetic_laplacian
    >>> magnetic_laplacian([[0, 2], [0, 0]])[0, 1].imag.item()
    -1.0
    """
    A = dense(A)
    return np.asarray(laplacian((A + A.T) / 2, kind) * np.exp(2j * np.pi * q * np.sign(A - A.T)))


def gradient(A: Matrix) -> Array:
    r"""Return the matrix that takes a signal to its difference along each edge.

    $$ \sqrt{|a_{ij}|} (f_j - \mathrm{sign}(a_{ij}) f_i) $$

    There is such a row for each edge with $i < j$, and for each negative loop. A loop's row has
    half its weight.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.

    Returns
    -------
    ndarray, shape (edges, n)
        The matrix.

    Examples
    --------
    >>> from specgcn.reference import gradient
    >>> gradient([[0, 4], [4, 0]]).tolist()
    [[-2.0, 2.0]]
    """
    A = dense(A)
    edges, units = np.triu(A, 1) + np.diag(np.diag(A).clip(None, 0) / 2), np.eye(len(A))
    i, j = np.nonzero(edges)
    weights = edges[i, j, None]
    return np.asarray(np.sqrt(abs(weights)) * (units[j] - np.sign(weights) * units[i]))


def random_walk(A: Matrix) -> Array:
    """Return the chances of a random walk's steps.

    $$ D^{-1} A $$

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.

    Returns
    -------
    ndarray, shape (n, n)
        The matrix.

    Examples
    --------
    >>> from specgcn.reference import random_walk
    >>> random_walk([[3, 1], [0, 0]]).tolist()
    [[0.75, 0.25], [0.0, 0.0]]
    """
    A = dense(A)
    return np.asarray(reciprocal(abs(A).sum(axis=1)) @ A)


def normalized_adjacency(A: Matrix) -> Array:
    r"""Return the adjacency, scaled on both sides by the roots of the degrees.

    $$ S = D_{\mathrm{out}}^{-1/2} A D_{\mathrm{in}}^{-1/2} $$

    On an undirected graph both diagonals are $D$.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.

    Returns
    -------
    ndarray, shape (n, n)
        The matrix.

    Examples
    --------
    >>> from specgcn.reference import normalized_adjacency
    >>> normalized_adjacency([[3, 1], [1, 0]]).tolist()
    [[0.75, 0.5], [0.5, 0.0]]
    """
    return _normalized(dense(A), loop=0)


def renormalized_adjacency(A: Matrix) -> Array:
    """Return the normalised adjacency of the graph with a loop added at each node.

    $$ P = (D + I)^{-1/2} (A + I) (D + I)^{-1/2} $$

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.

    Returns
    -------
    ndarray, shape (n, n)
        The matrix.

    Examples
    --------
    >>> from specgcn.reference import renormalized_adjacency
    >>> renormalized_adjacency([[3, 1], [1, 0]]).round(4).tolist()
    [[0.8, 0.3162], [0.3162, 0.5]]
    """
    return _normalized(dense(A), loop=1)


def _normalized(A: Array, loop: float) -> Array:
    left, right = (reciprocal((abs(A).sum(axis=axis) + loop) ** 0.5) for axis in (1, 0))
    return np.asarray(left @ (A + loop * np.eye(len(A))) @ right)
