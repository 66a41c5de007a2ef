"""The library's formulas in dense float64 NumPy, to read and to test against.

Nothing here is fast, checks its input or uses the compiled core. Matrices may be dense or SciPy
sparse, and results are dense. ``A`` is an adjacency and ``D`` the diagonal of its row sums; the
inverse of a zero degree is taken as zero. Nodes are axis 0 of a signal ``X``. With a ``mass`` m,
the operator is ``diag(m)^-1 L``.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix

__all__ = [
    "attention",
    "chebyshev_basis",
    "chebyshev_filter",
    "denoise",
    "fourier_basis",
    "gradient",
    "graph_convolution",
    "heat",
    "interpolate",
    "lambda_max",
    "laplacian",
    "magnetic_laplacian",
    "max_pool",
    "normalized_adjacency",
    "pagerank",
    "polynomial_filter",
    "propagate",
    "renormalized_adjacency",
    "resistance",
    "solve",
    "spectral_filter",
]

type Matrix = ArrayLike | sparray[Any, Any] | spmatrix[Any]
type Array = NDArray[Any]


def laplacian(A: Matrix, kind: str = "sym") -> Array:
    """Return ``L = D - A`` ("combinatorial"), ``D^-1/2 L D^-1/2`` ("sym") or ``D^-1 L`` ("rw").

    >>> laplacian([[3, 1], [1, 0]]).tolist()
    [[0.25, -0.5], [-0.5, 1.0]]
    """
    A = _dense(A)
    degrees = A.sum(axis=1)
    links = A - np.diag(np.diag(A))  # A loop cancels in D - A; leaving it out cancels it exactly.
    L: Array = np.diag(links.sum(axis=1)) - links
    if kind == "combinatorial":
        return L
    if kind == "sym":
        return np.asarray(_inverse(degrees**0.5) @ L @ _inverse(degrees**0.5))
    if kind == "rw":
        return np.asarray(_inverse(degrees) @ L)
    raise ValueError(f"kind must be 'sym', 'combinatorial' or 'rw', not {kind!r}")


def magnetic_laplacian(A: Matrix, q: float = 0.25, kind: str = "sym") -> Array:
    """Return ``D - H`` or its sym form, for ``H = (A + A^T)/2 * exp(2 pi i q sign(A - A^T))``.

    >>> magnetic_laplacian([[0, 2], [0, 0]])[0, 1].imag.item()
    -1.0
    """
    A = _dense(A)
    return np.asarray(laplacian((A + A.T) / 2, kind) * np.exp(2j * np.pi * q * np.sign(A - A.T)))


def gradient(A: Matrix) -> Array:
    """Return a row ``sqrt(a_ij) (f_j - f_i)`` for each edge i < j.

    >>> gradient([[0, 4], [4, 0]]).tolist()
    [[-2.0, 2.0]]
    """
    A = _dense(A)
    i, j = np.nonzero(np.triu(A, 1))
    return np.asarray(np.sqrt(A[i, j])[:, None] * (np.eye(len(A))[j] - np.eye(len(A))[i]))


def fourier_basis(L: Matrix, *, mass: ArrayLike = 1) -> tuple[Array, Array]:
    """Return the ascending lambda and the U with ``L U = M U diag(lambda)`` and ``U^H M U = I``.

    >>> fourier_basis([[1, -1], [-1, 1]], mass=[1, 4])[0].round(12).tolist()
    [0.0, 1.25]
    """
    root = _inverse(_masses(L, mass) ** 0.5)
    eigenvalues, V = np.linalg.eigh(root @ _dense(L) @ root)
    return eigenvalues, root @ V


def spectral_filter(
    L: Matrix, X: Matrix, kernel: Callable[[Array], Array], *, mass: ArrayLike = 1
) -> Array:
    """Return ``U g(lambda) U^H M X``, for the `fourier_basis` of a Hermitian L.

    >>> spectral_filter([[1, -1], [-1, 1]], [1, 3], lambda value: value < 1).round(12).tolist()
    [2.0, 2.0]
    """
    eigenvalues, U = fourier_basis(L, mass=mass)
    return _dot((U * kernel(eigenvalues)) @ U.conj().T * _masses(L, mass), _dense(X))


def heat(L: Matrix, X: Matrix, t: float, *, mass: ArrayLike = 1) -> Array:
    """Return ``exp(-t L) X``.

    >>> heat([[1, -1], [-1, 1]], [1, 3], 1e20).round(12).tolist()
    [2.0, 2.0]
    """
    return spectral_filter(L, X, lambda values: np.exp(-t * _with_zeros(values)), mass=mass)


def solve(L: Matrix, b: Matrix, *, shift: float = 0, mass: ArrayLike = 1) -> Array:
    """Return ``(L + shift I)^+ b``, which leaves out each eigenvalue that is 0.

    >>> solve([[1, -1], [-1, 1]], [4, 0]).round(12).tolist()
    [1.0, -1.0]
    """
    return spectral_filter(
        L, b, lambda values: _inverse(_with_zeros(values) + shift).diagonal(), mass=mass
    )


def interpolate(L: Matrix, y: Matrix) -> Array:
    """Return the x that is y where that is not NaN, and has ``L x = 0`` at the other nodes.

    >>> interpolate(laplacian(np.eye(3, k=1) + np.eye(3, k=-1), "rw"), [0, np.nan, 4]).tolist()
    [0.0, 2.0, 4.0]
    """
    L, y = _dense(L), _dense(y)
    if y.ndim > 1:
        return np.stack([interpolate(L, signal) for signal in y.swapaxes(0, 1)], axis=1)
    gaps = np.isnan(y)
    return np.linalg.solve(np.where(gaps[:, None], L, np.eye(len(L))), np.where(gaps, 0, y))


def denoise(L: Matrix, y: Matrix, strength: float, *, weights: ArrayLike = 1) -> Array:
    """Return the x with ``(W + strength L) x = W y``. NaN has the weight 0. L may be rw.

    >>> denoise([[1, -1], [-1, 1]], [3, 0], 1).round(12).tolist()
    [2.0, 1.0]
    """
    y = _dense(y)
    w = (_dense(weights).T * ~np.isnan(y.T)).T
    if y.ndim > 1:
        columns = zip(y.swapaxes(0, 1), w.swapaxes(0, 1), strict=True)
        return np.stack([denoise(L, x, strength, weights=own) for x, own in columns], axis=1)
    return np.linalg.solve(np.diag(w) + strength * _dense(L), w * np.nan_to_num(y))


def pagerank(A: Matrix, personalization: Matrix, *, damping: float = 0.85) -> Array:
    """Return ``(I - damping A^T D^-1)^-1 p`` over its sum, which makes a dead end jump as p does.

    >>> pagerank([[0, 1], [0, 0]], [1, 1], damping=0.5).tolist()
    [0.4, 0.6]
    """
    A = _dense(A)
    steps = np.linalg.inv(np.eye(len(A)) - damping * A.T @ _inverse(A.sum(axis=1)))
    visits = _dot(steps, _dense(personalization))
    return np.asarray(visits / visits.sum(axis=0))


def resistance(A: Matrix) -> Array:
    """Return ``(e_i - e_j)^T L^+ (e_i - e_j)`` for all i and j of a connected graph.

    >>> resistance([[0, 4], [4, 0]]).round(12).tolist()
    [[0.0, 0.25], [0.25, 0.0]]
    """
    L = laplacian(A, "combinatorial")
    green = solve(L, np.eye(len(L)))
    return np.asarray(green.diagonal()[:, None] + green.diagonal() - 2 * green)


def normalized_adjacency(A: Matrix) -> Array:
    """Return ``S = D_out^-1/2 A D_in^-1/2``; on an undirected graph both are ``D``.

    >>> normalized_adjacency([[3, 1], [1, 0]]).tolist()
    [[0.75, 0.5], [0.5, 0.0]]
    """
    A = _dense(A)
    return np.asarray(_inverse(A.sum(axis=1) ** 0.5) @ A @ _inverse(A.sum(axis=0) ** 0.5))


def renormalized_adjacency(A: Matrix) -> Array:
    """Return ``P = (D + I)^-1/2 (A + I) (D + I)^-1/2``, the normalised form of ``A + I``.

    >>> renormalized_adjacency([[3, 1], [1, 0]]).round(4).tolist()
    [[0.8, 0.3162], [0.3162, 0.5]]
    """
    A = _dense(A)
    return normalized_adjacency(A + np.eye(len(A)))


def lambda_max(L: Matrix) -> float:
    """Return the largest eigenvalue of a matrix with a real spectrum, or 0 if it has no rows.

    >>> round(lambda_max([[1, -1], [-1, 1]]), 12)
    2.0
    """
    return float(max(np.linalg.eigvals(_dense(L)).real, default=0.0))


def chebyshev_basis(L: Matrix, X: Matrix, degree: int, *, lambda_max: float = 2.0) -> Array:
    """Stack ``T_k(L~) X`` for k = 0 .. degree, where ``L~ = 2 L / lambda_max - I``.

    ``T_0 = I``, ``T_1 = L~`` and ``T_k = 2 L~ T_k-1 - T_k-2``. If ``lambda_max`` is 0 then so is
    ``L``, and ``L~ = -I``.

    >>> chebyshev_basis([[1, -1], [-1, 1]], [1, 2], 2).tolist()
    [[1.0, 2.0], [-2.0, -1.0], [1.0, 2.0]]
    """
    L, X = _dense(L), _dense(X)
    scaled = (2 * L / lambda_max if lambda_max else L) - np.eye(len(L))
    T = [X, _dot(scaled, X)]
    for _ in range(2, degree + 1):
        T.append(2 * _dot(scaled, T[-1]) - T[-2])
    return np.stack(T[: degree + 1])


def chebyshev_filter(
    L: Matrix, X: Matrix, coefficients: ArrayLike, *, lambda_max: float = 2.0
) -> Array:
    """Return the sum of ``c_k T_k(L~) X``; each row of 2-D coefficients is one filter of a bank.

    >>> chebyshev_filter([[1, -1], [-1, 1]], [1, 2], [0.5, -0.5]).tolist()
    [1.5, 1.5]
    """
    c = _dense(coefficients)
    return _dot(c, chebyshev_basis(L, X, c.shape[-1] - 1, lambda_max=lambda_max))


def polynomial_filter(M: Matrix, X: Matrix, coefficients: ArrayLike) -> Array:
    """Return the sum of ``a_k M^k X``; each row of 2-D coefficients is one filter of a bank.

    >>> polynomial_filter([[0, 1], [0, 0]], [1, 2], [1, 10]).tolist()
    [21.0, 2.0]
    """
    a = _dense(coefficients)
    return _dot(a, propagate(M, X, range(a.shape[-1])))


def propagate(M: Matrix, X: Matrix, hops: int | Sequence[int]) -> Array:
    """Return ``M^hops X``; a sequence of hops adds a leading axis.

    >>> propagate([[0, 1], [0, 0]], [1, 2], [0, 1, 2]).tolist()
    [[1.0, 2.0], [2.0, 0.0], [0.0, 0.0]]
    """
    if isinstance(hops, int | np.integer):
        return _dot(np.linalg.matrix_power(_dense(M), hops), _dense(X))
    return np.stack([propagate(M, X, k) for k in hops])


def graph_convolution(matrices: Sequence[Matrix], X: Matrix, weights: ArrayLike) -> Array:
    """Return the sum of ``M_k X W_k``, with channels on the last axis of ``X``.

    >>> graph_convolution([np.eye(2), [[0, 1], [1, 0]]], [[1], [2]], [[[10]], [[1]]]).tolist()
    [[12.0], [21.0]]
    """
    terms = zip(matrices, _dense(weights), strict=True)
    return np.asarray(sum(_dot(_dense(M), _dense(X)) @ W for M, W in terms))


def max_pool(A: Matrix, X: Matrix) -> Array:
    """Return in row i the largest ``X[j]`` with ``A[i, j] != 0``, or 0 if there is none.

    >>> max_pool([[1, 1], [0, 0]], [-3, -2]).tolist()
    [-2.0, 0.0]
    """
    X = _dense(X)
    links = _dense(A) != 0
    return np.array([X[row].max(axis=0) if row.any() else np.zeros_like(X[0]) for row in links])


def attention(A: Matrix, X: Matrix, vectors: ArrayLike) -> Array:
    """Average ``X[j]`` over ``A[i, j] != 0``, by the softmax of ``leaky_relu(a.X[i] + b.X[j])``.

    ``X`` is (nodes, channels, heads), and ``vectors`` stacks a and b, each (channels, heads).

    >>> attention(np.ones((2, 2)), [[[1]], [[3]]], np.zeros((2, 1, 1))).ravel().tolist()
    [2.0, 2.0]
    """
    own, other = np.einsum("nch,ech->enh", _dense(X), _dense(vectors))
    scores = own[:, None] + other[None, :]
    scores = np.where(_dense(A)[:, :, None] != 0, np.maximum(scores, 0.2 * scores), -np.inf)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(np.einsum("ijh,jch->ich", odds / odds.sum(axis=1, keepdims=True), _dense(X)))


def _dense(matrix: Matrix) -> Array:
    """Return a float64 array, or a complex128 one for complex values."""
    array = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    return array.astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def _masses(L: Matrix, mass: ArrayLike) -> Array:
    return np.ones(len(_dense(L))) * _dense(mass)


def _with_zeros(eigenvalues: Array) -> Array:
    """Return 0 for each that is 0 but for rounding."""
    return np.where(abs(eigenvalues) > 1e-14 * abs(eigenvalues).max(initial=0), eigenvalues, 0)


def _inverse(values: Array) -> NDArray[np.float64]:
    """Return the diagonal matrix of ``1 / values``, with 0 where a value is 0."""
    return np.diag(np.divide(1, values, out=np.zeros_like(values), where=values != 0))


def _dot(left: Array, right: Array) -> Array:
    """Sum over the last axis of ``left`` and the first of ``right``."""
    return np.tensordot(left, right, axes=1)
