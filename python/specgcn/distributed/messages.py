"""Arrays of any size between ranks. Before MPI 4, and so in Open MPI 5, a count has 32 bits."""

from collections.abc import Callable

import numpy as np
from mpi4py import MPI

from .._inputs import Array

# The longest message. It keeps clear of 2^31, and is long enough that more would gain no speed.
_MOST_BYTES = 2**30

Spans = list[tuple[int, slice]]


def spans(counts: Array) -> Spans:
    """Return each rank that has rows, with those rows, given how many each has in turn."""
    ends = np.cumsum(counts)
    ranks = np.flatnonzero(counts).tolist()
    return [(rank, slice(int(ends[rank] - counts[rank]), int(ends[rank]))) for rank in ranks]


def post(
    start: Callable[[Array, int], MPI.Request], array: Array, parts: Spans
) -> list[MPI.Request]:
    """Start `Isend` or `Irecv` on each rank's rows of a contiguous array, and return the requests.

    A long part goes in pieces, which MPI matches in the order in which they were started.
    """
    if array.nbytes <= _MOST_BYTES:
        return [start(array[rows], rank) for rank, rows in parts]
    length, requests = _MOST_BYTES // array.itemsize, []
    for rank, rows in parts:
        flat = array[rows].reshape(-1)
        requests += [start(flat[i : i + length], rank) for i in range(0, len(flat), length)]
    return requests
