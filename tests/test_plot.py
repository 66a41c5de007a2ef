"""What the picture of a signal holds, read back from matplotlib's artists and pixels."""

import io

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import LogNorm, to_rgba_array
from numpy.testing import assert_allclose, assert_array_equal
from pictures import colour_at, new_axes, pixels
from samples import DIRECTED_CYCLE, awkward, path, signal, star
from scipy.spatial.distance import pdist

import specgcn as sg

GRID = sg.graphs.grid(4, 5)
TRIPLE, CORNERS = sg.graphs.path(3), np.array([[0, 0], [1, 1], [2, 0.0]])
ax = pytest.fixture(new_axes)


def test_a_signal_on_given_coordinates(ax):
    coords, x = signal((20, 2)), np.r_[np.nan, signal(19)]
    assert sg.plot.signal(GRID, x, coords, ax=ax, cmap="magma") is ax
    order = np.r_[0, 1 + np.argsort(abs(x[1:]))]
    assert_array_equal(ax.collections[0].get_offsets(), coords[order])
    assert_array_equal(ax.collections[0].get_array().filled(np.nan), x[order])
    assert len(ax.lines[0].get_xdata()) == 3 * GRID.n_edges


def test_three_dimensions_are_drawn_back_to_front(ax):
    coords = signal((20, 3))
    sg.plot.signal(GRID, coords[:, 2], coords, ax=ax, edges=False)
    assert_array_equal(ax.collections[0].get_array(), np.sort(coords[:, 2]))
    assert not ax.lines


def test_direction_is_drawn(ax):
    sg.plot.signal(sg.Graph(DIRECTED_CYCLE, directed=True), ax=ax)
    assert ax.collections[0].N == 3


@pytest.mark.parametrize(
    "A",
    [np.zeros((0, 0)), np.zeros((9, 9)), awkward(), sp.block_diag([path(30), star(20), path(2)])],
)
def test_the_layout_gives_every_node_its_own_place(ax, A):
    points = sg.plot.layout(sg.Graph(A))
    assert points.shape == (A.shape[0], 2)
    assert (pdist(points) > 0).all()
    assert_array_equal(sg.plot.signal(sg.Graph(A), ax=ax).collections[0].get_offsets(), points)


def test_the_layout_unfolds_a_grid():
    true = np.argwhere(np.ones((15, 30)))
    assert np.corrcoef(pdist(sg.plot.layout(sg.graphs.grid(15, 30))), pdist(true))[0, 1] > 0.97


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((20, 2)),), "one real"),
        ((np.ones(20) * 1j,), "abs"),
        ((None, np.ones(20)), "coords"),
    ],
)
def test_refusals(ax, arguments, message):
    with pytest.raises(ValueError, match=message):
        sg.plot.signal(GRID, *arguments, ax=ax)


def test_styles_follow_their_nodes_and_may_use_aliases(ax):
    coords = signal((20, 3))
    sg.plot.signal(GRID, None, coords, ax=ax, s=np.exp(coords[:, 2]), lw=1)
    assert_array_equal(ax.collections[0].get_sizes(), np.exp(np.sort(coords[:, 2])))


@pytest.mark.parametrize("peak", [1, -1])
def test_a_peak_shows_above_the_nodes_that_share_its_place(ax, peak):
    x, coords = np.r_[peak, np.full(38, -0.1 * peak), np.nan], np.zeros((40, 2))
    dots = sg.plot.signal(sg.graphs.path(40), x, coords, ax=ax, colorbar=False).collections[0]
    assert_allclose(colour_at(ax, (0, 0)), dots.to_rgba(peak), atol=0.01)
    assert dots.get_clim() == (-1, 1)
    assert dots.get_sizes()[-1] > 2 * dots.get_sizes()[-2]


