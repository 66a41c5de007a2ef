"""NetworkX graphs as input, and NetworkX's own matrices as a second opinion."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import awkward, dense

import specgcn as sg

GRAPHS = {
    "karate": nx.karate_club_graph(),
    "text labels": nx.les_miserables_graph(),
    "tuple labels": nx.grid_2d_graph(3, 4),
    "mixed labels": nx.Graph([("1", 1), (1, (1,)), (frozenset([2]), "1")]),
    "loops and lone nodes": nx.from_scipy_sparse_array(awkward()),
    "parallel edges": nx.MultiGraph([(0, 1), (1, 0, {"weight": 2.5}), (1, 1), (1, 1), (2, 1)]),
    "subgraph view": nx.karate_club_graph().subgraph([33, 2, 8, 30, 16]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_matrices_agree(name):
    graph = GRAPHS[name]
    G = sg.Graph(graph)
    assert list(G.nodes) == list(graph)
    assert G.n_edges == nx.Graph(graph).number_of_edges()
    assert_array_equal(dense(G), nx.to_numpy_array(graph))
    combinatorial = nx.laplacian_matrix(graph).toarray()
    assert_allclose(dense(G.laplacian("combinatorial")), combinatorial, atol=1e-13)
    assert_allclose(
        dense(G.laplacian()), nx.normalized_laplacian_matrix(graph).toarray(), atol=1e-14
    )
    largest = nx.laplacian_spectrum(graph)[-1]
    assert sg.lambda_max(G.laplacian("combinatorial")) == pytest.approx(largest, rel=1e-6)


def test_rows_follow_insertion_order():
    graph = nx.Graph()
    graph.add_nodes_from([1, 2, 0])
    graph.add_edge(0, 1, weight=4)
    G = sg.Graph(graph)
    assert list(G.nodes) == [1, 2, 0]
    assert_array_equal(G.degrees, [4, 0, 4])


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
def test_direction_is_kept_or_refused(kind):
    graph = kind([(0, 1), (1, 2), (2, 0), (0, 1)])
    assert_array_equal(dense(sg.Graph(graph, directed=True)), nx.to_numpy_array(graph))
    with pytest.raises(ValueError, match="directed=True"):
        sg.Graph(graph)


def test_no_nodes_and_zero_weights():
    assert sg.Graph(nx.Graph()).n_nodes == 0
    assert sg.Graph(nx.Graph([(0, 1, {"weight": 0})])).n_edges == 0


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
@pytest.mark.parametrize(
    ("weight", "error"),
    [(-1, ValueError), (np.nan, ValueError), (np.inf, ValueError), ("3", TypeError)],
)
def test_a_bad_weight_names_its_edge(kind, weight, error):
    graph = kind([("a", "b"), ("b", "c", {"weight": 5}), ("b", "c", {"weight": weight})])
    with pytest.raises(error, match=r"\('b', 'c'\)"):
        sg.Graph(graph)
