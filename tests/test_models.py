"""Every model: its gradient, its formula, and what it does with graphs."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse as sp
from learners import NODE_MODELS, SIGNAL_MODELS, Pass, needs_laplacian
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_close, awkward, dense, directed, large, path, signal, star
from scipy.special import softmax

import specgcn as sg
from specgcn import _core, nn, reference
from specgcn.nn.models import _ranking as ranking
from specgcn.nn.models import stgcn
from specgcn.nn.models._ranking import ranked_neighbours
from specgcn.nn.sparse import SparseRows

N = 40
GRAPHS = {"weighted": sg.Graph(awkward(True, N)), "directed": sg.Graph(directed(), directed=True)}
A, X = dense(GRAPHS["weighted"]), signal((N, 6))
P = reference.renormalized_adjacency(A)
SIGNALS = signal((5, N, 6, 2))


def relu(x):
    return np.maximum(x, 0)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("model", [*NODE_MODELS, *SIGNAL_MODELS], ids=str)
def test_the_gradient_is_the_derivative(model, graph):
    if graph == "directed" and needs_laplacian(model):
        with pytest.raises(ValueError, match="MagNet"):
            Pass(model, SIGNALS if model.on_signals else X, GRAPHS[graph])
        return
    for features in [SIGNALS] if model.on_signals else [X, SparseRows.of(sp.csr_array(relu(X)))]:
        run = Pass(model, features, GRAPHS[graph], rows=np.array([0, 2, 3, 4]))
        cotangent = signal(run.scores(seed=1).shape)
        gradients = run.gradients(cotangent, seed=1)
        assert set(gradients) == run.trained
        for name, gradient in gradients.items():
            step = 1e-7 * signal(gradient.shape, seed=5)
            ahead, behind = (
                run.scores(1, {name: run.weights[name] + sign * step}) for sign in (1, -1)
            )
            assert_allclose(
                np.vdot(gradient, step), np.vdot(cotangent, ahead - behind) / 2, 1e-5, 1e-13
            )


@pytest.mark.parametrize(
    "rule",
    ["renormalized", "chebyshev", "first_order", "single_parameter", "first_order_term", "none"],
)
def test_gcn_follows_each_rule(rule):
    S, eye, L = reference.normalized_adjacency(A), np.eye(N), GRAPHS["weighted"].laplacian()
    matrices = {
        "renormalized": [P],
        "chebyshev": reference.chebyshev_basis(dense(L), eye, 2, lambda_max=sg.lambda_max(L)),
        "first_order": [eye, S],
        "single_parameter": [eye + S],
        "first_order_term": [S],
        "none": [eye],
    }[rule]
    run, H = Pass(nn.GCN(layers=3, propagation=rule), X, GRAPHS["weighted"]), X
    for i in range(3):
        H = reference.graph_convolution(matrices, relu(H) if i else H, run.weights[f"layer{i}"])
        H += run.weights[f"layer{i}.bias"]
    assert_close(run.scores(), H)


def test_sgc_appnp_gcnii_and_chebnetii_are_their_formulas():
    run = Pass(nn.SGC(), X, GRAPHS["weighted"])
    assert_close(run.scores(), run.linear("linear", P @ P @ X))

    run = Pass(nn.APPNP(), X, GRAPHS["weighted"])
    Z = H = run.linear("output", relu(run.linear("hidden", X)))
    for _ in range(10):
        Z = 0.9 * P @ Z + 0.1 * H
    assert_close(run.scores(), Z)

    run = Pass(nn.GCNII(layers=3), X, GRAPHS["weighted"])
    H = first = relu(run.linear("input", X))
    for i in range(3):
        b = np.log(0.5 / (i + 1) + 1)
        H = relu(
            (0.9 * P @ H + 0.1 * first) @ ((1 - b) * np.eye(64) + b * run.weights[f"layer{i}"])
        )
    assert_close(run.scores(), run.linear("output", H))

    run = Pass(nn.ChebNetII(), X, GRAPHS["weighted"])
    nodes = 1 - np.cos((np.arange(11) + 0.5) * np.pi / 11)
    kernel = np.polynomial.Chebyshev.fit(nodes, relu(run.weights["filter"]), 10)
    H = run.linear("output", relu(run.linear("hidden", X)))
    assert_close(
        run.scores(), reference.spectral_filter(reference.laplacian(A), H, kernel), ulps=1e4
    )
    assert_close(run.model.filter(run.weights, GRAPHS["weighted"]) @ H, run.scores(), ulps=1e4)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("norm", ["layer", "batch"])
def test_residual_gcn_is_its_formula(norm, graph):
    run = Pass(nn.ResidualGCN(5, 2, dropout=0, norm=norm), X, GRAPHS[graph])
    P = reference.renormalized_adjacency(dense(GRAPHS[graph]))

    def rectified(name, H):
        affine = run.weights[f"{name}.scale"], run.weights[f"{name}.shift"]
        return relu(reference.normalize(H, *affine, axis=int(norm == "layer")))

    H = rectified("input", run.linear("input", X))
    for name in ("layer0", "layer1"):
        (V, W), bias = run.weights[name], run.weights.get(f"{name}.bias", 0)
        H = H + rectified(name, H @ V + P @ H @ W + bias)
    assert_close(run.scores(seed=1), run.linear("output", H), ulps=1e3)


def test_magnet_is_its_complex_formula():
    run, H = Pass(nn.MagNet(q=0.15), X, GRAPHS["directed"]), (1 + 1j) * X
    terms = reference.chebyshev_basis(reference.magnetic_laplacian(directed(), 0.15), np.eye(N), 1)
    for i in range(2):
        H = reference.graph_convolution(terms, H, run.weights[f"layer{i}"])
        H += (1 + 1j) * run.weights[f"layer{i}.bias"]
        H *= H.real >= 0
    assert_close(run.scores(), run.linear("output", np.hstack([H.real, H.imag])))


@pytest.mark.parametrize("aggregator", ["mean", "max"])
def test_graphsage_is_its_formula_and_a_full_sample_changes_nothing(aggregator):
    model = nn.GraphSAGE(8, (N, N), aggregator, 5)
    run, H, A = Pass(model, X, GRAPHS["directed"]), X, directed()
    for i in range(2):
        if aggregator == "mean":
            others = A / np.maximum(A.sum(axis=1), 1e-9)[:, None] @ H
        else:
            others = reference.max_pool(A, relu(run.linear(f"layer{i}.pool", H)))
        assert not others[3].any()
        H = relu(run.linear(f"layer{i}.own", H) + others @ run.weights[f"layer{i}.neighbours"][0])
        H /= np.maximum(np.linalg.norm(H, axis=1), 1e-12)[:, None]
    assert_close(run.scores(), run.linear("output", H))
    assert_close(run.scores(seed=1), run.scores())


def test_a_subclass_keeps_the_checks_of_its_fields():
    @dataclass(frozen=True)
    class Wider(nn.GAT):
        dropout: float = 0.1

    with pytest.raises(ValueError, match="dropout must be below 1"):
        Wider(dropout=1)


def test_gat_attends_to_a_lone_node_itself():
    run = Pass(nn.GAT(layers=1, output_heads=2), X, GRAPHS["directed"])
    own = (X[3] @ run.weights["layer0"]).reshape(3, 2).mean(axis=1)
    assert_allclose(run.scores()[3], own + run.weights["layer0.bias"])


def test_gat_drops_the_features_that_it_averages():
    lone = sg.Graph(sp.csr_array((2000, 2000)))
    scores = Pass(nn.GAT(layers=1, dropout=0.5), np.ones((2000, 30)), lone)
    kept = scores.scores(seed=1) != scores.weights["layer0.bias"]
    assert abs(kept.mean() - 1 / 4) < 0.03
    assert abs(kept.all(axis=1).mean() - 1 / 16) < 0.03


def test_sampling_is_uniform_distinct_and_seeded():
    matrix, counts = sg.Graph(star(20)).matrix, np.zeros(21)
    for seed in range(2000):
        nodes = _core.sample_neighbours(matrix, np.array([0]), 5, seed)[1]
        assert len(set(nodes)) == 6
        counts[nodes] += 1
    assert abs(counts[1:] / 500 - 1).max() < 0.15
    assert_array_equal(_core.sample_neighbours(matrix, np.array([0]), 5, 1999)[1], nodes)


@pytest.mark.parametrize("model", [model for model in NODE_MODELS if model.depth], ids=str)
def test_leaving_out_the_nodes_beyond_reach_is_exact(model):
    graph, rows = sg.Graph(large("cloud", True)[:3000, :3000]), np.array([5, 900, 2000])
    features = signal((3000, 4))
    part, whole = Pass(model, features, graph, rows), Pass(model, features, graph)
    assert model.batch(*part.prepared, rows, None)[0].shape[0] < 2000
    assert_close(part.scores(), whole.scores()[rows], ulps=1e3)


@pytest.mark.parametrize("basis", ["chebyshev", "monomial"])
@pytest.mark.parametrize("degree", [1, 24], ids=["by recurrence", "on the spectrum"])
def test_chebnet_is_its_formula(basis, degree):
    model = nn.ChebNet(filters=(9, 8), degree=degree, pooling=2, hidden=4, basis=basis)
    run, H, adjacency = (
        Pass(model, SIGNALS, GRAPHS["weighted"]),
        SIGNALS.reshape(5, N, 12).swapaxes(0, 1),
        A,
    )
    for i in range(2):
        L, eye = reference.laplacian(adjacency), np.eye(len(adjacency))
        terms = (
            reference.chebyshev_basis(L, eye, degree)
            if basis == "chebyshev"
            else reference.propagate(L / 2, eye, range(degree + 1))
        )
        H = reference.graph_convolution(terms, H, run.weights[f"filters{i}"])
        clusters = sg.coarsen(adjacency, 1).clusters
        members = clusters == np.arange(clusters.max() + 1)[:, None]
        H = reference.max_pool(members, relu(H + run.weights[f"filters{i}.bias"]))
        adjacency = members @ adjacency @ members.T
        np.fill_diagonal(adjacency, 0)
    H = relu(run.linear("dense0", H.swapaxes(0, 1).reshape(5, -1)))
    assert_close(run.scores(), run.linear("dense1", H), ulps=1e4)


def test_a_spline_filter_is_a_smooth_function_of_the_eigenvalue():
    run = Pass(nn.SpectralCNN(filters=1, control_points=4), SIGNALS[:, :, 0, 0], GRAPHS["weighted"])
    L, (a, b, c, d) = reference.laplacian(A), run.weights["filters0"].ravel()

    def bezier(values):
        t = values / values.max()
        return a * (1 - t) ** 3 + 3 * b * t * (1 - t) ** 2 + 3 * c * t**2 * (1 - t) + d * t**3

    H = relu(
        reference.spectral_filter(L, SIGNALS[:, :, 0, 0].T, bezier).T + run.weights["filters0.bias"]
    )
    assert_close(run.scores(), run.linear("dense0", H), ulps=1e4)


@pytest.mark.parametrize("steps", [1, 3])
def test_neighbours_are_ranked_by_their_visits(steps):
    walk = directed() / np.maximum(directed().sum(axis=1), 1e-9)[:, None]
    visits = reference.polynomial_filter(walk, np.eye(N), np.ones(steps + 1))
    picked = np.array(
        [
            (matrix * visits).sum(axis=1)
            for matrix in ranked_neighbours(GRAPHS["directed"], 7, steps)
        ]
    )
    assert_allclose(picked.T, -np.sort(-visits)[:, :7], atol=1e-12)


@pytest.mark.parametrize("steps", [1, 2, 4])
@pytest.mark.parametrize("name", ["star", "directed", "weighted", "unweighted"])
def test_hubs_and_blocks_change_no_rank(name, steps, monkeypatch):
    graph = (GRAPHS | {"star": sg.Graph(star(30)), "unweighted": sg.Graph(awkward(False))})[name]
    expected = ranked_neighbours(graph, 5, steps)
    monkeypatch.setattr(ranking, "_HUB_DEGREE", 5)
    monkeypatch.setattr(ranking, "_BLOCK_ENTRIES", 400)
    for found, matrix in zip(ranked_neighbours(graph, 5, steps), expected, strict=True):
        assert_array_equal(found.toarray(), matrix.toarray())


def test_walks_through_a_hub_take_linear_work(monkeypatch):
    wheel, best, listed = star(5000) + sp.block_diag([[[0]], path(5000)]), ranking._best, []
    monkeypatch.setattr(
        ranking, "_best", lambda visits, count: listed.append(visits.nnz) or best(visits, count)
    )
    assert ranked_neighbours(sg.Graph(wheel), 6, 3)[5].nnz == 5001
    assert sum(listed) < 30 * 5000


def test_the_center_of_a_large_graph_takes_few_searches_and_is_kept(monkeypatch):
    dijkstra, searches, constants = stgcn.dijkstra, [], {}
    monkeypatch.setattr(
        stgcn, "dijkstra", lambda *args, **options: searches.append(1) or dijkstra(*args, **options)
    )
    for _ in range(2):
        nn.STGCN().prepare(np.zeros((1, 2001, 1)), sg.graphs.path(2001), constants)
    assert len(searches) < 600
    assert constants["center"] == 1000


def test_the_three_partitions_of_a_path():
    def subsets(strategy):
        return [
            part.toarray() > 0 for part in nn.STGCN(strategy=strategy).subsets(sg.graphs.path(3))
        ]

    eye, inward = np.eye(3), np.array([[0, 1, 0], [0, 0, 0], [0, 1, 0]])
    assert_array_equal(subsets("uniform"), [eye + inward + inward.T])
    assert_array_equal(subsets("distance"), [eye, inward + inward.T])
    assert_array_equal(subsets("spatial"), [eye, inward, inward.T])


@pytest.mark.parametrize("residual", [True, False])
def test_stgcn_is_its_formula(residual):
    model = nn.STGCN(channels=(3, 4, 4), kernel=3, residual=residual)
    run, subsets = Pass(model, SIGNALS, GRAPHS["weighted"]), model.subsets(GRAPHS["weighted"])
    mean, variance = run.weights["input.statistics"][:, :, None]
    H = (SIGNALS - mean) / np.sqrt(variance + 1e-5) * run.weights["input.scale"][:, None]
    H += run.weights["input.shift"][:, None]

    def finish(name, H):
        if not residual:
            return H + run.weights[f"{name}.bias"]
        mean, variance = run.weights[f"{name}.statistics"]
        H = (H - mean) / np.sqrt(variance + 1e-5)
        return H * run.weights[f"{name}.scale"] + run.weights[f"{name}.shift"]

    for i in range(3):
        masked, frames, skip = sp.vstack(subsets, format="csr"), H.shape[2], H[:, :, ::2]
        masked.data *= run.weights[f"block{i}.mask"]
        H = np.einsum(
            "kvw,swtc,kco->svto",
            masked.toarray().reshape(3, N, N),
            H,
            run.weights[f"block{i}.space"],
        )
        H = np.pad(relu(finish(f"block{i}.space", H)), [(0, 0), (0, 0), (1, 1), (0, 0)])
        H = sum(H[:, :, k : k + frames] @ run.weights[f"block{i}.time"][k] for k in range(3))
        H = finish(f"block{i}.time", H[:, :, :: 2 if i else 1])
        if residual and i:
            H += finish("block1.skip", skip @ run.weights["block1.skip"][0]) if i == 1 else skip
        H = relu(H)
    assert_close(run.scores(), run.linear("output", H.mean(axis=(1, 2))))


def test_graclus_pairs_by_normalised_weight_and_keeps_degrees():
    assert sg.coarsen(sg.Graph.from_edges([0, 0, 2], [1, 2, 3], [2, 3, 9]), 1).parents[
        0
    ].tolist() == [0, 0, 1, 1]
    graphs, parents = sg.coarsen(large("cloud", True), 3)
    for fine, coarse, clusters in zip(graphs, graphs[1:], parents, strict=False):
        assert_allclose(coarse.degrees, np.bincount(clusters, fine.degrees))
        sizes, edges = np.bincount(clusters), sp.triu(fine.adjacency().tocsr(), 1)
        assert set(sizes) == {1, 2}
        assert np.sum(clusters[edges.row] == clusters[edges.col]) == np.sum(sizes == 2)
        assert (sizes[clusters[edges.row]] + sizes[clusters[edges.col]] > 2).all()
    assert sg.coarsen(np.zeros((0, 0)), 2).graphs[-1].n_nodes == 0


def test_the_correlation_graph():
    table = signal((50, 9)) @ signal((9, 9), seed=1)
    strengths = abs(np.corrcoef(table.T)) - np.eye(9)
    chosen = strengths >= np.sort(strengths)[:, -3, None]
    graph = sg.graphs.correlation(np.column_stack([table, np.full(50, 0.1)]), 3)
    assert_allclose(dense(graph), np.pad(strengths * (chosen | chosen.T), (0, 1)), atol=1e-12)


def test_cross_entropy_and_its_gradient(isa):
    logits, rows, labels = 30 * signal((700, 5)), np.arange(0, 700, 2), np.arange(350) % 5
    loss, right, gradient = _core.cross_entropy(logits, rows, labels, True)
    expected = np.zeros_like(logits)
    expected[rows] = (softmax(logits[rows], axis=1) - np.eye(5)[labels]) / 350
    assert_allclose(loss, -np.log(softmax(logits, axis=1)[rows, labels]).sum())
    assert right == np.sum(logits[rows].argmax(axis=1) == labels)
    assert_close(gradient, expected)
