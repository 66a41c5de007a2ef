"""Labels travel: a Series or frame is matched to a labelled graph by its index, in every call."""

import copy
import pickle

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_same_bits, awkward, dense, signal

import specgcn as sg
from specgcn import kernels

N = 67
NAMES = np.array([f"n{i:02}" for i in range(N)], object)
ENTRIES = awkward().tocoo()
G = sg.Graph.from_edges(NAMES[ENTRIES.row], NAMES[ENTRIES.col], ENTRIES.data, nodes=NAMES)
PLAIN = sg.Graph(awkward())
SHUFFLE = np.random.default_rng(0).permutation(N)
X = signal((N, 3))
FRAME = pd.DataFrame(X, NAMES, ["u", "v", "w"]).iloc[SHUFFLE]

SAME_SHAPE = {
    "product": lambda G, x: G.laplacian("rw") @ x,
    "transpose": lambda G, x: G.laplacian("rw").T @ x,
    "magnetic": lambda G, x: G.magnetic_laplacian() @ x,
    "multiple": lambda G, x: (2 * G.adjacency() / 3) @ x,
    "sum": lambda G, x: (G.adjacency() - G.laplacian() ** 2).T @ x,
    "gram": lambda G, x: G.gradient().T @ G.gradient() @ x,
    "matmat": lambda G, x: getattr(G.laplacian("rw"), "matvec" if x.ndim == 1 else "rmatmat")(x),
    "copy": lambda G, x: sg.Operator(G.adjacency()) @ x,
    "graph of an operator": lambda G, x: sg.heat(sg.Graph(G.adjacency()), x, 1),
    "pickled operator": lambda G, x: pickle.loads(pickle.dumps(G.laplacian())) @ x,
    "pickled filter": lambda G, x: pickle.loads(pickle.dumps(sg.Filter(G, np.cos))).H @ x,
    "filter": lambda G, x: sg.Filter(G, kernels.heat(1)) @ x,
    "two filters": lambda G, x: sg.Filter(G, np.cos) @ sg.Filter(G, np.sin) @ x,
    "heat": lambda G, x: sg.heat(G, x, 1),
    "denoise": lambda G, x: sg.denoise(G, x, 2),
    "chebyshev": lambda G, x: sg.chebyshev_filter(G.laplacian(), x, [1, 2, 3]),
    "polynomial": lambda G, x: sg.polynomial_filter(G.adjacency(), x, [1, 2, 3]),
    "propagate": lambda G, x: sg.propagate(G.renormalized_adjacency(), x, 2),
    "fourier": lambda G, x: sg.FourierBasis(G).filter(x, np.cos),
    "convolve": lambda G, x: sg.FourierBasis(G).convolve(x, x),
    "there and back": lambda G, x: (W := sg.Wavelets(G)).inverse(W.transform(x)),
    "thresholded": lambda G, x: (W := sg.Wavelets(G)).inverse(
        np.where(abs(C := W.transform(x)) > 0.1, C.copy(), 0) * 2
    ),
    "adjoint of a list": lambda G, x: sg.FilterBank(G, [np.sin, np.cos]).adjoint([x, 2 * x]),
    "one of a stack": lambda G, x: sg.heat(G, sg.heat(G, x, [1, 2])[1], 1),
}
STACKED = {
    "heat": lambda G, x: sg.heat(G, x, [1, 2]),
    "bank": lambda G, x: sg.FilterBank(G, [np.sin, np.cos])(x),
    "basis": lambda G, x: sg.chebyshev_basis(G.laplacian(), x, 2),
    "coefficients": lambda G, x: sg.chebyshev_filter(G.laplacian(), x, np.eye(3)),
    "hops": lambda G, x: sg.propagate(G.adjacency(), x, [0, 2]),
}
NO_NODES = {
    "energy": sg.dirichlet_energy,
    "transform": lambda G, x: sg.FourierBasis(G).transform(x),
    "gradient": lambda G, x: G.gradient() @ x,
}
EVERY_CALL = {
    f"{name} {i}": call
    for i, calls in enumerate([SAME_SHAPE, STACKED, NO_NODES])
    for name, call in calls.items()
}