@pytest.mark.parametrize(
    ("x", "style", "limits", "cmap"),
    [
        ([3.0, -1, 0], {}, (-3, 3), "signed"),
        ([290.0, 280, 285], {}, (280, 290), "viridis"),
        ([1, -1e-9, 0.5], {}, (-1e-9, 1), "viridis"),
        ([-3.0, -1, -2], {}, (-3, -1), "viridis"),
        ([3.0, -1, 0], {"cmap": "magma"}, (-3, 3), "magma"),
        ([3.0, -1, 0], {"vmax": 2}, (-2, 2), "signed"),
        ([3.0, -1, 0], {"vmin": 0}, (0, 3), "viridis"),
        ([3.0, -1, 0], {"vmin": -1, "vmax": 5}, (-1, 5), "viridis"),
        ([3.0, 1, 0], {"vmin": -4, "vmax": 4}, (-4, 4), "signed"),
        ([3.0, -1, 2], {"norm": LogNorm(1, 9)}, (1, 9), "viridis"),
    ],
)
def test_only_a_signed_signal_is_centred_and_the_callers_scale_wins(ax, x, style, limits, cmap):
    dots = sg.plot.signal(TRIPLE, x, CORNERS, ax=ax, colorbar=False, **style).collections[0]
    assert (dots.get_clim(), dots.cmap.name) == (limits, cmap)
    assert dots.get_array().tolist() == sorted(x, key=abs)


@pytest.mark.parametrize(
    ("colours", "expected"),
    [(["r", "g", "b"], ["g", "b", "r"]), (["r", "g"], ["g", "r", "r"]), ((1, 0, 0), ["r"])],
)
def test_styles_follow_even_three_nodes(ax, colours, expected):
    style = {"s": {0: 30, 1: 10, 2: 20}, "alpha": [1, 0.25, 0.5], "edgecolors": colours}
    dots = sg.plot.signal(TRIPLE, [3, 1, 2], CORNERS, ax=ax, colorbar=False, **style).collections[0]
    assert dots.get_sizes().tolist() == [10, 20, 30]
    assert dots.get_alpha().tolist() == [0.25, 0.5, 1]
    assert (dots.get_edgecolor()[:, :3] == to_rgba_array(expected)[:, :3]).all()


@pytest.mark.parametrize("before", ["nothing", "an empty subplot", "3-D axes"])
def test_three_columns_are_drawn_in_space_and_to_scale(before):
    coords, x = signal((20, 3)) * [0.01, 0.02, 0.04], np.r_[np.nan, np.arange(19)]
    figure = plt.figure()
    if before != "nothing":
        figure.add_subplot(1, 2, 2, projection="3d" if before == "3-D axes" else None)
    ax = sg.plot.signal(GRID, x, coords, colorbar=False)
    figure.draw_without_rendering()
    plt.close(figure)
    assert ax.get_subplotspec().num1 == (before != "nothing")
    assert_array_equal(np.transpose(ax.collections[0]._offsets3d), coords)
    assert_array_equal(ax.collections[0].get_array().filled(np.nan), x)
    assert_array_equal(np.transpose(ax.lines[0].get_data_3d())[:2], coords[:2])
    spans = np.ptp([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()], axis=1)
    assert_allclose(spans / ax.get_box_aspect(), spans[0] / ax.get_box_aspect()[0])
    assert spans.max() < 1.3 * np.ptp(coords, axis=0).max()


def test_a_constant_third_column_is_flat():
    figure = plt.figure()
    ax = sg.plot.signal(TRIPLE, [3, 1, 2], np.c_[CORNERS, [7, 7, 7]], colorbar=False)
    plt.close(figure)
    assert ax.name == "rectilinear"
    assert_array_equal(ax.collections[0].get_offsets(), CORNERS[[1, 2, 0]])


def test_a_networkx_graph_with_the_positions_of_a_larger_one(ax):
    positions = {"a": (0, 0), "b": (1, 1), "c": (2, 0), "unused": (9, 9)}
    graph = nx.DiGraph([("c", "a"), ("a", "b")])
    x = pd.Series({"b": 1.5, "a": 2.5, "c": 0.5})
    arrows, dots = sg.plot.signal(graph, x, positions, ax=ax, colorbar=False).collections
    assert dots.get_offsets().tolist() == [[2, 0], [1, 1], [0, 0]]
    assert dots.get_array().tolist() == [0.5, 1.5, 2.5]
    assert (arrows.X.tolist(), arrows.U.tolist()) == ([2, 0], [-1.8, 0.9])


