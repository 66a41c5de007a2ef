"""Flat axes, their scales and their ticks."""

from math import ceil, floor, log, log10

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, FixedLocator, NullLocator, StrMethodFormatter

# With this length the linear part meets the logarithmic one at the same slope, so no curve kinks.
_LINEAR_LENGTH = 0.9 / log(10)
# More labelled powers of ten than this run into each other on a small subplot.
_MOST_POWERS = 4
# Steps between ticks. More would ease reading values off, but ticks take most of a drawing's time.
_MOST_STEPS = 5


def flat_axes(given: Axes | None) -> Axes:
    """Return the given axes, or the current ones, or a new figure's if those are 3-D."""
    if given is not None and given.name == "3d":
        raise ValueError("ax is 3-D, but this picture is flat; pass 2-D axes")
    ax = given or plt.gca()
    return plt.figure().gca() if ax.name == "3d" else ax


def thin_ticks(*axes: Axis) -> None:
    """Ask for fewer ticks, unless the caller or a norm has chosen them."""
    for axis in axes:
        if type(locator := axis.get_major_locator()) is AutoLocator:
            locator.set_params(nbins=_MOST_STEPS)


def spread_out(axis: Axis, typical: float, largest: float) -> None:
    """Make an axis linear from 0 to the power of ten below `typical`, and logarithmic beyond."""
    first, last = floor(log10(typical)), floor(log10(largest))
    set_scale = axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale
    set_scale("symlog", linthresh=10.0**first, linscale=_LINEAR_LENGTH)
    step = ceil((last - first + 1) / _MOST_POWERS)
    powers = [10.0**power for power in range(first + step - 1, last + step + 1, step)]
    axis.set_major_locator(FixedLocator([*(-power for power in powers[::-1]), 0, *powers]))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())
