"""The lowest eigenpairs of a large Hermitian operator, with every copy of a repeated eigenvalue.

A Laplacian's null vectors follow from its components. Block Lanczos finds the rest, on whichever
function of the operator is expected to lift them at less cost.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from .._inputs import Array, Interval
from .._runtime import working
from ..operator import PRODUCT, Operator, proven_bounds
from ..operator.costs import Costs
from .lanczos import BLOCK, Lift, Search
from .lifts import Inverse, degree_for, lowest_bound, polynomial, ritz_pairs

# An inverse that costs at most a polynomial of this degree is taken without looking further.
_CHEAP_DEGREE = 60
# An inverse needs fewer steps than a polynomial, so it may cost this many times as much.
_INVERSE_GAIN = 1.5
# The search for the k-th eigenvalue ends once a round lowers its bound by less than this factor.
_SCOUTING_GAIN = 2
# A search is given up after this many times the steps that it usually takes.
_PATIENCE = 200


@working()
def lowest_eigenpairs(operator: Operator, k: int, budget: float) -> tuple[Array, Array] | None:
    """Return the k lowest eigenvalues, ascending, and orthonormal eigenvectors.

    It gives up once its steps have cost `budget`. See `Costs`.
    """
    n, bounds = operator.shape[0], proven_bounds(operator)
    if bounds[0] == bounds[1]:
        return np.full(k, bounds[0]), np.eye(n, k, dtype=operator.dtype)
    nulls = operator.solvers.network.null_vectors()[:, :k].toarray("C").astype(operator.dtype)
    if (zeros := nulls.shape[1]) == k:
        return np.zeros(k), nulls
    search, steps = Search(nulls, k), 3 * (k - zeros) // BLOCK + 12
    for lift in _lifts(operator, bounds, k, steps):
        if search.complete(lift, min(budget / (lift.cost + 3 * n * k), _PATIENCE * steps)):
            break
        if budget < inf:
            return None
    else:
        return None
    vectors = np.ascontiguousarray(search.vectors())
    del search
    values = np.einsum("nk,nk->k", vectors.conj(), operator.backend.run(PRODUCT, vectors)).real
    values[:zeros] = 0
    order = np.argsort(values, kind="stable")
    return values[order], vectors if (np.diff(order) == 1).all() else vectors.take(order, axis=1)


def _lifts(operator: Operator, bounds: Interval, k: int, steps: int) -> Iterator[Lift]:
    """Yield the lift that is expected to cost less, and then any other."""
    parts = 2 if operator.facts.is_complex else 1
    costs = Costs.of(operator.backend.matrix, BLOCK * parts)
    inverse = Inverse(operator, bounds, steps)
    if lift := inverse.within(_CHEAP_DEGREE * costs.product):
        yield lift
        return
    # An eigenvalue above the upper end would be lifted too, so that end must be proven.
    bounds = lowest_bound(operator, bounds), bounds[1]
    # A Ritz value is never below the eigenvalue of its rank, so the cut stays above the k-th.
    shape, cut, last = (operator.shape[0], k + BLOCK), sum(bounds) / 2, inf
    block = (np.random.default_rng(0).random(shape) - 0.5).astype(operator.dtype, copy=False)
    while _SCOUTING_GAIN * (cut - bounds[0]) < last - bounds[0]:
        lift = polynomial(operator, bounds, cut, costs)
        values, block = ritz_pairs(operator, lift.apply(block))
        last, cut = cut if last < inf else bounds[1] * 2 - bounds[0], values[0]
        degree = degree_for(bounds, cut)
        if degree > _CHEAP_DEGREE and (
            lift := inverse.within(_INVERSE_GAIN * degree * costs.product)
        ):
            yield lift
            return
    del block
    # It stays clear of the k-th, which may be repeated beyond the block.
    yield polynomial(
        operator, bounds, cut + (cut - bounds[0]) / 4 + 1e-9 * (bounds[1] - cut), costs
    )
    if lift := inverse.within(inf):
        yield lift