def test_heat_starts_at_the_label():
    graph = sg.Graph.from_edges(["b", "c"], ["c", "a"])
    spread = sg.heat(graph.laplacian("combinatorial"), pd.Series({"b": 1, "c": 0, "a": 0}), 0.1)
    assert spread.index.tolist() == ["b", "c", "a"]
    assert spread["b"] > spread["c"] > spread["a"]


@pytest.mark.parametrize("name", SAME_SHAPE)
def test_a_table_comes_back_as_it_went_in(name):
    call = SAME_SHAPE[name]
    for table, array in ((FRAME, X), (FRAME["v"], X[:, 1])):
        result = call(G, table)
        assert type(result) is type(table)
        assert result.index.equals(table.index)
        assert result.name == "v" if table.ndim == 1 else result.columns.equals(table.columns)
        assert_allclose(result.loc[NAMES], call(PLAIN, array), atol=1e-12)


@pytest.mark.parametrize("name", STACKED)
def test_a_stack_has_the_callers_rows(name):
    assert_array_equal(STACKED[name](G, FRAME), STACKED[name](PLAIN, X)[:, SHUFFLE])


@pytest.mark.parametrize("name", NO_NODES)
def test_results_that_have_no_nodes(name):
    assert_same_bits(NO_NODES[name](G, FRAME), NO_NODES[name](PLAIN, X))


@pytest.mark.parametrize("name", EVERY_CALL)
def test_labels_that_do_not_match_are_named(name):
    wrong = {
        "'stranger'": FRAME.rename({"n05": "stranger"}),
        "missing the label 'n05'": FRAME.drop("n05"),
        "repeats the label 'n06'": FRAME.rename({"n05": "n06"}),
    }
    for message, table in wrong.items():
        with pytest.raises(ValueError, match=message):
            EVERY_CALL[name](G, table)


def test_rows_are_rows_where_there_is_nothing_to_match():
    expected = sg.heat(PLAIN, X, 1)
    assert_same_bits(sg.heat(G, pl.DataFrame(X), 1), expected)
    assert_array_equal(sg.heat(G, pd.DataFrame(X), 1), expected)
    counted = sg.Graph.from_edges(ENTRIES.row, ENTRIES.col, ENTRIES.data, nodes=N)
    for graph in (PLAIN, counted):
        assert graph.nodes.tolist() == list(range(N))
        assert_array_equal(sg.heat(graph, pd.DataFrame(X, SHUFFLE), 1), expected)


@pytest.mark.parametrize(
    "labels",
    [
        [2, 0, 1],
        [10, 30, 20],
        [(0, 1), (0, 0), (1, 0)],
        pd.date_range("2020", periods=3),
        [1, "a", 2.5],
    ],
    ids=str,
)
def test_labels_of_any_type(labels):
    graph = sg.Graph(nx.path_graph(labels))
    x = pd.Series([1.0, 2, 4], labels).iloc[[2, 0, 1]]
    assert (graph.adjacency() @ x).tolist() == [2, 2, 5]
    filled = sg.interpolate(graph, x, known=x.index[:2])
    assert_allclose(filled, [4, 1, 2.5])


def test_a_default_index_that_could_be_labels_has_two_readings():
    graph, x = sg.Graph(nx.path_graph([1, 2, 0])), pd.Series([1.0, 0, 0])
    with pytest.raises(ValueError, match=r"rows or labels.*to_numpy.*rename_axis"):
        sg.heat(graph, x, 1)
    assert (graph.adjacency() @ x.rename_axis("node")).tolist() == [0, 0, 1]


