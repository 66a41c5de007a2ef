"""Our own duplicate of a caller's communicator, and how long it lives."""

import weakref
from collections import Counter
from functools import cache
from itertools import count
from secrets import randbits

from mpi4py import MPI

from .cores import share_of_cores

# Each duplicate and its channel, under a name that all its ranks share.
_duplicates: dict[int, tuple[MPI.Intracomm, weakref.ref[Channel]]] = {}


class Channel:
    """What the graphs on one communicator share. They and the communicator keep it alive."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm.Dup()  # so that our messages cannot be taken for the user's
        _free_unused(self.comm)
        _duplicates[self.comm.bcast(randbits(128))] = self.comm, weakref.ref(self)
        self.cores = share_of_cores(self.comm)
        self.graph_numbers = count(1)
        self.in_call = self.all_know_error = False


def _free_unused(comm: MPI.Intracomm) -> None:
    """Free the duplicates that all their ranks have dropped, since MPI has only a few thousand.

    Freeing is collective, so it cannot be left to each rank's garbage collector.
    """
    unused = [name for name, (_, channel) in _duplicates.copy().items() if channel() is None]
    votes = Counter(name for names in comm.allgather(unused) for name in names)
    for name in sorted(unused):
        if votes[name] == _duplicates[name][0].size:
            _duplicates.pop(name)[0].Free()


def require_running() -> None:
    """Raise where MPI would end the process."""
    if not MPI.Is_initialized():
        raise RuntimeError("MPI has not been started; call MPI.Init_thread() first")
    if MPI.Is_finalized():
        raise RuntimeError("MPI has been finalized, so the ranks cannot work together")


@cache
def _attribute_key() -> int:
    """Made on first use, since the caller may start MPI after importing this."""
    return MPI.Comm.Create_keyval()


def channel_of(comm: MPI.Intracomm) -> Channel:
    """Return the one channel of a communicator. All its ranks must call this."""
    if not isinstance(comm, MPI.Intracomm):
        raise TypeError(
            f"comm must be an mpi4py communicator, such as MPI.COMM_WORLD, not {comm!r}"
        )
    require_running()
    if comm == MPI.COMM_NULL:
        raise ValueError("comm is MPI.COMM_NULL: it has been freed, or this rank is not in it")
    if comm.Get_attr(_attribute_key()) is None:
        comm.Set_attr(_attribute_key(), Channel(comm))
    channel: Channel = comm.Get_attr(_attribute_key())  # type: ignore[assignment]
    return channel
