"""Polynomials of an operator, applied to signals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import MAX_DEGREE, as_count
from ._matrices import Array, as_numbers, contiguous
from ._signals import check_finite
from ._tables import restored
from ._together import collective
from .graph import as_laplacian
from .operator import Operator, as_operator
from .spectrum import chebyshev_interval

_FLOAT = np.dtype(float)
#: Past this degree, a float32 signal is worked on in float64. Rounding grows with its square.
MOST_SINGLE_DEGREE = 32
# The columns of it that are converted at once.
_DOUBLE_COLUMNS = 32


@collective
def chebyshev_basis(L: Any, X: Any, degree: int, *, lambda_max: float | None = None) -> Any:
    """Return ``T_k(S) X`` for k from 0 to `degree`, with shape ``(degree + 1, *X.shape)``.

    ``S = 2 L / lambda_max - I``, ``T_0 = I``, ``T_1 = S`` and ``T_k = 2 S T_k-1 - T_k-2``.
    `lambda_max` is as in `chebyshev_filter`.

    >>> import specgcn as sg
    >>> chebyshev_basis(sg.graphs.path(3).laplacian("rw"), [1, 1, 1], 2)
    array([[ 1.,  1.,  1.],
           [-1., -1., -1.],
           [ 1.,  1.,  1.]])
    """
    operator = as_laplacian(L, distributed=True)
    degree = as_count(degree, "degree", most=MAX_DEGREE)
    signal, order = operator._gather(X)
    table = _core.basis_table(chebyshev_interval(operator, degree, lambda_max), range(degree + 1))
    terms = in_precision(
        degree > MOST_SINGLE_DEGREE, signal, lambda x: operator._run(table, x, (degree + 1,))
    )
    return restored(terms, order, 1)


@collective
def chebyshev_filter(
    L: Any, X: Any, coefficients: ArrayLike, *, lambda_max: float | None = None
) -> Any:
    """Return the sum of ``coefficients[k] T_k(2 L / lambda_max - I) X``.

    The coefficients are those of `numpy.polynomial.chebyshev`: the first is not halved. A 2-D array
    is a bank with one filter to a row, which adds a leading axis to the result.

    `lambda_max` defaults to 2 on a graph's normalised Laplacians. On other operators pass
    ``sg.lambda_max(L)``. A value so small that the polynomial would blow up is refused, and so is
    an operator with a negative eigenvalue.

    >>> import specgcn as sg
    >>> chebyshev_filter(sg.graphs.path(3).laplacian("rw"), [0, 4, 0], [0.5, -0.5])
    array([2., 2., 2.])
    """
    operator = as_laplacian(L, distributed=True)
    series = _as_coefficients(coefficients)
    signal, order = operator._gather(X)
    interval = chebyshev_interval(operator, series.shape[-1] - 1, lambda_max)
    return restored(_filter(operator, signal, series, interval), order, series.ndim - 1)


@collective
def polynomial_filter(M: Any, X: Any, coefficients: ArrayLike) -> Any:
    """Return the sum of ``coefficients[k] M^k X``, for any square `M`.

    A 2-D array of coefficients is a bank, as in `chebyshev_filter`.

    >>> polynomial_filter([[0, 1], [0, 0]], [0, 1], [1, 3])
    array([3., 1.])
    """
    operator = as_operator(M, distributed=True)
    operator._require_square("polynomial_filter")
    series = _as_coefficients(coefficients)
    signal, order = operator._gather(X)
    return restored(_filter(operator, signal, series, None), order, series.ndim - 1)


@collective
def propagate(M: Any, X: Any, hops: int | Sequence[int] | Array) -> Any:
    """Return ``M^hops X``, for any square `M`. A sequence of hops adds a leading axis.

    >>> import specgcn as sg
    >>> propagate(sg.graphs.path(3).adjacency(), [1, 0, 0], [1, 2])
    array([[0., 1., 0.],
           [1., 0., 1.]])
    """
    operator = as_operator(M, distributed=True)
    operator._require_square("propagate")
    leading = np.shape(hops)
    if len(leading) > 1:
        raise ValueError(f"hops must be a number or a sequence, not of shape {leading}")
    listed: Any = hops if leading else [hops]
    degrees = [as_count(hop, "hops", most=MAX_DEGREE) for hop in listed]
    (signal, order), table = operator._gather(X), _core.basis_table(None, degrees)
    is_long = max(degrees, default=0) > MOST_SINGLE_DEGREE
    powers = in_precision(is_long, signal, lambda x: operator._run(table, x, leading))
    return restored(powers, order, len(leading))


def in_precision(
    double: bool, signal: Array, work: Callable[[Array], Array], node_axis: int = 0
) -> Array:
    """Return ``work(signal)`` in the signal's precision, working in float64 if `double`.

    A wide signal is then converted a few columns at a time, so that no whole copy is made.
    """
    if not double or signal.dtype.char in "dD":
        return work(signal)

    def rounded(part: Array) -> Array:
        result = work(part.astype(np.promote_types(part.dtype, float), "C"))
        with np.errstate(under="ignore"):
            return result.astype(np.complex64 if result.dtype.kind == "c" else np.float32)

    width = signal.shape[-1] if signal.ndim > node_axis + 1 else 1
    if width <= _DOUBLE_COLUMNS:
        return rounded(signal)
    for first in range(0, width, _DOUBLE_COLUMNS):
        part = rounded(signal[..., first : first + _DOUBLE_COLUMNS])
        if first == 0:
            whole = np.empty((*part.shape[:-1], width), part.dtype)
        whole[..., first : first + _DOUBLE_COLUMNS] = part
    return whole


def _filter(
    operator: Operator, signal: Array, series: Array, interval: tuple[float, float] | None
) -> Array:
    if series.shape[-1] <= MOST_SINGLE_DEGREE + 1:
        return apply_series(operator, signal, series, interval)
    return in_precision(True, signal, lambda x: apply_series(operator, x, series, interval))


def apply_series(
    operator: Operator, signal: Array, series: Array, interval: tuple[float, float] | None
) -> Array:
    """Apply checked coefficients: Chebyshev's on `interval`, or monomial ones without it."""
    leading = series.shape[:-1]
    if series.dtype.kind != "c":
        return operator._run(_core.filter_table(interval, series), signal, leading)
    # Steps have real factors, so the real and imaginary parts run as one bank.
    parts = np.stack([series.real, series.imag]).reshape(-1, series.shape[-1])
    real, imaginary = operator._run(_core.filter_table(interval, parts), signal, (2, *leading))
    result: Array = imaginary * 1j
    result += real
    return result


def sum_series(
    operator: Operator, signals: Array, series: Array, interval: tuple[float, float] | None
) -> Array:
    """Apply row j of `series` to ``signals[j]`` and add the results, all in one recurrence."""
    if series.dtype.kind == "c":
        signals = np.concatenate([signals, 1j * signals])
        series = np.concatenate([series.real, series.imag])
    return operator._run(_core.sum_table(interval, series), signals, node_axis=1)


def _as_coefficients(coefficients: ArrayLike) -> Array:
    series = as_numbers(coefficients, "coefficients")
    if series.ndim not in (1, 2) or series.shape[-1] == 0:
        raise ValueError(
            "coefficients must have shape (degree + 1,) or (filters, degree + 1), "
            f"not {series.shape}"
        )
    if series.shape[-1] - 1 > MAX_DEGREE:
        raise ValueError(f"degree is {series.shape[-1] - 1}, past the limit of {MAX_DEGREE:,}")
    if series.dtype is not _FLOAT or not series.flags.carray:
        series = contiguous(series, complex if series.dtype.kind == "c" else float)
    check_finite(series, "coefficients")
    return series
