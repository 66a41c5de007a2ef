"""What it takes for a series that keeps `tol` on an interval to keep it on the user's signal.

Three things can come between the two: an eigenvalue outside the interval, the rw Laplacian's
scaling by degrees, and the rounding of float32.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from math import ceil, log, prod

import numpy as np

from . import _core, threads
from ._approximation import SEARCHING, AnyKernel, Series, approximate, evaluate
from ._matrices import Array, contiguous
from .operator import Operator
from .spectrum import holds_spectrum, proven_bounds, spectral_interval

# The finest error that a series is asked for, to make up for degrees. Below it lies rounding.
_FINEST = 1e-12
# Eigenvalues at which a kernel is compared inside and outside an estimated interval.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2
# Up to this degree, a series on the proven bounds is not worth Lanczos's search for a shorter one.
_SHORT_DEGREE = 64
# The rounding of a series' coefficients, and how far past its degree its tail is followed.
_COEFFICIENT_ROUNDING, _LONGEST_TAIL = 1e-14, 16

#: What float32 may add to a filter's error.
_SINGLE_ERROR = 1e-5
# How far float32 moves an eigenvalue, over half the interval: for a step, and for each entry that a
# row sums in turn. Both were measured on constant signals, whose errors do not cancel.
_STEP_ROUNDING, _ENTRY_ROUNDING, _ENTRIES_IN_TURN = 2e-7, 6e-9, 128
# On rw, past this spread of the degrees, rounding can double with each step after the first few.
_WIDE_SPREAD, _FEW_STEPS = 100, 8


def design(
    operator: Operator,
    kernels: Sequence[AnyKernel],
    tol: float,
    degree: int | None = None,
    damped: bool = False,
    samples: int = SEARCHING,
    interval: tuple[float, float] | None = None,
) -> Series:
    """Return a series whose error on this operator is within `tol`, or else one of `degree`."""
    on = partial(_series_on, operator, kernels, tol, degree, damped, samples)
    if interval or operator._is_normalized_laplacian:
        return on(interval or proven_bounds(operator))
    proven = None
    if bounds := _proven_interval(operator, kernels):
        with suppress(ValueError):  # The kernel may have a kink that no eigenvalue reaches.
            proven = on(bounds)
    if proven and proven.errors.max() <= tol and (degree or proven.degree <= _SHORT_DEGREE):
        return proven
    # An estimated interval must be checked at each call, so it has to be twice as good.
    close = on(spectral_interval(operator))
    if proven is None or 2 * close.degree < proven.degree:
        return close
    return close if proven.errors.max() > max(tol, 2 * close.errors.max()) else proven


def _series_on(
    operator: Operator,
    kernels: Sequence[AnyKernel],
    tol: float,
    degree: int | None,
    damped: bool,
    samples: int,
    interval: tuple[float, float],
) -> Series:
    if degree is not None:
        return approximate(kernels, interval, tol, degree, damped, samples)
    gain = min(degree_spread(operator), max(tol / _FINEST, 1))
    try:
        return approximate(kernels, interval, tol / gain, samples=samples)._replace(gain=gain)
    except ValueError as error:
        if gain > 1:
            error.add_note(f"On this rw Laplacian, the degrees magnify errors {gain:.3g} times.")
        raise


def _proven_interval(
    operator: Operator, kernels: Sequence[AnyKernel]
) -> tuple[float, float] | None:
    """Return the proven bounds of a Laplacian, unless a kernel is larger on their spare part.

    That would loosen `tol`, which is relative to the kernel's largest value.
    """
    low, high = proven_bounds(operator)
    # A Laplacian's largest eigenvalue is at least its largest degree, so half of its bound.
    if operator._is_laplacian and _stay_small(kernels, high / 2, high):
        return low, high
    start, end = spectral_interval(operator)
    is_laplacian = start == 0 and high <= 2 * end and holds_spectrum(operator, (0, high))
    return (0.0, high) if is_laplacian and _stay_small(kernels, end, high) else None


def _stay_small(kernels: Sequence[AnyKernel], end: float, bound: float) -> bool:
    """Whether each kernel is about as large on [0, end] as it gets on [end, bound]."""
    eigenvalues = np.concatenate([end * _SHARES, end + (bound - end) * _SHARES])
    try:
        sizes = [
            abs(evaluate(kernel, eigenvalues)).reshape(2, -1).max(axis=1) for kernel in kernels
        ]
    except (ValueError, ArithmeticError):  # It is not defined out there.
        return False
    return all(outside <= 1.01 * inside for inside, outside in sizes)


def degree_spread(operator: Operator) -> float:
    """Return how much ``D^-1/2 E D^1/2`` can exceed an error E of sym: 1 unless on rw."""
    if operator._recipe.kind != "rw":
        return 1
    if "spread" not in operator._known:
        degrees = operator._matrix.row_sums(threads.requested)
        roots = np.sqrt(degrees[degrees > 0])
        ends = operator._from_all_ranks([roots.max(initial=0), roots.min(initial=np.inf)])
        operator._known["spread"] = max(float(ends[:, 0].max()) / float(ends[:, 1].min()), 1)
    return float(operator._known["spread"])


def refuse_growth(operator: Operator, series: Series, signal: Array, node_axis: int = 0) -> None:
    """Raise if the Chebyshev terms of this signal grow by more than the series allows for.

    The error is the series' tail times those terms. Where the interval is proven and the series
    makes up for all of the degrees, they cannot.
    """
    spread = degree_spread(operator)
    if spread <= series.gain and holds_spectrum(operator, series.interval):
        return
    width = prod(signal.shape[:node_axis] + signal.shape[node_axis + 1 :])
    columns = np.moveaxis(signal, node_axis, 0).reshape(signal.shape[node_axis], width)
    if spread > series.gain:
        if _grows(operator, series, columns, max(series.gain / 2, 2)):
            raise ValueError(
                f"the degrees span a factor of {spread:.3g} squared, so on the rw Laplacian this "
                "signal's errors would grow past tol; use the sym or the combinatorial Laplacian"
            )
        return
    # Growth outside the interval is exponential, so it shows in a mixture of the columns.
    with np.errstate(under="ignore"):
        mixture = np.einsum("nw,w->n", columns, (2 + np.cos(np.arange(width))) / (3 * width or 1))
    if _grows(operator, series, mixture[:, None], 2 * spread):
        raise ValueError(
            f"the operator has an eigenvalue outside {series.interval}, the interval that this "
            "filter was made for, and the signal would blow up there; make a stored filter again, "
            "or else renumber the nodes, which gives the search for eigenvalues another start"
        )


@np.errstate(all="ignore")
def _grows(operator: Operator, series: Series, columns: Array, factor: float) -> bool:
    """Whether a polynomial like the series' error lengthens some column by more than `factor`."""
    columns = contiguous(columns, np.promote_types(columns.dtype, float))
    tail = _like_the_error(series, degree_spread(operator))
    probed = operator._run(_core.filter_table(series.interval, tail), columns)
    units = operator._from_all_ranks(abs(columns).max(axis=0, initial=0)).max(axis=0)
    squares = [np.sum((abs(x) / np.where(units, units, 1)) ** 2, axis=0) for x in (columns, probed)]
    before, after = operator._from_all_ranks(squares).sum(axis=0)
    return not (after <= factor**2 * before).all()


