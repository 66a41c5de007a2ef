"""The gate for points, and the metrics, each of which becomes a Euclidean search."""

from math import inf, nextafter, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from .._inputs import Array, as_numbers, check_choice, check_node_count
from .._inputs.labels import show_label
from .._inputs.tables import index_of, labels_of

# Coordinates within this many binary places of 1 have squares that are far from float64's limits.
_SAFE_EXPONENT = 32
# Two unit vectors this close, squared, have the same direction but for rounding.
_PARALLEL = (8 * float(np.finfo(float).eps)) ** 2


class Cloud(NamedTuple):
    """`coordinates` are the points over ``2^exponent``, or for the cosine their directions."""

    coordinates: Array
    labels: Array | None
    exponent: int = 0
    is_cosine: bool = False

    def squared_distances(self, squares: Array) -> Array:
        """From those between the coordinates to those of the metric, in the cloud's unit."""
        # For unit vectors, |x - y|^2 = 2 (1 - cos).
        return np.square(squares / 2 * (squares > _PARALLEL)) if self.is_cosine else squares

    @np.errstate(over="ignore")
    def in_own_unit(self, distance: float) -> float:
        return float(np.ldexp(distance, -self.exponent))

    def square_beyond(self, distance: float) -> float:
        """Return the least square between coordinates that is farther than this in the metric."""
        if self.is_cosine:
            return 2 * distance * (1 + sqrt(_PARALLEL)) + _PARALLEL
        distance = self.in_own_unit(distance)
        square = distance * distance
        while square < inf and sqrt(square) <= distance:  # Several squares round to one root.
            square = nextafter(square, inf)
        return square


def as_cloud(points: ArrayLike, metric: str) -> Cloud:
    """Return checked points as an ``(n, dimensions)`` array, in a unit that is not extreme."""
    check_choice(metric, "metric", ("euclidean", "cosine"))
    if issparse(points):
        raise TypeError("points must be a dense array of real numbers; call toarray() on them")
    array = as_numbers(points, "points")
    if array.dtype.kind == "c":
        raise TypeError(f"points must be a dense array of real numbers, not of {array.dtype}")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(
            f"points must have shape (n, dimensions) or (n,), not {array.shape}; reshape it to "
            "one row of coordinates for each point"
        )
    check_node_count(len(array))
    array = array.astype(np.promote_types(array.dtype, float), copy=False)
    largest = max(-array.min(initial=0), array.max(initial=0))
    if not np.isfinite(largest):
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(
            f"points must be finite, but points{place} is {array[tuple(place)]}; drop that point "
            "or fill it in"
        )
    array, labels = array if array.ndim == 2 else array[:, None], _labels(points)
    if metric == "cosine":
        return Cloud(_directions(array, labels), labels, is_cosine=True)
    exponent = int(np.frexp(largest)[1])
    if abs(exponent) <= _SAFE_EXPONENT:
        return Cloud(np.ascontiguousarray(array, float), labels)
    # Weights do not depend on the unit of length, and scaling by a power of two is exact.
    return Cloud(np.ascontiguousarray(np.ldexp(array, -exponent), float), labels, exponent)


def _labels(points: ArrayLike) -> Array | None:
    index = index_of(points)
    if index is not None and index.dtype.kind == "i" and index.name is None and not index.is_unique:
        return None  # Row numbers, as pandas.concat leaves them.
    return labels_of(index, "the index of points")


def _directions(array: Array, labels: Array | None) -> Array:
    peaks = np.maximum(array.max(axis=1), -array.min(axis=1))
    if not peaks.all():
        row = peaks.argmin()
        raise ValueError(
            f"the point {show_label(row if labels is None else labels[row])} is all zeros, so it "
            "has no direction and no cosine distance; drop it"
        )
    scaled: Array = array / peaks[:, None]
    directions = np.ascontiguousarray(scaled, float)
    directions /= np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None]
    return directions
