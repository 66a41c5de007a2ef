"""Gradients, energies, and the two linear systems."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    DTYPES,
    LAPLACIANS,
    LARGE,
    assert_same_bits,
    awkward,
    dense,
    laplacian_and_exact,
    large,
    relative_error,
    signal,
)

import specgcn as sg
from specgcn import reference

each_laplacian = pytest.mark.parametrize("name", LAPLACIANS)
PATH = sg.graphs.path(5).laplacian("combinatorial")


def test_the_gradient_and_its_gram_matrix():
    G, x = sg.Graph(awkward()), signal((67, 2, 3))
    gradient = dense(G.gradient())
    assert_allclose(gradient, reference.gradient(awkward()))
    assert_allclose(gradient.T @ gradient, dense(G.laplacian("combinatorial")), atol=1e-13)
    energy = sg.dirichlet_energy(G.laplacian("combinatorial"), x)
    assert_allclose(energy, np.sum((G.gradient() @ x) ** 2, axis=0))
    assert sg.Graph(np.eye(3)).gradient().shape == (0, 3)


def test_the_energy_of_a_complex_signal_and_of_one_with_an_offset():
    L, x = laplacian_and_exact("magnetic")[0], signal(40, "complex128")
    assert_allclose(sg.dirichlet_energy(L, x), np.vdot(x, dense(L) @ x).real)
    energy = sg.dirichlet_energy(PATH, np.arange(5, dtype="f") + 1e5)
    assert (energy, energy.dtype, energy.shape) == (4, np.float32, ())


@each_laplacian
@pytest.mark.parametrize("strength", [0, 0.5, 1e4])
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
def test_denoise_keeps_tol_in_every_column(name, strength, tol):
    L, exact = laplacian_and_exact(name)
    sizes = np.r_[1e-200, 1e200, np.ones(17)]
    y = signal((L.shape[0], 19))
    x = sg.denoise(L, y * sizes, strength, tol=tol) / sizes
    errors = abs(x - exact(y, sg.kernels.tikhonov(strength))).max(axis=0)
    assert (errors <= tol * np.ptp(y, axis=0)).all()


@each_laplacian
@pytest.mark.parametrize("dtype", DTYPES)
def test_denoise_is_the_tikhonov_filter(name, dtype):
    L, exact = laplacian_and_exact(name)
    y = signal((L.shape[0], 2, 2), dtype)
    y[:, 0, 1] = 0
    x = sg.denoise(L, y, 3)
    assert x.real.dtype == y.real.dtype
    assert relative_error(x, exact(y, sg.kernels.tikhonov(3)), y) < 3e-6


@each_laplacian
@pytest.mark.parametrize("dtype", DTYPES)
def test_interpolate_solves_for_the_unknown_nodes(name, dtype):
    L = laplacian_and_exact(name)[0]
    matrix = L.tocsr().toarray()
    known = (np.arange(len(matrix)) % 4 == 0) | (matrix.diagonal() == 0)
    y = signal((len(matrix), 3), dtype)
    y[~known] = np.nan
    x = sg.interpolate(L, y, known, tol=1e-9)
    expected = np.linalg.solve(matrix[~known][:, ~known], -matrix[~known][:, known] @ y[known])
    assert_array_equal(x[known], y[known])
    assert relative_error(x[~known], expected) < 1e-7
    assert np.isnan(y[~known]).all()
    assert_same_bits(sg.interpolate(L, y, np.flatnonzero(known)[::-1], tol=1e-9), x)


def test_interpolate_along_a_long_path():
    L = sg.graphs.path(3001).laplacian("combinatorial")
    line = np.linspace(1, 2, 3001)
    assert_allclose(sg.interpolate(L, line, [0, 3000], tol=1e-10), line, atol=1e-6)
    assert_array_equal(sg.interpolate(L, line, np.ones(3001, bool)), line)


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("width", [1, 5])
def test_the_solver_gives_the_same_bits(name, width):
    y, results = signal((large(name).shape[0], width)), []
    for threads in (1, 2, 3):
        sg.set_num_threads(threads)
        L = sg.Graph(large(name)).laplacian()
        if threads == 2:
            L.backend.core.plan()
        results.append(sg.denoise(L, y, 100))
        assert_same_bits(results[-1], results[0])
    expected = sg.Filter(L, sg.kernels.tikhonov(100), tol=1e-10) @ y
    assert (abs(results[0] - expected).max(axis=0) <= 1e-6 * np.ptp(y, axis=0)).all()


def test_a_component_with_no_known_node_is_named():
    L = sg.Graph(sp.block_diag([sp.csr_array(np.ones((2, 2))), np.ones((3, 3))])).laplacian()
    with pytest.raises(ValueError, match="component of node 2, of size 3"):
        sg.interpolate(L, np.ones(5), [1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sg.denoise(PATH, np.ones(5), -1), ValueError, "strength"),
        (lambda: sg.denoise(PATH, [0, 0, np.inf, 0, 0], 1), ValueError, r"y\[2\] is inf"),
        (lambda: sg.denoise(awkward(), np.ones(67), 1), ValueError, "negative eigenvalue"),
        (lambda: sg.interpolate(PATH, [0, np.nan, 0, 0, 0], [1]), ValueError, r"y\[1\] is nan"),
        (lambda: sg.interpolate(PATH, np.ones(5), []), ValueError, "no known node"),
        (lambda: sg.interpolate(PATH, np.ones(5), [5]), ValueError, "row 5"),
        (lambda: sg.interpolate(PATH, np.ones(5), [-1]), ValueError, "row -1"),
        (lambda: sg.interpolate(PATH, np.ones(5), [True]), ValueError, r"shape \(5,\)"),
        (lambda: sg.interpolate(PATH, np.ones(5), [1, 0, 0, 0, 1]), ValueError, "astype"),
        (lambda: sg.interpolate(PATH, np.ones(5), [0.5]), TypeError, "mask or a list"),
        (
            lambda: sg.dirichlet_energy(sg.graphs.path(3).laplacian("rw"), [1, 2, 3]),
            ValueError,
            "sym",
        ),
        (lambda: sg.Graph([[0, 1], [0, 0]], directed=True).gradient(), ValueError, "to_undirected"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("kind", ["combinatorial", "rw", "sym", "rw transposed"])
@pytest.mark.parametrize("weak", [1e-7, 1e-40])
def test_nodes_that_hang_on_by_tiny_weights_are_filled(kind, weak):
    G = sg.Graph.from_edges([0, 1, 2, 3, 4, 1], [1, 2, 3, 4, 0, 5], [1, 1, weak, 1, 3 * weak, weak])
    scale = G.degrees ** {"sym": 0.5, "rw transposed": 1}.get(kind, 0)
    L = G.laplacian("rw").T if kind == "rw transposed" else G.laplacian(kind)
    x = sg.interpolate(L, np.array([0.0, 0, 8, 0, 0, 0]) * scale, [0, 2])
    assert_allclose(x / scale, [0, 4, 8, 2, 2, 4], atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_outliers_of_a_point_cloud_are_filled(seed):
    points = np.random.default_rng(seed).standard_t(3 + 10 * seed, (3000, 2))
    G, known = sg.graphs.knn(points, 8), np.arange(3000) % 4 == 0
    L, y = (
        G.laplacian("combinatorial"),
        np.column_stack([np.full(3000, 288.0), np.tanh(points[:, 0])]),
    )
    x = sg.interpolate(L, y, known)
    assert_array_equal(x[:, 0], 288)
    assert_allclose((G.adjacency() @ x[:, 1] / G.degrees)[~known], x[~known, 1], atol=4e-6)


@pytest.mark.parametrize("strength", [1e20, 1e290])
def test_a_huge_strength_leaves_the_mean(strength):
    assert_allclose(sg.denoise(PATH, [1, 2, 3, 4, 10], strength), 4)