def _like_the_error(series: Series, spread: float) -> Array:
    """Return coefficients that decay as the series' error does, scaled to a largest value of 1.

    They go on until they are so small that even a growth by `spread` would do no harm.
    """
    count = series.degree + 1
    error = float(np.clip(series.errors.max(), _COEFFICIENT_ROUNDING, 0.5))
    length = min(log(max(spread / series.gain, 1), 1 / error), _LONGEST_TAIL)
    k = np.arange(count + 1 + ceil(count * length))
    sizes = np.where(k < count, _COEFFICIENT_ROUNDING / error, error ** (k / count - 1))
    coefficients: Array = np.copysign(sizes, np.cos(k**2))  # Irregular signs favour no eigenvalue.
    coefficients /= abs(np.fft.rfft(coefficients, 4 << len(k).bit_length()).real).max()
    return coefficients


def needs_double(operator: Operator, series: Series) -> bool:
    """Whether float32 could add more than 1e-5 to the result. The last answer is kept."""
    last = operator._known.get("needs double")
    if last is None or last[0] is not series.coefficients:
        last = operator._known["needs double"] = series.coefficients, _is_steep(operator, series)
    return bool(last[1])


def _is_steep(operator: Operator, series: Series) -> bool:
    """Whether the polynomial is too steep for float32.

    Rounding acts like a small move of the eigenvalues, which the polynomial's slope multiplies.
    T_k has the slope k^2 at the ends of the interval, where smooth signals lie, and k between.
    """
    degree = series.degree
    if degree > _FEW_STEPS and degree_spread(operator) > _WIDE_SPREAD:
        return True
    if "longest row" not in operator._known:
        lengths = operator._from_all_ranks(operator._matrix.longest_row)
        operator._known["longest row"] = int(lengths.max())
    entries = min(operator._known["longest row"], _ENTRIES_IN_TURN)
    steepest = _SINGLE_ERROR / (_STEP_ROUNDING + _ENTRY_ROUNDING * entries)
    slopes = series.coefficients * np.arange(degree + 1) ** 2
    at_ends = abs(slopes[:, ::2].sum(axis=1)) + abs(slopes[:, 1::2].sum(axis=1))
    sizes = abs(series.responses).max(axis=1)
    return bool(degree / 4 > steepest or (at_ends > steepest * sizes).any())
