"""A signal, drawn on its graph."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from numpy.typing import ArrayLike

from .._inputs import Array, Values, as_numbers, as_signal
from ..graph import Graph, GraphLike, as_graph
from .positions import layout

# Past this many edges they are a grey blur that takes seconds to draw, so they are left out.
_MOST_EDGES = 100_000
# Past this many nodes, a vector file holds them as an image.
_MOST_VECTOR_NODES = 5_000
_MOST_ARROWS = 2_000


def signal(
    G: GraphLike,
    x: Values | None = None,
    coords: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    edges: bool | None = None,
    colorbar: bool = True,
    **style: Any,
) -> Axes:
    """Draw a graph with its nodes coloured by one real signal. NaN is drawn in grey.

    `coords` has two or three columns; three are seen along the last. Edges are drawn if `edges` is
    set, or by default if there are at most 100,000. `style` goes to matplotlib's ``scatter``.
    """
    graph = as_graph(G)
    n = graph.n_nodes
    gathered, order = graph.axis.gather(x, "x", finite=False)

    def by_node(values: object, name: str) -> object:
        order.refuse_other_order(values, name)
        theirs = graph.axis.order_of(values, name)
        return values if theirs.index is None else theirs.to_nodes(np.asarray(values))

    points = layout(graph) if coords is None else as_numbers(by_node(coords, "coords"), "coords")
    style = {name: by_node(value, name) for name, value in style.items()}
    if points.shape not in ((n, 2), (n, 3)):
        raise ValueError(f"coords must have shape ({n}, 2) or ({n}, 3), not {points.shape}")
    values = None if x is None else as_signal(gathered, n, name="x")
    if values is not None and (values.size != n or values.dtype.kind == "c"):
        raise ValueError(
            f"x must be one real signal, not {values.dtype} of shape {values.shape}; "
            "pick a column, or take abs(x) or x.real"
        )
    ax = ax or plt.gca()
    if graph.n_edges <= _MOST_EDGES if edges is None else edges:
        _draw_edges(ax, graph, points[:, :2])

    depth = np.argsort(points[:, 2]) if points.shape == (n, 3) else slice(None)
    defaults: dict[str, Any] = {"s": np.clip(30_000 / max(n, 1), 0.6, 80), "linewidth": 0}
    defaults |= {"rasterized": n > _MOST_VECTOR_NODES, "zorder": 3}
    if values is not None:
        colours = plt.get_cmap(style.pop("cmap", None)).with_extremes(bad="0.8")
        defaults |= {"c": values.ravel()[depth], "cmap": colours, "plotnonfinite": True}
    style = {
        name: np.asarray(value)[depth] if np.ndim(value) and len(value) == n > 4 else value
        for name, value in normalize_kwargs(style, PathCollection).items()
    }
    dots = ax.scatter(points[depth, 0], points[depth, 1], **defaults | style)
    if values is not None and colorbar:
        ax.figure.colorbar(dots, ax=ax, shrink=0.7)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def _draw_edges(ax: Axes, graph: Graph, points: Array) -> None:
    adjacency = graph.adjacency().tocsr()
    sources, targets = (adjacency.tocoo() if graph.directed else sp.triu(adjacency)).coords
    starts, ends = points[sources].astype(float), points[targets].astype(float)
    if graph.directed and len(starts) <= _MOST_ARROWS:
        shafts = 0.9 * (ends - starts)  # The heads stop short of the nodes that would hide them.
        arrows = *starts.T, *shafts.T
        ax.quiver(*arrows, angles="xy", scale_units="xy", scale=1, width=0.003, color="0.6")
        return
    # One line with gaps draws many times faster than a collection of lines.
    line = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
    width = np.clip(30 / np.sqrt(len(starts) + 1), 0.15, 1)
    ax.plot(*line.T, color="0.7", linewidth=width, rasterized=len(points) > _MOST_VECTOR_NODES)
