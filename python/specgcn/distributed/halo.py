"""The rows that a rank reads from others, its ghosts, and their exchange. The core calls this."""

from copy import copy

import numpy as np
from mpi4py import MPI

from .._inputs import Array
from .messages import post, spans
from .ranks import Ranks


class Halo:
    """A signal has this rank's rows first, and then a row for each of the ascending `ghosts`."""

    def __init__(self, ranks: Ranks, bounds: Array, ghosts: Array) -> None:
        self._ranks, comm = ranks, ranks.comm
        self.first_row, self.size = int(bounds[comm.rank]), len(ghosts)
        self._rows = int(bounds[comm.rank + 1]) - self.first_row
        incoming = np.diff(np.searchsorted(ghosts, bounds))
        asked, outgoing = ranks.all_to_all("ghosts to ask for", ghosts, incoming)
        self._sent = asked - self.first_row
        self._incoming, self._outgoing = spans(incoming), spans(outgoing)
        self._pending: tuple[list[MPI.Request], Array, Array, Array] | None = None

    def following(self, order: Array) -> Halo:
        """Return the halo for signals whose row i is this rank's row ``order[i]``."""
        other, places = copy(self), np.empty_like(order)
        places[order] = np.arange(len(order))
        other._sent = places[self._sent].astype(np.intp)
        return other

    def extended(self, values: Array) -> Array:
        """Return the rows of a 1-D or 2-D array, followed by the ghosts' rows."""
        signal = np.concatenate([values, np.zeros((self.size, *values.shape[1:]), values.dtype)])
        self._ranks.meet("values to exchange")
        self.start(signal if signal.ndim == 2 else signal[:, None])
        self.finish()
        return signal

    def ready(self, panel: int) -> int:
        """Wait until every rank has its memory, and return the narrowest of their panels."""
        self._ranks.meet("a recurrence to run")
        return int(self._ranks.comm.allreduce(panel, MPI.MIN))

    def combine(self, values: Array, summed: int) -> None:
        """Replace the first `summed` values by their sums over the ranks, and the rest by maxima.

        They add in the order of the ranks, so that all get the same bits and stop together.
        """
        gathered = np.empty((self._ranks.comm.size, len(values)))
        self._ranks.comm.Allgather(values, gathered)
        with np.errstate(all="ignore"):
            values[:summed] = gathered[:, :summed].sum(axis=0)
            values[summed:] = gathered[:, summed:].max(axis=0)

    def start(self, signal: Array) -> None:
        """Begin to fill in the ghosts' rows of a 2-D signal."""
        comm, places, ghosts = self._ranks.comm, self._sent, signal[self._rows :]
        received = ghosts if ghosts.flags.c_contiguous else np.empty(ghosts.shape, ghosts.dtype)
        requests = post(comm.Irecv, received, self._incoming)
        sent = signal.take(places, axis=0) if signal.flags.c_contiguous else signal[places]
        requests += post(comm.Isend, sent, self._outgoing)
        self._pending = requests, ghosts, received, sent

    def finish(self) -> None:
        """Wait for what `start` began."""
        assert self._pending
        (requests, ghosts, received, _), self._pending = self._pending, None
        MPI.Request.Waitall(requests)
        if received is not ghosts:
            ghosts[:] = received
