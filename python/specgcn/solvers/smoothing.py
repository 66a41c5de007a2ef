"""How smooth a signal is, and a smoother one that stays near it."""

from math import prod

import numpy as np

from .. import _core
from .._inputs import Array, Values, as_real, as_tolerance, doubled
from .._inputs.tables import restored
from ..graph import LaplacianLike, as_laplacian, as_semidefinite
from ..operator import signal_for
from ..operator.spectrum import require_hermitian

# Past this, the identity in I + strength L is mostly lost in the rounding of the diagonal.
_STIFFEST = 1e12


@np.errstate(under="ignore")
def dirichlet_energy(L: LaplacianLike, X: Values) -> Array:
    """Return ``x^H L x`` for each signal x in `X`, with shape ``X.shape[1:]``.

    On a graph that is the sum over the edges of ``a_ij |x_i - x_j|^2``, whatever offset x has.

    >>> import specgcn as sg
    >>> dirichlet_energy(sg.graphs.path(3), [0, 1, 3]).item()
    5.0
    """
    operator = as_laplacian(L)
    require_hermitian(operator, "dirichlet_energy")
    signal = signal_for(operator, X)[0]
    columns = doubled(signal).reshape(len(signal), prod(signal.shape[1:]))
    if signal.dtype.kind == "c" and not operator.facts.is_complex:
        parts = _core.energies(operator.backend.core, columns.view(float))
        energies = parts[::2] + parts[1::2]
    else:
        energies = _core.energies(operator.backend.core, columns)
    return energies.astype(signal.real.dtype).reshape(signal.shape[1:])[()]


def denoise(L: LaplacianLike, y: Values, strength: float, *, tol: float = 1e-6) -> Array:
    """Return the x that solves ``(I + strength L) x = y``, to a residual of `tol` times y's norm.

    On a Hermitian L, that x minimises ``|x - y|^2 + strength x^H L x``. On rw it minimises
    ``sum d_i |x_i - y_i|^2 + strength x^H (D - A) x``, so a node counts as much as its degree.

    >>> import specgcn as sg
    >>> denoise(sg.graphs.path(2), [3, 0], 1).round(5)
    array([2., 1.])
    """
    operator, tol = as_semidefinite(L), as_tolerance(tol)
    strength = as_real(strength, "strength", least=0)
    facts = operator.facts
    if strength * (facts.rough_bounds if facts.is_semidefinite else facts.bounds)[1] > _STIFFEST:
        raise ValueError(
            f"strength={strength:g} is too large for float64 on this operator; "
            "its limit is the projection on FourierBasis's lowest frequencies"
        )
    signal, order = signal_for(operator, y, "y")
    solution = operator.backend.solve(doubled(signal), a=strength, b=1, tol=tol)
    return restored(solution.astype(signal.dtype, copy=False), order)