EDITS = {
    "list": lambda C: [C[0], *(np.where(abs(band) > 0.1, band, 0) for band in C[1:])],
    "list with arrays": lambda C: [C[0], np.zeros(C[1].shape), np.array(C[2]), *C[3:]],
    "methods": lambda C: (C + 0j).real.astype("f").round(2),
    "keys": lambda C: C[...][:, :][[4, 3, 2, 1, 0]][None][0, ..., 1],
    "stack": lambda C: np.stack(list(C)),
    "concatenate": lambda C: np.concatenate([C[:1], np.zeros_like(C[1:])]),
    "functions": lambda C: np.nan_to_num(np.clip(C, -1, 1)),
    "copies": lambda C: pickle.loads(pickle.dumps(copy.deepcopy(copy.copy(C)))),
}


@pytest.mark.parametrize("name", EDITS)
def test_edited_coefficients_keep_their_order(name):
    W, edit = sg.Wavelets(G), EDITS[name]
    assert_allclose(W.inverse(edit(W.transform(FRAME))), W.inverse(edit(W.transform(X)))[SHUFFLE])


def test_a_stack_forgets_its_order_once_the_nodes_have_moved():
    C = sg.heat(G, FRAME, [1, 2])
    for moved in (C[:, np.argsort(SHUFFLE)], C[:, ::-1], C[:, 1:], C[:, 0], C[0][SHUFFLE]):
        assert type(moved) is np.ndarray
    with pytest.raises(ValueError, match="different orders"):
        C - sg.heat(G, FRAME[::-1], [1, 2])


def test_a_spectrum_comes_back_as_its_table():
    basis = sg.FourierBasis(G)
    pd.testing.assert_frame_equal(basis.inverse(2 * basis.transform(FRAME)), 2 * FRAME)


def test_part_of_a_default_index_is_rows_or_has_two_readings():
    y = pd.Series([5.0, 10, 20, 30])
    chosen, by_row, by_label = y.index[[1, 3]], [10, 10, 20, 30], [5, 12.5, 20, 20]
    assert_allclose(sg.interpolate(sg.Graph(nx.path_graph("abcd")), y, chosen), by_row)
    from_one = sg.Graph(nx.path_graph([1, 2, 3, 4]))
    with pytest.raises(ValueError, match="rows or the graph's labels"):
        sg.interpolate(from_one, y, chosen)
    assert_allclose(sg.interpolate(from_one, y, chosen.to_numpy()), by_row)
    assert_allclose(sg.interpolate(from_one, y, chosen.rename("node")), by_label)
    with pytest.raises(ValueError, match="missing value"):
        sg.interpolate(from_one, y, pd.Series([True, None, False, True], dtype="boolean"))


def test_the_columns_of_an_edge_table_are_in_one_order():
    edges = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "weight": [2, 1]})
    with pytest.raises(ValueError, match="weights has the index of sources in another order"):
        sg.Graph.from_edges(edges["from"], edges["to"], edges["weight"].sort_values())


def test_concatenated_points_have_no_labels():
    points = pd.concat([pd.DataFrame(X[:30]), pd.DataFrame(X[30:])])
    assert sg.graphs.knn(points, 3).nodes.tolist() == list(range(N))
    with pytest.raises(ValueError, match="repeats the label 0"):
        sg.graphs.knn(points.rename_axis("id"), 3)


def test_a_gap_is_named_by_its_label():
    with pytest.raises(ValueError, match=r"X\['n07', 'v'\] is nan"):
        sg.heat(G, FRAME.mask(X[7, 1] == FRAME), 1)


def test_operators_of_differently_ordered_graphs_do_not_combine():
    other = sg.Graph.from_edges(NAMES[1:], NAMES[:-1], nodes=NAMES[::-1])
    with pytest.raises(ValueError, match="another order"):
        G.laplacian() + other.laplacian()


