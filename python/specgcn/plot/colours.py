"""Colours for numbers and for classes, and the order in which they cover each other."""

from numbers import Integral
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import (
    CenteredNorm,
    LinearSegmentedColormap,
    ListedColormap,
    Normalize,
    TwoSlopeNorm,
)

from .._inputs import Array
from .values import Classes

_GREY = "0.8"
# From blue to red. Zero is sand, since grey would pass for NaN and white would erase the graph. The
# hue comes in quickly beside it, to show a wavelet's lobes, which reach about a tenth of its peak.
_DIVERGING = LinearSegmentedColormap.from_list(
    "signed",
    [
        (0.0, "#1b2a80"),
        (0.25, "#2f72c4"),
        (0.43, "#7dbde8"),
        (0.5, "#e9e3c4"),
        (0.57, "#f7ab62"),
        (0.75, "#dc4a2c"),
        (1.0, "#85001f"),
    ],
    N=255,  # An odd count gives zero a colour of its own.
)
# Values of the other sign below this share of the peak are rounding, or a filter's error. They
# would fill less than one step of a colour map.
_NEGLIGIBLE = 1e-3
# A signal is a narrow peak if at most this share of its nodes reach a tenth of it. A larger share
# would help wider peaks, whose enlarged dots then merge.
_PEAK_SHARE = 0.05
# tab20's strong colours and then its pale ones, without the greys that mean no class.
_PALETTE = plt.get_cmap("tab20")([i for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7])
_OTHERS = (0.15, 0.15, 0.15, 1.0)
# A colour map this short is a list of colours, and not a scale to spread the classes over.
_MOST_LISTED_COLOURS = 32


class Colouring(NamedTuple):
    """How the nodes are drawn. Arrays are in the nodes' order."""

    values: Array  # what the colour map is applied to; NaN is grey
    options: dict[str, Any]  # the colour map and its limits, for scatter
    priority: Array  # Nodes with a higher one are drawn later.
    emphasis: Array | None = None  # from 0 to 1, how much each dot is enlarged
    legend: list[tuple[str, Any]] | None = None  # each class's name and colour


def colour_numbers(values: Array, style: dict[str, Any]) -> Colouring:
    """Put large magnitudes on top, and zero in the middle of a signed signal's colours."""
    finite = np.isfinite(values)
    magnitudes = np.where(finite, abs(values), -1)
    low, high = (float(end(values, where=finite, initial=0)) for end in (np.min, np.max))
    peak = max(-low, high)
    norm, vmin, vmax = (style.get(name) for name in ("norm", "vmin", "vmax"))
    options: dict[str, Any] = {}
    if norm is None and min(-low, high) > _NEGLIGIBLE * peak and (vmin is None or vmax is None):
        # One limit of the caller's sets the other, if it leaves zero inside.
        reach = vmax if vmax is not None else peak if vmin is None else -vmin
        if reach > 0:
            options["vmin"], options["vmax"] = vmin, vmax = -reach, reach
    if isinstance(norm, Normalize):
        vmin, vmax = norm.vmin, norm.vmax
    is_centred = isinstance(norm, CenteredNorm | TwoSlopeNorm) or bool(vmax and vmin == -vmax)
    cmap = _DIVERGING if is_centred and style.get("cmap") is None else style.get("cmap")
    options["cmap"] = plt.get_cmap(cmap).with_extremes(bad=_GREY)

    is_narrow = 0 < np.count_nonzero(magnitudes > peak / 10) <= _PEAK_SHARE * finite.sum()
    emphasis = np.maximum(magnitudes, 0) / peak if is_narrow else None
    return Colouring(np.where(finite, values, np.nan), options, magnitudes, emphasis)


def colour_classes(classes: Classes, style: dict[str, Any]) -> Colouring:
    """Give the largest classes a colour each, the rest one together, and put the rare on top."""
    for name in ("vmin", "vmax", "norm"):
        if style.get(name) is not None:
            raise ValueError(f"x holds classes, so {name} has no meaning; choose colours by cmap")
    codes, names = classes
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    shown = present = np.flatnonzero(sizes)
    if len(present) > len(_PALETTE):
        shown = np.sort(np.argsort(-sizes, kind="stable")[: len(_PALETTE) - 1])
    colours = list(_class_colours(names, shown, style.get("cmap")))
    labels = [str(names[place]) for place in shown]
    if len(shown) < len(present):
        colours.append(_OTHERS)
        labels.append(f"{len(present) - len(shown):,} others")

    entries = np.full(len(names) + 1, float(len(shown)))
    entries[shown], entries[-1] = np.arange(len(shown)), np.nan
    cmap = ListedColormap(colours or [_GREY]).with_extremes(bad=_GREY)
    options = {"cmap": cmap, "vmin": -0.5, "vmax": cmap.N - 0.5}
    legend = list(zip(labels, colours, strict=True))
    if (codes < 0).any():
        legend.append(("no class", _GREY))
    priority = -np.append(sizes, len(codes) + 1)[codes]
    return Colouring(entries[codes], options, priority, legend=legend)


def _class_colours(names: list[Any], shown: Array, cmap: Any) -> Array:
    """Where it can, a class keeps its colour in a drawing from which other classes are absent."""
    chosen = None if cmap is None else plt.get_cmap(cmap)
    if chosen is not None and chosen.N > _MOST_LISTED_COLOURS:
        palette = chosen(np.linspace(0, 1, min(len(names), len(_PALETTE))))
    else:
        palette = _PALETTE if chosen is None else chosen(np.arange(chosen.N))
    if len(shown) > len(palette):
        raise ValueError(f"cmap has {len(palette)} colours, too few for {len(shown)} classes")
    if all(isinstance(name, Integral) and 0 <= int(name) < len(palette) for name in names):
        numbers: Array = np.array(names, int)[shown]
        return np.asarray(palette[numbers])
    return np.asarray(palette[shown if len(names) <= len(palette) else np.arange(len(shown))])
