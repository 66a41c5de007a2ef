"""The Fourier basis, whole and in part, the spectral density, and the magnetic Laplacian."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    DIRECTED_CYCLE,
    DTYPES,
    LAPLACIANS,
    assert_close,
    awkward,
    dense,
    directed,
    laplacian_and_exact,
    path,
    signal,
    star,
    undirected,
)

import specgcn as sg
from specgcn import reference

HERMITIAN = [name for name in LAPLACIANS if name != "rw"]
RING = sg.FourierBasis(sg.graphs.ring(6).laplacian())


@pytest.mark.parametrize("name", HERMITIAN)
@pytest.mark.parametrize("dtype", DTYPES)
def test_transform_inverse_filter_and_convolution(name, dtype):
    L, exact = laplacian_and_exact(name)
    basis, X = sg.FourierBasis(L), signal((L.shape[0], 2, 3), dtype)
    U, h, kernel = basis.eigenvectors, X[:, 0, 0], sg.kernels.heat(2)
    assert_close(L @ U, U * basis.eigenvalues)
    spectrum = basis.transform(X)
    assert spectrum.dtype == np.result_type(X, 1j if name.startswith("magnetic") else 1.0)
    assert_close(spectrum, np.tensordot(U.conj().T, X, 1))
    assert_close(basis.inverse(spectrum), X)
    assert_close(basis.filter(X, kernel), exact(X, kernel), ulps=1000)
    assert_array_equal(basis.filter(X, kernel(basis.eigenvalues)), basis.filter(X, kernel))
    assert basis.filter(X, lambda value: 1j * value).real.dtype == X.real.dtype
    assert_close(basis.convolve(X, h), basis.filter(X, U.conj().T @ h))
    assert_close(basis.convolve(X, X)[:, 0, 0], basis.convolve(h, h))


def random_directed(n):
    rng = np.random.default_rng(0)
    return sg.Graph.from_edges(*rng.integers(n, size=(2, 4 * n)), nodes=n, directed=True)


PARTIAL = {
    "six paths": (lambda: sg.Graph(sp.block_diag([path(100)] * 6)).laplacian(), 6),
    "six paths and more": (lambda: sg.Graph(sp.block_diag([path(100)] * 6)).laplacian(), 14),
    "ring": (lambda: sg.graphs.ring(700).laplacian("combinatorial"), 9),
    "grid": (lambda: sg.graphs.grid(25, 25).laplacian(), 16),
    "star": (lambda: sg.Graph(star(500)).laplacian("combinatorial"), 5),
    "complete": (lambda: sg.Graph(1 - np.eye(320)).laplacian(), 4),
    "no edges": (lambda: sg.Graph(sp.csr_array((400, 400))).laplacian(), 3),
    "many components": (
        lambda: sg.Graph(undirected(600, range(400), range(1, 401))).laplacian(),
        20,
    ),
    "tiny weights": (lambda: sg.Graph(1e-12 * path(400)).laplacian("combinatorial"), 3),
    "hubs": (lambda: sg.Graph(awkward(True, 500)).laplacian("combinatorial"), 12),
    "magnetic": (lambda: random_directed(500).magnetic_laplacian(), 7),
    "magnetic ring": (
        lambda: sg.Graph(np.roll(np.eye(400), 1, 1), directed=True).magnetic_laplacian(),
        5,
    ),
    "adjacency": (lambda: sg.Operator(awkward(True, 500)), 1),
    "outliers": (
        lambda: sg.graphs.knn(np.random.default_rng(0).standard_t(3, (1500, 2)), 8).laplacian(
            "combinatorial"
        ),
        8,
    ),
    "small": (lambda: sg.graphs.ring(12).laplacian(), 2),
}


@pytest.mark.parametrize(("build", "k"), PARTIAL.values(), ids=PARTIAL)
def test_the_lowest_pairs_with_all_their_repeats(build, k):
    L = build()
    basis, exact = sg.FourierBasis(L, k), np.linalg.eigvalsh(dense(L))
    U, scale = basis.eigenvectors, abs(exact).max()
    assert_allclose(basis.eigenvalues, exact[:k], atol=1e-11 * scale)
    assert_allclose(U.conj().T @ U, np.eye(k), atol=1e-12)
    assert_allclose(L @ U, U * basis.eigenvalues, atol=1e-9 * scale)
    assert_allclose(sg.FourierBasis(build(), k).eigenvectors, U, atol=1e-9)


def test_signs_do_not_depend_on_the_solver():
    L = sg.graphs.path(400).laplacian("combinatorial")
    assert_allclose(
        sg.FourierBasis(L, 5).eigenvectors, sg.FourierBasis(L).eigenvectors[:, :5], atol=1e-8
    )


def test_an_empty_basis_and_a_pickled_one():
    assert sg.FourierBasis(np.zeros((0, 0))).transform(np.zeros((0, 2))).shape == (0, 2)
    assert_array_equal(pickle.loads(pickle.dumps(RING)).eigenvectors, RING.eigenvectors)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.FourierBasis(sg.graphs.path(10**6).laplacian()), "small k.*Filter"),
        (lambda: sg.FourierBasis(sg.graphs.path(3).laplacian(), 4), "only 3"),
        (lambda: sg.FourierBasis(DIRECTED_CYCLE), "Hermitian"),
        (lambda: RING.filter(np.ones(6), [1, 2]), r"shape \(6,\)"),
        (lambda: RING.convolve(np.ones(6), np.ones((6, 2))), "one signal"),
        (lambda: RING.convolve(np.ones(6), np.full(6, np.nan)), r"h\[0\]"),
        (lambda: sg.Graph(DIRECTED_CYCLE, directed=True).magnetic_laplacian(np.nan), "q must"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "build",
    [
        lambda: sg.graphs.grid(40, 40).laplacian("rw"),
        lambda: sg.graphs.knn(signal((300, 2)), 6).laplacian("combinatorial"),
        lambda: random_directed(900).magnetic_laplacian(),
        lambda: sg.graphs.path(200).adjacency(),
    ],
)
def test_the_density_follows_the_spectrum(build):
    L = build()
    grid, density = sg.spectral_density(L)
    exact = np.linalg.eigvalsh(dense(sg.operator.hermitian_twin(L)))
    assert (np.diff(grid) > 0).all()
    assert density.min() >= 0
    assert abs(np.trapezoid(density, grid) - 1) < 2e-3
    for cut in np.linspace(grid[0], grid[-1], 6)[1:-1]:
        below = grid <= cut
        assert abs(np.trapezoid(density[below], grid[below]) - np.mean(exact <= cut)) < 0.015


def test_the_density_of_a_graph_without_edges_peaks_at_zero():
    grid, density = sg.spectral_density(sg.Graph(np.zeros((3, 3))).laplacian())
    assert abs(grid[density.argmax()]) < 0.01


@pytest.mark.parametrize("kind", ["sym", "combinatorial"])
@pytest.mark.parametrize("q", [0, 0.1, 0.25, -0.5])
def test_the_magnetic_laplacian(kind, q):
    L = sg.Graph(directed(), directed=True).magnetic_laplacian(q, kind)
    assert_close(dense(L), reference.magnetic_laplacian(directed(), q, kind))
    assert_array_equal(dense(L), dense(L).conj().T)
    assert_array_equal(dense(pickle.loads(pickle.dumps(L))), dense(L))
    G = sg.Graph(awkward())
    assert_close(dense(G.magnetic_laplacian(q, kind)), dense(G.laplacian(kind)))


@pytest.mark.parametrize("weight", [1, 2, 4])
def test_the_magnetic_spectrum_of_a_directed_triangle(weight):
    L = sg.Graph(weight * DIRECTED_CYCLE, directed=True).magnetic_laplacian()
    assert_allclose(sg.FourierBasis(L).eigenvalues, [0.134, 1, 1.866], atol=1e-3)


def test_rounding_is_no_direction():
    L = sg.Graph([[0, 0.1 + 0.2], [0.3, 0]], directed=True).magnetic_laplacian()
    assert_allclose(dense(L), [[1, -1], [-1, 1]])
