"""The library's formulas in dense float64 NumPy, to read and to test against.

Nothing here is fast, checks its input or uses the compiled core. Matrices may be dense or SciPy
sparse, and results are dense. ``A`` is an adjacency and ``D`` the diagonal of the row sums of
``abs(A)``; the inverse of a zero degree is taken as zero. Nodes are axis 0 of a signal ``X``. With
a ``mass`` m, the operator is ``diag(m)^-1 L``.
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
    "components",
    "correlation",
    "denoise",
    "fourier_basis",
    "frame_bounds",
    "gradient",
    "graph_convolution",
    "heat",
    "interpolate",
    "inverse",
    "knn",
    "lambda_max",
    "laplacian",
    "magnetic_laplacian",
    "max_pool",
    "normalize",
    "normalized_adjacency",
    "pagerank",
    "polynomial_filter",
    "product",
    "propagate",
    "radius",
    "random_walk",
    "renormalized_adjacency",
    "resistance",
    "solve",
    "spectral_filter",
    "trace",
]

type Matrix = ArrayLike | sparray[Any, Any] | spmatrix[Any]
type Array = NDArray[Any]


def laplacian(A: Matrix, kind: str = "sym") -> Array:
    """Return ``L = D - A`` ("combinatorial"), ``D^-1/2 L D^-1/2`` ("sym") or ``D^-1 L`` ("rw").

    >>> laplacian([[3, 1], [1, 0]]).tolist()
    [[0.25, -0.5], [-0.5, 1.0]]
    """
    A = _dense(A)
    degrees = abs(A).sum(axis=1)
    links = A - np.diag(np.diag(A).clip(0))  # A positive loop cancels in D - A, and so exactly.
    L: Array = np.diag(abs(links).sum(axis=1)) - links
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
    """Return a row ``sqrt|a_ij| (f_j - sign(a_ij) f_i)`` for each edge i < j and negative loop.

    A loop's row has half its weight.

    >>> gradient([[0, 4], [4, 0]]).tolist()
    [[-2.0, 2.0]]
    """
    A = _dense(A)
    edges, units = np.triu(A, 1) + np.diag(np.diag(A).clip(None, 0) / 2), np.eye(len(A))
    i, j = np.nonzero(edges)
    weights = edges[i, j, None]
    return np.asarray(np.sqrt(abs(weights)) * (units[j] - np.sign(weights) * units[i]))


def components(A: Matrix) -> Array:
    """Number the sets of nodes that reach each other along edges or against them, largest first.

    >>> components([[0, 0, 0], [0, 0, 1], [0, 0, 0]]).tolist()
    [1, 0, 0]
    """
    links = _dense(A) != 0
    reach = np.linalg.matrix_power(links | links.T | np.eye(len(links), dtype=bool), len(links))
    keys = [(-row.sum(), row.argmax()) for row in reach]
    return np.array([sorted(set(keys)).index(key) for key in keys])


def product(A: Matrix, B: Matrix) -> Array:
    """Return the adjacency ``kron(A, I) + kron(I, B)`` of the Cartesian product.

    >>> product([[0, 2], [2, 0]], [[0, 1], [1, 0]])[0].tolist()
    [0.0, 1.0, 2.0, 0.0]
    """
    A, B = _dense(A), _dense(B)
    return np.asarray(np.kron(A, np.eye(len(B))) + np.kron(np.eye(len(A)), B))


def knn(
    points: Matrix,
    k: int,
    *,
    metric: str = "euclidean",
    bandwidth: str | None = "global",
    mutual: bool = False,
) -> Array:
    """Return ``exp(-d_ij^2 / (s_i s_j))`` where j is among i's k nearest, or (and) i among j's.

    s is the distance to the k-th ("local"), or its mean ("global"). None gives weights of 1.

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
    """Return 1, or with a `bandwidth` ``exp(-d_ij^2 / r^2)``, where ``d_ij <= r`` and i is not j.

    >>> radius([[0], [1], [3]], 2)[1].tolist()
    [1.0, 0.0, 1.0]
    """
    d = _distances(points, metric)
    return np.asarray((np.exp(-((d / r) ** 2)) if bandwidth else 1.0) * (d <= r))


