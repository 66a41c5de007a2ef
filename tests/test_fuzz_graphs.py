"""Random graphs and clouds, empty, tied and extreme ones among them, against the reference."""

import numpy as np
from fuzzing import adjacency, assert_within, flag, fuzz, pick, unit
from numpy.testing import assert_allclose, assert_array_equal
from samples import KINDS, dense
from scipy.spatial.distance import cdist

import specgcn as sg
from specgcn import reference


def any_graph(rng, most, scale=1):
    """A graph, and its adjacency before it was scaled."""
    kind = {"directed": flag(rng), "signed": flag(rng)}
    A = adjacency(rng, rng.integers(most), decades=pick(rng, 1, 20), **kind)
    return sg.Graph(scale * A, **kind), A


def test_parts_and_operators():
    def case(rng):
        G, A = any_graph(rng, 14, scale := unit(rng))
        assert_array_equal(G.components(), reference.components(A))
        assert_allclose(dense(G.random_walk()), reference.random_walk(A), rtol=1e-12)
        if not G.directed:
            L = dense(G.laplacian(kind := pick(rng, *KINDS)))
            L /= scale if kind == "combinatorial" else 1
            assert_allclose(L, reference.laplacian(A, kind), rtol=1e-12)

        rows = rng.permutation(len(A))[: rng.integers(len(A) + 1)]
        rows = np.sort(rows) if (by_mask := flag(rng)) else rows
        part = G.subgraph(np.isin(G.nodes, rows) if by_mask else rows)
        assert_array_equal(part.nodes, rows)
        assert_array_equal(dense(part), scale * A[rows][:, rows])
        kind = {"directed": G.directed, "signed": G.signed}
        assert_array_equal(dense(sg.Graph.from_edges(*part.edges(), rows, **kind)), dense(part))
        assert len(part.edges()[0]) == part.n_edges

    fuzz(case, 0.04)


def test_products():
    def case(rng):
        (G, A), (H, B) = (any_graph(rng, 7, unit(rng)) for _ in "GH")
        product, expected = sg.graphs.product(G, H), reference.product(dense(G), dense(H))
        assert_array_equal(dense(product), expected)
        assert product.n_edges == np.count_nonzero(np.triu(expected, -99 * product.directed))
        assert product.n_nodes == len(A) * len(B)

    fuzz(case, 0.02)


def test_neighbours_without_ties():
    def case(rng):
        n, metric = rng.integers(2, 70), pick(rng, "euclidean", "cosine")
        points = rng.standard_normal((n, pick(rng, 3, 4, 9, 33))).astype(pick(rng, "f", "d"))
        k, scale = rng.integers(1, n), unit(rng) if points.dtype == float else 1
        options = {"metric": metric, "bandwidth": pick(rng, "global", "local", None)}
        mutual = flag(rng)
        found = dense(sg.graphs.knn(scale * points, k, mutual=mutual, **options))
        assert_within(found, reference.knn(points, k, mutual=mutual, **options), 1e-7)

        r, options["bandwidth"] = rng.uniform(0.01, 4), pick(rng, "global", None)
        found = sg.graphs.radius(scale * points, r if metric == "cosine" else scale * r, **options)
        assert_within(dense(found), reference.radius(points, r, **options), 1e-9)

    fuzz(case, 0.025)


def test_neighbours_among_ties_and_copies():
    """Whole coordinates have exact distances. The largest clouds are searched through a sketch."""

    def case(rng):
        n = 1600 if flag(rng, 0.004) else rng.integers(2, 90)
        points = rng.integers(pick(rng, 1, 2, 5), size=(n, pick(rng, 1, 2, 12))).astype(float)
        points[: rng.integers(3)] *= pick(rng, 1, 2**20)
        distances = cdist(points, points) + np.diag(np.full(n, np.inf))
        k, scale = rng.integers(1, min(n, 40)), unit(rng)
        points = scale * (points + pick(rng, 0, 2**40))

        bandwidth = pick(rng, "global", "local", None)
        A = dense(sg.graphs.knn(points, k, bandwidth=bandwidth))
        assert ((A >= 0) & (A <= 1) & (A == A.T)).all()
        nearest = np.sort(distances)[:, :k]
        assert_array_equal(np.sort(np.where(A > 0, distances, np.inf))[:, :k], nearest)
        assert not A[distances > np.maximum(nearest[:, -1], nearest[:, -1:])].any()

        r = pick(rng, 0, 1, 2, 2**0.5, 1e9)
        found = sg.graphs.radius(points, scale * r, bandwidth=pick(rng, "global", None))
        assert_array_equal(dense(found) > 0, distances <= r)

    fuzz(case, 0.025)


def test_correlations():
    def case(rng):
        n, signed = 520 if flag(rng, 0.01) else rng.integers(3, 20), flag(rng)
        samples, k = rng.standard_normal((rng.integers(4, 12), n)), rng.integers(1, min(n - 1, 9))
        expected = np.pad(reference.correlation(samples, k, signed=signed), (0, 1))
        samples = np.c_[samples, np.full(len(samples), 0.1)]
        samples *= 2.0 ** rng.choice([0, 0, 900, -900], n + 1)
        assert_within(dense(sg.graphs.correlation(samples, k, signed=signed)), expected, 1e-12)

    fuzz(case, 0.02)
