"""What could keep a series that is within `tol` on an interval from being so on a user's signal.

Three things can: an eigenvalue outside the interval, the rw Laplacian's scaling by degrees, and the
rounding of float32.
"""

from math import ceil, log, prod

import numpy as np

from .. import _core
from .._inputs import Array, doubled
from ..operator import Operator
from ..operator.spectrum import holds_spectrum
from .series import Series

# The rounding of a series' coefficients, and how many times its degree its tail is followed for.
_COEFFICIENT_ROUNDING, _LONGEST_TAIL = 1e-14, 16

#: What float32 may add to a filter's error.
_SINGLE_ERROR = 1e-5
# How far float32 moves an eigenvalue, over half the interval: for a step, and for each entry that a
# row sums in turn. Both were measured on constant signals, whose errors do not cancel.
_STEP_ROUNDING, _ENTRY_ROUNDING, _ENTRIES_IN_TURN = 2e-7, 6e-9, 128
# On an rw Laplacian whose degrees magnify errors more than this, rounding can double with each step
# after the first few.
_WIDE_SPREAD, _FEW_STEPS = 100, 8


class Magnified(ValueError):
    """The degrees or masses, whose roots have this spread, would magnify an error past `tol`."""

    def __str__(self) -> str:
        return (
            f"the masses or degrees span a factor of {self.args[0]:.3g} squared, so this signal's "
            "errors would grow past tol; use the sym or the combinatorial Laplacian"
        )


def refuse_growth(operator: Operator, series: Series, signal: Array, node_axis: int = 0) -> None:
    """Raise if the Chebyshev terms of this signal grow by more than the series allows for.

    The error is the series' tail times those terms. Where the interval is proven and the series
    makes up for all of the degrees, they cannot.
    """
    spread = operator.facts.magnification
    if spread <= series.gain and holds_spectrum(operator, series.interval):
        return
    width = prod(signal.shape[:node_axis] + signal.shape[node_axis + 1 :])
    columns = np.moveaxis(signal, node_axis, 0).reshape(signal.shape[node_axis], width)
    if spread > series.gain:
        if _grows(operator, series, columns, max(series.gain / 2, 2)):
            raise Magnified(spread)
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
    columns = doubled(columns)
    tail = _like_the_error(series, operator.facts.magnification)
    probed = operator.backend.run(_core.filter_table(series.interval, tail), columns)
    units = operator.backend.from_all_processes(abs(columns).max(axis=0, initial=0)).max(axis=0)
    squares = [np.sum((abs(x) / np.where(units, units, 1)) ** 2, axis=0) for x in (columns, probed)]
    before, after = operator.backend.from_all_processes(squares).sum(axis=0)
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


def is_steep(operator: Operator, series: Series) -> bool:
    """Whether the polynomial is so steep that float32 could add more than 1e-5 to the result.

    Rounding acts like a small move of the eigenvalues, which the polynomial's slope multiplies.
    T_k has the slope k^2 at the ends of the interval, where smooth signals lie, and k between.
    """
    degree = series.degree
    if degree > _FEW_STEPS and operator.facts.magnification > _WIDE_SPREAD:
        return True
    entries = min(operator.facts.longest_row, _ENTRIES_IN_TURN)
    steepest = _SINGLE_ERROR / (_STEP_ROUNDING + _ENTRY_ROUNDING * entries)
    slopes = series.coefficients * np.arange(degree + 1) ** 2
    at_ends = abs(slopes[:, ::2].sum(axis=1)) + abs(slopes[:, 1::2].sum(axis=1))
    sizes = abs(series.responses).max(axis=1)
    return bool(degree / 4 > steepest or (at_ends > steepest * sizes).any())
