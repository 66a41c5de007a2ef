"""The exact search for neighbours, guided by the few axes along which the points vary.

The core rules points out by a sketch, and measures the rest in full. So a poor choice of axes
costs time, but never a neighbour.
"""

from math import ceil

import numpy as np

from .. import _core
from .._inputs import Array

# The axes come from a sample of points, and are tested on a few others.
_SAMPLES, _TEST_POINTS = 160, 16
# Smaller clouds are searched sooner than their axes are found.
_LEAST_POINTS, _LEAST_DIMENSIONS = 1500, 8
# The share of the squared distance between neighbours that the sketch may miss. More makes it
# narrower, and rules out fewer points.
_MISSED_SHARE = 0.1
# The memory that a neighbour within a radius takes on its way into a graph.
_BYTES_PER_NEIGHBOUR = 40
# The number of edges is estimated from random pairs, of which this many would be within the radius
# if the edges just filled the memory. More give a closer estimate, and take longer.
_NEAR_PAIRS = 32


def nearest_others(points: Array, k: int) -> tuple[Array, Array]:
    """Return the squared distances and rows of each point's k nearest others, the k-th first."""
    squares, rows = _core.nearest_others(points, *_sketch_and_centre(points), k)
    return squares.reshape(-1, k), rows.reshape(-1, k)


def others_within(points: Array, bound: float) -> tuple[Array, Array, Array]:
    """Return the CSR arrays (data, indices, indptr) of the squared distances under `bound`."""
    if not (n := len(points)):
        return np.zeros(0), np.zeros(0, np.int32), np.zeros(1, np.int64)
    if (most := _core.available_memory() // _BYTES_PER_NEIGHBOUR) < n * n:
        count, rng = ceil(_NEAR_PAIRS * n * n / most), np.random.default_rng(0)
        steps = points[rng.integers(n, size=count)] - points[rng.integers(n, size=count)]
        if (share := np.mean(np.einsum("ij,ij->i", steps, steps) < bound)) * n * n > most:
            raise ValueError(
                f"each point has about {share * n:,.0f} others within r, and the edges would not "
                "fit in memory; lower r, or use knn"
            )
    return _core.others_within(points, *_sketch_and_centre(points), bound)


def _sketch_and_centre(points: Array) -> tuple[Array, Array]:
    sketch = points
    if len(points) >= _LEAST_POINTS and points.shape[1] >= _LEAST_DIMENSIONS:
        axes = _main_axes(points)
        if axes is not None:
            sketch = _core.matmul(points, axes.T)
    sample = sketch[:: len(sketch) // _TEST_POINTS + 1]
    return sketch, np.sort(sample, axis=0)[len(sample) // 2]  # Outliers would move a mean.


def _main_axes(points: Array) -> Array | None:
    """Return a few orthonormal rows that capture most of the distance to a neighbour, or None."""
    n, dimensions = points.shape
    rows = np.random.default_rng(0).choice(n, _SAMPLES + _TEST_POINTS, replace=False)
    sample, tested = points[rows[:_SAMPLES]], rows[_SAMPLES:]
    centre = sample.mean(axis=0)
    axes = _orthonormal(_principal_directions(sample - centre)[: dimensions // 2])
    # A cloud of full rank shows here, which saves the search for the test points' neighbours.
    if _kept_by(axes, points[tested] - centre) is None:
        return None
    # |x - y|^2, less the test point's own |x|^2, which does not change who is nearest.
    scores = _core.matmul(points, -2 * points[tested].T.copy()).T
    scores += np.einsum("ij,ij->i", points, points)
    scores[range(_TEST_POINTS), tested] = np.inf
    count = _kept_by(axes, points[scores.argmin(axis=1)] - points[tested])
    return None if count is None else axes[:count]


def _principal_directions(sample: Array) -> Array:
    """Return rows along which a centred sample varies, the most first."""
    is_tall = len(sample) > sample.shape[1]
    left = sample.T if is_tall else sample
    directions = _core.symmetric_eigen(_core.matmul(left, left.T), None)[1].T
    return directions if is_tall else _core.matmul(directions[: _SAMPLES // 2], sample)


def _orthonormal(rows: Array) -> Array:
    """Apply Gram and Schmidt's method twice, up to the first row that adds no direction."""
    for i, row in enumerate(rows):
        for _ in range(2):
            before = np.sqrt(np.einsum("i,i", row, row))
            row -= np.einsum("k,ki->i", np.einsum("ki,i->k", rows[:i], row), rows[:i])
        if not (length := np.sqrt(np.einsum("i,i", row, row))) > before / 2 > 1e-100:
            return rows[:i]
        row /= length
    return rows


def _kept_by(axes: Array, steps: Array) -> int | None:
    """Return how many of the axes it takes to hold enough of these vectors, if any number does."""
    held = np.square(_core.matmul(steps, axes.T)).sum(axis=0).cumsum()
    enough = held >= (1 - _MISSED_SHARE) * np.square(steps).sum()
    return int(enough.argmax()) + 1 if enough.any() else None
