"""The eigenvalues themselves: their density, or those of a basis one by one."""

import numpy as np
from matplotlib.axes import Axes

from .._inputs import Array
from ..fourier import FourierBasis, spectral_density
from ..graph import LaplacianLike, as_laplacian
from .scales import flat_axes, spread_out

# The axis turns logarithmic if the largest eigenvalue is this many times the median, as a hub makes
# it. Half the spectrum would otherwise lie within that fraction of the axis.
_SKEWED = 10
# The degrees of the density's estimate. The time grows with them, and the blur shrinks.
_DEGREE, _MOST_DEGREE = 100, 600
# At an eigenvalue m near 0 the blur is about pi sqrt(m lambda_max) / degree. This factor on the
# root of lambda_max / m holds it to a fifth of the median.
_SHARPNESS = 16
# The density's axis ends by this multiple of the height below which this share of the area lies.
# A lower end shows the bulk better, and cuts off more of a repeated eigenvalue's spike.
_HEADROOM, _BULK = 5, 0.8
# The estimate has thin spikes within this share of the axis from its ends, which never set the top.
_ENDS = 0.03
# Eigenvalues below this share of the largest are zeros but for rounding.
_ZERO = 1e-6


def spectrum(L: FourierBasis | LaplacianLike, *, ax: Axes | None = None) -> Axes:
    """Draw the density of a graph's or operator's eigenvalues, or those of a `FourierBasis`.

    Where hubs put a few eigenvalues far above the rest, their axis is logarithmic. A spike that
    would flatten the rest of the density runs off the top.

    Parameters
    ----------
    L : Graph, Operator, sparse matrix or FourierBasis
        A graph means its combinatorial Laplacian. The density is the estimate of
        `spectral_density`, while a basis gets a dot for each of its eigenvalues.
    ax : matplotlib.axes.Axes, optional
        2-D axes to draw on, by default the current ones.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import specgcn as sg
    >>> from matplotlib.figure import Figure
    >>> ax = sg.plot.spectrum(sg.graphs.grid(10, 10), ax=Figure().subplots())
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('eigenvalue', 'density')
    """
    if isinstance(L, FourierBasis):
        return _draw_eigenvalues(L.eigenvalues, flat_axes(ax))
    operator = as_laplacian(L)
    grid, density = spectral_density(operator, degree=_DEGREE)
    ax = flat_axes(ax)
    ax.set(xlabel="eigenvalue", ylabel="density")
    if not len(grid):
        return ax
    largest, median = abs(grid).max(), _median_size(grid, density)
    if largest > _SKEWED * median and any(operator.bounds):
        degree = min(round(_SHARPNESS * np.sqrt(largest / median)), _MOST_DEGREE)
        if degree > 1.5 * _DEGREE:  # A smaller gain would not repay a second estimate.
            grid, density = spectral_density(operator, degree=degree)
        spread_out(ax.xaxis, median, largest)
    places = ax.xaxis.get_transform().transform(grid)
    inner = np.minimum(places - places[0], places[-1] - places) > _ENDS * np.ptp(places)
    top, bulk = 1.1 * density[inner].max(), _bulk_height(places, density)
    # If a spike at an end is most of the spectrum, it is too thin to see without an outline.
    ax.fill_between(grid, density, alpha=0.7, edgecolor="face", linewidth=2 if top < bulk else 0)
    ax.set_ylim(0, np.clip(top, bulk, _HEADROOM * bulk))
    return ax


def _draw_eigenvalues(eigenvalues: Array, ax: Axes) -> Axes:
    ax.plot(eigenvalues, ".")
    ax.set(xlabel="index", ylabel="eigenvalue")
    sizes = abs(eigenvalues)
    sizes = sizes[sizes > _ZERO * sizes.max(initial=0)]
    if len(sizes) and sizes.max() > _SKEWED * (median := np.median(sizes)):
        spread_out(ax.yaxis, median, sizes.max())
    return ax


def _median_size(grid: Array, density: Array) -> float:
    order = np.argsort(abs(grid))
    shares = np.cumsum((density * np.gradient(grid))[order])
    return float(abs(grid[order[np.searchsorted(shares, shares[-1] / 2)]]))


def _bulk_height(places: Array, density: Array) -> float:
    """Return the height below which most of the area lies, given the places along the axis."""
    order = np.argsort(density)
    heights, widths = density[order], np.gradient(places)[order]
    # The area under the curve if it were cut off at each of these heights.
    areas = np.cumsum(heights * widths) + heights * (widths.sum() - np.cumsum(widths))
    return float(np.interp(_BULK * areas[-1], areas, heights))
