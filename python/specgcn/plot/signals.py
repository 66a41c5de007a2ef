"""A signal, drawn on its graph."""

from collections.abc import Sequence
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from .._inputs import Array, Values
from .._inputs.tables import Order
from ..graph import GraphLike, as_any_graph
from .colours import Colouring, colour_classes, colour_numbers
from .edges import draw_edges
from .legends import draw_legend
from .nodewise import ByNode, as_points, as_style, in_drawing_order
from .positions import layout
from .scales import thin_ticks
from .values import Classes, as_values

# Past this many edges they are a grey blur that takes seconds to draw, so they are left out.
_MOST_EDGES = 100_000
# Past this many nodes or edges, a vector file holds them as an image.
_MOST_VECTOR_NODES, _MOST_VECTOR_EDGES = 5_000, 100_000
# In square points: the area that the dots share, and the least and the most that one has. Larger
# dots show their colours better, and hide more of each other.
_INK, _SMALLEST_DOT, _LARGEST_DOT = 30_000, 0.6, 80
# Around a narrow peak, the factors on the area of a dot at zero and of the one at the top, and the
# least area of that one. A larger top is easier to find, and covers more of its neighbours.
_AT_ZERO, _AT_PEAK, _SMALLEST_PEAK = 0.5, 2.5, 25
# matplotlib leaves room for the 3-D axes that are hidden here. More zoom would cut off corners.
_ZOOM = 1.15
# The view of 2-D axes, with y upwards, turned enough to show depth. Scanned shapes stand upright.
_VIEW = {"elev": 20, "azim": 25, "vertical_axis": "y"}


def signal(
    G: GraphLike,
    x: Values | Sequence[object] | ByNode | None = None,
    coords: ArrayLike | ByNode | None = None,
    *,
    ax: Axes | None = None,
    edges: bool | None = None,
    colorbar: bool = True,
    classes: bool | None = None,
    **style: Any,
) -> Axes:
    """Draw a graph with its nodes coloured by one real signal, or by class.

    Large magnitudes are drawn last, and a signal of both signs has zero in the middle of its
    colours. NaN and missing classes are grey. `x`, `coords` and styles may be dicts by node, as
    NetworkX's are.

    Parameters
    ----------
    G : Graph or adjacency
        Its negative edges are pink.
    x : array_like, shape (n,), or dict, optional
        A number or a class for each node. Without it, all nodes have one colour.
    coords : array_like, shape (n, 2) or (n, 3), or dict, optional
        The positions, by default those of `layout`. Three columns are drawn in 3-D, except on 2-D
        axes that are given or in use, where they are seen along the last.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on, by default the current ones.
    edges : bool, optional
        Whether to draw the edges. By default they are drawn if there are at most 100,000.
    colorbar : bool
        Show a colour bar, or for classes a legend.
    classes : bool, optional
        Whether `x` holds classes. By default text, booleans, categoricals and a few integers that
        count from 0 do.
    **style
        Options for matplotlib's `scatter`, such as `s`, `cmap`, `vmin` and `vmax`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import specgcn as sg
    >>> from matplotlib.figure import Figure
    >>> ax = sg.plot.signal(sg.graphs.path(3), ["oak", "elm", "oak"], ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['elm', 'oak']
    """
    graph = as_any_graph(G)
    if classes is not None and not isinstance(classes, bool | np.bool_):
        raise TypeError("classes must be True, False or None; the nodes' classes go in x")
    values, order = None, Order(graph.axis)
    if x is not None:
        has_scale = any(style.get(name) is not None for name in ("vmin", "vmax", "norm"))
        values, order = as_values(graph, x, classes, has_scale)
    points = layout(graph) if coords is None else as_points(graph, order, coords)
    style, colouring = as_style(graph, order, style), None
    if isinstance(values, Classes):
        colouring = colour_classes(values, style)
    elif values is not None:
        colouring = colour_numbers(values, style)

    has_depth = points.shape[1] == 3 and bool((points[:, 2] != points[:1, 2]).any())
    ax = ax or (_axes_for_depth() if has_depth else plt.gca())
    if has_depth and ax.name != "3d":
        priority = points[:, 2]
    else:
        priority = np.zeros(len(points)) if colouring is None else colouring.priority
    dimensions = 3 if ax.name == "3d" else 2
    points = np.column_stack([points, np.zeros(len(points))])[:, :dimensions]

    if dimensions == 3 and len(points) and not ax.has_data():
        # Once they hold the edges, 3-D axes would keep their first limits, 0 to 1, in view.
        cast(Any, ax).auto_scale_xyz(*points.T, had_data=False)
    is_large = graph.n_nodes > _MOST_VECTOR_NODES
    if graph.n_edges <= _MOST_EDGES if edges is None else edges:
        draw_edges(ax, graph, points, is_large or graph.n_edges > _MOST_VECTOR_EDGES)
    dots = _draw_nodes(ax, points, colouring, priority, {"rasterized": is_large} | style)
    _frame(ax)
    if colouring is not None and colorbar:
        if colouring.legend is None:
            thin_ticks(ax.figure.colorbar(dots, ax=ax, shrink=0.7).long_axis)
        elif colouring.legend:
            names, colours = zip(*colouring.legend, strict=True)
            draw_legend(ax, [Patch(facecolor=colour, linewidth=0) for colour in colours], names)
    return ax


