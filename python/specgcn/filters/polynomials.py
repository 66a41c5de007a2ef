"""Polynomials of an operator, applied to signals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._inputs import MAX_DEGREE, Array, Interval, Values, as_numbers, check_finite, contiguous
from .._inputs.scalars import as_count, as_listed
from .._inputs.tables import restored
from ..graph import LaplacianLike, as_laplacian
from ..operator import MatrixLike, Operator, as_operator, chebyshev_interval, collective, signal_for

_FLOAT = np.dtype(float)


@collective
def chebyshev_basis(
    L: LaplacianLike, X: Values, degree: int, *, lambda_max: float | None = None
) -> Array:
    r"""Return the Chebyshev polynomials of a Laplacian, up to `degree`, applied to signals.

    With $S = 2 L / \lambda_{\max} - I$, term $k$ is $T_k(S) X$, where

    $$ T_0 = I, \quad T_1 = S, \quad T_k = 2 S T_{k-1} - T_{k-2} $$

    It refuses the same operators and values of `lambda_max` as `chebyshev_filter`.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must have no negative eigenvalue. A graph means its combinatorial Laplacian.
    X : array_like, shape (n, ...)
        The signals, with a row for each node.
    degree : int
        The last $k$, from 0 to 100,000.
    lambda_max : float, optional
        The end of the spectrum. It defaults to 2 on a graph's normalised Laplacians. On other
        operators pass `sg.lambda_max(L)`.

    Returns
    -------
    ndarray, shape (degree + 1, n, ...)
        The terms, along a leading axis.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.chebyshev_basis(sg.graphs.path(3).laplacian("rw"), [1, 1, 1], 2)
    array([[ 1.,  1.,  1.],
           [-1., -1., -1.],
           [ 1.,  1.,  1.]])
    """
    operator = as_laplacian(L, shared=True)
    degree = as_count(degree, "degree", most=MAX_DEGREE)
    signal, order = signal_for(operator, X)
    table = _core.basis_table(chebyshev_interval(operator, degree, lambda_max), range(degree + 1))
    return restored(operator.backend.run(table, signal, (degree + 1,)), order, 1)


@collective
def chebyshev_filter(
    L: LaplacianLike, X: Values, coefficients: ArrayLike, *, lambda_max: float | None = None
) -> Array:
    r"""Apply a Chebyshev series with the given coefficients to signals.

    $$ Y = \sum_k c_k T_k(2 L / \lambda_{\max} - I) X $$

    A `lambda_max` so small that the polynomial would blow up is refused. To find the coefficients
    from a kernel, use `Filter`.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must have no negative eigenvalue. A graph means its combinatorial Laplacian.
    X : array_like, shape (n, ...)
        The signals, with a row for each node.
    coefficients : array_like, shape (degree + 1,) or (m, degree + 1)
        The $c_k$, as in `numpy.polynomial.chebyshev`: the first is not halved. A 2-D array is a
        bank with one filter to a row.
    lambda_max : float, optional
        The end of the spectrum. It defaults to 2 on a graph's normalised Laplacians. On other
        operators pass `sg.lambda_max(L)`.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The filtered signals. A bank adds a leading axis.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.chebyshev_filter(sg.graphs.path(3).laplacian("rw"), [0, 4, 0], [0.5, -0.5])
    array([2., 2., 2.])
    """
    operator = as_laplacian(L, shared=True)
    series = as_coefficients(coefficients)
    signal, order = signal_for(operator, X)
    interval = chebyshev_interval(operator, series.shape[-1] - 1, lambda_max)
    return restored(apply_series(operator, signal, series, interval), order, series.ndim - 1)


@collective
def polynomial_filter(M: MatrixLike, X: Values, coefficients: ArrayLike) -> Array:
    r"""Apply a weighted sum of the powers of a matrix to signals.

    $$ Y = \sum_k c_k M^k X $$

    Parameters
    ----------
    M : Operator or matrix, shape (n, n)
        Any square matrix. It need not be symmetric.
    X : array_like, shape (n, ...)
        The signals, with a row for each node.
    coefficients : array_like, shape (degree + 1,) or (m, degree + 1)
        The $c_k$, from the constant term up. A 2-D array is a bank with one filter to a row.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The filtered signals. A bank adds a leading axis.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.polynomial_filter([[0, 1], [0, 0]], [0, 1], [1, 3])
    array([3., 1.])
    """
    operator = as_operator(M, shared=True)
    operator.facts.require_square("polynomial_filter")
    series = as_coefficients(coefficients)
    signal, order = signal_for(operator, X)
    return restored(apply_series(operator, signal, series, None), order, series.ndim - 1)


@collective
def propagate(M: MatrixLike, X: Values, hops: int | Sequence[int] | Array) -> Array:
    """Multiply signals by a matrix, `hops` times over.

    $$ Y = M^k X $$

    Parameters
    ----------
    M : Operator or matrix, shape (n, n)
        Any square matrix. It need not be symmetric.
    X : array_like, shape (n, ...)
        The signals, with a row for each node.
    hops : int or sequence of int, shape (m,)
        The power $k$, or several, each from 0 to 100,000.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The products. A sequence of hops adds a leading axis.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.propagate(sg.graphs.path(3).adjacency(), [1, 0, 0], [1, 2])
    array([[0., 1., 0.],
           [1., 0., 1.]])
    """
    operator = as_operator(M, shared=True)
    operator.facts.require_square("propagate")
    listed, leading = as_listed(hops, "hops")
    degrees = [as_count(hop, "hops", most=MAX_DEGREE) for hop in listed]
    (signal, order), table = signal_for(operator, X), _core.basis_table(None, degrees)
    return restored(operator.backend.run(table, signal, leading), order, len(leading))


def apply_series(
    M: Operator, signal: Array, series: Array, interval: Interval | None, double: bool | None = None
) -> Array:
    """Apply checked coefficients: Chebyshev's on `interval`, or monomial ones without it."""
    run, leading = M.backend.run, series.shape[:-1]
    if series.dtype.kind != "c":
        return run(_core.filter_table(interval, series), signal, leading, 0, double)
    # Steps have real factors, so the real and imaginary parts run as one bank.
    parts = np.stack([series.real, series.imag]).reshape(-1, series.shape[-1])
    real, imaginary = run(_core.filter_table(interval, parts), signal, (2, *leading), 0, double)
    result: Array = imaginary * 1j
    result += real
    return result


def degree_of(shape: tuple[int, ...], least_filters: int = 0) -> int:
    """Return the degree of coefficients with this shape, if that is a filter's or a bank's."""
    if len(shape) not in (1, 2) or shape[-1] == 0 or shape[0] < least_filters:
        raise ValueError(
            f"coefficients must have shape (degree + 1,) or (filters, degree + 1), not {shape}"
        )
    if (degree := int(shape[-1]) - 1) > MAX_DEGREE:
        raise ValueError(f"degree is {degree}, past the limit of {MAX_DEGREE:,}")
    return degree


def as_coefficients(coefficients: ArrayLike) -> Array:
    """Return the coefficients of a filter or a bank as finite float64 or complex128."""
    series = as_numbers(coefficients, "coefficients")
    degree_of(series.shape)
    if series.dtype is not _FLOAT or not series.flags.carray:
        series = contiguous(series, complex if series.dtype.kind == "c" else float)
    check_finite(series, "coefficients")
    return series
