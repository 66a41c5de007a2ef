"""The remaining public calls, on a tiny and a large input, beside what users write instead."""

import functools
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import specgcn as sg
from bench import graphs
from bench.cases import Case, coefficients
from bench.harness import Converted, Row
from bench.peers import scipy_loops
from specgcn import nn

pytestmark = pytest.mark.full
SIZES = {"tiny": 100, "large": 300_000}


@functools.lru_cache(maxsize=1)
def adjacency(n):
    ends = np.random.default_rng(5).integers(n, size=(2, 4 * n))
    return graphs.from_edges(np.r_[ends[0], :n], np.r_[ends[1], 1:n, 0], n).astype(float)


def as_dense(call):
    """Compare graphs and matrices by their product with a fixed signal."""

    def convert(result):
        matrix = result.adjacency() if isinstance(result, sg.Graph) else result
        return matrix @ np.sin(np.arange(matrix.shape[1]))

    return Converted(call, convert)


def from_text_edges(A):
    pandas = pytest.importorskip("pandas")
    names = np.array([f"user{i}" for i in range(A.shape[0])], object)
    frame = pandas.DataFrame(
        dict(zip("st", (names[ends] for ends in sparse.triu(A).coords), strict=True))
    )

    def theirs():
        codes, labels = pandas.factorize(pandas.concat([frame.s, frame.t]), sort=True)
        half = sparse.csr_array((np.ones(len(frame)), np.split(codes, 2)), (len(labels),) * 2)
        return half.maximum(half.T)

    return as_dense(lambda: sg.Graph.from_edges(frame.s, frame.t)), as_dense(theirs)


def from_integer_edges(A):
    ends = [7 * end.astype(np.int64) for end in sparse.triu(A).coords]

    def theirs():
        labels, codes = np.unique(ends, return_inverse=True)
        half = sparse.csr_array((np.ones(codes.shape[1]), tuple(codes)), (len(labels),) * 2)
        return half.maximum(half.T)

    return as_dense(lambda: sg.Graph.from_edges(*ends)), as_dense(theirs)


def from_networkx(A):
    networkx = pytest.importorskip("networkx")
    graph = networkx.from_scipy_sparse_array(A)
    return as_dense(lambda: sg.Graph(graph)), as_dense(
        lambda: networkx.to_scipy_sparse_array(graph)
    )


def grid(A):
    side = int(A.shape[0] ** 0.5)

    def theirs():
        path = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(side, side))
        return sparse.kronsum(path, path, "csr")

    return as_dense(lambda: sg.graphs.grid(side, side)), as_dense(theirs)


def fortran_signal(A):
    L, X = sg.Graph(A).laplacian(), np.random.default_rng(0).random((16, A.shape[0])).T
    doubled, terms = scipy_loops.shifted_laplacian(A, 2), coefficients(3)
    return lambda: sg.chebyshev_filter(L, X, terms), lambda: scipy_loops.chebyshev_filter(
        doubled, X.copy(), terms
    )


def pickling(A):
    return (
        as_dense(lambda each=each: pickle.loads(pickle.dumps(each, 5))) for each in (sg.Graph(A), A)
    )


def with_product(call, n):
    """An operator puts off work until its first product, so both sides end with one."""
    x = np.sin(np.arange(n))
    return lambda: call() @ x


def gradient(A):
    def theirs():
        edges = sparse.triu(A, 1)
        rows, roots = np.arange(edges.nnz), np.sqrt(edges.data)
        places = np.r_[rows, rows], np.r_[edges.col, edges.row]
        return sparse.csr_array((np.r_[roots, -roots], places), (edges.nnz, A.shape[0]))

    return (with_product(call, A.shape[0]) for call in (lambda: sg.Graph(A).gradient(), theirs))


def magnetic_laplacian(A):
    A = sparse.csr_array(sparse.triu(A))

    def theirs():
        both = (A + A.T) / 2
        H = both + both.multiply((0.5j * np.pi * (A - A.T).sign()).expm1())
        scale = sparse.diags_array(both.sum(axis=1) ** -0.5)
        return sparse.eye_array(A.shape[0]) - scale @ H @ scale

    def ours():
        return sg.Graph(A, directed=True).magnetic_laplacian()

    return (with_product(call, A.shape[0]) for call in (ours, theirs))


def dirichlet_energy(A):
    L, X = sg.Graph(A).laplacian(), np.random.default_rng(0).random((A.shape[0], 4))
    matrix = L.tocsr()
    return lambda: sg.dirichlet_energy(L, X), lambda: np.sum(X * (matrix @ X), axis=0)


def predict(A):
    G, X = sg.Graph(A), np.random.default_rng(0).random((A.shape[0], 50), np.float32)
    clf = nn.NodeClassifier(nn.GCN(), max_epochs=2).fit(X, np.arange(len(X)) % 7, G)
    P, weights = G.renormalized_adjacency().tocsr().astype("f"), clf.weights_

    def layer(i, H):
        return P @ (H @ weights[f"layer{i}"][0]) + weights[f"layer{i}.bias"]

    def theirs():
        odds = np.exp(layer(1, np.maximum(layer(0, X), 0)))
        return odds / odds.sum(axis=1, keepdims=True)

    return lambda: clf.predict_proba(X, G), theirs


CALLS = [
    from_text_edges,
    from_integer_edges,
    from_networkx,
    grid,
    fortran_signal,
    pickling,
    gradient,
    magnetic_laplacian,
    dirichlet_energy,
    predict,
]


@pytest.mark.parametrize("make", CALLS, ids=lambda make: make.__name__)
@pytest.mark.parametrize("size", SIZES)
def test_everyday(compare, size, make):
    ours, theirs = make(adjacency(SIZES[size]))
    row = Row(f"{make.__name__.replace('_', ' ')}, {size}", "by hand", ("hand",), worst=1)
    compare(Case(size), ours, {"hand": theirs}, [row])


def test_import(compare):
    def importing(modules):
        return functools.partial(subprocess.call, [sys.executable, "-c", f"import {modules}"])

    def check(*codes):
        assert codes == (0, 0), f"exit codes {codes}"

    row = Row("`import specgcn`", "importing `scipy.sparse.linalg`", ("scipy",), worst=1)
    compare(
        Case("none"),
        importing("specgcn"),
        {"scipy": importing("scipy.sparse.linalg")},
        [row],
        check=check,
    )