def _axes_for_depth() -> Axes:
    """Return 3-D axes in the place of the current ones, unless those are in use."""
    figure = plt.gcf()
    if not figure.axes:
        solid = figure.add_subplot(projection="3d")
    elif (current := figure.gca()).name == "3d" or current.has_data():
        return current
    else:
        # The caller may hold the flat axes and give them a title, so they are only hidden.
        current.set_axis_off()
        if place := current.get_subplotspec():
            solid = current.figure.add_subplot(place, projection="3d")
        else:
            solid = current.figure.add_axes(current.get_position().bounds, projection="3d")
    solid.view_init(**_VIEW)
    return cast(Axes, solid)


def _draw_nodes(
    ax: Axes, points: Array, colouring: Colouring | None, priority: Array, style: dict[str, Any]
) -> PathCollection:
    area = np.clip(_INK / max(len(points), 1), _SMALLEST_DOT, _LARGEST_DOT)
    options: dict[str, Any] = {"s": area, "zorder": 3}
    if not style.keys() & {"edgecolor", "marker"}:
        options["linewidth"] = 0
    if ax.name == "3d":
        options["depthshade"] = False  # Faded colours would not be those of the colour bar.
    if colouring is not None and colouring.emphasis is not None:
        areas = max(_AT_ZERO * area, _SMALLEST_DOT), max(_AT_PEAK * area, _SMALLEST_PEAK)
        options["s"] = np.interp(np.sqrt(colouring.emphasis), (0, 1), areas)
    options |= style
    order = np.argsort(priority, kind="stable")
    options = in_drawing_order(options, order)
    options |= colouring.options if colouring else {}
    if colouring is None or "c" in options:
        return ax.scatter(*points[order].T, **options)
    # 3-D axes drop a point whose value is NaN, so the gaps are put back afterwards.
    values = np.ma.masked_invalid(colouring.values[order])
    options["c"] = values.filled(values.max() if values.count() else 0)
    dots = ax.scatter(*points[order].T, **options)
    dots.set_array(values)
    return dots


def _frame(ax: Any) -> None:
    if ax.name == "3d":
        # A cube stays true to scale whichever axis the caller then turns upwards.
        ax.set_box_aspect((1, 1, 1), zoom=_ZOOM)
        ax.set_aspect("equal", adjustable="datalim")
    else:
        ax.set_aspect("equal")
    ax.set_axis_off()
