"""Classes in a picture: what counts as one, their colours and their legend."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import ListedColormap, to_rgba
from pictures import new_axes

import specgcn as sg

ax = pytest.fixture(new_axes)


def drawn(ax, x, G=None, **options):
    """The legend's names, and for each node the name whose colour it has."""
    G = G or sg.graphs.path(len(x))
    coords = np.column_stack([np.arange(G.n_nodes)] * 2)
    dots = sg.plot.signal(G, x, coords, ax=ax, **options).collections[0]
    dots.update_scalarmappable()
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    key = dict(zip((h.get_facecolor() for h in ax.get_legend().legend_handles), names, strict=True))
    colours = dots.get_facecolor()[np.argsort(dots.get_offsets()[:, 0])]
    return names, [key[tuple(colour)] for colour in colours]


@pytest.mark.parametrize(
    "x",
    [
        ["b", None, "a", "b"],
        ["b", np.nan, "a", "b"],
        {3: "b", 2: "a", 1: None, 0: "b"},
        pd.Series(["b", None, "a", "b"], dtype="string"),
        pd.Categorical(["b", None, "a", "b"]),
        pd.DataFrame({"kind": ["b", None, "a", "b"]}),
        pl.Series(["b", None, "a", "b"]),
        pl.Series(["b", None, "a", "b"], dtype=pl.Categorical),
    ],
)
def test_text_with_gaps(ax, x):
    assert drawn(ax, x) == (["a", "b", "no class"], ["b", "no class", "a", "b"])
    assert ax.collections[0].get_offsets()[:, 0].tolist() == [1, 0, 3, 2]  # The rare are on top.


@pytest.mark.parametrize(
    ("x", "options", "expected"),
    [
        (np.array([True, False, True]), {}, ["True", "False", "True"]),
        (pd.Series([True, None, False], dtype="boolean"), {}, ["True", "no class", "False"]),
        (np.array([2, 0, -1, 1, 1]), {}, ["2", "0", "no class", "1", "1"]),
        (pd.Series([1, None, 0], dtype="Int64"), {}, ["1", "no class", "0"]),
        (pl.Series([1, None, 0]), {}, ["1", "no class", "0"]),
        (pd.Series([2.5, 7, 7], dtype="category"), {}, ["2.5", "7.0", "7.0"]),
        ([10, 30, 10], {"classes": True}, ["10", "30", "10"]),
        ([-1, 1, 1], {"classes": True}, ["-1", "1", "1"]),
    ],
)
def test_other_classes(ax, x, options, expected):
    assert drawn(ax, x, **options)[1] == expected


@pytest.mark.parametrize(
    ("x", "options"),
    [
        ([2, 1, 2, 3], {}),  # degrees
        ([5, 0, 0, 1], {}),
        ([1, 0, 0, -1], {}),
        ([3, 2, 1, 0], {}),
        ([*range(11), 0], {}),
        ([1, 0, 0, 2], {"classes": False}),
        ([1, 0, 0, 2], {"vmax": 5}),
    ],
)
def test_integers_that_are_numbers(ax, x, options):
    sg.plot.signal(sg.graphs.path(len(x)), x, ax=ax, colorbar=False, **options)
    assert ax.collections[0].get_array().tolist() == sorted(x, key=abs)


def test_many_components_keep_a_short_legend(ax):
    G = sg.Graph.from_edges(range(20), range(1, 21), nodes=60)
    names, nodes = drawn(ax, G.components(), G)
    assert names == [*map(str, range(17)), "23 others"]
    assert nodes == ["0"] * 21 + names[1:-1] + ["23 others"] * 23


def test_classes_are_matched_by_label_and_keep_their_categories_order(ax):
    x = pd.Series(pd.Categorical(["low", "high", "low"], ["none", "low", "high"]), ["c", "a", "b"])
    names, nodes = drawn(ax, x, sg.Graph.from_edges(["a", "b"], ["b", "c"]))
    assert (names, nodes) == (["low", "high"], ["high", "low", "low"])
    assert ax.get_legend().legend_handles[0].get_facecolor() == to_rgba("tab:orange")


def test_a_spoiled_column_of_numbers_is_not_taken_for_classes(ax):
    x = pd.Series([*map(str, np.arange(11) / 4), "#DIV/0!"])
    with pytest.raises(TypeError, match="looks like numbers, but it holds the text '#DIV/0!'"):
        sg.plot.signal(sg.graphs.path(12), x, ax=ax)


def test_the_callers_colours(ax):
    drawn(ax, ["b", "a"], cmap=ListedColormap(["red", "blue", "green"]))
    colours = [handle.get_facecolor() for handle in ax.get_legend().legend_handles]
    assert colours == [to_rgba("red"), to_rgba("blue")]


def test_names_show_as_they_are_beside_the_graph(ax):
    x = [r"$\nonsense$ and more", "_hidden"]
    assert drawn(ax, x) == (x, x)
    ax.figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= box.x0 < box.x1 <= ax.figure.bbox.x1


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (nx.path_graph(3).degree, {}, TypeError, r"pass dict\(x\)"),
        (["a", "b"], {}, ValueError, "each of the 3 nodes"),
        ({0: "a", 1: "b"}, {}, ValueError, "x is missing the node 2"),
        (["a", "b", "c"], {"classes": False}, TypeError, "it holds 'a'"),
        ([0, 1, 1], {"classes": ["a", "b"]}, TypeError, "True, False or None"),
        (["a", "b", "c"], {"vmax": 1}, ValueError, "vmax has no meaning"),
        (["a", "b", "c"], {"cmap": ListedColormap(["r", "g"])}, ValueError, "too few for 3"),
    ],
)
def test_classes_are_refused_with_the_cause(ax, x, options, error, message):
    with pytest.raises(error, match=message):
        sg.plot.signal(sg.graphs.path(3), x, ax=ax, **options)
