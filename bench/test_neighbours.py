"""Exact graphs of neighbours, beside the fastest of scikit-learn's and SciPy's searches."""

import functools

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree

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


def cloud(n, dimensions, rank, noise):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((n, rank))
    if rank < dimensions:
        points = points @ rng.standard_normal((rank, dimensions))
        points += noise * rng.standard_normal(points.shape)
    return points


def useful_algorithms(n, rank):
    return np.compress([rank <= MOST_TREE_RANK] * 2 + [n <= MOST_BRUTE_POINTS], ALGORITHMS).tolist()


@pytest.mark.parametrize(("n", "dimensions", "rank", "noise"), CLOUDS)
def test_knn(compare, n, dimensions, rank, noise):
    """The peer's time ends with the neighbours; making our graph of them is not counted."""
    neighbors = pytest.importorskip("sklearn.neighbors")
    points = cloud(n, dimensions, rank, noise)

    def search(algorithm):
        index = neighbors.NearestNeighbors(n_neighbors=K, algorithm=algorithm, n_jobs=-1)
        return index.fit(points).kneighbors_graph(mode="distance")

    def degrees(chosen):
        chosen.data = np.exp(-((chosen.data / chosen.data[K - 1 :: K].mean()) ** 2))
        return np.ravel(chosen.maximum(chosen.T).sum(axis=1))

    peers = {
        name: Converted(functools.partial(search, name), degrees)
        for name in useful_algorithms(n, rank)
    }
    ours = Converted(lambda: sg.graphs.knn(points, K), lambda graph: graph.degrees)
    compare(Case(f"{n}x{dimensions}-rank{rank}", dtype="float64"), ours, peers, [KNN])


OTHER_CLOUDS = {
    "tiny": (100, 3, 3, 0),
    "3-D": (100_000, 3, 3, 0),
    "300-D": (8000, 300, 30, 0.1),
    "64-D": (10_000, 64, 64, 0),
}


def counts(matrix):
    """The neighbours of each point, which is all that the peers' weights share with ours."""
    matrix = matrix.adjacency().tocsr() if isinstance(matrix, sg.Graph) else matrix
    return np.diff(sparse.csr_array(matrix).indptr).astype(float)


def compare_counts(compare, work, name, ours, peers):
    row = Row(f"{work}, {name}", " or ".join(peers), (*peers,), worst=1)
    peers = {name: Converted(call, counts) for name, call in peers.items()}
    compare(Case(name, dtype="float64"), Converted(ours, counts), peers, [row])


@pytest.mark.parametrize("name", OTHER_CLOUDS)
@pytest.mark.parametrize("option", ["cosine", "local", "mutual"])
def test_knn_options(compare, name, option):
    """For the cosine, the trees search among unit vectors. The peers compute no weights."""
    neighbors, points = pytest.importorskip("sklearn.neighbors"), cloud(*OTHER_CLOUDS[name])

    def search(algorithm):
        X = points / np.linalg.norm(points, axis=1)[:, None] if option == "cosine" else points
        index = neighbors.NearestNeighbors(n_neighbors=K, algorithm=algorithm, n_jobs=-1)
        chosen = index.fit(X).kneighbors_graph()
        return chosen.minimum(chosen.T) if option == "mutual" else chosen.maximum(chosen.T)

    options = {
        "cosine": {"metric": "cosine"},
        "local": {"bandwidth": "local"},
        "mutual": {"mutual": True, "bandwidth": None},
    }
    peers = {a: functools.partial(search, a) for a in useful_algorithms(*OTHER_CLOUDS[name][::2])}
    ours = functools.partial(sg.graphs.knn, points, K, **options[option])
    compare_counts(compare, f"knn, {option}", name, ours, peers)


@pytest.mark.parametrize("name", OTHER_CLOUDS)
def test_radius(compare, name):
    """The radius is the median distance to the tenth neighbour."""
    neighbors, points = pytest.importorskip("sklearn.neighbors"), cloud(*OTHER_CLOUDS[name])
    r = np.median(neighbors.NearestNeighbors().fit(points).kneighbors(points[:100], K + 1)[0][:, K])

    def search(algorithm):
        index = neighbors.NearestNeighbors(radius=r, algorithm=algorithm, n_jobs=-1)
        return index.fit(points).radius_neighbors_graph()

    def pairs():
        ends = KDTree(points).query_pairs(r, output_type="ndarray").T
        half = sparse.csr_array((np.ones(ends.shape[1]), (*ends,)), (len(points),) * 2)
        return half + half.T

    peers = {a: functools.partial(search, a) for a in useful_algorithms(*OTHER_CLOUDS[name][::2])}
    peers |= {"scipy": pairs} if "kd_tree" in peers else {}
    compare_counts(compare, "radius", name, lambda: sg.graphs.radius(points, r), peers)


@pytest.mark.parametrize(("name", "size"), [("tiny", (50, 30)), ("large", (500, 4000))])
def test_correlation(compare, name, size):
    samples = np.random.default_rng(0).standard_normal(size)

    def theirs():
        C = np.corrcoef(samples, rowvar=False)
        np.fill_diagonal(C, 0)
        columns = np.argpartition(-abs(C), K - 1)[:, :K].ravel()
        chosen = sparse.csr_array(
            (np.ones(len(columns)), columns, K * np.arange(len(C) + 1)), C.shape
        )
        return (chosen + chosen.T).astype(bool).multiply(C)

    ours = functools.partial(sg.graphs.correlation, samples, K, signed=True)
    compare_counts(compare, "signed correlation", name, ours, {"numpy": theirs})
