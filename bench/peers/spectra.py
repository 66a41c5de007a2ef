"""The peers for eigenpairs, long diffusion and PageRank. Each starts from the adjacency."""

import warnings

import numpy as np
from numpy.polynomial import chebyshev
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg

from bench.peers.solvers import factorised, laplacian, multigrid

# The largest residual of an eigenpair, over the bound on the spectrum.
RESIDUAL = 1e-8
# With this shift over t, the series has this degree at an error of 1e-6, and none has a lower one.
SHIFT, DEGREE = 10.5, 15


def stiffness(adjacency, normalized):
    """The Laplacian, and a bound on its spectrum."""
    matrix = laplacian(adjacency)
    if not normalized:
        return matrix, 2 * matrix.diagonal().max()
    scale = 1 / np.sqrt(matrix.diagonal())
    matrix.data *= np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
    return matrix, 2


def plain_lanczos(matrix, bound, k):
    """On the mirrored spectrum, where ARPACK's relative tolerance means the same for all pairs."""
    mirrored = bound * sparse.eye_array(matrix.shape[0], format="csr") - matrix
    return bound - eigsh(mirrored, k, which="LA", tol=RESIDUAL, ncv=2 * k + 32, rng=0)[0]


def shift_invert(matrix, bound, k):
    """With SuperLU in its symmetric mode, which is faster than the one that `eigsh` would make."""
    shift = 1e-10 * bound
    factor = factorised(matrix + shift * sparse.eye_array(matrix.shape[0], format="csr"))
    inverse = LinearOperator(matrix.shape, factor.solve, dtype=float)
    return eigsh(matrix, k, sigma=-shift, OPinv=inverse, tol=RESIDUAL, rng=0)[0]


def multigrid_lobpcg(matrix, bound, k):
    """On a slightly shifted matrix, as scikit-learn's spectral embedding does it."""
    n = matrix.shape[0]
    cycle = multigrid(matrix + 1e-8 * bound * sparse.eye_array(n, format="csr"))
    start = np.random.default_rng(0).standard_normal((n, k))
    with warnings.catch_warnings(action="ignore"):
        return lobpcg(matrix, start, M=cycle, tol=RESIDUAL * bound, maxiter=5000, largest=False)[0]


def dense(matrix, _, k):
    """LAPACK, for these pairs only."""
    return linalg.eigh(matrix.toarray(), subset_by_index=(0, k - 1), overwrite_a=True)[0]


def heat_series():
    """The coefficients of ``exp(-t L)`` in ``2 (I + t L / SHIFT)^-1 - I``."""
    kernel = lambda x: np.exp(SHIFT * (1 - 2 / (x + 1)))  # noqa: E731
    return chebyshev.chebinterpolate(kernel, 200)[: DEGREE + 1]


def rational_heat(adjacency, x, t, coefficients):
    """One real factorisation, which costs less than the four complex ones of a partial fraction."""
    solve, shift = factorised(laplacian(adjacency, SHIFT / t)).solve, SHIFT / t
    before, term = x, 2 * shift * solve(x) - x
    result = coefficients[0] * before + coefficients[1] * term
    for coefficient in coefficients[2:]:
        before, term = term, 4 * shift * solve(term) - 2 * term - before
        result += coefficient * term
    return result


def igraph_ranks(adjacency, jumps, directed):
    """PRPACK, on a graph that is built from arrays."""
    import igraph

    entries = adjacency.tocoo() if directed else sparse.triu(adjacency, format="coo")
    graph = igraph.Graph(len(jumps), np.column_stack(entries.coords), directed=directed)
    weights = None if (entries.data == 1).all() else entries.data.tolist()
    ranks = [graph.personalized_pagerank(reset=p.tolist(), weights=weights) for p in jumps.T]
    return np.transpose(ranks)


def sknetwork_ranks(adjacency, jumps, settings):
    """scikit-network's estimator takes one walk at a time."""
    from sknetwork.ranking import PageRank

    matrix = sparse.csr_matrix(adjacency)
    return np.transpose([PageRank(**settings).fit_predict(matrix, p) for p in jumps.T])


def sknetwork_settings():
    """For each of its fast solvers, settings from the loosest to the finest."""
    steps = [{"solver": "piteration", "n_iter": n, "tol": 0} for n in range(8, 160, 4)]
    series = [{"solver": "RH", "n_iter": n} for n in range(40, 160, 8)]
    krylov = [{"solver": "bicgstab", "tol": 10.0**-n} for n in range(6, 14)]
    return {"power": steps, "series": series, "BiCGSTAB": krylov}
