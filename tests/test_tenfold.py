"""Calls at ten times their usual size, each against a residual, a closed form or an invariant."""

import copy
import os

import numpy as np
import pytest
import scipy.sparse as sp
from extras import require, require_pyg
from numpy.testing import assert_allclose, assert_array_equal
from samples import relative_error, signal
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import specgcn as sg
from specgcn import kernels, nn, reference

pytestmark = [
    pytest.mark.skipif(not os.environ.get("SPECGCN_HUGE"), reason="needs 6 GB: set SPECGCN_HUGE"),
    pytest.mark.filterwarnings("ignore::specgcn.nn.ConvergenceWarning"),
]
N, ROWS, COLUMNS = 10**6, 800, 1250
# The eigenvalues of a grid are the sums of those of its two paths.
SPECTRUM = np.add.outer(*(4 * np.sin(np.arange(n) * np.pi / n / 2) ** 2 for n in (ROWS, COLUMNS)))


@pytest.fixture
def grid():
    return sg.graphs.grid(ROWS, COLUMNS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def points(rng):
    return rng.random((N, 2))


def random_graph(rng, n, edges, *, signed=False, directed=False):
    weights = rng.uniform(-1 if signed else 0.1, 1, edges)
    kind = {"signed": signed, "directed": directed, "duplicates": "sum"}
    return sg.Graph.from_edges(*rng.integers(n, size=(2, edges)), weights, n, **kind)


def test_components_subgraph_edges_and_walk_of_a_signed_graph(rng):
    G = random_graph(rng, N, N, signed=True)
    A, parts = G.adjacency().tocsr(), G.components()
    count, expected = connected_components(A)
    assert parts.max() + 1 == count == len(np.unique(parts * count + expected))
    assert (np.diff(np.bincount(parts)) <= 0).all()
    rows = rng.permutation(np.flatnonzero(parts == 0))
    part = G.subgraph(rows)
    again = sg.Graph.from_edges(*part.edges(), rows, signed=True)
    for graph in (part, again):
        assert (graph.adjacency().tocsr() != A[rows][:, rows]).nnz == 0
    x = signal(N)
    assert_allclose(abs(A).sum(axis=1) * (G.random_walk() @ x), A @ x, atol=1e-12)


def test_knn_and_radius(points, rng):
    tree, rows = KDTree(points), rng.integers(N, size=2000)
    distances, nearest = (found[:, 1:] for found in tree.query(points, 7))
    A, scales = sg.graphs.knn(points, 6, bandwidth="local").adjacency().tocsr(), distances[:, -1]
    weights = np.exp(-(distances**2) / scales[:, None] / scales[nearest])
    chosen = sp.csr_array((weights.ravel(), nearest.ravel(), 6 * np.arange(N + 1)), (N, N))
    assert abs(A - chosen.maximum(chosen.T)).max() < 1e-9
    counts = tree.query_ball_point(points[rows], 0.0015, return_length=True)
    assert_array_equal(sg.graphs.radius(points, 0.0015).degrees[rows], counts - 1)


def test_correlation(rng):
    samples, rows = signal((50, 20_000)), rng.integers(20_000, size=100)
    units = (samples - samples.mean(axis=0)) / samples.std(axis=0) / 50**0.5
    A = sg.graphs.correlation(samples, 5, signed=True).adjacency().tocsr()[rows].toarray()
    expected = units[:, rows].T @ units
    assert_allclose(A, expected * (A != 0), atol=1e-12)
    assert_allclose(np.sort(abs(A))[:, -5:], np.sort(abs(expected))[:, -6:-1])


def test_a_product_of_paths_is_a_grid(grid):
    product = sg.graphs.product(sg.graphs.path(ROWS), sg.graphs.path(COLUMNS))
    assert (product.adjacency().tocsr() != grid.adjacency().tocsr()).nnz == 0


@pytest.mark.parametrize("name", ["grid", "volume", "signed"])
def test_solve_recovers_a_signal(name, rng):
    G = {
        "grid": lambda: sg.graphs.grid(ROWS, COLUMNS),
        "volume": lambda: sg.graphs.product(sg.graphs.grid(100, 100), sg.graphs.path(100)),
        "signed": lambda: random_graph(rng, N, 3 * N, signed=True),
    }[name]()
    x, shift = signal(N) + np.linspace(-3, 3, N), 1e-3 * G.signed
    x -= x.mean()
    b = G.laplacian("combinatorial").tocsr() @ x + shift * x
    assert abs(sg.solve(G, b, shift=shift) - x).max() <= 1e-6 * abs(x).max()


def test_a_sum_with_a_mass(grid, rng):
    K, mass, x = grid.laplacian("combinatorial").tocsr(), rng.uniform(0.1, 10, N), signal(N)
    L, potential = sg.Operator(K, mass=mass), rng.uniform(0, 1e-3, N)
    b = 2 * (K @ x) / mass + potential * x
    total = 2 * L + sg.Operator(sp.diags_array(potential))
    assert_allclose(total @ x, b, atol=1e-11)
    assert abs(sg.solve(total, b) - x).max() <= 1e-6 * abs(x).max()
    assert mass @ sg.heat(L, x + 1, 1e5) == pytest.approx(mass @ (x + 1), rel=1e-5)


def test_interpolate_and_denoise(grid, rng):
    """Away from its border, a plane is harmonic on a grid."""
    plane = np.add.outer(np.arange(ROWS), 2.0 * np.arange(COLUMNS))
    y = plane.copy()
    y[1:-1, 1:-1] = np.nan
    assert abs(sg.interpolate(grid, y.ravel()) - plane.ravel()).max() <= 1e-6 * np.ptp(plane)

    x, weights = signal(N), rng.uniform(0.5, 2, N)
    y = x + 100 * (grid.laplacian("combinatorial").tocsr() @ x) / weights
    found = sg.denoise(grid, y, 100, weights=weights, tol=1e-9)
    assert abs(found - x).max() <= 1e-9 * np.ptp(y)


@pytest.mark.parametrize("directed", [False, True])
def test_pagerank(directed, rng):
    G = random_graph(rng, N, 3 * N, directed=directed)
    A, ranks = G.adjacency().tocsr(), sg.pagerank(G, tol=1e-9)
    degrees = A.sum(axis=1)
    followed = 0.85 * (A.T @ (ranks / (degrees + (degrees == 0))))
    assert_allclose(ranks, followed + (1 - followed.sum()) / N, rtol=0, atol=1e-8 * ranks.max())


def test_resistance_on_a_ring(rng):
    steps = rng.integers(N, size=40)
    assert_allclose(sg.resistance(sg.graphs.ring(N), 0, steps), steps * (N - steps) / N, rtol=1e-6)


def test_trace(grid):
    kernel = kernels.heat(5)
    assert sg.trace(grid, kernel) == pytest.approx(kernel(SPECTRUM).sum(), rel=1e-2)


def test_a_partial_basis(grid):
    basis = sg.FourierBasis(grid, 6)
    values, U = basis.eigenvalues, basis.eigenvectors
    assert_allclose(values, np.sort(SPECTRUM, axis=None)[:6], rtol=0, atol=1e-9)
    assert abs(U.T @ U - np.eye(6)).max() < 1e-9
    residuals = grid.laplacian("combinatorial").tocsr() @ U - U * values
    assert np.linalg.norm(residuals, axis=0).max() < 2e-9 * SPECTRUM.max()


def test_frames(grid):
    x = signal(N)
    tight, wavelets = sg.FilterBank(grid, kernels.tight_frame(4, 8)), sg.Wavelets(grid)
    assert tight.frame_bounds == pytest.approx((1, 1), abs=1e-5)
    for bank in (tight, wavelets):
        C, (lower, upper) = bank(x), bank.frame_bounds
        assert lower <= np.sum(C**2) / np.sum(x**2) <= upper
        assert relative_error(bank.inverse(C), x) <= 1e-6


def test_norms():
    x, scale, shift = signal((N, 32), "f") + 10, *signal((2, 32), "f")
    running = {"statistics": np.ones((2, 32), "f"), "momentum": 0.1}
    found = nn.layers.batch_norm(x, scale, shift, **running)[0]
    assert abs(found - reference.normalize(x, scale, shift, axis=0)).max() < 1e-4
    found = nn.layers.layer_norm(x, scale, shift)[0]
    assert abs(found - reference.normalize(x, scale, shift)).max() < 1e-4


@pytest.mark.parametrize("norm", ["layer", "batch"])
def test_a_residual_gcn_its_rows_and_its_file(norm, grid, rng, tmp_path):
    y = np.arange(N) // (N // 2)
    X = signal((N, 4), "f") + y[:, None].astype("f")
    train, rows = rng.permutation(N)[:50_000], rng.integers(N, size=1000)
    clf = nn.NodeClassifier(nn.ResidualGCN(16, 2, norm=norm), max_epochs=20, learning_rate=0.03)
    on_nodes = nn.Transductive(clf, X, grid).fit(train, y[train])
    assert on_nodes.score(rows, y[rows]) > 0.9
    on_nodes.estimator_.save(tmp_path / "model.npz")
    whole = nn.load(tmp_path / "model.npz").predict_proba(X, grid)
    assert_allclose(on_nodes.predict_proba(rows), whole[rows], atol=1e-4)


def test_fifty_thousand_whole_graphs(rng):
    kinds = [make(n) for n in range(10, 30) for make in (sg.graphs.path, sg.graphs.ring)]
    degrees = [np.eye(3, dtype="f")[G.degrees.astype(int)] for G in kinds]
    drawn = rng.integers(len(kinds), size=50_000)
    features, graphs = [degrees[i] for i in drawn], [kinds[i] for i in drawn]
    clf = nn.GraphClassifier(nn.ResidualGCN(16, 2), pooling="max", width=16, max_epochs=1)
    found = clf.fit(features, drawn % 2, graphs).predict_proba(features, graphs)
    assert np.mean(found.argmax(axis=1) == drawn % 2) > 0.99
    assert_allclose(found, clf.predict_proba(degrees, kinds)[drawn], atol=1e-5)


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
def test_an_accelerated_model(name):
    torch, pyg, ours = require("torch"), require_pyg(), require("specgcn.torch")
    torch.manual_seed(0)
    x, ends = torch.randn(N, 8).double(), torch.randint(N, (2, 3 * N))
    model = getattr(pyg, name)(8, 8, 2).double()
    fast = ours.accelerate(copy.deepcopy(model))

    def outcome(module):
        output = module(x, ends)
        return output.detach(), torch.autograd.grad(output.sin().mean(), [*module.parameters()])

    torch.testing.assert_close(outcome(fast), outcome(model))
    assert set(ours.routes(fast).values()) == {"specgcn"}
