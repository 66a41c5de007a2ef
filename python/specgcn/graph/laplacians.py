"""A graph goes wherever a Laplacian does, and then means its combinatorial one."""

from .._inputs import NetworkXGraph, Values, as_tolerance
from ..operator import Operator, Query, as_operator, collective
from ..operator.spectrum import extreme_eigenvalue, proven_bounds, refuse_negative
from .graph import as_any_graph
from .networkx import is_networkx
from .operators import GraphOperators

type LaplacianLike = Operator | GraphOperators | NetworkXGraph | Values

# An eigenvalue this share of the spectrum below 0 is no rounding error, even that of float32. A
# kernel could magnify it.
_BARELY_NEGATIVE = 1e-5


def as_laplacian(L: LaplacianLike, *, shared: bool = False) -> Operator:
    """Return the combinatorial Laplacian of a graph, and `as_operator` of anything else."""
    if not isinstance(L, Operator):
        L = as_any_graph(L) if is_networkx(L) else L
        L = L.laplacian("combinatorial") if isinstance(L, GraphOperators) else L
    return as_operator(L, shared=shared)


def as_semidefinite(L: LaplacianLike, *, shared: bool = False) -> Operator:
    """Return `L` as an operator, unless it is not Hermitian or has a negative eigenvalue."""
    operator = as_laplacian(L, shared=shared)
    if not operator.facts.is_semidefinite:
        refuse_negative(operator, _BARELY_NEGATIVE * max(map(abs, proven_bounds(operator))))
    return operator


@collective
def lambda_max(L: LaplacianLike, *, tol: float = 1e-6) -> float:
    """Return the largest eigenvalue of a Hermitian operator or a graph.

    It comes from the Lanczos iteration with a fixed start, and errs upwards, so it is safe as the
    end of a Chebyshev interval at any degree. The operator remembers it.

    Parameters
    ----------
    L : Graph, Operator or sparse matrix, shape (n, n)
        A graph means its combinatorial Laplacian. The rw Laplacian, and an operator with a mass,
        are taken too.
    tol : float
        The relative error, at least 1e-14 and below 1.

    Returns
    -------
    float

    Examples
    --------
    >>> import specgcn as sg
    >>> G = sg.graphs.path(3)
    >>> round(sg.lambda_max(G), 4), round(sg.lambda_max(G.laplacian("sym")), 4)
    (3.0, 2.0)
    """
    return extreme_eigenvalue(as_laplacian(L, shared=True), Query(relative=as_tolerance(tol)))
