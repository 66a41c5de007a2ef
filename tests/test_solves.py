"""`solve`, `interpolate` and `denoise` as users call them: gaps, weights, weak edges, matrices."""

from contextlib import nullcontext, suppress

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from networks import by_elimination, image
from numpy.testing import assert_allclose, assert_array_equal
from samples import DTYPES, KINDS, LAPLACIANS, awkward, dense, laplacian_and_exact, path, signal

import specgcn as sg
from specgcn import reference

GRID = sg.graphs.grid(8, 9)


def test_a_long_gap_between_equal_values():
    y = np.where(np.arange(200_000) % 2, np.nan, 20.0)
    y[90_000:100_000] = np.nan
    assert_array_equal(sg.interpolate(sg.graphs.path(200_000), y), 20)
    y[0] = 19
    assert_allclose(sg.interpolate(sg.graphs.path(200_000), y)[2:], 20, rtol=0, atol=1e-6)


@pytest.mark.parametrize("call", [sg.interpolate, lambda L, y: sg.denoise(L, y, 100)])
@pytest.mark.parametrize("form", ["graph", "rw", "matrix"])
def test_an_offset_changes_nothing_else(call, form):
    G, rng = sg.graphs.grid(200, 200), np.random.default_rng(0)
    L = {"graph": G, "rw": G.laplacian("rw"), "matrix": G.laplacian("combinatorial").tocsr()}[form]
    y = np.where(rng.permutation(40_000) < 400, rng.random(40_000), np.nan)
    assert_allclose(call(L, y + 101_325) - 101_325, call(L, y), rtol=0, atol=1e-9)


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_a_weak_edge_in_a_laplacian_that_comes_as_a_matrix(dtype):
    L = sg.Graph.from_edges([0, 1, 2], [1, 2, 3], [1, 1e-7, 1]).laplacian("combinatorial").tocsr()
    assert_array_equal(sg.interpolate(L.astype(dtype), [1.0, 0, 0, 0], [0]), 1)


@pytest.mark.parametrize("form", ["matrix", "magnetic"])
def test_the_outliers_of_a_gaussian_cloud(form):
    points = np.random.default_rng(0).standard_normal((5000, 2))
    G, known = sg.graphs.knn(points, 8), np.arange(5000) % 10 == 0
    L = G.laplacian("combinatorial").tocsr()
    L = L if form == "matrix" else G.magnetic_laplacian(kind="combinatorial")
    assert_allclose(sg.interpolate(L, np.full(5000, 20.0), known), 20, rtol=1e-12)
    assert_allclose(sg.interpolate(L, points, known), sg.interpolate(G, points, known), atol=1e-5)


@pytest.mark.parametrize("floor", [1e-10, 0])
def test_five_pixels_of_a_picture(floor):
    A, y = image(floor), np.full(900, np.nan)
    y[[0, 200, 455, 700, 899]] = 0, 1, 0.5, 0.2, 0.9
    exact = by_elimination(A, np.where(np.isnan(y), 0, np.inf), y)
    assert_allclose(sg.interpolate(sg.Graph(A), y), exact, rtol=0, atol=1e-6)


def test_a_long_path_with_its_ends_known():
    line = np.linspace(0, 1, 100_000)
    assert_allclose(sg.interpolate(sg.graphs.path(100_000), line, [0, 99_999]), line, atol=1e-6)


@pytest.mark.parametrize("size", [5e-324, 1e-300, 1e300])
def test_weights_at_the_ends_of_float64(size):
    G = sg.Graph(path(5) * size)
    assert_allclose(sg.interpolate(G, [0, np.nan, np.nan, np.nan, 4]), range(5))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_gaps_and_weights_that_differ_by_signal(kind, dtype):
    L, y = GRID.laplacian(kind), signal((72, 2, 3), dtype)
    gaps = signal(y.shape, seed=1) > 0
    gaps[:, 1, 0] = gaps[:, 0, 2]
    y[gaps], weights = np.nan, abs(signal(y.shape, seed=2))
    x = sg.interpolate(L, y)
    assert x.dtype == y.dtype
    assert_array_equal(x[~gaps], y[~gaps])
    assert_allclose(x, reference.interpolate(dense(L), y), atol=1e-5)
    assert_array_equal(sg.interpolate(L, np.nan_to_num(y, nan=9), ~gaps), x)
    for w in (None, weights, weights[:, 0, 0]):
        expected = reference.denoise(dense(L), y, 3, weights=1 if w is None else w)
        assert_allclose(sg.denoise(L, y, 3, weights=w), expected, atol=1e-5)
    assert_array_equal(sg.denoise(L, y, 0), x)


