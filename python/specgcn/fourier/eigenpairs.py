"""The lowest eigenpairs of a large operator, with every copy of a repeated eigenvalue.

ARPACK crawls at the dense low end of a Laplacian, so it is given a polynomial of the operator that
lifts that end far above the rest. It also sees one direction of each eigenspace at a time, so it
is run again on what it has not found, until that holds nothing lower.
"""

from collections.abc import Callable
from math import acosh, ceil, sinh
from typing import Any

import numpy as np
from scipy.linalg import eigh, get_blas_funcs, qr
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs, eigsh, splu

from .. import _core
from .._inputs import Array, contiguous
from ..operator import PRODUCT, Operator, proven_bounds, spectral_interval

# The polynomial is cosh of this at the lowest eigenvalue. More lift saves ARPACK's own steps, and
# costs products and digits.
_LIFT = 3
_MOST_DEGREE = 200
_LEAST_SHARE = sinh(_LIFT / (2 * _MOST_DEGREE)) ** 2
# If the wanted eigenvalues lie within this share of the spectrum, they get this many restarts. Then
# a factorisation takes over, shifted this far below them. On a well-knit graph it would fill in.
_CROWDED, _RESTARTS, _SHIFT = 0.01, 20, 1e-12
# Rounds of block iteration that look for the k-th eigenvalue, and the block's vectors beyond k.
_SCOUTING_ROUNDS, _SPARE_VECTORS = 4, 8
# ARPACK's tolerance, and the share of the spectrum's width within which eigenvalues are one.
_TOL, _SAME = 1e-12, 1e-12
# Entries times steps from which threads gain more than their spinning costs.
_WORK_FOR_THREADS = 2e8
_Lift = Callable[[Array], Array]  # applies a function of the operator that favours its low end


def lowest_eigenpairs(operator: Operator, k: int) -> tuple[Array, Array]:
    """Return the k lowest eigenvalues, ascending, and orthonormal eigenvectors."""
    rng, n = np.random.default_rng(0), operator.shape[0]
    # An eigenvalue above `high` would be lifted too, so that end must be proven.
    low, high = spectral_interval(operator)[0], proven_bounds(operator)[1]
    if low == high:
        return np.full(k, low), np.eye(n, k, dtype=operator.dtype)

    # A Ritz value is never below the eigenvalue of its rank, so the cut stays above the k-th.
    block, cut = rng.standard_normal((n, k + _SPARE_VECTORS)), (low + high) / 2
    for _ in range(_SCOUTING_ROUNDS):
        lift = _lifting(operator, low, cut, high)
        values, block = _rayleigh_ritz(operator, lift(lift(block)))
        cut = values[-1]
    crowded = cut - low < _CROWDED * (high - low)
    try:
        lift = _lifting(operator, low, cut, high)
        return _all_copies(operator, lift, k, high - low, _RESTARTS if crowded else None)
    except ArpackNoConvergence:
        # No polynomial separates eigenvalues this close to the end, but an inverse does.
        shifted = operator.tocsr() - (low - _SHIFT * (high - low)) * eye_array(n)
        factors = splu(csc_array(shifted), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        return _all_copies(operator, factors.solve, k, high - low, None)


def _all_copies(
    operator: Operator, lift: _Lift, k: int, width: float, restarts: int | None
) -> tuple[Array, Array]:
    rng, vectors = np.random.default_rng(1), np.zeros((operator.shape[0], 0), operator.dtype)
    wanted, values = k, np.full(k, np.inf)
    while True:
        found = _highest_outside(lift, vectors, wanted, rng, restarts)
        if _rayleigh_ritz(operator, found.copy())[0][0] >= values[k - 1] - _SAME * width:
            return values[:k], vectors
        # Only so many more are sure to lie below the cut, where ARPACK finds them quickly.
        wanted = min(2 * wanted, _SPARE_VECTORS // 2) if vectors.size else 1
        values, vectors = _rayleigh_ritz(operator, np.hstack([vectors, found]))
        vectors = vectors[:, :k]


def _lifting(operator: Operator, low: float, cut: float, high: float) -> _Lift:
    """Return a polynomial in [1, 3] above the cut, which rises steadily below it."""
    share = max((cut - low) / (high - low), _LEAST_SHARE)
    if share > 0.8:  # Nothing to gain: a straight line is right everywhere.
        share, degree = 0.5, 1
    else:
        degree = ceil(_LIFT / acosh((1 + share) / (1 - share)))
    coefficients = np.zeros(degree + 1)
    coefficients[[0, -1]] = 2 if degree > 1 else 4, (-1) ** degree
    table = _core.filter_table((low + share * (high - low), high), coefficients)
    return lambda X: _run(operator, table, X)


def _run(operator: Operator, table: _core.Table, X: Array) -> Array:
    """Run a table between calls to BLAS, whose idle threads and ours spin against each other."""
    backend = operator.backend
    is_brief = backend.matrix.entries * table.degree * (1 + X[0].size / 4) < _WORK_FOR_THREADS
    return backend.run(table, contiguous(X, operator.dtype), threads=int(is_brief))


def _rayleigh_ritz(operator: Operator, block: Array) -> tuple[Array, Array]:
    basis = qr(block, mode="economic", overwrite_a=True, check_finite=False)[0]
    gemm = get_blas_funcs("gemm", [basis])  # NumPy's BLAS has its own threads, which spin too.
    values, rotation = eigh(gemm(1, basis, _run(operator, PRODUCT, basis), trans_a=2))
    return values, gemm(1, basis, rotation)


def _highest_outside(
    lift: _Lift, vectors: Array, count: int, rng: np.random.Generator, restarts: int | None
) -> Array:
    """Return the top eigenvectors of `lift` in the complement of some of its eigenvectors."""
    rows = np.ascontiguousarray(vectors.T)
    conjugates = rows.conj()

    def product(x: Array) -> Array:
        y = lift(x)
        if len(rows):  # Not BLAS, whose threads would spin against ours.
            y -= np.einsum("ki,k->i", rows, np.einsum("ki,i->k", conjugates, y))
        return y

    n = len(vectors)
    deflated: Any = LinearOperator((n, n), matvec=product, dtype=vectors.dtype)
    start = product(rng.standard_normal(n))
    # For complex matrices eigsh calls eigs, but without the generator that makes it repeatable.
    solver: Any = eigs if vectors.dtype.kind == "c" else eigsh
    return np.asarray(solver(deflated, count, v0=start, tol=_TOL, maxiter=restarts, rng=rng)[1])
