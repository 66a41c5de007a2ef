"""Polynomials of a matrix, applied to signals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Matrix, dense, dot


def chebyshev_basis(L: Matrix, X: Matrix, degree: int, *, lambda_max: float = 2.0) -> Array:
    r"""Return the Chebyshev polynomials of a Laplacian, up to `degree`, applied to signals.

    With $S = 2 L / \lambda_{\max} - I$, term $k$ is $T_k(S) X$, where

    $$ T_0 = I, \quad T_1 = S, \quad T_k = 2 S T_{k-1} - T_{k-2} $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Laplacian, which may be rw.
    X : array_like, shape (n, ...)
        The signals.
    degree : int
        The last $k$.
    lambda_max : float
        The end of the spectrum. If it is 0 then so is $L$, and $S = -I$.

    Returns
    -------
    ndarray, shape (degree + 1, n, ...)
        The terms, along a leading axis.

    Examples
    --------
    >>> from specgcn.reference import chebyshev_basis
    >>> chebyshev_basis([[1, -1], [-1, 1]], [1, 2], 2).tolist()
    [[1.0, 2.0], [-2.0, -1.0], [1.0, 2.0]]
    """
    L, X = dense(L), dense(X)
    scaled = (2 * L / lambda_max if lambda_max else L) - np.eye(len(L))
    T = [X, dot(scaled, X)]
    for _ in range(2, degree + 1):
        T.append(2 * dot(scaled, T[-1]) - T[-2])
    return np.stack(T[: degree + 1])


def chebyshev_filter(
    L: Matrix, X: Matrix, coefficients: ArrayLike, *, lambda_max: float = 2.0
) -> Array:
    r"""Apply a Chebyshev series to signals.

    $$ Y = \sum_k c_k T_k(2 L / \lambda_{\max} - I) X $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Laplacian, which may be rw.
    X : array_like, shape (n, ...)
        The signals.
    coefficients : array_like, shape (degree + 1,) or (m, degree + 1)
        The $c_k$. Each row of a 2-D array is one filter of a bank.
    lambda_max : float
        The end of the spectrum.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The filtered signals. A bank adds a leading axis.

    Examples
    --------
    >>> from specgcn.reference import chebyshev_filter
    >>> chebyshev_filter([[1, -1], [-1, 1]], [1, 2], [0.5, -0.5]).tolist()
    [1.5, 1.5]
    """
    c = dense(coefficients)
    return dot(c, chebyshev_basis(L, X, c.shape[-1] - 1, lambda_max=lambda_max))


def polynomial_filter(M: Matrix, X: Matrix, coefficients: ArrayLike) -> Array:
    r"""Apply a weighted sum of the powers of a matrix to signals.

    $$ Y = \sum_k c_k M^k X $$

    Parameters
    ----------
    M : matrix, shape (n, n)
        Any square matrix.
    X : array_like, shape (n, ...)
        The signals.
    coefficients : array_like, shape (degree + 1,) or (m, degree + 1)
        The $c_k$. Each row of a 2-D array is one filter of a bank.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The filtered signals. A bank adds a leading axis.

    Examples
    --------
    >>> from specgcn.reference import polynomial_filter
    >>> polynomial_filter([[0, 1], [0, 0]], [1, 2], [1, 10]).tolist()
    [21.0, 2.0]
    """
    a = dense(coefficients)
    return dot(a, propagate(M, X, range(a.shape[-1])))


def propagate(M: Matrix, X: Matrix, hops: int | Sequence[int]) -> Array:
    """Multiply signals by a matrix, `hops` times over.

    $$ Y = M^k X $$

    Parameters
    ----------
    M : matrix, shape (n, n)
        Any square matrix.
    X : array_like, shape (n, ...)
        The signals.
    hops : int or sequence of int, shape (m,)
        The power $k$, or several.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The products. A sequence of hops adds a leading axis.

    Examples
    --------
    >>> from specgcn.reference import propagate
    >>> propagate([[0, 1], [0, 0]], [1, 2], [0, 1, 2]).tolist()
    [[1.0, 2.0], [2.0, 0.0], [0.0, 0.0]]
    """
    if isinstance(hops, int | np.integer):
        return dot(np.linalg.matrix_power(dense(M), hops), dense(X))
    return np.stack([propagate(M, X, k) for k in hops])
