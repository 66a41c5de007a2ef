"""The gate for what a drawing is given node by node: positions and styles."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.cbook import normalize_kwargs
from matplotlib.collections import PathCollection
from matplotlib.colors import is_color_like, to_rgba_array

from .._inputs import Array, as_numbers
from .._inputs.labels import as_objects, show_label
from .._inputs.tables import Order
from ..graph import Graph

#: Values keyed by the labels in ``G.nodes``, as NetworkX gives them.
type ByNode = Mapping[Any, object]

_COLOURS = ("color", "facecolor", "edgecolor")
# matplotlib repeats a short sequence of these over the points.
_CYCLED = (*_COLOURS, "linewidth")
_PER_NODE = (*_CYCLED, "s", "sizes", "c", "alpha", "linestyle", "urls")


def looked_up(graph: Graph, values: ByNode, name: str) -> list[object]:
    """Return a mapping's value for each node. Its other keys may be those of a larger graph."""
    nodes = as_objects(graph.nodes)
    try:
        return [values[node] for node in nodes]
    except KeyError:
        missing = next(node for node in nodes if node not in values)
        like = f", but its keys are like {show_label(next(iter(values)))}" if values else ""
        like = "" if any(node in values for node in nodes) else like
        raise ValueError(
            f"{name} is missing the node {show_label(missing)}; it needs a key for each of "
            f"G.nodes{like}"
        ) from None


def in_node_order(graph: Graph, signal: Order, values: object, name: str) -> object:
    """Match a mapping or a table to the nodes. `signal` is the order that the signal came in."""
    if isinstance(values, Mapping):
        return looked_up(graph, values, name)
    signal.refuse_other_order(values, name)
    order = graph.axis.order_of(values, name)
    return values if order.index is None else order.to_nodes(np.asarray(values))


def as_points(graph: Graph, signal: Order, coords: object) -> Array:
    """Return finite positions in the nodes' order, with two or three columns."""
    n = graph.n_nodes
    if isinstance(coords, Mapping):
        points = _stacked(graph, looked_up(graph, coords, "coords"))
    else:
        signal.refuse_other_order(coords, "coords")
        points = graph.axis.order_of(coords, "coords").to_nodes(as_numbers(coords, "coords"))
    if points.shape not in ((n, 2), (n, 3)):
        raise ValueError(f"coords must have shape ({n}, 2) or ({n}, 3), not {points.shape}")
    if points.dtype.kind == "c":
        raise TypeError(f"coords must be real, not {points.dtype}")
    if not (finite := np.isfinite(points)).all():
        row = finite.all(axis=1).argmin()
        raise ValueError(
            f"coords puts the node {show_label(graph.nodes[row])} at {points[row].tolist()}, but "
            "a position must be finite; draw G.subgraph of the nodes that have one"
        )
    return points.astype(float, copy=False)


def _stacked(graph: Graph, positions: list[Any]) -> Array:
    if not positions:
        return np.zeros((0, 2))
    try:
        points = np.array(positions)
    except ValueError:
        shapes = [np.shape(position) for position in positions]
        first, other = 0, next(i for i, shape in enumerate(shapes) if shape != shapes[0])
        told = (f"{show_label(graph.nodes[i])} at {positions[i]!r}" for i in (first, other))
        raise ValueError(
            f"coords puts the node {' and '.join(told)}; all need two numbers, or all three"
        ) from None
    return as_numbers(points, "coords")


def as_style(graph: Graph, signal: Order, style: dict[str, Any]) -> dict[str, Any]:
    """Return options of ``scatter`` without aliases, and with their values in the nodes' order."""
    return {
        name: in_node_order(graph, signal, value, name)
        for name, value in normalize_kwargs(style, PathCollection).items()
    }


def in_drawing_order(style: dict[str, Any], order: Array) -> dict[str, Any]:
    """Return a style whose values for single nodes follow those nodes into `order`."""
    return {name: _reordered(name, value, order) for name, value in style.items()}


def _reordered(name: str, value: Any, order: Array) -> object:
    is_sequence = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    if name not in _PER_NODE or not is_sequence or isinstance(value, str) or not len(value):
        return value
    if name == "linestyle" and isinstance(value, tuple):  # a dash pattern
        return value
    if name in _COLOURS:
        # On three or four nodes, only the keyword tells one colour from a number for each.
        if is_color_like(value):
            return value
        value = to_rgba_array(value if isinstance(value, np.ndarray) else list(value))
    if len(value) != len(order) and name not in _CYCLED:
        return value
    rows = order % len(value)
    if isinstance(value, list | tuple):
        return [value[row] for row in rows.tolist()]
    return np.asanyarray(value)[rows]
