"""SciPy at its best: scaling on the CSR arrays, updates in place and BLAS for the sums."""

import numpy as np
from scipy import sparse
from scipy.linalg.blas import get_blas_funcs
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh


def _normalized(matrix, factor=1):
    """factor D^-1/2 A D^-1/2, and which nodes are isolated."""
    degrees = matrix @ np.ones(matrix.shape[0], matrix.dtype)
    isolated = degrees == 0
    scale = 1 / np.sqrt(degrees + isolated)
    data = np.repeat(factor * scale, np.diff(matrix.indptr))
    data *= scale.take(matrix.indices)
    data *= matrix.data
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape), isolated


def shifted_laplacian(adjacency, factor=1):
    """factor (L - I) for the sym Laplacian, whose diagonal is stored only at isolated nodes."""
    matrix, isolated = _normalized(adjacency, -factor)
    if isolated.any():
        matrix = matrix - sparse.diags_array(factor * isolated.astype(matrix.dtype), format="csr")
    return matrix


def renormalized_adjacency(adjacency):
    """(D + I)^-1/2 (A + I) (D + I)^-1/2."""
    identity = sparse.eye_array(adjacency.shape[0], dtype=adjacency.dtype, format="csr")
    return _normalized(adjacency + identity)[0]


def renormalized_product(adjacency, x):
    """That matrix times one signal, with the scaling on the signal so that no matrix is built."""
    scale = 1 / np.sqrt(adjacency @ np.ones_like(x) + 1)
    scaled = scale * x
    return scale * (adjacency @ scaled + scaled)


def chebyshev_filter(doubled, signal, coefficients):
    """The sum of c_k T_k(M) X, given 2 M."""
    axpy = get_blas_funcs("axpy", dtype=signal.dtype)
    first, second, *rest = coefficients.tolist()
    previous, current = signal, doubled @ signal
    current *= 0.5
    total = axpy(current.ravel(), (first * signal).ravel(), a=second)
    for coefficient in rest:
        following = doubled @ current
        following -= previous
        previous, current = current, following
        total = axpy(current.ravel(), total, a=coefficient)
    return total.reshape(signal.shape)


def lambda_max(adjacency, tol):
    """The sym Laplacian's largest eigenvalue, by ARPACK from a fixed start.

    The Laplacian is scaled in CSR, which spares the conversion to COO in `csgraph.laplacian`.
    """
    n_nodes = adjacency.shape[0]
    laplacian = sparse.eye_array(n_nodes, format="csr") + shifted_laplacian(adjacency)
    start = np.random.default_rng(0).standard_normal(n_nodes)
    return eigsh(laplacian, 1, which="LA", tol=tol, v0=start, return_eigenvectors=False)[0]


def has_bipartite_component(adjacency):
    """Whether lambda_max is exactly 2: such a component falls in two in the double cover."""
    cover = sparse.block_array([[None, adjacency], [adjacency, None]], format="csr")
    left, right = connected_components(cover, directed=False)[1].reshape(2, -1)
    return bool(((left != right) & (np.diff(adjacency.indptr) > 0)).any())