def test_known_nodes_as_masks_rows_and_labels():
    is_known = signal(N) > 0
    is_known[[0, 5, N // 2, N - 1]] = True
    expected = sg.interpolate(PLAIN, X, is_known)
    gaps, by_label = FRAME.where(is_known[SHUFFLE, None].repeat(3, 1)), pd.Series(is_known, NAMES)
    forms = (
        by_label,
        by_label.astype("boolean").iloc[::-1],
        is_known[SHUFFLE],
        np.flatnonzero(is_known[SHUFFLE]),
        NAMES[is_known].tolist(),
        set(NAMES[is_known]),
        pd.Index(NAMES[is_known]),
        pd.Series(NAMES[is_known]),
    )
    for known in forms:
        assert_array_equal(sg.interpolate(G, gaps, known).loc[NAMES], expected)
    assert_array_equal(sg.interpolate(G, X, by_label.iloc[::-1]), expected)
    with pytest.raises(ValueError, match="'n99'"):
        sg.interpolate(G, gaps, ["n00", "n99"])
    with pytest.raises(ValueError, match="another order"):
        sg.interpolate(PLAIN, gaps, by_label)


def test_a_plot_puts_each_value_at_its_node():
    points = pd.DataFrame(signal((N, 2), seed=1), NAMES)
    ax = sg.plot.signal(G, FRAME["u"], points.iloc[::-1], ax=plt.figure().gca(), s=FRAME["v"] ** 2)
    dots = ax.collections[-1]
    plt.close()
    order = np.argsort(abs(X[:, 0]))  # Large values are drawn last.
    assert_array_equal(dots.get_array(), X[order, 0])
    assert_array_equal(dots.get_offsets(), points.iloc[order])
    assert_array_equal(dots.get_sizes(), X[order, 1] ** 2)


def test_a_cross_tabulation_has_the_nodes_of_both_axes():
    table = pd.crosstab(pd.Series(["a", "b", "c"]), pd.Series(["b", "c", "d"]))
    graph = sg.Graph(table, directed=True)
    assert graph.nodes.tolist() == ["a", "b", "c", "d"]
    assert_array_equal(dense(graph), np.eye(4, k=1))
    with pytest.raises(ValueError, match="column 'd' is none of its rows"):
        sg.Operator(table)


def test_an_adjacency_frame_is_matched_by_name():
    frame = pd.DataFrame(awkward().toarray(), NAMES, NAMES).iloc[:, SHUFFLE]
    graph = sg.Graph(frame)
    assert graph.nodes.tolist() == NAMES.tolist()
    assert_array_equal(dense(graph), awkward().toarray())
    assert_allclose((sg.Operator(frame) @ FRAME).loc[NAMES], awkward() @ X, atol=1e-12)
    assert_allclose(sg.Operator(frame.iloc[:9]) @ FRAME, awkward()[:9] @ X, atol=1e-12)
    frame.loc["n01", "n02"] = -1
    with pytest.raises(ValueError, match=r"edge \('n01', 'n02'\) has weight -1"):
        sg.Graph(frame)


@pytest.mark.parametrize(
    ("index", "columns", "message"),
    [
        ([1, 2], ["1", "2"], "1 and '1' differ only in type"),
        (["a", "a"], ["a", "b"], "repeats the label 'a'"),
        (["a", None], ["a", "b"], "missing label"),
        (None, [1, 0], "rows or labels"),
    ],
)
def test_adjacency_frames_whose_names_are_unclear(index, columns, message):
    with pytest.raises(ValueError, match=message):
        sg.Graph(pd.DataFrame([[0, 1], [1, 0]], index, columns), directed=True)


def test_generated_graphs_keep_their_names():
    assert sg.graphs.knn(FRAME, 3).nodes.tolist() == FRAME.index.tolist()
    assert sg.graphs.correlation(FRAME, 1).nodes.tolist() == ["u", "v", "w"]
    assert sg.graphs.correlation(pl.DataFrame(X, ["u", "v", "w"]), 1).nodes.tolist() == list("uvw")
    assert_array_equal(dense(sg.graphs.knn(FRAME, 3)), dense(sg.graphs.knn(X[SHUFFLE], 3)))
