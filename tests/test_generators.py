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


@pytest.mark.parametrize("unit", [1e-200, 1e200])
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
