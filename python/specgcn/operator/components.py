"""The connected components of a symmetric pattern, and figures over each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._inputs import Array, as_columns


class Components(NamedTuple):
    """The first `shared` lie in several processes, and have the same labels in all."""

    labels: Array  # by node
    total: int
    shared: int
    from_all_processes: Callable[[Array], Array]

    def sums(self, values: Array) -> Array:
        """Return the sum of the rows of each component."""
        if (n := len(self.labels)) and self.total == 1:
            return self._joined(np.einsum("n...->...", values)[None], np.add)
        members = sp.csc_array((np.ones(n), self.labels, np.arange(n + 1)), (self.total, n))
        sums = members @ as_columns(values)
        return self._joined(sums.reshape(self.total, *values.shape[1:]), np.add)

    def largest(self, values: Array) -> Array:
        """Return the largest of each component's `values`, which must not be negative."""
        peaks = np.zeros(self.total, values.dtype)
        if self.total == 1:
            peaks[0] = values.max(initial=0)
        elif values.dtype == bool:
            peaks[self.labels[values]] = True
        else:
            np.maximum.at(peaks, self.labels, values)
        return self._joined(peaks, np.maximum)

    def leaders(self, values: Array, first_row: int) -> Array:
        """Return a mask of one node in each component, with the largest of its `values`."""
        rows = np.flatnonzero(values == self.at_nodes(self.largest(values)))
        labels, last = self.labels[rows], np.zeros(self.total, np.int64)
        last[labels] = rows + first_row
        mask = np.zeros(len(values), bool)
        mask[rows[self._joined(last, np.maximum)[labels] == rows + first_row]] = True
        return mask

    def at_nodes(self, values: Array) -> Array:
        """Return each node's component's row of `values`, read-only."""
        if self.total == 1:
            return np.broadcast_to(values, (len(self.labels), *values.shape[1:]))
        return values.take(self.labels, axis=0)

    def _joined(self, own: Array, join: np.ufunc) -> Array:
        if self.shared:
            own[: self.shared] = join.reduce(self.from_all_processes(own[: self.shared]))
        return own


def numbered(first_nodes: Array) -> tuple[Array, int]:
    """Return labels from 0 up and their count, given the first node of each node's component."""
    if not first_nodes.any():
        return first_nodes, min(len(first_nodes), 1)
    counts = np.cumsum(first_nodes == np.arange(len(first_nodes)), dtype=np.int32)
    return counts[first_nodes] - 1, int(counts[-1])


def ranks_by_size(sizes: Array) -> Array:
    """Return each component's place, the largest first. Equal ones keep their order."""
    ranks = np.empty(len(sizes), np.intp)
    ranks[np.argsort(-sizes, kind="stable")] = np.arange(len(sizes))
    return ranks
