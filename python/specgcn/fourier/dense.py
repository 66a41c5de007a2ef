"""Dense algebra between the core's passes, without BLAS, whose threads would spin against ours.

Complex arrays, which the core's dense kernels do not take, go to NumPy all the same.
"""

import numpy as np

from .. import _core
from .._inputs import Array


def product(a: Array, b: Array) -> Array:
    """Return ``a @ b``."""
    return a @ b if a.dtype.kind == "c" else _core.matmul(a, b)


def inner(a: Array, b: Array) -> Array:
    """Return ``a^H b``."""
    return (a.T @ b.conj()).conj() if a.dtype.kind == "c" else _core.matmul(a.T, b)


def decomposed(H: Array, B: Array | None = None) -> tuple[Array, Array]:
    """Return a Hermitian H's eigenvalues, descending, and its eigenvectors S, or else ``B S``.

    B may leave out leading columns of zeros.
    """
    if H.dtype.kind == "c":
        values, S = np.linalg.eigh(H)
        return values[::-1], S[:, ::-1] if B is None else B @ S[-B.shape[1] :, ::-1]
    return _core.symmetric_eigen(H, B)


def orthonormalising(gram: Array, least: float = 0) -> tuple[Array, Array, Array]:
    """Return T and R, each other's inverse, and the squared singular values of X, given ``X^H X``.

    ``X T`` is orthonormal, but for the directions whose square is below rounding or `least`.
    """
    squares, rotation = decomposed(gram)
    lengths = np.sqrt(np.maximum(squares, 1e-16 * max(squares[0], least)))
    return rotation / np.where(lengths, lengths, 1), lengths[:, None] * rotation.conj().T, squares
