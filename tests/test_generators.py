"""Paths, rings, grids and nearest-neighbour graphs."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import K2, dense, signal
from scipy.spatial.distance import cdist

import specgcn as sg
from specgcn.graphs import grid, knn, path, ring
from specgcn.graphs.search import nearest_others


@pytest.mark.parametrize("n", [0, 1, 2, 3, 10])
def test_path_and_ring(n):
    assert_array_equal(dense(path(n)), nx.to_numpy_array(nx.path_graph(n)))
    cycle = nx.cycle_graph(n) if n > 2 else nx.path_graph(n)
    assert_array_equal(dense(ring(n)), nx.to_numpy_array(cycle))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1, 4), (4, 1), (2, 2), (3, 5)])
def test_grid_is_numbered_row_by_row(shape):
    lattice = nx.grid_2d_graph(*shape)
    assert_array_equal(dense(grid(*shape)), nx.to_numpy_array(lattice, sorted(lattice)))


def test_small_integer_types_do_not_wrap():
    assert grid(np.int8(100), np.int8(100)).n_nodes == 10_000


@pytest.mark.parametrize("shape", [(50,), (50, 1), (50, 2), (50, 20)])
@pytest.mark.parametrize("k", [1, 5, 49])
def test_knn_against_all_pairs(shape, k):
    points = signal(shape)
    distances = cdist(points.reshape(50, -1), points.reshape(50, -1))
    np.fill_diagonal(distances, np.inf)
    kth = np.sort(distances, axis=1)[:, k - 1]
    chosen = distances <= kth[:, None]
    expected = (chosen | chosen.T) * np.exp(-((distances / kth.mean()) ** 2))
    assert_allclose(dense(knn(points, k)), expected, rtol=1e-10)
    assert_array_equal(points, signal(shape))


def cloud(kind):
    """Points on which a sketch in float32, or along a few axes, would choose wrongly."""
    rng = np.random.default_rng(0)
    points = rng.standard_normal((1601, 40))
    flat = points[:, :4] @ rng.standard_normal((4, 40))
    far = 1e3 * rng.standard_normal((3, 40))[np.arange(1601) % 3]
    rare = flat.copy()
    rare[::200] += points[::200]
    return {
        "full rank": points,
        "low rank": flat + 0.01 * points,
        "wider than the sample": points[:, :9] @ rng.standard_normal((9, 201)),
        "rare axes": rare,
        "tight clusters": points[:500] * 1e-5 + far[:500],
        "loose clusters": points[:500] + far[:500],
        "far from the origin": flat + 1e8,
        "an outlier": np.r_[points[:500], np.full((1, 40), 1e30)],
        "nearly equal distances": np.eye(300) + 1e-9 * rng.standard_normal((300, 300)),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "k"),
    [
        ("full rank", 60),
        ("low rank", 7),
        ("wider than the sample", 3),
        ("rare axes", 7),
        ("tight clusters", 7),
        ("loose clusters", 7),
        ("far from the origin", 7),
        ("an outlier", 7),
        ("nearly equal distances", 7),
    ],
)
def test_neighbours_are_those_of_float64(isa, kind, k):
    points = cloud(kind)
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    expected = np.sort(distances, axis=1)[:, :k]
    squares, rows = nearest_others(points, k)
    assert_allclose(np.sort(np.take_along_axis(distances, rows, 1)), expected, rtol=1e-13)
    assert_allclose(squares[:, 0], expected[:, -1], rtol=1e-13)
    assert (np.diff(np.sort(rows)) > 0).all()


@pytest.mark.parametrize("dimensions", [2, 30])
def test_knn_of_a_great_many_copies(dimensions):
    """A search that met every tie would take hours."""
    G = knn(np.tile(signal((2, dimensions)), (50_000, 1)), 3)
    assert (G.adjacency().tocsr().data == 1).all()
    assert G.degrees.min() >= 3


@pytest.mark.parametrize("unit", [1e-200, 1e200, np.finfo(np.longdouble).max / 16])
def test_knn_does_not_depend_on_the_unit(unit):
    points = signal((30, 2))
    assert_allclose(dense(knn(unit * points, 3)), dense(knn(points, 3)), rtol=1e-10)


@pytest.mark.parametrize("copies", [2, 4, 5, 40])
def test_knn_copies_are_neighbours_but_never_loops(copies):
    points = np.tile(signal((5, 2)), (copies, 1))
    A = dense(knn(points, 3))
    coincide = cdist(points, points) == 0
    assert not A.diagonal().any()
    assert (np.count_nonzero(A, axis=1) >= 3).all()
    assert (((A == 1) & coincide).sum(axis=1) >= min(3, copies - 1)).all()


def test_knn_with_no_distance_at_all():
    assert_array_equal(dense(knn(np.zeros((2, 3)), 1)), K2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", ["sym", "rw"])
def test_knn_keeps_an_outlier_whose_weights_underflow(kind, dtype):
    G = knn(np.r_[signal(200), 1e9], 2)
    assert np.count_nonzero(dense(G)[-1]) == 2
    L, x = G.laplacian(kind), signal(201, dtype)
    assert_allclose(sg.chebyshev_filter(L, x, [1, 1]), dense(L) @ x, atol=1e-5)


def test_knn_breaks_ties_alike_at_any_thread_count():
    points = np.indices((20, 20)).reshape(2, -1).T
    sg.set_num_threads(1)
    serial = dense(knn(points, 3))
    sg.set_num_threads(3)
    assert_array_equal(dense(knn(points, 3)), serial)


@pytest.mark.parametrize(
    ("generator", "arguments", "error", "message"),
    [
        (path, (-1,), ValueError, "^n must .* not -1"),
        (path, (2.0,), TypeError, "n must be an integer"),
        (ring, (True,), TypeError, "n must be an integer"),
        (grid, (2, -3), ValueError, "^cols must .* not -3"),
        (path, (2**31,), ValueError, "2147483647"),
        (ring, (2**31,), ValueError, "2147483647"),
        (grid, (np.int32(2**16), np.int32(2**16)), ValueError, "2147483647"),
        (knn, ([0, 1, 2], 3), ValueError, "k=3"),
        (knn, ([0, 1, 2], 0), ValueError, "k=0"),
        (knn, ([], 1), ValueError, "number of points, 0"),
        (knn, ([0, 1, 2], 1.5), TypeError, "k must be an integer"),
        (knn, ([[0, 0], [1, 1], [2, np.nan]], 1), ValueError, r"points\[2, 1\] is nan"),
        (knn, ([0, np.inf, 2], 1), ValueError, r"points\[1\] is inf"),
        (knn, (np.zeros((3, 2, 2)), 1), ValueError, r"\(3, 2, 2\)"),
        (knn, (np.zeros((3, 0)), 1), ValueError, r"\(3, 0\)"),
        (knn, ([1j, 2, 3], 1), TypeError, "real"),
        (knn, (sp.eye_array(3), 1), TypeError, "toarray"),
    ],
)
def test_refused(generator, arguments, error, message):
    with pytest.raises(error, match=message):
        generator(*arguments)
