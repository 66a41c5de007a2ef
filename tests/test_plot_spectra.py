"""What the pictures of filters, kernels and spectra hold."""

import math

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pictures import new_axes, pixels

import specgcn as sg

GRID = sg.graphs.grid(4, 5)
ax = pytest.fixture(new_axes)


def share_of_width(ax, eigenvalue):
    ax.get_xlim()  # It brings the limits up to date.
    return (ax.transData - ax.transAxes).transform((eigenvalue, 0))[0]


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


def test_a_bare_kernel(ax):
    (line,) = sg.plot.response(sg.kernels.heat(3), ax=ax).lines
    assert line.get_xdata()[[0, -1]].tolist() == [0, 2]
    assert_allclose(line.get_ydata(), np.exp(-3 * line.get_xdata()))
    assert ax.get_xscale() == "linear"


def test_several_kernels_of_any_kind(ax):
    kernels = [math.cos, lambda value: 1j * value, sg.kernels.bandpass(3.001, 3.00101, 1e-6)]
    cosine, real, imaginary, band = sg.plot.response(kernels, ax=ax, interval=(1, 8)).lines
    assert cosine.get_xdata()[[0, -1]].tolist() == [1, 8]
    assert_allclose(cosine.get_ydata(), np.cos(cosine.get_xdata()))
    assert_array_equal(real.get_ydata() + imaginary.get_ydata(), imaginary.get_xdata())
    assert band.get_ydata().max() == pytest.approx(1)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["cos", "kernel 1", "bandpass(3.001, 3.00101, 1e-06)"]


def test_part_of_a_filters_interval(ax):
    f = sg.Filter(GRID, np.cos)
    polynomial, _ = sg.plot.response(f, ax=ax, interval=(1, 2)).lines
    assert ax.get_xlim() == (1, 2)
    assert_allclose(polynomial.get_ydata(), np.cos(polynomial.get_xdata()), atol=1e-5)


def test_widely_spread_wavelets_each_have_room(ax):
    sg.plot.response(sg.Wavelets(GRID, scales=[1, 30, 1000]), ax=ax)
    peaks = [share_of_width(ax, eigenvalue) for eigenvalue in (0, 1 / 1000, 1 / 30, 1)]
    assert np.diff(peaks).min() > 0.15


@pytest.mark.parametrize(
    ("f", "interval", "error", "message"),
    [
        ([], None, ValueError, "at least one kernel"),
        ([np.cos, 3], None, TypeError, "item of type int"),
        (GRID.laplacian(), None, TypeError, "its type is Operator"),
        (sg.kernels.heat, None, TypeError, "call it with its parameters"),
        (np.log, None, ValueError, "-inf at the eigenvalue 0"),
        (np.cos, 8, TypeError, "a pair"),
        (np.cos, (2, 0), ValueError, "from low to high"),
        (sg.Filter(GRID, np.cos), (20, 30), ValueError, "outside the filter's own"),
    ],
)
def test_a_response_is_refused_with_the_cause(ax, f, interval, error, message):
    with pytest.raises(error, match=message):
        sg.plot.response(f, ax=ax, interval=interval)
    assert not ax.has_data()


def test_a_hub_leaves_room_for_the_other_eigenvalues(ax):
    graph = nx.wheel_graph(300)  # All but two of its eigenvalues lie from 1 to 5.
    grid, density = sg.plot.spectrum(graph, ax=ax).collections[0].get_paths()[0].vertices.T
    assert share_of_width(ax, 5) - share_of_width(ax, 1) > 0.2
    assert share_of_width(ax, 300) < 1
    assert density[(grid > 8) & (grid < 200)].max() < 0.003
    assert density[(grid > 2.9) & (grid < 3.1)].max() > 0.25 * ax.get_ylim()[1]


def test_a_hub_leaves_room_in_a_basis_too(ax):
    sg.plot.spectrum(sg.FourierBasis(nx.wheel_graph(100)), ax=ax).get_ylim()
    low, high = (ax.transData - ax.transAxes).transform([(0, 1), (0, 5)])[:, 1]
    assert high - low > 0.2


def test_a_spectrum_that_is_all_at_one_end_is_visible(ax):
    sg.plot.spectrum(nx.complete_graph(200), ax=ax).set_axis_off()
    assert (pixels(ax)[..., 0] < 0.7).sum() > 2 * ax.bbox.height
    assert ax.get_ylim()[1] > 1  # The scale is the spike's, and not that of the blur beside it.


def test_every_band_of_a_frame_is_shown():
    ax = sg.plot.response(sg.kernels.tight_frame(6, 8), ax=Figure().subplots())
    assert min(line.get_ydata().max() for line in ax.lines) > 0.99


def test_a_flat_picture_after_a_solid_one():
    plt.switch_backend("agg")
    solid = plt.figure().add_subplot(projection="3d")
    assert sg.plot.spectrum(sg.graphs.ring(9)).name == "rectilinear"
    plt.close("all")
    with pytest.raises(ValueError, match="3-D"):
        sg.plot.response(np.cos, ax=solid)
