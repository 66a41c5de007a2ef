"""Components, products, and the graphs of points and of samples."""

import numpy as np

from .arrays import Array, Matrix, dense, reciprocal


def components(A: Matrix) -> Array:
    """Number the sets of nodes that reach each other along edges or against them, largest first.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.

    Returns
    -------
    ndarray of int, shape (n,)
        The component of each node.

    Examples
    --------
    >>> from specgcn.reference import components
    >>> components([[0, 0, 0], [0, 0, 1], [0, 0, 0]]).tolist()
    [1, 0, 0]
    """
    links = dense(A) != 0
    reach = np.linalg.matrix_power(links | links.T | np.eye(len(links), dtype=bool), len(links))
    keys = [(-row.sum(), row.argmax()) for row in reach]
    return np.array([sorted(set(keys)).index(key) for key in keys])


def product(A: Matrix, B: Matrix) -> Array:
    r"""Return the adjacency of the Cartesian product of two graphs.

    $$ A \otimes I + I \otimes B $$

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.
    B : matrix, shape (m, m)
        The other adjacency.

    Returns
    -------
    ndarray, shape (n * m, n * m)
        The adjacency. The pair of nodes `(i, j)` is row `i * m + j`.

    Examples
    --------
    >>> from specgcn.reference import product
    >>> product([[0, 2], [2, 0]], [[0, 1], [1, 0]])[0].tolist()
    [0.0, 1.0, 2.0, 0.0]
    """
    A, B = dense(A), dense(B)
    return np.asarray(np.kron(A, np.eye(len(B))) + np.kron(np.eye(len(A)), B))


def knn(
    points: Matrix,
    k: int,
    *,
    metric: str = "euclidean",
    bandwidth: str | None = "global",
    mutual: bool = False,
) -> Array:
    r"""Return the adjacency that joins each point to its `k` nearest.

    $$ a_{ij} = \exp(-d_{ij}^2 / (s_i s_j)) $$

    Parameters
    ----------
    points : array_like, shape (n, d)
        A point in each row.
    k : int
        The number of neighbours.
    metric : {"euclidean", "cosine"}
        The distance $d_{ij}$. "cosine" is 1 minus the cosine of the angle.
    bandwidth : {"global", "local", None}
        $s_i$ is the distance to the `k`-th neighbour ("local"), or the mean of those ("global").
        None gives weights of 1.
    mutual : bool
        Whether an edge needs each end to be among the other's nearest. Otherwise one will do.

    Returns
    -------
    ndarray, shape (n, n)
        The adjacency.

    Examples
    --------
    >>> from specgcn.reference import knn
    >>> knn([[0], [1], [3]], 1, bandwidth="local")[1].round(2).tolist()
    [0.37, 0.0, 0.14]
    """
    d = _distances(points, metric)
    s = np.sort(d)[:, k - 1 : k]
    chosen, s = d <= s, s if bandwidth == "local" else s.mean(keepdims=True)
    weights = np.exp(-(d**2) / (s * s.T)) if bandwidth else 1.0
    return np.asarray(weights * (chosen & chosen.T if mutual else chosen | chosen.T))


def radius(
    points: Matrix, r: float, *, metric: str = "euclidean", bandwidth: str | None = None
) -> Array:
    r"""Return the adjacency that joins two different points if they are at most `r` apart.

    Parameters
    ----------
    points : array_like, shape (n, d)
        A point in each row.
    r : float
        The largest distance.
    metric : {"euclidean", "cosine"}
        The distance $d_{ij}$. "cosine" is 1 minus the cosine of the angle.
    bandwidth : str, optional
        With one, the weights are $\exp(-d_{ij}^2 / r^2)$. None gives weights of 1.

    Returns
    -------
    ndarray, shape (n, n)
        The adjacency.

    Examples
    --------
    >>> from specgcn.reference import radius
    >>> radius([[0], [1], [3]], 2)[1].tolist()
    [1.0, 0.0, 1.0]
    """
    d = _distances(points, metric)
    return np.asarray((np.exp(-((d / r) ** 2)) if bandwidth else 1.0) * (d <= r))


def correlation(samples: Matrix, k: int, *, signed: bool = False) -> Array:
    """Return the adjacency that joins each column to the `k` most correlated with it, by size.

    Parameters
    ----------
    samples : array_like, shape (m, n)
        A column for each node.
    k : int
        An edge is kept if it is among the `k` largest of either end.
    signed : bool
        Whether a weight is the correlation itself. Otherwise it is its size.

    Returns
    -------
    ndarray, shape (n, n)
        The adjacency.

    Examples
    --------
    >>> from specgcn.reference import correlation
    >>> correlation([[0, 1], [1, 0]], 1, signed=True).round(12).tolist()
    [[0.0, -1.0], [-1.0, 0.0]]
    """
    C = np.corrcoef(dense(samples), rowvar=False)
    np.fill_diagonal(C, 0)
    chosen = abs(C) >= np.sort(abs(C))[:, [-k]]
    weights = (C if signed else abs(C)) * (chosen | chosen.T)
    return np.asarray(weights)


def _distances(points: Matrix, metric: str) -> Array:
    """Return the Euclidean distances, or 1 less the cosines, with infinity on the diagonal."""
    X = dense(points)
    units = reciprocal(np.linalg.norm(X, axis=1)) @ X
    d = 1 - units @ units.T if metric == "cosine" else np.linalg.norm(X[:, None] - X, axis=2)
    np.fill_diagonal(d, np.inf)
    return np.asarray(d)