@pytest.mark.parametrize(
    ("coords", "message"),
    [
        ({0: (0, 0), 2: (1, 1)}, "coords is missing the node 1"),
        ({"0": (0, 0), "1": (1, 1)}, "keys are like '0'"),
        ({0: (0, 0), 1: (1, 1), 2: (1, 1, 1)}, r"2 at \(1, 1, 1\)"),
        ([[0, 0], [1, np.nan], [2, 2]], r"node 1 at \[1.0, nan\]"),
    ],
)
def test_bad_positions_are_refused_by_node(ax, coords, message):
    with pytest.raises(ValueError, match=message):
        sg.plot.signal(TRIPLE, None, coords, ax=ax)


def test_negative_edges_are_told_apart_and_shape_the_layout(ax):
    A = np.array([[0, 1, 0], [1, 0, -2], [0, -2, 0]])
    positive, negative = sg.plot.signal(sg.Graph(A, signed=True), None, CORNERS, ax=ax).lines
    assert_array_equal(positive.get_xydata()[:2], CORNERS[:2])
    assert_array_equal(negative.get_xydata()[:2], CORNERS[1:])
    assert positive.get_color() != negative.get_color()
    opposed = sg.Graph(sp.triu(path(9)) - sp.tril(path(9)), directed=True, signed=True)
    assert_array_equal(sg.plot.layout(opposed), sg.plot.layout(path(9)))


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_agg_never_gets_many_edges_in_one_path(ax, monkeypatch, kind):
    """An overflow takes a minute to provoke, so this adds up the pixels that each path crosses."""
    lengths = []

    def measure(self, pen, path, transform, *face):
        lengths.append(np.nansum(abs(np.diff(transform.transform(path.vertices), axis=0))))

    monkeypatch.setattr(RendererAgg, "draw_path", measure)
    coords = signal((6_000, 2))
    sg.plot.signal(sg.graphs.path(6_000), None, coords, ax=ax)
    ax.figure.savefig(io.BytesIO(), format=kind, transparent=True)
    assert max(lengths) <= 30_000
    assert sum(lengths) > 0.99 * abs(np.diff(ax.transData.transform(coords), axis=0)).sum()


def test_long_and_short_edges_reach_the_canvas(ax):
    coords = {0: (0, 0), 1: (20, 0), 2: (20, 1), 3: (20, 20)}
    sg.plot.signal(sg.Graph.from_edges([0, 1], [1, 2], nodes=4), None, coords, ax=ax, s=0)
    assert max(colour_at(ax, (10, 0))[0], colour_at(ax, (20, 0.5))[0]) < 0.9
    assert colour_at(ax, (20, 10))[0] == 1
    ax.lines[0].set_visible(False)
    assert pixels(ax).min() == 1


def test_edges_are_left_out_only_where_they_would_change_nothing(ax, monkeypatch):
    rng = np.random.default_rng(0)
    coords = np.r_[rng.random((400, 2)), [[0.5, 0.5], [1.5, 0.5]]]
    ends = np.r_[rng.integers(400, size=(8_000, 2)), [[400, 401]]]  # The last leaves the blur.
    G = sg.Graph.from_edges(*ends.T, nodes=402)
    sg.plot.signal(G, None, coords, ax=ax, s=0)
    whole, calls, draw_path = pixels(ax), [], RendererAgg.draw_path
    monkeypatch.setattr("specgcn.plot.edges._EDGES_PER_LOOK", 2_000)
    monkeypatch.setattr(RendererAgg, "draw_path", lambda *given: calls.append(draw_path(*given)))
    assert_allclose(pixels(ax), whole, atol=0.03)
    assert len(calls) < 0.8 * G.n_edges
    assert colour_at(ax, (1.3, 0.5))[0] < 1
