"""Components, subgraphs, edge lists, the random walk and products."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import LARGE, P3, assert_close, awkward, dense, large, signal
from scipy.sparse.csgraph import connected_components

import specgcn as sg
from specgcn import reference

NAMED = sg.Graph.from_edges(["d", "a", "a"], ["e", "b", "c"], [4, 1, 2], nodes=list("fedcba"))


@st.composite
def graphs(draw):
    """An adjacency with loops, and maybe direction, weights and signs, and its graph."""
    n, directed = draw(st.integers(0, 9)), draw(st.booleans())
    weights = draw(st.sampled_from([[1], [1, 2.5], [1, -1, 0.5]]))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    A = rng.choice(weights, (n, n)) * (rng.random((n, n)) < 0.2)
    A = A if directed else np.triu(A) + np.triu(A, 1).T
    return A, sg.Graph(A, directed=directed, signed=-1 in weights)


def assert_same_graph(actual, expected):
    assert repr(actual) == repr(expected)
    assert_array_equal(actual.nodes, expected.nodes)
    assert_array_equal(dense(actual), dense(expected))


@given(graphs())
def test_the_parts_of_any_graph(case):
    A, G = case
    assert_array_equal(G.components(), reference.components(A))
    assert_close(dense(G.random_walk()), reference.random_walk(A))
    listed = A if G.directed else np.triu(A)
    assert_array_equal(G.edges(), [*listed.nonzero(), listed[listed != 0]])
    flags = {"directed": G.directed, "signed": G.signed}
    assert_same_graph(sg.Graph.from_edges(*G.edges(), G.nodes, **flags), G)
    assert_same_graph(sg.Graph(G.to_networkx(), **flags), G)
    rows = np.random.default_rng(0).permutation(len(A))[:5]
    part = pickle.loads(pickle.dumps(G.subgraph(rows)))
    assert_same_graph(part, sg.Graph(pd.DataFrame(A[rows][:, rows], rows, rows), **flags))


@pytest.mark.parametrize("name", LARGE)
def test_the_parts_of_a_graph_that_threads_share(name):
    A = large(name, weighted=True)
    G, rows = sg.Graph(A), np.random.default_rng(0).permutation(A.shape[0])[:15_000]
    for chosen in rows, np.sort(rows):
        part = G.subgraph(chosen)
        assert (part.adjacency().tocsr() != A[chosen][:, chosen]).nnz == 0
        assert part.adjacency().tocsr().has_canonical_format
    count, theirs = connected_components(A[chosen][:, chosen])
    assert len(set(zip(part.components(), theirs, strict=True))) == count
    assert_array_equal(np.bincount(part.components()), np.sort(np.bincount(theirs))[::-1])
    upper = sp.triu(A, format="csr").tocoo()
    assert_array_equal(G.edges(), [*upper.coords, upper.data])


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (NAMED.components() == 0, "cba"),
        ([False, False, False, True, True, True], "cba"),
        (pl.Series([False] * 3 + [True] * 3), "cba"),
        (pd.Series([True] * 3 + [False] * 3, list("abcdef")), "cba"),
        (pd.Series([True] * 3 + [False] * 3, list("abcdef"), "boolean"), "cba"),
        ({"a", "b", "c"}, "cba"),
        (["a", "c", "b"], "acb"),
        (iter("acb"), "acb"),
        (np.array(["a", "c", "b"]), "acb"),
        (pd.Index(["a", "c", "b"]), "acb"),
        (pl.Series(["a", "c", "b"]), "acb"),
        (nx.path_graph("acb").nodes, "acb"),
    ],
)
def test_a_subgraph_by_mask_or_by_labels(nodes, expected):
    part = NAMED.subgraph(nodes)
    assert part.nodes.tolist() == list(expected)
    assert dict(zip(part.nodes, part.degrees, strict=True)) == {"a": 3, "b": 1, "c": 2}


@pytest.mark.parametrize("convert", [list, np.array, pd.Index, lambda x: np.array(x, float)])
def test_integers_are_labels_on_a_graph_that_has_them(convert):
    G = sg.Graph.from_edges([7, 0], [0, 2], [5, 6], nodes=[7, 2, 0])
    assert_array_equal(G.subgraph(convert([2, 0])).edges(), [[2], [0], [6]])
    for foreign in -1, 1, 8:
        with pytest.raises(ValueError, match=f"label {foreign}"):
            G.subgraph(convert([2, foreign]))


@pytest.mark.parametrize(
    ("G", "nodes", "error", "message"),
    [
        (NAMED, ["a", "z"], ValueError, "label 'z'"),
        (NAMED, [0, 1], ValueError, "label 0"),
        (NAMED, ["a", "b", "a"], ValueError, "repeats the node 'a'"),
        (NAMED, "a", TypeError, "a mask or a sequence"),
        (NAMED, [True, False], ValueError, r"shape \(6,\)"),
        (NAMED, pd.Series(True, list("abcdez")), ValueError, "label 'z'"),
        (sg.Graph(P3), [1, 0, 1], ValueError, r"astype\(bool\)"),
        (sg.Graph(P3), [-1], ValueError, "node -1"),
        (sg.Graph(P3), [0.5], TypeError, "node numbers"),
        (sg.Graph(P3), np.ma.array([0, 1], mask=[0, 1]), ValueError, "masked"),
    ],
)
def test_a_bad_choice_of_nodes(G, nodes, error, message):
    with pytest.raises(error, match=message):
        G.subgraph(nodes)


def test_an_unreached_component_names_the_call_that_removes_it():
    y = pd.Series({"a": 1, "b": np.nan, "c": 3, "d": np.nan, "e": np.nan, "f": np.nan})
    with pytest.raises(ValueError, match=r"G\.subgraph\(G\.components\(\) == 0\)"):
        sg.interpolate(NAMED, y)
    part = NAMED.subgraph(NAMED.components() == 0)
    assert_allclose(sg.interpolate(part, y[part.nodes])["b"], 1, atol=1e-5)


def test_dates_stay_dates():
    days = pd.date_range("2020-01-01", periods=3, unit="ns")
    G = sg.Graph.from_edges(days[:-1], days[1:])
    assert_array_equal(pd.to_datetime(list(G.to_networkx())), days)
    assert_array_equal(G.subgraph([days[2], days[1]]).edges()[0], days[2:])
    assert G.subgraph(days.date[1:].tolist()).n_edges == 1
    frame = pd.DataFrame(signal((6, 3)), NAMED.nodes, days)
    product = sg.graphs.product(NAMED, G)
    smooth = sg.heat(product, frame.iloc[::-1, ::-1].stack(), 1).unstack().loc[frame.index, days]
    assert_close(smooth.to_numpy().ravel(), sg.heat(product, frame.to_numpy().ravel(), 1))


def test_networkx_weights_by_another_name():
    network = nx.Graph([(0, 1, {"flow": 3, "weight": 9}), (1, 2, {"weight": "heavy"})])
    assert_array_equal(sg.Graph(network, weight="flow").edges()[2], [3, 1])
    assert_array_equal(sg.Graph(network, weight=None).edges()[2], [1, 1])
    with pytest.raises(ValueError, match="attribute 'flows'; they have 'flow', 'weight'"):
        sg.Graph(network, weight="flows")
    with pytest.raises(TypeError, match="a matrix has none"):
        sg.Graph(P3, weight="flow")


def test_the_random_walk_in_spectral_calls():
    A, x = awkward(), signal(67)
    expected = x + 2 * reference.random_walk(A) @ x
    assert_allclose(sg.Filter(sg.Graph(A).random_walk(), lambda v: 1 + 2 * v) @ x, expected, 1e-5)
    with pytest.raises(ValueError, match="symmetric or Hermitian"):
        sg.lambda_max(sg.Graph(A, directed=True).random_walk())
    with pytest.raises(ValueError, match="before it is divided"):
        sg.Operator(sg.Graph(A).laplacian("rw"), mass=np.ones(67))


@given(graphs(), graphs())
def test_the_product_of_any_two_graphs(first, second):
    (A, G), (B, H) = first, second
    flags = {"directed": G.directed or H.directed, "signed": G.signed or H.signed}
    assert_same_graph(sg.graphs.product(G, H), sg.Graph(reference.product(A, B), **flags))


def test_a_product_of_paths_is_a_grid():
    product = sg.graphs.product(sg.graphs.path(300), sg.graphs.path(200))
    assert (product.adjacency().tocsr() != sg.graphs.grid(300, 200).adjacency().tocsr()).nnz == 0


@pytest.mark.parametrize(("G", "message"), [(sg.graphs.path(50_000), "2147483647"), (None, "GB")])
def test_a_product_that_is_too_large(G, message):
    G = G or sg.graphs.radius(np.arange(40_000), 20)
    with pytest.raises(ValueError, match=message):
        sg.graphs.product(G, G)
