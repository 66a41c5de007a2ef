"""Diffusion: by a polynomial for short times, and by a few solves for long ones."""

from collections.abc import Sequence
from contextlib import suppress
from math import log, sqrt

import numpy as np

from .. import _core, kernels
from .._inputs import MAX_DEGREE, Array, Values, as_real
from .._inputs.scalars import as_listed, as_tolerance
from .._inputs.tables import restored
from ..graph import LaplacianLike, as_semidefinite
from ..operator import Operator, collective, proven_bounds, signal_for
from . import rational
from .accuracy import Magnified
from .approximation import Approximation
from .design import design
from .series import SMOOTH

# Up to the first degree a polynomial is always faster than solves. From the second on, it rounds
# too much and takes too long to design. Between them, their costs are compared.
_SHORT_DEGREE, _LONG_DEGREE = 100, MAX_DEGREE // 5
# What it costs to design a polynomial, in nanoseconds a degree. See `Costs`.
_DESIGN_COST = 4000


@collective
def heat(
    L: LaplacianLike, X: Values, t: float | Sequence[float] | Array, *, tol: float = 1e-6
) -> Array:
    """Diffuse signals for a time `t`.

    $$ Y = e^{-tL} X $$

    On a graph the total heat is kept, but for rounding. The cost grows with the root of `t`, until
    it reaches that of some twenty solves, and stays there.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must have no negative eigenvalue. A graph means its combinatorial Laplacian.
    X : array_like, shape (n, ...)
        The signals, with a row for each node.
    t : float or array_like, shape (m,)
        The time, or several. Each is at least 0, and may be as long as you like.
    tol : float
        The error allowed, relative to the size of the signal.

    Returns
    -------
    ndarray, shape (n, ...) or (m, n, ...)
        The diffused signals. A sequence of times adds a leading axis.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.heat(sg.graphs.path(3), [3, 0, 0], [0, 1, 1e12]).round(2) + 0
    array([[3.  , 0.  , 0.  ],
           [1.58, 0.95, 0.47],
           [1.  , 1.  , 1.  ]])
    """
    operator, tol = as_semidefinite(L, shared=True), as_tolerance(tol)
    listed, leading = as_listed(t, "t")
    times = [as_real(time, "t", least=0) for time in listed]
    if times and _degree(operator, max(times), tol) <= _SHORT_DEGREE:
        with suppress(Magnified):
            return _polynomial(operator, times, tol).apply(X, stacked=bool(leading))

    signal, order = signal_for(operator, X)
    operator.backend.meet(f"the times {times}")
    parts, waiting = [], sorted(range(len(times)), key=times.__getitem__)
    while waiting:
        batch = [i for i in waiting if times[i] >= times[waiting[-1]] / rational.SHARED_RATIO]
        long = [times[i] for i in batch]
        if not _solves_win(operator, signal, long, tol):
            with suppress(Magnified):  # Solves take averages, and so magnify far less.
                short = _polynomial(operator, [times[i] for i in waiting], tol)
                parts.append((waiting, short.apply(signal, stacked=True)))
                break
        parts.append((batch, _long(operator, signal, long, tol)))
        del waiting[-len(batch) :]
    if not leading:
        return restored(parts[0][1][0], order)
    results = np.empty((len(times), *signal.shape), signal.dtype)
    while parts:
        batch, results[batch] = parts.pop()
    return restored(results, order, 1)


def _long(operator: Operator, signal: Array, times: list[float], tol: float) -> Array:
    """Diffuse by solves, or by a polynomial if an eigenvalue just below 0 makes those fail."""
    with suppress(_core.Indefinite):
        return rational.diffuse(operator, signal, times, tol)
    if _degree(operator, max(times), tol) < _LONG_DEGREE:
        return _polynomial(operator, times, tol).apply(signal, stacked=True)
    raise ValueError(
        f"the matrix has an eigenvalue just below 0, which has grown by t={max(times):g}; if it "
        "should keep constants, compute its diagonal from its other entries, in float64"
    )


def _degree(operator: Operator, time: float, tol: float) -> float:
    """Return about the degree of the polynomial."""
    return sqrt(time * max(proven_bounds(operator)[1], 0) * log(2 / tol))


def _solves_win(operator: Operator, signal: Array, times: list[float], tol: float) -> bool:
    degree = _degree(operator, max(times), tol)
    if not _SHORT_DEGREE < degree < _LONG_DEGREE or operator.processes:
        return degree >= _LONG_DEGREE
    with suppress(_core.Indefinite):
        solver, costs = rational.prepared(operator, signal, times, tol)
        budget = degree * (solver.costs(signal).product + _DESIGN_COST)
        return solver.methods.is_within(costs, budget)
    return False


def _polynomial(operator: Operator, times: list[float], tol: float) -> Approximation:
    interval = proven_bounds(operator) if operator.facts.is_semidefinite else None
    responses = [kernels.heat(time) for time in times]
    series = design(operator, responses, tol / 2, samples=SMOOTH, interval=interval)
    # The other half of tol goes to making the polynomial exact at the lowest frequency.
    coefficients = series.coefficients.copy()
    at_lowest = coefficients[:, ::2].sum(axis=1) - coefficients[:, 1::2].sum(axis=1)
    coefficients[:, 0] += series.responses[:, 0] - at_lowest
    return Approximation(operator, series._replace(coefficients=coefficients))
