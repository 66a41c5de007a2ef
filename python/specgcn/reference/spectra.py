"""Functions of a matrix, through all of its eigenvectors."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Matrix, dense, dot, reciprocal, with_zeros


def lambda_max(L: Matrix) -> float:
    """Return the largest eigenvalue.

    Parameters
    ----------
    L : matrix, shape (n, n)
        A matrix with a real spectrum.

    Returns
    -------
    float
        The eigenvalue, or 0 if the matrix has no rows.

    Examples
    --------
    >>> from specgcn.reference import lambda_max
    >>> round(lambda_max([[1, -1], [-1, 1]]), 12)
    2.0
    """
    return float(max(np.linalg.eigvals(dense(L)).real, default=0.0))


def fourier_basis(L: Matrix, *, mass: ArrayLike = 1) -> tuple[Array, Array]:
    r"""Return all eigenvalues and eigenvectors.

    $$ L U = M U \Lambda, \quad U^H M U = I $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Hermitian matrix.
    mass : float or array_like, shape (n,)
        The diagonal of $M$. The operator is $M^{-1} L$.

    Returns
    -------
    eigenvalues : ndarray, shape (n,)
        The diagonal of $\Lambda$, ascending.
    U : ndarray, shape (n, n)
        An eigenvector in each column.

    Examples
    --------
    >>> from specgcn.reference import fourier_basis
    >>> fourier_basis([[1, -1], [-1, 1]], mass=[1, 4])[0].round(12).tolist()
    [0.0, 1.25]
    """
    root = reciprocal(_masses(L, mass) ** 0.5)
    eigenvalues, V = np.linalg.eigh(root @ dense(L) @ root)
    return eigenvalues, root @ V


def spectral_filter(
    L: Matrix, X: Matrix, kernel: Callable[[Array], Array], *, mass: ArrayLike = 1
) -> Array:
    r"""Filter signals exactly, in the `fourier_basis`.

    $$ Y = U g(\Lambda) U^H M X $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Hermitian matrix.
    X : array_like, shape (n, ...)
        The signals.
    kernel : callable
        The function $g$, which takes an array of eigenvalues.
    mass : float or array_like, shape (n,)
        The diagonal of $M$. The operator is $M^{-1} L$.

    Returns
    -------
    ndarray, shape of X
        The filtered signals.

    Examples
    --------
    >>> from specgcn.reference import spectral_filter
    >>> spectral_filter([[1, -1], [-1, 1]], [1, 3], lambda value: value < 1).round(12).tolist()
    [2.0, 2.0]
    """
    eigenvalues, U = fourier_basis(L, mass=mass)
    return dot((U * kernel(eigenvalues)) @ U.conj().T * _masses(L, mass), dense(X))


def trace(L: Matrix, kernel: Callable[[Array], Array], *, mass: ArrayLike = 1) -> complex:
    r"""Return the sum of a kernel over all eigenvalues.

    $$ \sum_i g(\lambda_i) $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Hermitian matrix.
    kernel : callable
        The function $g$, which takes an array of eigenvalues.
    mass : float or array_like, shape (n,)
        The diagonal of $M$. The operator is $M^{-1} L$.

    Returns
    -------
    float or complex
        The sum.

    Examples
    --------
    >>> from specgcn.reference import trace
    >>> round(trace([[1, -1], [-1, 1]], lambda value: value + 1), 12)
    4.0
    """
    total: complex = np.sum(kernel(with_zeros(fourier_basis(L, mass=mass)[0]))).item()
    return total


def frame_bounds(
    kernels: Sequence[Callable[[Array], Array]], eigenvalues: ArrayLike
) -> tuple[float, float]:
    r"""Return the least and the largest energy of a bank at some eigenvalues.

    $$ \sum_j |g_j(\lambda)|^2 $$

    Parameters
    ----------
    kernels : sequence of callable
        The functions $g_j$, each of which takes an array of eigenvalues.
    eigenvalues : array_like
        Where the sum is taken.

    Returns
    -------
    tuple of float
        The least sum and the largest.

    Examples
    --------
    >>> import numpy as np
    >>> from specgcn.reference import frame_bounds
    >>> frame_bounds([abs, np.ones_like], [0, 2])
    (1.0, 5.0)
    """
    energies = np.sum([abs(g(dense(eigenvalues))) ** 2 for g in kernels], axis=0)
    return float(energies.min()), float(energies.max())


def inverse(
    L: Matrix, C: Matrix, kernels: Sequence[Callable[[Array], Array]], *, mass: ArrayLike = 1
) -> Array:
    r"""Return the signal whose outputs from a bank are closest to `C`.

    $$ \min_X \sum_j \|g_j(L) X - C_j\|^2 $$

    In the norm, each node counts as much as its mass.

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Hermitian matrix.
    C : array_like, shape (len(kernels), n, ...)
        A signal for each kernel.
    kernels : sequence of callable
        The functions $g_j$, each of which takes an array of eigenvalues.
    mass : float or array_like, shape (n,)
        The diagonal of $M$. The operator is $M^{-1} L$.

    Returns
    -------
    ndarray, shape (n, ...)
        The least-squares signal.

    Examples
    --------
    >>> from specgcn.reference import inverse
    >>> inverse([[1]], [[2], [6]], [abs, abs]).round(12).tolist()
    [4.0]
    """
    roots, C = np.diag(_masses(L, mass) ** 0.5), dense(C)
    bank = np.vstack(
        [roots @ spectral_filter(L, np.eye(len(roots)), g, mass=mass) for g in kernels]
    )
    return dot(np.linalg.pinv(bank), np.concatenate([dot(roots, part) for part in C]))


def heat(L: Matrix, X: Matrix, t: float, *, mass: ArrayLike = 1) -> Array:
    """Diffuse signals for a time `t`.

    $$ Y = e^{-tL} X $$

    Parameters
    ----------
    L : matrix, shape (n, n)
        A Hermitian matrix.
    X : array_like, shape (n, ...)
        The signals.
    t : float
        The time.
    mass : float or array_like, shape (n,)
        The diagonal of $M$. The operator is $M^{-1} L$.

    Returns
    -------
    ndarray, shape of X
        The diffused signals.

    Examples
    --------
    >>> from specgcn.reference import heat
    >>> heat([[1, -1], [-1, 1]], [1, 3], 1e20).round(12).tolist()
    [2.0, 2.0]
    """
    return spectral_filter(L, X, lambda values: np.exp(-t * with_zeros(values)), mass=mass)


def _masses(L: Matrix, mass: ArrayLike) -> Array:
    return np.ones(len(dense(L))) * dense(mass)