def correlation(samples: Matrix, k: int, *, signed: bool = False) -> Array:
    """Return the correlation of two columns, or its size, if it is among either's k largest.

    >>> correlation([[0, 1], [1, 0]], 1, signed=True).round(12).tolist()
    [[0.0, -1.0], [-1.0, 0.0]]
    """
    C = np.corrcoef(_dense(samples), rowvar=False)
    np.fill_diagonal(C, 0)
    chosen = abs(C) >= np.sort(abs(C))[:, [-k]]
    weights = (C if signed else abs(C)) * (chosen | chosen.T)
    return np.asarray(weights)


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


def trace(L: Matrix, kernel: Callable[[Array], Array], *, mass: ArrayLike = 1) -> complex:
    """Return the sum of g(lambda) over the eigenvalues.

    >>> round(trace([[1, -1], [-1, 1]], lambda value: value + 1), 12)
    4.0
    """
    total: complex = np.sum(kernel(_with_zeros(fourier_basis(L, mass=mass)[0]))).item()
    return total


def frame_bounds(
    kernels: Sequence[Callable[[Array], Array]], eigenvalues: ArrayLike
) -> tuple[float, float]:
    """Return the least and the largest sum of ``|g_j(lambda)|^2`` at these eigenvalues.

    >>> frame_bounds([abs, np.ones_like], [0, 2])
    (1.0, 5.0)
    """
    energies = np.sum([abs(g(_dense(eigenvalues))) ** 2 for g in kernels], axis=0)
    return float(energies.min()), float(energies.max())


def inverse(
    L: Matrix, C: Matrix, kernels: Sequence[Callable[[Array], Array]], *, mass: ArrayLike = 1
) -> Array:
    """Return the X of least ``sum |g_j(L) X - C[j]|^2``, in which each node counts as its mass.

    >>> inverse([[1]], [[2], [6]], [abs, abs]).round(12).tolist()
    [4.0]
    """
    roots, C = np.diag(_masses(L, mass) ** 0.5), _dense(C)
    bank = np.vstack(
        [roots @ spectral_filter(L, np.eye(len(roots)), g, mass=mass) for g in kernels]
    )
    return _dot(np.linalg.pinv(bank), np.concatenate([_dot(roots, part) for part in C]))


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
    steps = np.linalg.inv(np.eye(len(_dense(A))) - damping * random_walk(A).T)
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


def random_walk(A: Matrix) -> Array:
    """Return ``D^-1 A``.

    >>> random_walk([[3, 1], [0, 0]]).tolist()
    [[0.75, 0.25], [0.0, 0.0]]
    """
    A = _dense(A)
    return np.asarray(_inverse(abs(A).sum(axis=1)) @ A)


def normalized_adjacency(A: Matrix) -> Array:
    """Return ``S = D_out^-1/2 A D_in^-1/2``; on an undirected graph both are ``D``.

    >>> normalized_adjacency([[3, 1], [1, 0]]).tolist()
    [[0.75, 0.5], [0.5, 0.0]]
    """
    return _normalized(_dense(A), loop=0)


def renormalized_adjacency(A: Matrix) -> Array:
    """Return ``P = (D + I)^-1/2 (A + I) (D + I)^-1/2``, the normalised form of ``A + I``.

    >>> renormalized_adjacency([[3, 1], [1, 0]]).round(4).tolist()
    [[0.8, 0.3162], [0.3162, 0.5]]
    """
    return _normalized(_dense(A), loop=1)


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


def normalize(X: Matrix, scale: ArrayLike, shift: ArrayLike, *, axis: int = -1) -> Array:
    """Return the layer norm of `X`, or with ``axis=0`` its batch norm."""
    x = _dense(X)
    centred = x - x.mean(axis, keepdims=True)
    return np.asarray(centred / np.sqrt(x.var(axis, keepdims=True) + 1e-5) * scale + shift)


def _dense(matrix: Matrix) -> Array:
    """Return a float64 array, or a complex128 one for complex values."""
    array = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    return array.astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def _normalized(A: Array, loop: float) -> Array:
    left, right = (_inverse((abs(A).sum(axis=axis) + loop) ** 0.5) for axis in (1, 0))
    return np.asarray(left @ (A + loop * np.eye(len(A))) @ right)


def _distances(points: Matrix, metric: str) -> Array:
    """Return the Euclidean distances, or 1 less the cosines, with infinity on the diagonal."""
    X = _dense(points)
    units = _inverse(np.linalg.norm(X, axis=1)) @ X
    d = 1 - units @ units.T if metric == "cosine" else np.linalg.norm(X[:, None] - X, axis=2)
    np.fill_diagonal(d, np.inf)
    return np.asarray(d)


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
