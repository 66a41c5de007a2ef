"""Drawing and rendering on a tiny and a large input, beside NetworkX, PyGSP and SciPy.

Each side starts from its own graph or filter, makes a figure, and renders it with Agg. All draw the
same things: a peer that has no colour bar or legend of its own is given matplotlib's.
"""

import functools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import linalg

import specgcn as sg
from bench.cases import Case
from bench.harness import Row

# PyGSP asks pyplot for its colour bar, which warns of a figure that is not its own.
pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore:Adding colorbar")]
SIZES = {"tiny": 30, "large": 30_000}
# The peer of a spectrum is a dense solver, which cannot go much further.
MOST_DENSE_NODES = 3_000


def rendered(draw, projection=None):
    """A call that draws on new axes, renders their figure and returns them."""

    def call():
        canvas = FigureCanvasAgg(Figure())
        ax = canvas.figure.add_subplot(projection=projection)
        draw(ax=ax)
        canvas.draw()
        return ax

    return call


def neighbours(n, dimensions=2):
    """A graph of nearest neighbours, its points and a signed signal."""
    points = np.random.default_rng(0).random((n, dimensions))
    return sg.graphs.knn(points, 4), points, np.sin(6 * points[:, 0])


def in_networkx(G, points):
    networkx = pytest.importorskip("networkx")
    graph = networkx.from_scipy_sparse_array(G.adjacency().tocsr())
    return networkx, graph, dict(enumerate(points))


def in_pygsp(G, points=None):
    graph = pytest.importorskip("pygsp").graphs.Graph(G.adjacency().tocsr(), coords=points)
    graph.estimate_lmax("bounds")
    return graph


def with_both_peers(G, points, x):
    networkx, graph, positions = in_networkx(G, points)

    def draw(ax):
        networkx.draw(graph, positions, ax, node_color=x, node_size=min(80, 30_000 / len(x)))
        ax.figure.colorbar(ax.collections[0], ax=ax)

    peers = {
        "networkx": rendered(draw),
        "pygsp": rendered(functools.partial(in_pygsp(G, points).plot, x, edges=True, title="")),
    }
    ours = functools.partial(sg.plot.signal, G, x, points, edges=True)
    return rendered(ours), peers, same_values


def signal(n):
    return with_both_peers(*neighbours(n))


def long_edges(n):
    rng = np.random.default_rng(0)
    G = sg.Graph.from_edges(*rng.integers(n // 2, size=(2, 5 * n)) + np.c_[[0, n // 2]], nodes=n)
    return with_both_peers(G, rng.random((n, 2)), rng.standard_normal(n))


def signal_in_3d(n):
    G, points, x = neighbours(n, 3)
    theirs = functools.partial(in_pygsp(G, points).plot, x, edges=True, title="")
    ours = functools.partial(sg.plot.signal, G, x, points)
    return rendered(ours, "3d"), {"pygsp": rendered(theirs, "3d")}, same_values


def classes_from_networkx(n):
    G, points, _ = neighbours(n)
    networkx, graph, positions = in_networkx(G, points)
    names = {node: "abcd"[int(4 * point[0])] for node, point in positions.items()}

    def theirs(ax):
        distinct, codes = np.unique([names[node] for node in graph], return_inverse=True)
        networkx.draw(graph, positions, ax, node_color=codes, node_size=min(80, 30_000 / n))
        colours = ax.collections[0].to_rgba(np.arange(len(distinct)))
        handles = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in colours]
        ax.legend(handles, distinct, loc="upper right")

    ours = functools.partial(sg.plot.signal, graph, names, positions)
    return rendered(ours), {"networkx": rendered(theirs)}, same_values


def kernels(n):
    """A tiny input is one kernel, and a large one is many."""
    return [sg.kernels.heat(t) for t in np.linspace(1, 3, 1 if n == SIZES["tiny"] else 64)]


def with_pygsp_filters(n, make):
    G = sg.graphs.ring(SIZES["tiny"])
    theirs = pytest.importorskip("pygsp").filters.Filter(in_pygsp(G), kernels(n))
    peer = functools.partial(theirs.plot, eigenvalues=False, sum=False, title="")
    return rendered(make(G)), {"pygsp": rendered(peer)}, same_curves


def response_of_kernels(n):
    ours = functools.partial(sg.plot.response, kernels(n), interval=(0, 4))
    return with_pygsp_filters(n, lambda G: ours)


def response_of_a_bank(n):
    return with_pygsp_filters(
        n, lambda G: functools.partial(sg.plot.response, sg.FilterBank(G, kernels(n)))
    )


def spectrum_with_hubs(n):
    networkx = pytest.importorskip("networkx")
    graph = networkx.barabasi_albert_graph(min(n, MOST_DENSE_NODES), 2, seed=0)
    A, K = networkx.to_scipy_sparse_array(graph), networkx.laplacian_matrix(graph).astype(float)

    def theirs(ax):
        ax.hist(linalg.eigvalsh(K.toarray()), 100, density=True, histtype="stepfilled")
        ax.set(xlabel="eigenvalue", ylabel="density")

    ours = rendered(lambda ax: sg.plot.spectrum(sg.Graph(A), ax=ax))
    return ours, {"scipy": rendered(theirs)}, same_centre


def same_values(ours, theirs):
    """Both put the same values at the same places, in whatever order."""

    def drawn(ax):
        dots = next(each for each in ax.collections if isinstance(each, PathCollection))
        places = np.column_stack(dots._offsets3d) if ax.name == "3d" else dots.get_offsets()
        return np.column_stack([places, dots.get_array()])[np.lexsort(np.asarray(places).T)]

    np.testing.assert_array_equal(drawn(ours), drawn(theirs))


def same_curves(ours, theirs):
    assert len(ours.lines) >= len(theirs.lines) > 0
    for mine, other in zip(ours.lines, theirs.lines, strict=False):
        expected = np.interp(mine.get_xdata(), *other.get_data())
        np.testing.assert_allclose(mine.get_ydata(), expected, atol=1e-3)


def same_centre(ours, theirs):
    """The two shapes have their centres of area at the same eigenvalue."""

    def centre(outline):
        (x, y), (next_x, next_y) = outline.T, np.roll(outline, -1, axis=0).T
        return np.average(x + next_x, weights=x * next_y - next_x * y) / 3

    mine = centre(ours.collections[0].get_paths()[0].vertices)
    np.testing.assert_allclose(mine, centre(theirs.patches[0].get_xy()), rtol=0.05)


PICTURES = [
    signal,
    long_edges,
    signal_in_3d,
    classes_from_networkx,
    response_of_kernels,
    response_of_a_bank,
    spectrum_with_hubs,
]


@pytest.mark.parametrize("make", PICTURES, ids=lambda make: make.__name__)
@pytest.mark.parametrize("size", SIZES)
def test_plots(compare, size, make):
    ours, peers, check = make(SIZES[size])
    work = f"{make.__name__.replace('_', ' ')}, {size}"
    rows = [Row(f"plot: {work}", name, (name,), worst=1) for name in peers]
    compare(Case(size), ours, peers, rows, check=check)
