"""A legend beside the axes, where a colour bar would be, so that it covers nothing."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes

# What a handle and its padding add to a name. To measure it would lay the legend out twice.
_HANDLE_POINTS = 25


def draw_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Show each name as it is: a ``$`` starts no formula, and a leading ``_`` hides nothing."""
    legend = ax.legend(
        handles,
        [""] * len(names),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize="small",
        handlelength=1,
        labelspacing=0.3,
    )
    texts = legend.get_texts()
    for text, name in zip(texts, names, strict=True):
        text.set_text(name)
        text.set_parse_math(False)
        text.set_usetex(False)
    # A layout engine makes the room itself, and axes that were placed by hand stay where they are.
    figure, place = ax.get_figure(root=True), ax.get_subplotspec()
    if figure and place and not figure.get_layout_engine():
        left, bottom, width, height = place.get_position(figure).bounds
        longest = max(texts, key=lambda text: len(text.get_text()))
        pixels = longest.get_window_extent().width + _HANDLE_POINTS * figure.dpi / 72
        ax.set_position(
            (left, bottom, max(width - pixels / ax.figure.bbox.width, width / 2), height)
        )
        ax.set_in_layout(True)  # A later tight_layout may still move them.
