"""How smooth a signal is, and the smoothest signals that fit some data."""

from math import prod
from typing import Any

import numpy as np

from . import _core, threads
from ._arguments import as_real, as_tolerance
from ._harmonic import settle
from ._labels import show_label
from ._matrices import Array, entries_of
from ._signals import as_signal, check_finite
from ._tables import restored
from .graph import as_laplacian
from .operator import Operator, Recipe
from .spectrum import as_semidefinite

_NONE_FIXED = np.zeros(0, bool)
# An edge this far below the heaviest may escape a residual. A constant that is this many times tol
# off shows that it has, and a large group of such nodes is solved again, to the finest tolerance.
_WEAK, _ASTRAY, _FINEST = 1e-3, 100, 1e-12
# Past this, the identity in I + strength L is mostly lost in the rounding of the diagonal.
_STIFFEST = 1e12


@np.errstate(under="ignore")
def dirichlet_energy(L: Any, X: Any) -> Any:
    """Return ``x^H L x`` for each signal x in `X`, with shape ``X.shape[1:]``.

    On a graph that is the sum over the edges of ``a_ij |x_i - x_j|^2``, whatever offset x has.

    >>> import specgcn as sg
    >>> dirichlet_energy(sg.graphs.path(3), [0, 1, 3]).item()
    5.0
    """
    operator = as_laplacian(L)
    operator._require_hermitian("dirichlet_energy")
    signal = operator._gather(X)[0]
    columns = _widened(signal).reshape(len(signal), prod(signal.shape[1:]))
    if signal.dtype.kind == "c" and not operator._is_complex:
        parts = _core.energies(operator._core, columns.view(float), threads.requested)
        energies = parts[::2] + parts[1::2]
    else:
        energies = _core.energies(operator._core, columns, threads.requested)
    return energies.astype(signal.real.dtype).reshape(signal.shape[1:])[()]


def denoise(L: Any, y: Any, strength: float, *, tol: float = 1e-6) -> Any:
    """Return the x that solves ``(I + strength L) x = y``, to a residual of `tol` times y's norm.

    On a Hermitian L, that x minimises ``|x - y|^2 + strength x^H L x``. On rw it minimises
    ``sum d_i |x_i - y_i|^2 + strength x^H (D - A) x``, so a node counts as much as its degree.

    >>> import specgcn as sg
    >>> denoise(sg.graphs.path(2), [3, 0], 1).round(5)
    array([2., 1.])
    """
    operator, tol = as_semidefinite(L), as_tolerance(tol)
    strength = as_real(strength, "strength", least=0)
    if strength * _largest_eigenvalue_bound(operator) > _STIFFEST:
        raise ValueError(
            f"strength={strength:g} is too large for float64 on this operator; "
            "its limit is the projection on FourierBasis's lowest frequencies"
        )
    signal, order = operator._gather(y, "y")
    solution = _solve(operator, strength, 1, _NONE_FIXED, _widened(signal), tol)
    return restored(solution.astype(signal.dtype, copy=False), order)


def interpolate(L: Any, y: Any, known: Any, *, tol: float = 1e-6) -> Any:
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
    y, order = operator._axes[1].gather(y, "y", finite=False)
    signal = as_signal(y, rows, name="y", force_complex=operator._is_complex)
    mask = order.to_nodes(order.mask(known, rows, "known"))
    given = np.zeros_like(signal, np.promote_types(signal.dtype, float))
    places = np.flatnonzero(mask)
    given[places] = signal[places]
    check_finite(order.to_caller(given), "y")
    _require_known_in_each_component(operator, places)
    if _has_weak_edges(operator):
        given = _fill_checked(operator, given, mask, tol)
    else:
        given -= _solve(operator, 1, 0, mask, operator @ given, tol)
    return order.restore(given.astype(signal.dtype, copy=False))


def _largest_eigenvalue_bound(operator: Operator) -> float:
    if operator._recipe.kind == "combinatorial":  # Looser than `bounds`, and far cheaper.
        return 2 * float(operator._matrix.row_sums(threads.requested).max(initial=0))
    return operator.bounds[1]


def _has_weak_edges(operator: Operator) -> bool:
    if not operator._is_laplacian or operator._is_complex or operator._recipe.transposed:
        return False
    weights = operator._matrix.values()
    return bool(weights.size and weights.min() < _WEAK * weights.max())


@np.errstate(under="ignore")
def _fill_checked(operator: Operator, given: Array, known: Array, tol: float) -> Array:
    """Fill in a constant as well. Where that goes wrong so has the rest."""
    degrees = operator._matrix.row_sums(threads.requested)[:, None]
    scale = np.sqrt(degrees + (degrees == 0)) if operator._recipe.kind == "sym" else 1
    x = np.hstack([given.reshape(len(given), -1), scale * known[:, None]])
    right = operator @ x
    x -= _solve(operator, 1, 0, known, right, tol)
    if len(loose := np.flatnonzero(abs(x[:, -1:] / scale - 1) > _ASTRAY * max(tol, 1e-12))):
        links, means = entries_of(operator._matrix), x / scale
        plain = operator._variant(Recipe("combinatorial", hermitian=True))
        while len(group := settle(links, means, loose)):
            fixed = np.ones(len(x), bool)
            fixed[group] = False
            means -= _solve(plain, 1, 0, fixed, plain @ means, _FINEST)
            loose = group[abs(means[group, -1] - 1) > _ASTRAY * max(tol, 1e-12)]
            if len(loose) == len(group):
                raise ValueError(
                    f"the {len(group)} nodes around node {group[0]} hang on to the known ones by "
                    "weights too small for float64; give them a known node"
                )
        x[~known] = (means * scale)[~known]
        # Their neighbours have yet to follow them.
        residual = (operator @ x) * ~known[:, None]
        found, allowed = (np.linalg.norm(r[~known], axis=0) for r in (residual, tol * right))
        if (over := found > allowed).any():
            x -= _solve(operator, 1, 0, known, residual, (allowed[over] / found[over]).min())
    return x[:, :-1].reshape(given.shape)


def _require_known_in_each_component(operator: Operator, known: Array) -> None:
    first_nodes = operator._matrix.components()
    reached = np.zeros(len(first_nodes), bool)
    reached[first_nodes[known]] = True
    if not (reached := reached[first_nodes]).all():
        first = reached.argmin()
        labels, size = operator._axes[0].labels, np.count_nonzero(first_nodes == first)
        raise ValueError(
            f"the component of node {show_label(first if labels is None else labels[first])}, of "
            f"size {size}, has no known node, so nothing decides its values; "
            "give it one, or remove it"
        )


def _widened(signal: Array) -> Array:
    return signal.astype(np.promote_types(signal.dtype, float), copy=False)


def _solve(operator: Operator, a: float, b: float, fixed: Array, right: Array, tol: float) -> Array:
    return _core.solve(operator._core, a, b, fixed, right, tol, threads.requested)
