"""How smooth a signal is."""

import numpy as np

from .. import _core
from .._inputs import Array, Values, as_columns, doubled
from ..graph import LaplacianLike, as_laplacian
from ..operator import signal_for
from ..operator.spectrum import require_hermitian


@np.errstate(under="ignore")
def dirichlet_energy(L: LaplacianLike, X: Values) -> Array:
    r"""Return how much each signal varies along the edges.

    It is $x^H L x$ for each signal $x$. On a graph that is, whatever offset $x$ has,

    $$ \sum_{i < j} a_{ij} |x_i - x_j|^2 $$

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must be Hermitian. A graph means its combinatorial Laplacian.
    X : array_like, shape (n, ...)
        The signals, with a row for each node.

    Returns
    -------
    ndarray, shape X.shape[1:]
        The real energy of each signal. One signal gives a scalar.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.dirichlet_energy(sg.graphs.path(3), [0, 1, 3]).item()
    5.0
    """
    operator = as_laplacian(L)
    require_hermitian(operator, "dirichlet_energy")
    signal = signal_for(operator, X)[0]
    columns = as_columns(doubled(signal))
    if signal.dtype.kind == "c" and not operator.facts.is_complex:
        parts = _core.energies(operator.backend.core, columns.view(float))
        energies = parts[::2] + parts[1::2]
    else:
        energies = _core.energies(operator.backend.core, columns)
    energies *= operator.backend.definition.factor
    result: Array = energies.astype(signal.real.dtype).reshape(signal.shape[1:])[()]
    return result
