"""The solvers, masses and labelled tables, on a tiny and a large mesh, beside SciPy and pandas."""

import functools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import eigsh, expm_multiply

import specgcn as sg
from bench import graphs
from bench.cases import Case, coefficients
from bench.harness import Converted, Row
from bench.peers import scipy_loops
from bench.peers.solvers import solve_directly
from specgcn import nn

pytestmark = pytest.mark.full
SIZES = {"tiny": 100, "large": 100_000}


@functools.lru_cache(maxsize=1)
def mesh(n):
    """A weighted grid's adjacency and Laplacian, masses, and a signal."""
    rng = np.random.default_rng(0)
    A = graphs.with_weights(graphs.grid(4 * n), rng)
    return A, laplacian(A), rng.uniform(0.5, 1.5, A.shape[0]), rng.standard_normal(A.shape[0])


def laplacian(A, diagonal=0):
    return sparse.diags_array(A.sum(axis=1) + diagonal, format="csr") - A


def solve(A, K, m, x):
    return (
        lambda: sg.solve(sg.Graph(A), x, shift=0.01),
        lambda: solve_directly(laplacian(A, 0.01), x),
    )


def denoise_with_weights(A, K, m, x):
    return (
        lambda: sg.denoise(sg.Graph(A), x, 1, weights=m),
        lambda: solve_directly(laplacian(A, m), m * x),
    )


def interpolate_gaps(A, K, m, x):
    y = np.where(m < 0.6, x, np.nan)

    def theirs():
        gaps, result = np.isnan(y), np.nan_to_num(y)
        rows = laplacian(A)[gaps]
        result[gaps] = solve_directly(rows[:, gaps], -(rows @ result))
        return result

    return lambda: sg.interpolate(sg.Graph(A), y), theirs


def pagerank(A, K, m, x):
    def theirs():
        degrees = A.sum(axis=1)
        system = sparse.diags_array(degrees, format="csr") - 0.85 * A
        return degrees * solve_directly(system, np.full(len(x), 0.15 / len(x)))

    return lambda: sg.pagerank(sg.Graph(A)), theirs


def resistance(A, K, m, x):
    sources, targets = np.arange(1, 9), len(x) - np.arange(1, 9)

    def theirs():
        currents = np.zeros((len(x), 8), order="F")
        currents[sources, range(8)], currents[targets, range(8)] = 1, -1
        return np.sum(
            currents * solve_directly(laplacian(A, np.arange(len(x)) == 0), currents), axis=0
        )

    return lambda: sg.resistance(sg.Graph(A), sources, targets), theirs


def heat_with_mass(A, K, m, x):
    return (
        lambda: sg.heat(sg.Operator(K, mass=m), x, 2),
        lambda: expm_multiply(sparse.diags_array(-2 / m, format="csr") @ K, x),
    )


def basis_with_mass(A, K, m, x):
    def theirs():
        return np.sort(eigsh(K, 8, sparse.diags_array(m), sigma=-1e-6, tol=1e-8)[0])

    return lambda: sg.FourierBasis(sg.Operator(K, mass=m), 8).eigenvalues, theirs


def named(n):
    return pytest.importorskip("pandas").Index([f"node{i:06}" for i in range(n)])


def filter_of_a_frame(A, K, m, x):
    pandas, names, (rows, columns) = pytest.importorskip("pandas"), named(len(x)), A.tocoo().coords
    L = sg.Graph.from_edges(names[rows], names[columns], A.data).laplacian()
    frame = pandas.DataFrame({"x": x, "m": m}, names).sample(frac=1, random_state=0)
    doubled, terms = scipy_loops.shifted_laplacian(A, 2), coefficients(10)

    def theirs():
        signal = np.ascontiguousarray(frame.reindex(names))
        result = scipy_loops.chebyshev_filter(doubled, signal, terms)
        return pandas.DataFrame(result, names, frame.columns).reindex(frame.index)

    ours = functools.partial(sg.chebyshev_filter, L, frame, terms)
    return Converted(ours, np.asarray), Converted(theirs, np.asarray)


def graph_of_a_frame(A, K, m, x):
    """A frame is dense, so the large one has 2,000 nodes."""
    names = named(n := min(len(x), 2000))
    frame = pytest.importorskip("pandas").DataFrame(A[:n, :n].toarray(), names, names)
    frame = frame.iloc[:, ::-1]
    return (
        lambda: sg.Graph(frame).degrees,
        lambda: sparse.csr_array(frame[frame.index].to_numpy()).sum(axis=1),
    )


def batch_norm(A, K, m, x):
    X = np.random.default_rng(0).random((len(x), 64), np.float32)
    scale, shift = X[0], X[1]
    statistics = np.ones((2, 64), np.float32)
    return (
        lambda: nn.layers.batch_norm(X, scale, shift, statistics=statistics, momentum=0.1)[0],
        lambda: (X - X.mean(axis=0)) * (scale / np.sqrt(X.var(axis=0) + 1e-5)) + shift,
    )


CALLS = [
    solve,
    denoise_with_weights,
    interpolate_gaps,
    pagerank,
    resistance,
    heat_with_mass,
    basis_with_mass,
    filter_of_a_frame,
    graph_of_a_frame,
    batch_norm,
]


def close(ours, theirs):
    assert abs(ours - theirs).max() <= 1e-3 * abs(theirs).max()


@pytest.mark.parametrize("make", CALLS, ids=lambda make: make.__name__)
@pytest.mark.parametrize("size", SIZES)
def test_by_hand(compare, size, make):
    ours, theirs = make(*mesh(SIZES[size]))
    row = Row(f"{make.__name__.replace('_', ' ')}, {size}", "by hand", ("hand",), worst=1)
    compare(Case(size), ours, {"hand": theirs}, [row], check=close)
