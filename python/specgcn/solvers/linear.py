"""``(L + shift I) x = b``, with the pseudo-inverse where that is singular."""

from math import inf

import numpy as np
from scipy.linalg import eigh

from .. import _core
from .._inputs import Array, Values, as_columns, as_real, as_tolerance, doubled
from .._inputs.tables import restored
from ..graph import LaplacianLike, as_laplacian, as_semidefinite
from ..operator import Operator, collective, hermitian_twin, signal_for

# An eigenvalue within this many roundings of the largest is 0.
_ROUNDINGS = 64
# The tolerance of a null vector, and the most rows of a matrix that is decomposed to find them all.
_NULL_TOL, _MOST_DENSE_ROWS = 1e-12, 3000


@collective
def solve(L: LaplacianLike, b: Values, *, shift: float = 0, tol: float = 1e-6) -> Array:
    r"""Solve a linear system in a Laplacian, by the pseudo-inverse where it is singular.

    $$ (L + \sigma I) x = b $$

    The matrix $L + \sigma I$ must have no negative eigenvalue. Where it is singular on a graph, $b$
    loses its mean on each component, and $x$ has none. With a mass, the means are weighted by it.
    The operator keeps the set-up for later calls.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        A Hermitian operator or an rw Laplacian. A graph means its combinatorial Laplacian.
    b : array_like, shape (n, ...)
        The right-hand sides, with a row for each node.
    shift : float
        The $\sigma$ above, at least 0.
    tol : float
        No node is off by more than `tol` times the largest value of its signal's answer.

    Returns
    -------
    ndarray, shape of b
        The solutions.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.solve(sg.graphs.path(3), [1, 0, -1]).round(5) + 0
    array([ 1.,  0., -1.])
    """
    operator, tol = as_laplacian(L, shared=True), as_tolerance(tol)
    shift = as_real(shift, "shift", least=0)
    operator.backend.meet(f"the shift {shift}")
    signal, order = signal_for(operator, b, "b")
    columns = as_columns(doubled(signal))
    if shift > 0 or operator.solvers.network.is_dominant:
        x = operator.solvers.tied(shift).solve(columns, tol, are_data=False)
    else:
        x = _without_known_null_space(operator, columns, tol)
    with np.errstate(under="ignore"):
        return restored(x.astype(signal.dtype, copy=False).reshape(signal.shape), order)


@np.errstate(under="ignore")
def _without_known_null_space(operator: Operator, b: Array, tol: float) -> Array:
    """The pseudo-inverse of a matrix that is not dominant, so that it may be singular unseen."""
    solvers = operator.solvers
    zero = _ROUNDINGS * operator.facts.rounding * max(map(abs, operator.bounds))
    try:
        if solvers.network.leaks is None:
            return solvers.tied(0).solve(b, tol, are_data=False)
        return _with_a_null_vector_each(operator, b, tol, zero)
    except ValueError as error:
        as_semidefinite(operator)
        if len(b) > _MOST_DENSE_ROWS:
            error.add_note("If it has several null vectors in one component, pass a small shift.")
            raise
    values, vectors = eigh(hermitian_twin(operator).tocsr().toarray())
    if values[0] < -zero:
        raise ValueError(f"the matrix has the negative eigenvalue {values[0]:.6g}; pass a shift")
    roots = np.sqrt(operator.facts.mass)[:, None]
    vectors, values = vectors[:, values > zero], values[values > zero]
    if len(values) and tol < np.finfo(float).eps * values[-1] / values[0]:
        raise ValueError(f"tol={tol:g} cannot be kept: the matrix is too ill-conditioned")
    return np.asarray((vectors / values) @ (vectors.conj().T @ (roots * b)) / roots)


def _with_a_null_vector_each(operator: Operator, b: Array, tol: float, zero: float) -> Array:
    """Solve with up to one null vector in each component, as a sym or magnetic Laplacian has.

    The v of least energy that is 1 at one node is the null vector, if there is one.
    """
    backend, solvers, mass = operator.backend, operator.solvers, operator.facts.mass[:, None]
    components = backend.components(backend.matrix)
    pins = components.leaders(backend.matrix.row_sums(), 0)
    ones = pins[:, None].astype(operator.dtype)
    v = solvers.tied(np.where(pins, inf, 0)).solve(ones, _NULL_TOL, are_data=True)

    def along_v(x: Array) -> Array:
        shares = components.sums(mass * v.conj() * x) / components.sums(mass * abs(v) ** 2)
        return components.at_nodes(shares)

    energies = along_v(operator.apply_to_rows(v)).real
    if energies.min(initial=0) < -zero:
        raise _core.Indefinite("the matrix has a negative eigenvalue")
    null = v * (singular := energies <= zero)
    solver = solvers.tied(np.where(pins & singular[:, 0], inf, 0))
    x = solver.solve(b - null * along_v(b), tol / 4, are_data=False)
    return np.asarray(x - null * along_v(x))