def test_unreached_components_by_signal():
    G = sg.Graph(sp.block_diag([path(3), path(2), [[0]]]))
    y = np.full((6, 3), np.nan)
    y[[0, 2], 0], y[[0, 3, 5], 1] = (101, 103), (1, 2, 3)
    expected = [[101, 102, 103, *[np.nan] * 3], [1, 1, 1, 2, 2, 3], [np.nan] * 6]
    assert_allclose(sg.interpolate(G, y, unreached="nan").T, expected)
    with pytest.raises(ValueError, match=r"node 3, of size 2, has no known node in signal 0.*nan"):
        sg.interpolate(G, y)
    with pytest.raises(ValueError, match="positive weight"):
        sg.denoise(G, np.ones(6), 1, weights=[1, 1, 1, 0, 0, 1])


def test_tables_are_matched_by_label():
    G = sg.Graph.from_edges(["a", "b"], ["b", "c"])
    y = pd.DataFrame({"t": [4, 0, np.nan], "u": [np.nan, 1, 3]}, index=["c", "a", "b"])
    filled = pd.DataFrame({"t": [4.0, 0, 2], "u": [3.0, 1, 3]}, index=y.index)
    pd.testing.assert_frame_equal(sg.interpolate(G, y), filled)
    pd.testing.assert_frame_equal(sg.interpolate(G, y.astype("Float64")), filled)
    pd.testing.assert_frame_equal(sg.interpolate(G, y.fillna(7), y.notna().iloc[::-1]), filled)
    weights = pd.Series({"b": 1, "c": 0, "a": 1})
    assert_allclose(sg.denoise(G, y["t"], 1, weights=weights), 0)
    assert sg.solve(G, pd.Series({"c": 1, "a": -1, "b": 0}))["c"] == pytest.approx(1)
    with pytest.raises(ValueError, match="columns of y"):
        sg.interpolate(G, y, y.notna()[["u", "t"]])


@pytest.mark.parametrize("name", LAPLACIANS)
@pytest.mark.parametrize("shift", [0, 1e-6, 3])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_solve_on_every_laplacian(name, shift, dtype):
    L, exact = laplacian_and_exact(name)
    b = signal((L.shape[0], 2, 2), dtype)
    expected = exact(b, lambda v: 1 / np.where(abs(v) > 1e-12, v + shift, shift or np.inf))
    x = sg.solve(L, b, shift=shift)
    assert x.real.dtype == b.real.dtype
    assert (abs(x - expected).max(axis=0) <= 1.2e-6 * abs(expected).max(axis=0)).all()


def signed(balanced):
    A, signs = dense(sg.graphs.grid(12, 12)), np.sign(signal((144, 144)))
    A *= np.outer(signs[0], signs[0]) if balanced else np.triu(signs) + np.triu(signs).T
    return np.diag(abs(A).sum(axis=1)) - A


def gram(rank, dtype="float64"):
    B = signal((60, rank), dtype)
    return B @ B.conj().T


SCALES = np.logspace(0, 2, 60)
MATRICES = {
    "balanced signs": lambda: signed(True),
    "any signs": lambda: signed(False),
    "grounded": lambda: reference.laplacian(dense(GRID), "combinatorial")[3:, 3:],
    "definite": lambda: gram(80),
    "badly scaled": lambda: gram(80) * np.outer(SCALES, SCALES),
    "low rank": lambda: gram(20),
    "complex": lambda: gram(80, "complex128"),
    "complex of low rank": lambda: gram(59, "complex128"),
    "magnetic tree": lambda: reference.magnetic_laplacian(np.eye(50, k=1), 0.1),
    "diagonal": lambda: np.diag([0.0, 1, 2, 0]),
}


@pytest.mark.parametrize("build", MATRICES.values(), ids=MATRICES)
def test_other_hermitian_matrices(build):
    M = build()
    b = signal((len(M), 3))
    for shift in (0, 0.5):
        expected = reference.solve(M, b, shift=shift)
        assert abs(sg.solve(M, b, shift=shift) - expected).max() <= 1e-6 * abs(expected).max()
    assert_allclose(sg.denoise(M, b, 2), reference.denoise(M, b, 2), atol=1e-6 * np.ptp(b))
    assert_allclose(sg.heat(M, b, 1e7), reference.heat(M, b, 1e7), atol=1e-6 * abs(b).max())


