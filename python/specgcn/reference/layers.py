"""What the layers of a network compute."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Matrix, dense, dot


def graph_convolution(matrices: Sequence[Matrix], X: Matrix, weights: ArrayLike) -> Array:
    r"""Mix the nodes by each matrix and the channels by its weights, and sum the results.

    $$ Y = \sum_k M_k X W_k $$

    Parameters
    ----------
    matrices : sequence of matrix, each of shape (n, n)
        The $M_k$.
    X : array_like, shape (n, ..., inputs)
        The signals, with channels on the last axis.
    weights : array_like, shape (len(matrices), inputs, outputs)
        The $W_k$.

    Returns
    -------
    ndarray, shape (n, ..., outputs)
        The sum.

    Examples
    --------
    >>> import numpy as np
    >>> from specgcn.reference import graph_convolution
    >>> matrices = [np.eye(2), [[0, 1], [1, 0]]]
    >>> graph_convolution(matrices, [[1], [2]], [[[10]], [[1]]]).tolist()
    [[12.0], [21.0]]
    """
    terms = zip(matrices, dense(weights), strict=True)
    return np.asarray(sum(dot(dense(M), dense(X)) @ W for M, W in terms))


def max_pool(A: Matrix, X: Matrix) -> Array:
    r"""Return the largest value among each node's neighbours, or 0 if it has none.

    $$ Y_i = \max_{j : a_{ij} \ne 0} X_j $$

    Parameters
    ----------
    A : matrix, shape (m, n)
        Its entries that are not 0 say which nodes each row pools.
    X : array_like, shape (n, ...)
        The signals.

    Returns
    -------
    ndarray, shape (m, ...)
        The maxima.

    Examples
    --------
    >>> from specgcn.reference import max_pool
    >>> max_pool([[1, 1], [0, 0]], [-3, -2]).tolist()
    [-2.0, 0.0]
    """
    X = dense(X)
    links = dense(A) != 0
    return np.array([X[row].max(axis=0) if row.any() else np.zeros_like(X[0]) for row in links])


def attention(A: Matrix, X: Matrix, vectors: ArrayLike) -> Array:
    r"""Average each node's neighbours, weighted by the softmax of their scores.

    $$ Y_i = \frac{\sum_j e^{s_{ij}} X_j}{\sum_j e^{s_{ij}}}, \quad s_{ij} = f(a^T X_i + b^T X_j) $$

    The sums run over the $j$ with `A[i, j] != 0`, for each head apart. $f$ is the leaky ReLU with
    the slope 0.2.

    Parameters
    ----------
    A : matrix, shape (n, n)
        The adjacency.
    X : array_like, shape (n, channels, heads)
        The signals.
    vectors : array_like, shape (2, channels, heads)
        $a$ and $b$, stacked.

    Returns
    -------
    ndarray, shape of X
        The averages.

    Examples
    --------
    >>> import numpy as np
    >>> from specgcn.reference import attention
    >>> attention(np.ones((2, 2)), [[[1]], [[3]]], np.zeros((2, 1, 1))).ravel().tolist()
    [2.0, 2.0]
    """
    own, other = np.einsum("nch,ech->enh", dense(X), dense(vectors))
    scores = own[:, None] + other[None, :]
    scores = np.where(dense(A)[:, :, None] != 0, np.maximum(scores, 0.2 * scores), -np.inf)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(np.einsum("ijh,jch->ich", odds / odds.sum(axis=1, keepdims=True), dense(X)))


def normalize(X: Matrix, scale: ArrayLike, shift: ArrayLike, *, axis: int = -1) -> Array:
    r"""Return the layer norm of `X`, or with `axis=0` its batch norm.

    $$ Y = \gamma \frac{X - \mu}{\sqrt{\sigma^2 + 10^{-5}}} + \beta $$

    Parameters
    ----------
    X : array_like, shape (n, channels)
        The signals.
    scale, shift : float or array_like, shape (channels,)
        $\gamma$ and $\beta$.
    axis : int
        The axis along which the mean $\mu$ and the variance $\sigma^2$ are taken.

    Returns
    -------
    ndarray, shape of X
        The normalised signals.

    Examples
    --------
    >>> from specgcn.reference import normalize
    >>> normalize([[1, 3], [0, 10]], 1, 0).round(3).tolist()
    [[-1.0, 1.0], [-1.0, 1.0]]
    """
    x = dense(X)
    centred = x - x.mean(axis, keepdims=True)
    return np.asarray(centred / np.sqrt(x.var(axis, keepdims=True) + 1e-5) * scale + shift)
