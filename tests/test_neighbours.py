"""The options of `knn`, and `radius`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import dense, signal
from scipy.spatial import KDTree

import specgcn as sg
from specgcn import reference
from specgcn.graphs import knn, radius

METRICS = ["euclidean", "cosine"]


@pytest.mark.parametrize("mutual", [False, True])
@pytest.mark.parametrize("bandwidth", ["global", "local", None])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dimensions", [3, 20])
def test_every_option_of_knn(dimensions, metric, bandwidth, mutual):
    points = signal((150, dimensions))
    options = {"metric": metric, "bandwidth": bandwidth, "mutual": mutual}
    A = dense(knn(points, 5, **options))
    assert_allclose(A, reference.knn(points, 5, **options), rtol=1e-8, atol=0)
    assert_array_equal(A, A.T)


@pytest.mark.parametrize("bandwidth", ["global", None])
@pytest.mark.parametrize(
    ("dimensions", "metric", "r"),
    [(2, "euclidean", 0.4), (8, "euclidean", 2.5), (40, "euclidean", 8), (20, "cosine", 0.6)],
)
def test_radius(isa, dimensions, metric, r, bandwidth):
    points, options = signal((150, dimensions)), {"metric": metric, "bandwidth": bandwidth}
    A = dense(radius(points, r, **options))
    assert A.any()
    assert_allclose(A, reference.radius(points, r, **options), rtol=1e-8, atol=0)
    assert_array_equal(A, A.T)


@pytest.mark.parametrize(("rank", "dimensions", "r"), [(2, 2, 0.05), (3, 30, 1.5), (14, 14, 6)])
def test_a_radius_on_many_points_far_from_the_origin(rank, dimensions, r):
    points = signal((4000, rank)) @ np.linalg.qr(signal((dimensions, rank)))[0].T * 2 + 1e6
    expected = KDTree(points).query_pairs(r)
    assert set(zip(*radius(points, r).edges()[:2], strict=True)) == expected
    assert len(expected) > 500


@pytest.mark.parametrize("unit", [1, 2.0**-600, 2.0**600])
@pytest.mark.parametrize(("r", "degree"), [(0, 0), (1, 6), (2**0.5, 18), (3**0.5, 26)])
def test_a_point_at_exactly_the_radius_is_a_neighbour(r, degree, unit):
    assert radius(np.argwhere(np.ones((3, 3, 3))) * unit, r * unit).degrees[13] == degree


def test_few_points_and_equal_points():
    assert radius(np.zeros((0, 2)), 1).n_nodes == 0
    assert radius([[1, 2]], 1).n_edges == 0
    assert_array_equal(radius([5, 5, 6], 0, bandwidth="global").edges(), [[0], [1], [1]])
    assert radius([1e-300, 0, -1e-300], 1e300).n_edges == 3


def test_only_the_direction_counts_for_the_cosine():
    points, lengths = signal((60, 4)), 10.0 ** np.linspace(-300, 300, 60)[:, None]
    stretched = knn(points * lengths, 4, metric="cosine")
    assert_allclose(dense(stretched), dense(knn(points, 4, metric="cosine")), rtol=1e-9)
    parallel = points[0] * np.arange(1, 8)[:, None] / 7
    assert_array_equal(knn(parallel, 2, metric="cosine", bandwidth="local").edges()[2], 1)
    assert radius(parallel, 0, metric="cosine").n_edges == 21


def test_local_bandwidths_suit_clusters_of_any_density():
    points = np.vstack([signal((900, 2)) / 20, signal((100, 2), seed=1) + 6])
    degrees = {name: knn(points, 10, bandwidth=name).degrees for name in ("global", "local")}
    assert np.median(degrees["global"][900:]) < 0.01 * np.median(degrees["global"][:900])
    assert 0.8 < np.median(degrees["local"][900:]) / np.median(degrees["local"][:900]) < 1.25
    vectors = sg.FourierBasis(knn(points, 10, bandwidth="local"), 10).eigenvectors
    assert (1 / np.sum(vectors**4, axis=0)).min() > 10  # the nodes that each sits on


def test_copies_do_not_cut_off_their_neighbours():
    G = knn([0, 0, 0, 0, 1], 2, bandwidth="local")
    assert_allclose(G.degrees[4], 2 / np.e)


@pytest.mark.parametrize("build", [lambda x: knn(x, 1, metric="cosine"), lambda x: radius(x, 1)])
def test_an_index_labels_the_nodes(build):
    assert build(pd.DataFrame(np.eye(3), list("cab"))).nodes.tolist() == ["c", "a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: knn([0, 1], 1, metric="manhattan"), "metric must be one of"),
        (lambda: knn([0, 1], 1, bandwidth=0.5), "'global', 'local' or None"),
        (lambda: radius([0, 1], 1, bandwidth="local"), "'global' or None"),
        (lambda: radius([0, 1], -1), "r must be at least 0"),
        (lambda: radius([0, 1], np.inf), "r must be finite"),
        (lambda: radius([0, np.nan], 1), r"points\[1\] is nan"),
        (lambda: knn(pd.Series({"a": 1, "b": 0}), 1, metric="cosine"), "'b' is all zeros"),
        (lambda: radius(np.linspace(0, 1, 10**6), 0.5), "would not fit in memory"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
