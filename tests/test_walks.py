"""PageRank and the effective resistance."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import awkward, directed, path, signal

import specgcn as sg
from specgcn import reference

GRAPHS = {"undirected": (awkward, False), "directed": (directed, True)}


@pytest.mark.parametrize(("build", "is_directed"), GRAPHS.values(), ids=GRAPHS)
@pytest.mark.parametrize("damping", [0, 0.3, 0.85, 0.999])
def test_pagerank_with_loops_dead_ends_and_isolated_nodes(build, is_directed, damping):
    A = sp.csr_array(build()).toarray()
    if is_directed:
        A[[7, 8]] = 0
    jumps = np.column_stack(
        [np.ones(len(A)), np.maximum(signal((len(A), 9)), 0), np.eye(len(A))[3]]
    )
    G, expected = sg.Graph(A, directed=is_directed), reference.pagerank(A, jumps, damping=damping)
    ranks = sg.pagerank(G, jumps, damping=damping)
    assert (abs(ranks - expected).max(axis=0) <= 1e-6 * expected.max(axis=0)).all()
    assert ranks.min() >= 0
    assert_allclose(ranks.sum(axis=0), 1, rtol=1e-13)
    assert_allclose(sg.pagerank(G, damping=damping, tol=1e-10), expected[:, 0], atol=1e-10)


def test_pagerank_is_that_of_networkx_and_keeps_labels():
    graph = nx.relabel_nodes(nx.gnp_random_graph(30, 0.06, 0, directed=True), "n{}".format)
    jumps = pd.Series(np.arange(30, dtype="f"), list(graph))[::-1]
    expected = nx.pagerank(graph, personalization=jumps.to_dict(), tol=1e-13, max_iter=1000)
    ranks = sg.pagerank(graph, jumps)
    assert ranks.dtype == "f"
    assert_allclose(ranks, pd.Series(expected)[jumps.index], atol=1e-6)


def test_pagerank_takes_a_dict_by_node():
    G, chances = nx.les_miserables_graph(), {"Cosette": 3, "Javert": 1}
    expected = nx.pagerank(G, personalization=chances, tol=1e-13)
    assert_allclose(sg.pagerank(G, chances), [expected[node] for node in G], atol=1e-6)


def test_resistance_of_all_pairs():
    G = sg.graphs.knn(signal((30, 2)), 6)
    sources, targets = np.indices((30, 30)).reshape(2, -1)
    expected = reference.resistance(G.adjacency().tocsr()).ravel()
    assert_allclose(sg.resistance(G, sources, targets), expected, rtol=1e-6, atol=1e-12)


def test_resistances_add_along_a_path_whatever_their_sizes():
    weights = 10.0 ** -np.random.default_rng(0).uniform(0, 12, 499)
    G = sg.Graph.from_edges(range(499), range(1, 500), weights, nodes=500)
    assert_allclose(sg.resistance(G, range(499), range(1, 500)), 1 / weights, rtol=1e-6)
    assert_allclose(sg.resistance(G, 0, range(1, 500)), np.cumsum(1 / weights), rtol=1e-6)


def test_resistance_names_nodes_by_their_labels():
    G = sg.Graph.from_edges([10, 20, 1], [20, 30, 0], [1, 2, 4])
    assert_allclose(sg.resistance(G, [10, 10, 0, 1], [30, 0, 1, 1]), [1.5, np.inf, 0.25, 0])
    assert sg.resistance(nx.path_graph(["ab", "c", "d"]), "ab", "d") == pytest.approx(2)
    assert sg.resistance(nx.grid_2d_graph(2, 2), (0, 0), (1, 1)) == pytest.approx(1)
    assert sg.resistance(G, [], []).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda G: sg.pagerank(G, damping=1), ValueError, "below 1"),
        (lambda G: sg.pagerank(G, [1, -1, 1]), ValueError, "negative"),
        (lambda G: sg.pagerank(G, [[1, 0]] * 3), ValueError, "number 1 is 0"),
        (lambda G: sg.pagerank(G, [1j, 1, 1]), TypeError, "real"),
        (lambda G: sg.pagerank(nx.DiGraph([(0, 1)]), damping=1 - 1e-9), ValueError, "steps"),
        (lambda G: sg.resistance(G, 0, 3), ValueError, "node 3"),
        (lambda G: sg.resistance(G, [0, 1], [0, 1, 2]), ValueError, "2 sources"),
        (lambda G: sg.resistance(G, 0.5, 1), TypeError, "node numbers"),
        (lambda G: sg.resistance(nx.path_graph("ab"), "a", "z"), ValueError, "'z'"),
        (lambda G: sg.resistance(nx.DiGraph([(0, 1)]), 0, 1), ValueError, "directed"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(sg.Graph(path(3)))
