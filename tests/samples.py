"""Seeded graphs and signals, built with NumPy and SciPy alone, and the suite's comparisons."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

import specgcn as sg
from specgcn import reference

DTYPES = ["float32", "float64", "complex64", "complex128"]
KINDS = ["sym", "combinatorial", "rw"]
OPERATORS = [*KINDS, "adjacency", "normalized_adjacency", "renormalized_adjacency"]
LARGE = ["grid", "cloud", "power_law"]

K2 = np.array([[0.0, 1], [1, 0]])
P3 = np.array([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]])
DIRECTED_CYCLE = np.roll(np.eye(3), 1, axis=1)


def undirected(n, sources, targets, *, weighted=False, seed=0):
    """The symmetric CSR adjacency of an edge list that may repeat."""
    ends = np.minimum(sources, targets), np.maximum(sources, targets)
    upper = sp.csr_array((np.ones(len(sources)), ends), shape=(n, n))
    upper.data[:] = np.random.default_rng(seed).uniform(0.1, 2, upper.nnz) if weighted else 1
    return sp.csr_array(upper + sp.triu(upper, 1).T)


def path(n):
    return undirected(n, np.arange(n - 1), np.arange(1, n))


def star(leaves):
    return undirected(leaves + 1, np.zeros(leaves, dtype=int), np.arange(1, leaves + 1))


@cache
def awkward(weighted=True, n=67):
    """A graph with a hub, loops, a node with only a loop, and empty rows first, inside and last."""
    rng = np.random.default_rng(1)
    linked = np.setdiff1d(np.arange(n), [0, 5, n // 2, n - 1])
    sources = np.r_[rng.choice(linked, 2 * n), np.full(len(linked), 3), 5, 7]
    targets = np.r_[rng.choice(linked, 2 * n), linked, 5, 7]
    return undirected(n, sources, targets, weighted=weighted)


@cache
def large(name, weighted=False):
    """A graph with enough nodes to be shared among threads, and to be reordered."""
    rng = np.random.default_rng(2)
    n = 149 * 151
    if name == "grid":
        node = np.arange(n).reshape(149, 151)
        sources = np.r_[node[:-1].ravel(), node[:, :-1].ravel()]
        targets = np.r_[node[1:].ravel(), node[:, 1:].ravel()]
    elif name == "cloud":
        points = rng.random((n, 2))
        sources = np.repeat(np.arange(n), 4)
        targets = KDTree(points).query(points, 5)[1][:, 1:].ravel()
    else:  # Hubs of thousands of neighbours, some loops and some isolated nodes.
        shuffle = rng.permutation(n)
        sources = shuffle[(n * rng.random(4 * n) ** 5).astype(int)]
        targets = shuffle[(n * rng.random(4 * n) ** 1.5).astype(int)]
    return undirected(n, sources, targets, weighted=weighted)


def signal(shape, dtype="float64", seed=3):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def operator(graph, name):
    """The operator of a graph that an entry of OPERATORS names."""
    return graph.laplacian(name) if name in KINDS else getattr(graph, name)()


def reference_operator(A, name):
    if name == "adjacency":
        return sp.csr_array(A).toarray()
    return reference.laplacian(A, name) if name in KINDS else getattr(reference, name)(A)


def dense(thing):
    """An operator, or a graph's adjacency, as an ndarray."""
    return (thing.adjacency() if isinstance(thing, sg.Graph) else thing).tocsr().toarray()


def scipy_chebyshev(L, X, coefficients, lambda_max=2.0):
    """The forward recurrence in SciPy and float64, for graphs too large for the dense reference."""
    scaled = 2 / lambda_max * L - sp.eye_array(L.shape[0])
    previous, current = X.astype(np.result_type(X, np.float64)), scaled @ X
    total = coefficients[0] * previous
    for coefficient in coefficients[1:]:
        total = total + coefficient * current
        previous, current = current, 2 * (scaled @ current) - previous
    return total


def scipy_sym_laplacian(A):
    degrees = A.sum(axis=1)
    scale = sp.diags_array(np.divide(1, degrees**0.5, out=0 * degrees, where=degrees > 0))
    return sp.csr_array(scale @ (sp.diags_array(degrees) - A) @ scale)


def assert_close(actual, expected, *, ulps=100, note=""):
    """Equal shapes, and values within some roundings of the largest, in ``actual``'s precision."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape, note
    error = np.abs(actual - expected).max(initial=0)
    allowed = ulps * float(np.finfo(actual.dtype).eps) * np.abs(expected).max(initial=0)
    assert error <= allowed, f"{note} error {error:.3g} exceeds {allowed:.3g}"


def assert_same_bits(actual, expected, note=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), note
    same = actual.tobytes() == expected.tobytes()  # Named, or pytest would diff the bytes.
    assert same, f"{note} {np.count_nonzero(actual != expected)} of {actual.size} values differ"


# Each public way to apply a normalised Laplacian to a signal, and the same in the reference.
COEFFICIENTS = [0.5, -0.4, 0.3, 0.2, -0.1]
BANK = [COEFFICIENTS, COEFFICIENTS[::-1], [0, 0, 1, 0, 0]]
POLYNOMIALS = {
    "basis": lambda library, L, X: library.chebyshev_basis(L, X, 3),
    "filter": lambda library, L, X: library.chebyshev_filter(L, X, COEFFICIENTS),
    "bank": lambda library, L, X: library.chebyshev_filter(L, X, BANK),
    "polynomial": lambda library, L, X: library.polynomial_filter(L, X, COEFFICIENTS),
    "propagate": lambda library, L, X: library.propagate(L, X, 2),
    "hops": lambda library, L, X: library.propagate(L, X, [3, 0, 1]),
}
CALLS = POLYNOMIALS | {
    "product": lambda library, L, X: L @ X if library is sg else reference.propagate(L, X, 1)
}


@cache
def directed(n=40):
    """A weighted directed graph with some edges both ways, loops and an isolated node."""
    rng = np.random.default_rng(4)
    A = rng.uniform(0.5, 2, (n, n)) * (rng.random((n, n)) < 0.12)
    A[1, 2] = A[2, 1] = 1.5
    A[3, :] = A[:, 3] = 0
    return A


LAPLACIANS = [*KINDS, "magnetic", "magnetic_combinatorial", "scipy"]


def laplacian_and_exact(name):
    """One of LAPLACIANS, and exact(X, kernel), which filters through the dense spectrum."""
    A = awkward()
    if name.startswith("magnetic"):
        kind = name.partition("_")[2] or "sym"
        L = sg.Graph(directed(), directed=True).magnetic_laplacian(0.15, kind)
        hermitian = reference.magnetic_laplacian(directed(), 0.15, kind)
    else:
        hermitian = reference.laplacian(A, "combinatorial" if name == "combinatorial" else "sym")
        L = sp.csr_array(hermitian) if name == "scipy" else sg.Graph(A).laplacian(name)
    degrees = A.sum(axis=1)
    root = np.sqrt(degrees + (degrees == 0)) if name == "rw" else 1
    return L, lambda X, g: (reference.spectral_filter(hermitian, (X.T * root).T, g).T / root).T


def relative_error(actual, expected, scale=None):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected if scale is None else scale)
