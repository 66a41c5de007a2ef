"""The smoothest signal that has given values at some nodes."""

import numpy as np

from .. import _core
from .._inputs import Array, Selection, Values, as_mask, as_signal, as_tolerance, check_finite
from .._inputs.labels import show_label
from .._inputs.matrices import entries_of
from .._inputs.tables import restored
from ..graph import Graph, LaplacianLike, as_laplacian, as_semidefinite
from ..operator import Operator
from .elimination import set_to_means

# An edge this far below the heaviest may escape a residual.
_WEAK_EDGE = 1e-3
# A filled-in constant that is this many times tol off shows that one has.
_MOST_ERROR_OVER_TOL = 100
# The tolerance at which a large group of such nodes is solved again.
_FINEST = 1e-12


def interpolate(L: LaplacianLike, y: Values, known: Selection, *, tol: float = 1e-6) -> Array:
    """Return the signal of least Dirichlet energy that equals `y` at the `known` nodes.

    `known` is a boolean mask, or lists rows of `y` or labels. `y` has a row for every node; at the
    other nodes it is ignored, and may be NaN. `tol` bounds the relative residual. On a graph, and
    on its rw Laplacian, each filled value is the weighted mean of its neighbours.

    >>> import specgcn as sg
    >>> interpolate(sg.graphs.path(4), [0, np.nan, np.nan, 3], [0, 3]).round(5)
    array([0., 1., 2., 3.])
    """
    operator, tol = as_semidefinite(L), as_tolerance(tol)
    rows = operator.shape[0]
    values, order = operator.axes[1].gather(y, "y", finite=False)
    signal = as_signal(values, rows, name="y", force_complex=operator.facts.is_complex)
    mask = order.to_nodes(as_mask(known, order, rows, "known"))
    given = np.zeros_like(signal, np.promote_types(signal.dtype, float))
    places = np.flatnonzero(mask)
    given[places] = signal[places]
    check_finite(order.to_caller(given), "y")
    _require_known_in_each_component(operator, places)
    weights = operator.backend.matrix.values()
    has_weak_edges = weights.size and weights.min() < _WEAK_EDGE * weights.max()
    if has_weak_edges and (constant := operator.facts.null_vector) is not None:
        given = _filled_and_repaired(operator, given, mask, constant[:, None], tol)
    else:
        given -= operator.backend.solve(operator @ given, fixed=mask, tol=tol)
    return restored(given.astype(signal.dtype, copy=False), order)


@np.errstate(under="ignore")
def _filled_and_repaired(
    operator: Operator, given: Array, known: Array, constant: Array, tol: float
) -> Array:
    """Fill in the gaps, and repair the nodes that weak edges have hidden from the residual.

    The null vector `constant` is filled in beside the signals. Its answer is known, so the nodes at
    which it comes out wrong are those at which the signals cannot be trusted either.
    """
    x = np.hstack([given.reshape(len(given), -1), constant * known[:, None]])
    right, most_error = operator @ x, _MOST_ERROR_OVER_TOL * max(tol, _FINEST)
    x -= operator.backend.solve(right, fixed=known, tol=tol)
    if len(wrong := np.flatnonzero(abs(x[:, -1:] / constant - 1) > most_error)):
        # Over the null vector, each value must be the weighted mean of its neighbours'.
        links, means = entries_of(operator.backend.matrix), x / constant
        plain = as_laplacian(Graph(links))
        while len(group := set_to_means(links, means, wrong)):
            fixed = np.ones(len(x), bool)
            fixed[group] = False
            means -= plain.backend.solve(plain @ means, fixed=fixed, tol=_FINEST)
            wrong = group[abs(means[group, -1] - 1) > most_error]
            if len(wrong) == len(group):
                raise ValueError(
                    f"the {len(group)} nodes around node {group[0]} hang on to the known ones by "
                    "weights too small for float64; give them a known node"
                )
        x[~known] = (means * constant)[~known]
        # The repair has left a residual at these nodes' neighbours.
        residual = (operator @ x) * ~known[:, None]
        found, allowed = (np.linalg.norm(r[~known], axis=0) for r in (residual, tol * right))
        if (over := found > allowed).any():
            x -= operator.backend.solve(residual, fixed=known, tol=min(allowed[over] / found[over]))
    return x[:, :-1].reshape(given.shape)


def _require_known_in_each_component(operator: Operator, known: Array) -> None:
    first_nodes = _core.components(operator.backend.matrix)
    reached = np.zeros(len(first_nodes), bool)
    reached[first_nodes[known]] = True
    if not (reached := reached[first_nodes]).all():
        first = reached.argmin()
        labels, size = operator.axes[0].labels, np.count_nonzero(first_nodes == first)
        raise ValueError(
            f"the component of node {show_label(first if labels is None else labels[first])}, of "
            f"size {size}, has no known node, so nothing decides its values; "
            "give it one, or remove it"
        )
