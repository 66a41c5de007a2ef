"""Diffusion over long times, as a short polynomial in one shifted inverse.

``Z = (I + L / shift)^-1`` has its spectrum in (0, 1], where ``exp(-t L)`` is the smooth function
``exp(-t shift (1 / z - 1))``. With ``t shift`` fixed, its degree depends on neither t nor L.
"""

from functools import lru_cache
from math import ceil, log, sqrt

import numpy as np

from .. import _core
from .._inputs import Array, as_columns, doubled
from .._runtime import working
from ..operator import Operator
from ..operator.costs import Costs
from ..operator.solver import Solve, Solver
from .accuracy import Magnified
from .series import SMOOTH, approximate

#: Times within this ratio share a shift, and so their solves, at about twice the degree.
SHARED_RATIO = 16
# The best t shift is about this many times the logarithm of 1 / tol.
_SHIFT = 0.75
# The finest tolerances of a series and of a solve, and the loosest of a solve.
_FINEST_SERIES, _FINEST_SOLVE, _LOOSEST_SOLVE = 1e-13, 1e-14, 1e-3
# How much a mass is first assumed to lengthen the terms.
_USUAL_GROWTH = 4
# More columns give more threads a panel each, and take more memory.
_COLUMNS_AT_ONCE = 32


def _shift(times: list[float], tol: float) -> float:
    return _SHIFT * log(4 / tol) / sqrt(min(times)) / sqrt(max(times))


@lru_cache(maxsize=16)
def _series(rates: tuple[float, ...], tol: float) -> tuple[Array, Array]:
    """Return the coefficients for each ``t shift``, exact at z = 1, and each solve's tolerance."""
    kernels = [lambda z, rate=rate: np.exp(rate * (1 - 1 / z)) for rate in rates]
    series = approximate(kernels, (0, 1), max(tol / 4, _FINEST_SERIES), samples=SMOOTH)
    coefficients = series.coefficients.copy()
    coefficients[:, 0] += 1 - coefficients.sum(axis=1)
    # An error in term j reaches term k > j at most k - j + 1 times as large.
    reach = abs(coefficients).max(axis=0)[:0:-1].cumsum().cumsum()[::-1]
    return coefficients, np.clip(tol / (8 * len(reach) * reach), _FINEST_SOLVE, _LOOSEST_SOLVE)


def prepared(
    operator: Operator, signal: Array, times: list[float], tol: float
) -> tuple[Solver, Costs]:
    """Return the solver that `diffuse` would use, and the costs of all its solves."""
    columns = as_columns(signal)
    terms = len(_series(_rates(times, tol), tol)[1])
    solver = operator.solvers.tied(_shift(times, tol))
    batches = ceil(columns.shape[1] / _COLUMNS_AT_ONCE)
    return solver, solver.costs(columns[:, :_COLUMNS_AT_ONCE], terms * max(batches, 1))


def _rates(times: list[float], tol: float) -> tuple[float, ...]:
    """Return each ``t shift``, rounded so that the cache of `_series` knows it again."""
    shift = _shift(times, tol)
    return tuple(float(f"{time * shift:.15g}") for time in times)


@working()
def diffuse(operator: Operator, signal: Array, times: list[float], tol: float) -> Array:
    """Return ``exp(-t L) signal`` for each time."""
    columns = as_columns(signal)
    results = np.empty((len(times), *columns.shape), signal.dtype)
    solver, costs = prepared(operator, signal, times, tol)
    solve = solver.repeated(costs)
    for first in range(0, columns.shape[1], _COLUMNS_AT_ONCE):
        part = slice(first, first + _COLUMNS_AT_ONCE)
        results[..., part] = _checked(operator, doubled(columns[:, part]), times, tol, solve)
    return results.reshape(len(times), *signal.shape)


def _checked(
    operator: Operator, columns: Array, times: list[float], tol: float, solve: Solve
) -> Array:
    """Sum the series, and a finer one if its terms grew by more than it allowed for."""
    spread = operator.facts.magnification
    is_semidefinite = operator.facts.is_semidefinite or operator.solvers.network.is_dominant
    for gain in dict.fromkeys([min(spread, _USUAL_GROWTH), min(spread, tol / _FINEST_SERIES)]):
        results, last = _summed(columns, _series(_rates(times, tol), tol / max(gain, 1)), solve)
        # What the series leaves out is like its last term. A mass can make that longer, and so can
        # an eigenvalue below 0.
        if (spread <= gain and is_semidefinite) or (
            _lengths(operator, last) <= max(gain, 2) * _lengths(operator, columns)
        ).all():
            _restore_totals(operator, columns, results)
            return results
    raise Magnified(spread) if spread > gain else _core.Indefinite()


def _summed(columns: Array, series: tuple[Array, Array], solve: Solve) -> tuple[Array, Array]:
    """Return the sums of ``c_k T_k(2 Z - I) columns``, and the last term."""
    coefficients, tolerances = series
    results = coefficients[:, 0, None, None] * columns
    before, term, scratch = None, columns, np.empty_like(columns)
    for factors, tolerance in zip(coefficients.T[1:], tolerances, strict=True):
        following = solve(term, tolerance, True)
        following += following
        following -= term
        if before is not None:
            following += following
            following -= before
        before, term = term, following
        for result, factor in zip(results, factors, strict=True):
            result += np.multiply(term, factor, out=scratch)
    return results, term


def _lengths(operator: Operator, columns: Array) -> Array:
    own = np.hypot.reduce(abs(columns), axis=0, initial=0)
    return np.asarray(np.hypot.reduce(operator.backend.from_all_processes(own)))


def _restore_totals(operator: Operator, columns: Array, results: Array) -> None:
    """Give each component back the heat that the solves' errors have moved."""
    network = operator.solvers.network
    if network.leaks is not None or network.doubling:
        return
    n, components = len(columns), network.components
    left, right = (np.ones(n) if d is None else d[:n] for d in (network.left, network.right))
    masses = components.sums(left * right)[:, None]
    for result in results:
        lost = components.sums((columns - result) * left[:, None]) / masses
        result += components.at_nodes(lost) * right[:, None]
