"""Diffusion: the filter of the heat kernel, made exact at the lowest frequency."""

from collections.abc import Sequence

import numpy as np

from .. import kernels
from .._inputs import MAX_DEGREE, Array, Values
from .._inputs.scalars import as_listed, as_tolerance
from ..graph import LaplacianLike, as_semidefinite
from ..operator import collective, proven_bounds, signal_for
from .approximation import Approximation
from .design import design
from .series import SMOOTH


@collective
def heat(
    L: LaplacianLike, X: Values, t: float | Sequence[float] | Array, *, tol: float = 1e-6
) -> Array:
    """Return ``exp(-t L) X`` within `tol`, for any ``t >= 0``. A sequence adds a leading axis.

    On a graph, which means its combinatorial Laplacian, the total heat is kept but for rounding.

    >>> import specgcn as sg
    >>> heat(sg.graphs.path(3), [3, 0, 0], [0, 100]).round(4) + 0
    array([[3., 0., 0.],
           [1., 1., 1.]])
    """
    operator, tol = as_semidefinite(L, shared=True), as_tolerance(tol)
    times, leading = as_listed(t, "t")
    if not (responses := [kernels.heat(time) for time in times]):
        signal = signal_for(operator, X)[0]
        return np.empty((0, *signal.shape), signal.dtype)
    bounds = proven_bounds(operator)
    try:
        interval = bounds if operator.facts.is_semidefinite else None
        series = design(operator, responses, tol / 2, samples=SMOOTH, interval=interval)
    except ValueError:
        raise ValueError(
            f"t={max(times):g} needs a degree past the limit of {MAX_DEGREE:,} to keep "
            f"tol={tol:g}; take several shorter steps, or use FourierBasis with k"
        ) from None
    # The other half of tol goes to making the polynomial exact at the lowest frequency.
    coefficients = series.coefficients.copy()
    at_lowest = coefficients[:, ::2].sum(axis=1) - coefficients[:, 1::2].sum(axis=1)
    coefficients[:, 0] += series.responses[:, 0] - at_lowest
    approximation = Approximation(operator, series._replace(coefficients=coefficients))
    return approximation.apply(X, stacked=bool(leading))
