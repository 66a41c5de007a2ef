"""The peers for linear systems. Each starts from the adjacency, and is told when to stop.

An iterative peer takes exactly the steps at which its error at the nodes first keeps the tolerance.
No user could know that number, so this favours the peer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu


class System(NamedTuple):
    """``matrix u = right``, and the way from its 2-D u to the answer."""

    matrix: sparse.csr_array
    right: np.ndarray
    finish: Callable


def laplacian(adjacency, shift=0.0):
    """``D - A + shift I``."""
    degrees = adjacency @ np.ones(adjacency.shape[0])
    return sparse.diags_array(degrees + shift, format="csr") - adjacency


def denoising(adjacency, y, strength):
    """The system of `denoise`."""
    return System(laplacian(adjacency, 1 / strength), y / strength, lambda u: u)


def interpolation(adjacency, y, known):
    """The system of `interpolate`, on the other nodes."""
    rows, x = laplacian(adjacency)[~known], y * known[:, None]

    def finish(u):
        x[~known] = u
        return x

    return System(rows[:, ~known], -(rows @ x), finish)


def pseudo_inverse(adjacency, b):
    """The system of `solve`, made regular by grounding each component's heaviest node."""
    n, matrix = len(b), laplacian(adjacency)
    count, labels = connected_components(adjacency, connection="strong")
    members = sparse.csr_array((np.ones(n), labels, np.arange(n + 1)), (n, count))
    sizes, degrees, ground = np.bincount(labels)[:, None], matrix.diagonal(), np.zeros(count, int)
    order = np.argsort(degrees) if count > 1 else [degrees.argmax()]
    ground[labels[order]] = order
    matrix = matrix + sparse.csr_array((degrees[ground] + 1, (ground, ground)), (n, n))

    def centred(x):
        return x - members @ (members.T @ x / sizes)

    return System(matrix, centred(b), centred)


def factorised(matrix):
    """SuperLU in its symmetric mode. A symmetric CSR matrix is its own CSC."""
    return splu(matrix.T, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})


def solve_directly(matrix, right):
    """Factorise, and solve once."""
    return factorised(matrix).solve(right)


def conjugate_gradients(matrix, right, precondition, steps, is_done=None):
    """A lean loop, on one column or on a block. Returns the solution and the steps taken."""
    x, r = np.zeros_like(right), right.copy()
    p, before = np.zeros_like(right), 1
    dot = np.dot if right.ndim == 1 else lambda a, b: np.einsum("ij,ij->j", a, b)
    for step in range(steps):
        if is_done and is_done(x):
            return x, step
        z = precondition(r)
        product = dot(r, z)
        p *= product / before
        p += z
        q, before = matrix @ p, product
        alpha = product / dot(p, q)
        x += alpha * p
        q *= alpha
        r -= q
    return x, steps


def by_column(solve, right):
    """Solve for each column in turn."""
    return np.transpose([solve(column) for column in np.array(right.T, order="C")])


def preconditioned(set_up):
    """A peer that gives a preconditioner for one column."""

    def prepare(matrix):
        apply = set_up(matrix)
        return apply, lambda right, steps: by_column(
            lambda b: conjugate_gradients(matrix, b, apply, steps)[0], right
        )

    return prepare


def jacobi(matrix):
    """Wide signals go through as one block."""
    inverse = 1 / matrix.diagonal()

    def solve(right, steps):
        if right.shape[1] == 1:
            return conjugate_gradients(matrix, right[:, 0], inverse.__mul__, steps)[0][:, None]
        return conjugate_gradients(matrix, right, inverse[:, None].__mul__, steps)[0]

    return inverse.__mul__, solve


def apxchol(matrix):
    """It has its own threaded loop."""
    import apxchol

    factor = apxchol.factorize(matrix.T, keep_factor=False)
    return factor.apply, lambda right, steps: by_column(
        lambda b: factor.solve(b, rtol=1e-15, maxiter=steps).x, right
    )


@preconditioned
def approx_chol(matrix):
    """Its factor is a preconditioner."""
    import approx_chol

    return approx_chol.factorize(matrix).solve


def multigrid(matrix):
    """One cycle of PyAMG's smoothed aggregation."""
    import pyamg

    return pyamg.smoothed_aggregation_solver(sparse.csr_matrix(matrix)).aspreconditioner()


def classical_multigrid(matrix):
    """One cycle of PyAMG's Ruge-Stuben solver, which is often the faster on grids."""
    import pyamg

    return pyamg.ruge_stuben_solver(sparse.csr_matrix(matrix)).aspreconditioner()


def direct(matrix):
    """It needs no steps."""
    factor = factorised(matrix)
    return None, lambda right, _: factor.solve(right)


#: For each peer, what makes its preconditioner and its solve(right, steps) from a matrix.
SOLVERS = {
    "approx-chol": approx_chol,
    "apxchol": apxchol,
    "splu": direct,
    "Jacobi": jacobi,
    "PyAMG": preconditioned(lambda matrix: multigrid(matrix).matvec),
    "PyAMG classical": preconditioned(lambda matrix: classical_multigrid(matrix).matvec),
}
