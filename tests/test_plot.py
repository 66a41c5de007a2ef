"""What the pictures hold, read back from matplotlib's artists."""

import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from samples import DIRECTED_CYCLE, awkward, path, signal, star
from scipy.spatial.distance import pdist

import specgcn as sg

GRID = sg.graphs.grid(4, 5)


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def test_a_signal_on_given_coordinates(ax):
    coords, x = signal((20, 2)), np.r_[np.nan, signal(19)]
    assert sg.plot.signal(GRID, x, coords, ax=ax, cmap="magma") is ax
    assert_array_equal(ax.collections[0].get_offsets(), coords)
    assert_array_equal(ax.collections[0].get_array().filled(np.nan), x)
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


def test_a_response_is_drawn_against_its_kernel(ax):
    f = sg.Filter(GRID.laplacian(), lambda value: np.exp(-3 * value), degree=2)
    polynomial, kernel = sg.plot.response(f, ax=ax).lines
    assert_allclose(kernel.get_ydata(), np.exp(-3 * kernel.get_xdata()))
    assert_allclose(abs(polynomial.get_ydata() - kernel.get_ydata()).max(), f.error, rtol=0.03)
    assert len(sg.plot.response(sg.Wavelets(GRID.laplacian(), 3), ax=ax).lines) == 2 + 8


def test_the_spectrum(ax):
    basis = sg.FourierBasis(GRID.laplacian())
    assert_array_equal(sg.plot.spectrum(basis, ax=ax).lines[0].get_ydata(), basis.eigenvalues)
    outline = sg.plot.spectrum(GRID.laplacian(), ax=ax).collections[0].get_paths()[0].vertices
    assert outline[:, 1].max() == sg.spectral_density(GRID.laplacian())[1].max()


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
