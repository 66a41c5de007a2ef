"""The lowest eigenpairs where they are hard to find: crowded, repeated, stiff or all near zero."""

import numpy as np
import pytest
import scipy.sparse as sp
from networks import image
from numpy.testing import assert_allclose, assert_array_equal
from samples import dense, path, signal, star
from scipy.spatial.distance import cdist

import specgcn as sg
from specgcn.fourier import basis, eigenpairs
from specgcn.fourier.dense import decomposed
from specgcn.operator.methods import Methods


def rbf_of_scattered_samples():
    """Like a kernel on 30 standardised features: most samples have almost no neighbour."""
    samples = np.random.default_rng(0).standard_t(4, (569, 30))
    return sg.Graph(np.exp(-cdist(samples, samples, "sqeuclidean"))).laplacian()


def beam(n=2003):
    """A stiffness matrix that is not dominant, and whose eigenvalues span twelve decades."""
    second = sp.diags_array([1.0, -2, 1], offsets=[-1, 0, 1], shape=(n, n))
    return sg.Operator(second @ sp.diags_array(np.logspace(6, 8, n)) @ second)


def hypercube(dimensions):
    nodes = np.arange(2**dimensions)
    targets = (nodes[:, None] ^ 2 ** np.arange(dimensions)).ravel()
    return sg.Graph.from_edges(nodes.repeat(dimensions), targets, nodes=len(nodes))


def cloud(dimensions=5):
    return sg.graphs.knn(signal((900, dimensions)), 8)


def matrix_of(G, kind="combinatorial"):
    return G.laplacian(kind).tocsr()


HARD = {
    "rbf": (rbf_of_scattered_samples, 4),
    "picture": (lambda: sg.Graph(image(0)).laplacian(), 4),
    "picture, past its zeros": (lambda: sg.Graph(image(0)).laplacian("combinatorial"), 60),
    "picture with a floor": (lambda: sg.Graph(image(1e-10)).laplacian("combinatorial"), 30),
    "beam": (lambda: beam(800), 4),
    "45 copies": (lambda: hypercube(10).laplacian(), 60),
    "star": (lambda: sg.Graph(star(600)).laplacian(), 30),
    "equal components": (lambda: sg.Graph(sp.block_diag([path(40)] * 20)).laplacian(), 50),
    "cloud": (lambda: cloud().laplacian("combinatorial"), 40),
    "normalised, as a matrix": (lambda: sg.Operator(matrix_of(cloud(2), "sym")), 10),
    "shifted": (lambda: sg.Operator(matrix_of(sg.graphs.path(900)) + 5 * sp.eye_array(900)), 6),
    "opposite sign": (lambda: sg.Operator(-matrix_of(sg.graphs.grid(30, 30))), 6),
    "diagonal": (lambda: sg.Operator(sp.diags_array(np.arange(500.0) // 20 - 3)), 30),
}


@pytest.fixture(params=["chosen", "polynomial", "iterated"])
def route(request, monkeypatch):
    """On a graph this small the other routes would not be chosen, and nor would patience."""
    monkeypatch.setattr(basis, "_DENSE_SET_UP", 1e11)
    if request.param != "chosen":
        monkeypatch.setattr(Methods, "exact_within", lambda *_: None)
        monkeypatch.setattr(eigenpairs, "_CHEAP_DEGREE", 1e9 if request.param == "iterated" else 0)
    if request.param == "polynomial":
        monkeypatch.setattr(eigenpairs, "_INVERSE_GAIN", 1e-3)
    return request.param


@pytest.mark.parametrize(("build", "k"), HARD.values(), ids=HARD)
def test_against_the_dense_solver(build, k, route):
    L = build()
    found, exact = sg.FourierBasis(L, k), np.linalg.eigvalsh(dense(L))
    U, scale = found.eigenvectors, abs(exact).max()
    assert_allclose(found.eigenvalues, exact[:k], rtol=0, atol=1e-11 * scale)
    assert_allclose(U.T @ U, np.eye(k), atol=1e-11)
    assert_allclose(L @ U, U * found.eigenvalues, rtol=0, atol=1e-9 * scale)


@pytest.mark.parametrize("name", [name for name in HARD if name != "rbf"])
def test_none_needs_the_dense_solver(name, monkeypatch):
    monkeypatch.setattr(basis, "_MOST_DENSE_NODES", 0)
    build, k = HARD[name]
    assert len(sg.FourierBasis(build(), k).eigenvalues) == k


def test_a_stiff_matrix_takes_a_few_solves(monkeypatch):
    solves, solve = [], sg._core.solve
    monkeypatch.setattr(basis, "eigh", None)
    monkeypatch.setattr(sg._core, "solve", lambda *a: (solves.append(1), solve(*a))[1])
    sg.FourierBasis(beam(), 4)
    assert 0 < len(solves) < 30


def test_many_components_need_no_search(data, monkeypatch):
    monkeypatch.setattr(eigenpairs, "Search", None)
    G = sg.Graph(sp.load_npz(data / "graphs/email_enron.npz"))
    for kind in ("combinatorial", "sym"):
        found = sg.FourierBasis(G.laplacian(kind), 16)
        U = found.eigenvectors
        assert_array_equal(found.eigenvalues, 0)
        assert_allclose(U.T @ U, np.eye(16), atol=1e-12)
        assert abs(G.laplacian(kind) @ U).max() < 1e-13


def test_a_long_path_has_its_cosines():
    found, n = sg.FourierBasis(sg.graphs.path(50_000), 6), 50_000
    assert_allclose(found.eigenvalues, 4 * np.sin(np.pi * np.arange(6) / 2 / n) ** 2, rtol=1e-7)
    wave = np.cos(np.pi * 5 * (np.arange(n) + 0.5) / n) * np.sqrt(2 / n)
    assert_allclose(abs(found.eigenvectors[:, 5]), abs(wave), atol=1e-9)


@pytest.mark.parametrize("n", [1, 2, 7, 8, 41])
@pytest.mark.parametrize("size", [0, 1e-200, 1, 1e200])
def test_the_small_dense_solver(isa, n, size):
    H = signal((n, n))
    H = (H + H.T) * size
    values, S = decomposed(H)
    assert_allclose(values[::-1], np.linalg.eigvalsh(H), atol=1e-13 * size)
    assert_allclose(S * values @ S.T, H, atol=1e-13 * size)
    assert_allclose(decomposed(H, B := signal((8, n)))[1], B @ S, atol=1e-13)
