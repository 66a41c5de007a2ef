"""A bank of polynomials p_j as a frame: its bounds, and the bank that undoes it.

With ``S = sum |p_j|^2``, the bank multiplies the energy at each eigenvalue by S, whose least and
largest values are the frame bounds. The least-squares inverse is the bank ``conj(p_j) / S``.
"""

from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from .._inputs import Array, Interval
from ..operator import Operator, Query
from ..operator.spectrum import extreme_eigenvalue
from .design import design
from .series import SMOOTH, Series, chebyshev_values, cosine_transform, extrema

# How closely the spectrum's ends are found, as a share of the series' interval.
_END_SLACK = 1e-3
# If B / A on the whole interval is within a ratio, the spectrum's ends are not searched for. The
# first ratio is for reporting the bounds, and the second for inverting the bank.
_TIGHT, _WELL_COVERED = 1.0001, 100
# Samples of S for each unit of its degree. The best few are then refined, in rounds of these steps.
_SAMPLES_PER_DEGREE, _CANDIDATES, _ROUNDS, _STEPS = 16, 8, 4, np.linspace(-1, 1, 33)
# The rounding of a polynomial's values. A dual asked to be finer than _FINEST would only chase it.
_ROUNDING, _FINEST = 1e-14, 1e-12
# From this degree on, a cosine transform takes less time than Clenshaw's recurrence.
_LONG_DEGREE = 200


class Bounds(NamedTuple):
    """The least and the largest S on an interval, and where it is least."""

    lower: float
    upper: float
    weakest: float
    interval: Interval


def frame_bounds(operator: Operator, series: Series, good_enough: float = _TIGHT) -> Bounds:
    """Return those between the spectrum's ends, unless the whole interval's are `good_enough`."""
    whole = _bounds_on(series, series.interval)
    if whole.upper <= good_enough * whole.lower:
        return whole
    low, high = series.interval
    slack = _END_SLACK * (high - low)
    high = min(high, extreme_eigenvalue(operator, Query(absolute=slack)))
    if not operator.facts.is_semidefinite:
        low = max(low, extreme_eigenvalue(operator, Query(absolute=slack, smallest=True)))
    return _bounds_on(series, (low, max(low, high)))


@np.errstate(under="ignore")
def _bounds_on(series: Series, interval: Interval) -> Bounds:
    """Find the extremes of S, a polynomial of twice the degree, on a grid even in arccos(x)."""
    degree = 2 * max(series.degree, 1)
    values = chebyshev_values(series.coefficients, series.interval, extrema(interval, degree))
    coefficients = cosine_transform(np.sum(abs(values) ** 2, axis=0)) / degree
    coefficients[[0, -1]] /= 2

    count = 1 << (_SAMPLES_PER_DEGREE * degree).bit_length()
    samples = _at_extrema(coefficients, count)
    step, signs = np.pi / count, np.repeat([[1], [-1]], _CANDIDATES, axis=0)
    angles = step * np.concatenate([_deepest_dips(samples), _deepest_dips(-samples)])
    for _ in range(_ROUNDS):
        nearby = angles[:, None] + step * _STEPS
        found = chebyshev_values(coefficients[None], (-1, 1), np.cos(nearby))[0]
        best = range(len(angles)), (signs * found).argmin(axis=1)
        angles, sizes, step = nearby[best], found[best], step * (_STEPS[1] - _STEPS[0])
    weakest = interval[0] + (interval[1] - interval[0]) * np.cos(angles[sizes.argmin()] / 2) ** 2
    return Bounds(max(float(sizes.min()), 0), float(sizes.max()), float(weakest), interval)


def _deepest_dips(samples: Array) -> Array:
    """Return the places of the lowest local minima, some of them twice if there are few."""
    is_dip = np.ones(len(samples), bool)
    is_dip[1:] = samples[1:] <= samples[:-1]
    is_dip[:-1] &= samples[:-1] <= samples[1:]
    dips = np.flatnonzero(is_dip)
    return dips[samples[dips].argsort().take(range(_CANDIDATES), mode="wrap")]


def dual_series(operator: Operator, series: Series, tol: float) -> Series:
    """Return the series that give a signal back from its coefficients, within `tol`."""
    lower, upper, weakest, interval = frame_bounds(operator, series, _WELL_COVERED)
    if not _ROUNDING * upper < max(tol, _WELL_COVERED * _FINEST) * lower:
        raise ValueError(
            f"the bank has no inverse within tol={tol:g}: its frame bounds are {lower:.3g} and "
            f"{upper:.3g}, as no filter passes eigenvalues near {weakest:.4g}; add a kernel or a "
            "scale there, or use kernels.tight_frame"
        )

    def response(j: int, eigenvalues: Array) -> Array:
        return _values(series.coefficients[j], series.interval, eigenvalues)

    @cache
    def energies(samples: bytes) -> Array:
        return np.asarray(sum(abs(response(j, np.frombuffer(samples))) ** 2 for j in range(count)))

    count, condition = len(series.coefficients), sqrt(upper / lower)
    rows = [lambda at, j=j: response(j, at).conj() / energies(at.tobytes()) for j in range(count)]
    # A dual is at most 1 / sqrt(lower), and the sizes of the p_j sum to at most sqrt(count upper).
    each = max(tol / (sqrt(count) * condition), _ROUNDING * condition, _FINEST)
    samples = max(SMOOTH, 1 << (8 * series.degree).bit_length())  # They see each dip of S.
    return design(operator, rows, each, samples=samples, interval=interval)


def _values(coefficients: Array, interval: Interval, eigenvalues: Array) -> Array:
    """Return a polynomial's values. A long one is sampled faster by a transform, if that fits."""
    N = len(eigenvalues) - 1
    if _LONG_DEGREE < len(coefficients) < N and np.array_equal(eigenvalues, extrema(interval, N)):
        return _at_extrema(coefficients, N)
    return np.asarray(chebyshev_values(coefficients[None], interval, eigenvalues)[0])


def _at_extrema(coefficients: Array, N: int) -> Array:
    """Return a polynomial of a degree below N at the extrema of T_N."""
    padded = np.zeros(N + 1, coefficients.dtype)
    padded[: len(coefficients)] = coefficients
    return np.asarray((cosine_transform(padded) + coefficients[0]) / 2)
