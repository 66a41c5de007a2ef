"""The ranks of a communicator: how they keep in step, and how they fail together."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from mpi4py import MPI

from .. import _core
from .._inputs import Array
from .channel import Channel, channel_of, require_running
from .messages import post, spans

# An error is raised on every rank as the first of these that it is, or else as a RuntimeError.
_PASSED_ON = (IndexError, MemoryError, FileNotFoundError, OSError, TypeError, ValueError)


class Ranks:
    """The ranks of a communicator, at work on one graph or operator.

    Every phase of communication opens with `meet`. A rank that fails comes to that meeting too,
    with its error, so the others never wait for a message from it. `owner` names the graph or
    operator, and every meeting compares it.
    """

    def __init__(self, channel: Channel, owner: str = "") -> None:
        self._channel, self._owner = channel, owner
        self.comm, self.rank = channel.comm, channel.comm.rank

    def for_new_graph(self) -> Ranks:
        """Return these ranks at work on the next graph. Call it straight after a meeting."""
        return Ranks(self._channel, f" on graph {next(self._channel.graph_numbers)}")

    def for_operator(self, kind: str) -> Ranks:
        """Return these ranks at work on an operator that their graph, or operator, has made."""
        return Ranks(self._channel, f"{self._owner}'s {kind} operator")

    @property
    def threads(self) -> int:
        """The count that the user set, or else this rank's share of its host's cores."""
        return _core.chosen_threads() or min(self._channel.cores, _core.available_threads())

    def meet(self, subject: str, error: Exception | None = None) -> None:
        """Raise on all ranks if one has failed, or if their subjects or owners differ."""
        kind = next((kind for kind in _PASSED_ON if isinstance(error, kind)), RuntimeError)
        report = subject + self._owner, None if error is None else (kind, str(error))
        reports = self.comm.allgather(report)
        self._channel.all_know_error = True
        for rank, (_, failure) in enumerate(reports):
            if failure:
                raise failure[0](f"rank {rank}: {failure[1]}") from error
        for rank, (other, _) in enumerate(reports):
            if other != reports[0][0]:
                raise ValueError(
                    f"all ranks must make the same call, but rank 0 has {reports[0][0]}, "
                    f"and rank {rank} has {other}"
                )
        self._channel.all_know_error = False

    @contextmanager
    def together(self) -> Iterator[None]:
        """Within this, an error on any rank is raised on all."""
        channel = self._channel
        if channel.in_call:
            yield
            return
        require_running()
        channel.in_call, channel.all_know_error = True, False
        try:
            yield
        except Exception as error:
            if channel.all_know_error:
                raise
            self.meet("an error", error)
        else:
            self.meet("nothing left to do")
        finally:
            channel.in_call = False

    def all_to_all(self, subject: str, values: Array, counts: Array) -> tuple[Array, Array]:
        """Send each rank in turn its count of `values`. Return what arrives, and its counts."""
        self.meet(f"counts of {subject}")
        arriving = np.array(self.comm.alltoall(counts.tolist()))
        received = np.empty(arriving.sum(), values.dtype)
        self.meet(subject)  # Every rank has its memory.
        requests = post(self.comm.Irecv, received, spans(arriving))
        MPI.Request.Waitall(requests + post(self.comm.Isend, values, spans(counts)))
        return received, arriving


def ranks_of(comm: MPI.Intracomm) -> Ranks:
    """Return the ranks of a communicator, which all must call this."""
    return Ranks(channel_of(comm))
