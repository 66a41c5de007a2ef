"""Exact nearest-neighbour graphs, beside the fastest of scikit-learn's three searches."""

import functools

import numpy as np
import pytest

import specgcn as sg
from bench.cases import Case
from bench.harness import Converted, Row

pytestmark = pytest.mark.full

K = 10
# (points, dimensions, rank, noise). A cloud of lower rank lies along random axes.
CLOUDS = [
    *((n, d, d, 0) for n, d in [(200, 3), (2000, 2), (200_000, 2), (100_000, 3), (50_000, 5)]),
    *((n, d, d, 0) for n, d in [(20_000, 8), (20_000, 16), (20_000, 64), (10_000, 256)]),
    *((n, 1000, 1000, 0) for n in (1000, 5000)),
    (30_000, 50, 3, 0),
    (20_000, 100, 10, 0.01),
    (8000, 300, 30, 0.1),
    (5000, 1000, 5, 0),
    (5000, 1000, 50, 1),
]
# Above this rank the trees take many times as long as brute force, and beyond this many points
# brute force takes many times as long as they do.
MOST_TREE_RANK, MOST_BRUTE_POINTS = 8, 30_000

ALGORITHMS = "kd_tree", "ball_tree", "brute"
KNN = Row("`graphs.knn`", "scikit-learn's best search", ALGORITHMS, mean=2, worst=1)


@pytest.mark.parametrize(("n", "dimensions", "rank", "noise"), CLOUDS)
def test_knn(compare, n, dimensions, rank, noise):
    """The peer's time ends with the neighbours; making our graph of them is not counted."""
    neighbors = pytest.importorskip("sklearn.neighbors")
    rng = np.random.default_rng(0)
    points = rng.standard_normal((n, rank))
    if rank < dimensions:
        points = points @ rng.standard_normal((rank, dimensions))
        points += noise * rng.standard_normal(points.shape)

    def search(algorithm):
        index = neighbors.NearestNeighbors(n_neighbors=K, algorithm=algorithm, n_jobs=-1)
        return index.fit(points).kneighbors_graph(mode="distance")

    def degrees(chosen):
        chosen.data = np.exp(-((chosen.data / chosen.data[K - 1 :: K].mean()) ** 2))
        return np.ravel(chosen.maximum(chosen.T).sum(axis=1))

    useful = [rank <= MOST_TREE_RANK] * 2 + [n <= MOST_BRUTE_POINTS]
    peers = {
        name: Converted(functools.partial(search, name), degrees)
        for name in np.compress(useful, ALGORITHMS).tolist()
    }
    ours = Converted(lambda: sg.graphs.knn(points, K), lambda graph: graph.degrees)
    compare(Case(f"{n}x{dimensions}-rank{rank}", dtype="float64"), ours, peers, [KNN])
