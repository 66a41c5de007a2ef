"""The two functions of a Hermitian L that lift its lowest eigenvalues far above the rest.

An inverse lifts them however crowded they are, at the cost of a solve. A Chebyshev polynomial needs
no set-up, and a degree near the root of how many times the spectrum is wider than their range.
"""

from math import acosh, ceil, inf

import numpy as np
from scipy.sparse import eye_array

from .. import _core
from .._inputs import MAX_DEGREE, Array, Interval
from ..operator import PRODUCT, Operator, Query
from ..operator.costs import Costs
from ..operator.spectrum import extreme_eigenvalue
from .dense import decomposed, inner, orthonormalising, product
from .lanczos import BLOCK, Lift

# The inverse is shifted by this share of the spectrum's width, or by ten times as much if rounding
# could make it indefinite. Within ten shifts of the lowest eigenvalue, all are the same.
_SHIFT = 1e-14
# Weights within this ratio leave no eigenvalue so near 0 that the pseudo-inverse would not do.
_MILD_WEIGHTS = 1e6
# The tolerance of an iterative solve, and one that any answer keeps.
_SOLVE_TOL, _ANY_TOL = 1e-11, 100
# How closely the lowest eigenvalue is found, over the width: to tell it from 0, and to shift by it.
_ROUGHLY, _CLOSELY = 1e-3, 1e-7
# A polynomial is cosh of this at the lowest eigenvalue. More saves steps of Lanczos, and costs
# products and digits. It takes the larger lift where that leaves the degree low.
_LIFT, _MOST_LIFT, _LOW_DEGREE = 3, 9, 16


def lowest_bound(operator: Operator, bounds: Interval, precision: float = _ROUGHLY) -> float:
    """Return a number just below the lowest eigenvalue."""
    network = operator.solvers.network
    if network.is_dominant and network.floating.any():
        return 0
    query = Query(absolute=precision * (bounds[1] - bounds[0]), smallest=True)
    return max(extreme_eigenvalue(operator, query), bounds[0])


class Inverse:
    """``(L - lowest I)^-1``, for about `steps` blocks."""

    def __init__(self, operator: Operator, bounds: Interval, steps: int) -> None:
        self._operator, self._bounds, self._steps = operator, bounds, steps
        self._shifted = operator

    def within(self, budget: float) -> Lift | None:
        """Return it if a block, with its share of the set-up, should cost at most `budget`."""
        operator, bounds = self._operator, self._bounds
        network = operator.solvers.network
        if self._shifted is operator:
            near_zero = 2 * _ROUGHLY * (bounds[1] - bounds[0])
            if network.leaks is None or abs(lowest_bound(operator, bounds)) <= near_zero:
                try:
                    return self._of(operator, budget)
                except _core.Indefinite:
                    pass
            lowest = lowest_bound(operator, bounds, _CLOSELY)
            self._shifted = Operator(operator.tocsr() - lowest * eye_array(operator.shape[0]))
        return self._of(self._shifted, budget)

    def _of(self, operator: Operator, budget: float) -> Lift | None:
        network, weights = operator.solvers.network, operator.solvers.network.weights.values()
        width = max(map(abs, self._bounds))
        shift = _SHIFT * width * (1 if network.is_dominant and operator is self._operator else 10)
        solver = operator.solvers.tied(shift)
        costs = solver.costs(np.empty((0, BLOCK), operator.dtype), self._steps)
        exact = solver.methods.exact_within(costs, budget * self._steps)
        if not exact and budget < inf and not solver.methods.is_within(costs, budget * self._steps):
            return None
        # Null vectors that are known have been taken out, and an iteration does better without.
        is_mild = weights.max(initial=0) <= _MILD_WEIGHTS * weights.min(initial=inf)
        if not exact and is_mild and operator is self._operator and network.knows_null_space:
            solver = operator.solvers.tied(0)
        # Exact elimination errs only as a slightly different matrix would, which does no harm.
        solve, tol = solver.repeated(costs, exact), _ANY_TOL if exact else _SOLVE_TOL
        cost = costs.product * 5 if exact else costs.sampled / self._steps
        return Lift(lambda X: solve(X * width, tol, False), cost, ceiling=width / (10 * shift))


def degree_for(bounds: Interval, cut: float) -> int:
    """Return the degree of a polynomial that lifts the eigenvalues below `cut`."""
    share = (cut - bounds[0]) / (bounds[1] - bounds[0])
    if share > 0.8:
        return 1
    growth = acosh((1 + share) / (1 - share)) if share > 1e-12 else 1e-6
    degree = max(ceil(_LIFT / growth), min(_LOW_DEGREE, int(_MOST_LIFT / growth)))
    return min(degree, MAX_DEGREE)


def polynomial(operator: Operator, bounds: Interval, cut: float, costs: Costs) -> Lift:
    """Return one that is within 1 above the cut, and rises steadily below it."""
    degree, (low, high) = degree_for(bounds, cut), bounds
    coefficients = np.zeros(degree + 1)
    # Where there is nothing to gain, a straight line is right everywhere.
    coefficients[[0, -1]] = 3 * (degree == 1), (-1) ** degree
    table = _core.filter_table((cut if degree > 1 else low, high), coefficients)
    return Lift(lambda X: operator.backend.run(table, X), degree * costs.product, floor=1)


def ritz_pairs(operator: Operator, block: Array) -> tuple[Array, Array]:
    """Return the descending Ritz values of the operator on a block, and its Ritz vectors."""
    to_unit = orthonormalising(inner(block, block))[0]
    projected = inner(to_unit, product(inner(block, operator.backend.run(PRODUCT, block)), to_unit))
    values, rotation = decomposed(projected / 2 + projected.conj().T / 2)
    return values, product(block, product(to_unit, rotation))
