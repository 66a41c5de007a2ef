"""A graph's edges, as lines or arrows in two or three dimensions."""

from typing import Any

import numpy as np
import scipy
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform
from mpl_toolkits.mplot3d.art3d import Line3D

from .._inputs import Array
from ..graph import Graph, edges_of

# Past this many, arrowheads are too small to see, and slow.
_MOST_ARROWS = 2_000
# Past this many negative edges, dashes are clutter, so only their colour tells them apart.
_MOST_DASHED = 200
# Short edges share paths of this many, which spreads the cost of a call and keeps Agg's sort short.
_EDGES_PER_PATH = 1_000
# Past this length an edge is a path of its own, as sorting its pixels among others would cost more
# than the call.
_LONG_PIXELS = 30
# Long edges that are drawn between two looks at the canvas. A look costs as much as a thousand.
_EDGES_PER_LOOK = 10_000
# Points at which an edge is checked. With fewer, it must keep further from any unpainted pixel.
_CHECKS = 48
# Blending a faint line in 8 bits stops this many levels short of its colour, or past it.
_LEVELS = 4
_POSITIVE, _POSITIVE_ARROW, _NEGATIVE = "0.7", "0.6", "#e8638c"


def draw_edges(ax: Axes, graph: Graph, points: Array, rasterized: bool) -> None:
    """Draw positive edges in grey and negative ones in pink. `points` has 2 or 3 columns."""
    sources, targets, weights = edges_of(graph.matrix, upper=not graph.directed)
    count = len(weights)
    for is_negative in (False, True):
        chosen = np.flatnonzero((weights < 0) == is_negative)
        if not len(chosen):
            continue
        starts, ends = points[sources[chosen]], points[targets[chosen]]
        if graph.directed and count <= _MOST_ARROWS:
            _draw_arrows(ax, starts, ends, _NEGATIVE if is_negative else _POSITIVE_ARROW)
            continue
        style = {
            "color": _NEGATIVE if is_negative else _POSITIVE,
            "linestyle": "--" if is_negative and len(chosen) <= _MOST_DASHED else "-",
            "linewidth": np.clip(30 / np.sqrt(count + 1), 0.15, 1),
            "marker": "",
            "rasterized": rasterized,
        }
        _draw_line(ax, starts, ends, style)


def _draw_arrows(ax: Axes, starts: Array, ends: Array, colour: str) -> None:
    shafts = 0.9 * (ends - starts)  # The heads stop short of the nodes that would hide them.
    style: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.003}
    if starts.shape[1] == 3:
        style = {"arrow_length_ratio": 0.15, "linewidth": 0.8}
    ax.quiver(*starts.T, *shafts.T, color=colour, **style)


def _draw_line(ax: Axes, starts: Array, ends: Array, style: dict[str, Any]) -> None:
    dimensions = starts.shape[1]
    corners = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, dimensions)
    line = (_Edges3D if dimensions == 3 else _Edges)(*corners.T, **style)
    # The nodes set the limits and the layout, so neither needs a pass over the edges.
    line.set_in_layout(False)
    ax.add_artist(line)


class _Edges(Line2D):
    """A line with a gap after each edge, which it hands to Agg in pieces.

    Agg holds and sorts all the pixels that a path crosses, and overflows at about 10^8 of them. Its
    own remedy is an rcParam, which belongs to the whole process.
    """

    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self, renderer: RendererBase) -> None:
        is_agg = hasattr(renderer, "buffer_rgba")  # A vector file's renderer may stand for one.
        if not is_agg or self.get_linestyle() != "-" or not self.get_visible():
            super().draw(renderer)
            return
        pen = renderer.new_gc()
        pen.set_clip_rectangle(self.get_clip_box() if self.get_clip_on() else None)
        pen.set_foreground(to_rgba(self.get_color(), self.get_alpha()))
        pen.set_linewidth(self.get_linewidth())
        pen.set_antialiased(self.get_antialiased())
        pen.set_snap(False)

        edges = self.get_transform().transform(self.get_xydata()).reshape(-1, 3, 2)
        pixels = IdentityTransform()
        is_long = abs(edges[:, 1] - edges[:, 0]).sum(axis=1) > _LONG_PIXELS
        short, long = edges[~is_long], edges[is_long, :2]
        for first in range(0, len(short), _EDGES_PER_PATH):
            piece = short[first : first + _EDGES_PER_PATH]
            renderer.draw_path(pen, Path(piece.reshape(-1, 2)), pixels)
        ends = np.zeros((2, 2))
        path = Path(ends)  # It is refilled, since making a path costs as much as drawing it.
        for first in range(0, len(long), _EDGES_PER_LOOK):
            batch = long[first : first + _EDGES_PER_LOOK]
            for edge in batch[~_already_painted(batch, renderer, pen)] if first else batch:
                ends[:] = edge
                renderer.draw_path(pen, path, pixels)
        self.stale = False


class _Edges3D(Line3D, _Edges):  # type: ignore[misc]
    """`Line3D` projects the edges, and then draws them as `_Edges` does."""


def _already_painted(edges: Array, renderer: Any, pen: GraphicsContextBase) -> Array:
    """Return which edges would change nothing, as all the pixels near them have the pen's colour.

    Many long edges soon merge into solid areas, and then most need no drawing.
    """
    colour = np.rint(255 * np.array([*pen.get_rgb()[:3], 1])).astype(np.int16)
    is_solid = (abs(np.asarray(renderer.buffer_rgba())[::-1] - colour) <= _LEVELS).all(axis=2)
    is_solid[[0, -1]] = is_solid[:, [0, -1]] = False  # Points off the canvas are moved here.
    room = scipy.ndimage.distance_transform_cdt(is_solid)
    starts, spans = edges[:, 0], edges[:, 1] - edges[:, 0]
    points = starts[:, :, None] + spans[:, :, None] * np.linspace(0, 1, _CHECKS)
    columns, rows = (points[:, i].clip(0, room.shape[1 - i] - 1).astype(np.intp) for i in (0, 1))
    # Each point answers for the edge halfway to the next, for its width, and for rounding.
    width = renderer.points_to_pixels(pen.get_linewidth())
    reach = abs(spans).max(axis=1) / (2 * (_CHECKS - 1)) + width / 2 + 1
    return np.asarray(room[rows, columns].min(axis=1) > reach)