@pytest.mark.parametrize("phase", [-1, 1j])
def test_tol_goes_by_the_spread_where_constants_are_not_kept(phase):
    A = np.triu(dense(sg.graphs.knn(signal((1500, 8)), 10))).astype(type(phase + 0.0))
    A[::7] *= phase
    A += A.conj().T
    M, y = np.diag(abs(A).sum(axis=1)) - A, 1000 + signal(1500)
    error = abs(sg.denoise(sp.csr_array(M), y, 1) - np.linalg.solve(np.eye(1500) + M, y)).max()
    assert error <= 1e-6 * np.ptp(y)


@pytest.mark.parametrize("weight", [1e-12, 1e-20, 1e-100])
def test_sources_that_cancel_on_each_side_of_a_weak_edge(weight):
    G, b = sg.Graph.from_edges([0, 1, 2], [1, 2, 3], [1, weight, 1]), [0.1, 0.7, 0.7, 0.1]
    with pytest.raises(ValueError, match="cannot be kept") if weight < 1e-30 else nullcontext():
        assert_allclose(sg.solve(G, b), [-0.15, 0.15, 0.15, -0.15])


@pytest.mark.parametrize("mass", [1e-12, 1e-16])
def test_a_light_node_hardly_moves_the_mean(mass):
    x = sg.solve(sg.Operator([[1, -1], [-1, 1]], mass=[1, mass]), [0.3, 0.7])
    assert_allclose(x[1], 0.4 * mass, rtol=1e-6)


def test_a_mean_that_rounds_to_the_heavy_nodes_value():
    with suppress(ValueError):
        x = sg.solve(sg.Operator([[1, -1], [-1, 1]], mass=[0.1, 1e-35]), [-0.2, 0.2])
        assert_allclose(x[1], 4e-36, rtol=1e-6)


def test_constant_sources_give_zeros():
    L = sg.Operator(GRID.laplacian("combinatorial"), mass=abs(signal(GRID.n_nodes)))
    assert_array_equal(sg.solve(L, np.full(GRID.n_nodes, 0.1)), 0)


def test_long_heat_with_an_eigenvalue_just_below_zero():
    M = sg.graphs.path(500).laplacian("combinatorial").tocsr() - 1e-6 * sp.eye_array(500)
    assert_allclose(sg.heat(M, np.ones(500), 1e6), np.e, rtol=1e-6)
    with pytest.raises(ValueError, match="just below 0"):
        sg.heat(M, np.ones(500), 1e8)


def test_weights_that_underflow_over_the_strength():
    with pytest.raises(ValueError, match="too small for float64"):
        sg.denoise(sg.graphs.path(3), [1, 2, 3], 1e300, weights=[1e-30] * 3)


def test_a_large_normalised_laplacian_as_a_matrix():
    G = sg.Graph.from_edges(
        *np.random.default_rng(0).integers(20_000, size=(2, 60_000)), nodes=20_000
    )
    b = signal(20_000)
    expected = sg.solve(G.laplacian(), b, tol=1e-9)
    assert abs(sg.solve(G.laplacian().tocsr(), b) - expected).max() <= 1e-6 * abs(expected).max()


@pytest.mark.parametrize("shape", [(0,), (0, 2), (3, 0)])
def test_empty_signals(shape):
    G, y = sg.Graph(np.ones((shape[0],) * 2)), np.ones(shape)
    for x in (sg.solve(G, y), sg.interpolate(G, y), sg.denoise(G, y, 1), sg.heat(G, y, 1e12)):
        assert x.shape == shape


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda y: sg.solve(GRID, y, shift=-1), ValueError, "shift must be at least 0"),
        (lambda y: sg.solve(GRID, y * np.nan), ValueError, r"b\[0\] is nan"),
        (lambda y: sg.solve(GRID.adjacency(), y), ValueError, "negative eigenvalue"),
        (lambda y: sg.solve(GRID.adjacency(), y, shift=2), ValueError, "negative eigenvalue"),
        (lambda y: sg.solve(np.tri(72), y), ValueError, "Hermitian"),
        (lambda y: sg.solve(sg.Graph(path(72) * 1e-300), y * 1e300), ValueError, "overflows"),
        (lambda y: sg.denoise(GRID, y, 1, weights=-abs(y)), ValueError, r"weights\[0\]"),
        (lambda y: sg.denoise(GRID, y, 1, weights=y[1:]), ValueError, r"shape \(72,\)"),
        (lambda y: sg.denoise(GRID, y, 1, weights=y * 1j), TypeError, "real"),
        (lambda y: sg.interpolate(GRID, y, unreached="zero"), ValueError, "unreached must"),
        (lambda y: sg.interpolate(GRID, y[:, None], y[:, None]), TypeError, "boolean"),
        (lambda y: sg.denoise(awkward(), y[:67], 1), ValueError, "negative eigenvalue"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(signal(72))
