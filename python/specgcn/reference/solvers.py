"""Signals that solve a linear system on a graph."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Matrix, dense, dot, reciprocal, with_zeros
from .matrices import laplacian, random_walk
from .spectra import spectral_filter


def solve(L: Matrix, b: Matrix, *, shift: float = 0, mass: ArrayLike = 1) -> Array:
    r"""Apply the pseudo-inverse, which leaves out each eigenvalue that is 0.

    $$ x = (L + \sigma I)^+ b $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Hermitian matrix.
    b : array_like, shape (n, ...)
        The right-hand sides.
    shift : float
        The $\sigma$ above.
    mass : float or array_like, shape (n,)
        The diagonal of $M$. The operator is $M^{-1} L$.

    Returns
    -------
    ndarray, shape of b
        The solutions.

    Examples
    --------
    >>> from specgcn.reference import solve
    >>> solve([[1, -1], [-1, 1]], [4, 0]).round(12).tolist()
    [1.0, -1.0]
    """
    return spectral_filter(
        L, b, lambda values: reciprocal(with_zeros(values) + shift).diagonal(), mass=mass
    )


def interpolate(L: Matrix, y: Matrix) -> Array:
    """Fill in the gaps of a signal.

    The result $x$ is `y` where that is not NaN, and has $(L x)_i = 0$ at the other nodes.

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Laplacian, which may be rw.
    y : array_like, shape (n, ...)
        The signals, with NaN where they are not known.

    Returns
    -------
    ndarray, shape of y
        The filled signals.

    Examples
    --------
    >>> import numpy as np
    >>> from specgcn.reference import interpolate
    >>> L = [[1, -1, 0], [-1, 2, -1], [0, -1, 1]]
    >>> interpolate(L, [0, np.nan, 4]).round(12).tolist()
    [0.0, 2.0, 4.0]
    """
    L, y = dense(L), dense(y)
    if y.ndim > 1:
        return np.stack([interpolate(L, signal) for signal in y.swapaxes(0, 1)], axis=1)
    gaps = np.isnan(y)
    return np.linalg.solve(np.where(gaps[:, None], L, np.eye(len(L))), np.where(gaps, 0, y))


def denoise(L: Matrix, y: Matrix, strength: float, *, weights: ArrayLike = 1) -> Array:
    """Return a signal that is smooth on the graph and stays near `y`.

    $$ (W + s L) x = W y $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Laplacian, which may be rw.
    y : array_like, shape (n, ...)
        The signals, with NaN where they are not known.
    strength : float
        The $s$ above.
    weights : float or array_like, shape (n,) or that of y
        The diagonal of $W$. NaN in `y` has the weight 0.

    Returns
    -------
    ndarray, shape of y
        The smoothed signals.

    Examples
    --------
    >>> from specgcn.reference import denoise
    >>> denoise([[1, -1], [-1, 1]], [3, 0], 1).round(12).tolist()
    [2.0, 1.0]
    """
    y = dense(y)
    w = (dense(weights).T * ~np.isnan(y.T)).T
    if y.ndim > 1:
        columns = zip(y.swapaxes(0, 1), w.swapaxes(0, 1), strict=True)
        return np.stack([denoise(L, x, strength, weights=own) for x, own in columns], axis=1)
    return np.linalg.solve(np.diag(w) + strength * dense(L), w * np.nan_to_num(y))


def pagerank(A: Matrix, personalization: Matrix, *, damping: float = 0.85) -> Array:
    r"""Return the share of its time that a random walk with restarts spends at each node.

    $$ (I - \alpha A^T D^{-1})^{-1} p $$

    That is divided by its sum, which makes a dead end jump as $p$ does.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.
    personalization : array_like, shape (n, ...)
        The chances $p$ of a jump to each node.
    damping : float
        The chance $\alpha$ of following an edge.

    Returns
    -------
    ndarray, shape of personalization
        The ranks.

    Examples
    --------
    >>> from specgcn.reference import pagerank
    >>> pagerank([[0, 1], [0, 0]], [1, 1], damping=0.5).tolist()
    [0.4, 0.6]
    """
    steps = np.linalg.inv(np.eye(len(dense(A))) - damping * random_walk(A).T)
    visits = dot(steps, dense(personalization))
    return np.asarray(visits / visits.sum(axis=0))


def resistance(A: Matrix) -> Array:
    """Return the effective resistance between all pairs of nodes.

    $$ R_{ij} = (e_i - e_j)^T L^+ (e_i - e_j) $$

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency of a connected graph.

    Returns
    -------
    ndarray, shape (n, n)
        The resistances.

    Examples
    --------
    >>> from specgcn.reference import resistance
    >>> resistance([[0, 4], [4, 0]]).round(12).tolist()
    [[0.0, 0.25], [0.25, 0.0]]
    """
    L = laplacian(A, "combinatorial")
    green = solve(L, np.eye(len(L)))
    return np.asarray(green.diagonal()[:, None] + green.diagonal() - 2 * green)
