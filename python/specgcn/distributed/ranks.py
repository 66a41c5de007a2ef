"""The ranks of a communicator: how they fail together, and how they share a host's cores."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpi4py import MPI

from .. import _core, _together, threads

_PASSED_ON = (IndexError, MemoryError, FileNotFoundError, OSError, TypeError, ValueError)
_KEY = MPI.Comm.Create_keyval(delete_fn=lambda comm, key, ranks: ranks.comm.Free())


class Ranks:
    """Every phase of communication opens with `meet`. A rank that fails comes to that meeting too,
    with its error, so the others never wait for a message from it."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm.Dup()  # so that our messages cannot be taken for the user's
        self._inside = self._all_know = False
        affinity = getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))(0)
        host = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        users = Counter(core for cores in host.allgather(list(affinity)) for core in cores)
        host.Free()
        self._cores = max(1, int(sum(1 / users[core] for core in affinity) + 1e-9))

    @property
    def threads(self) -> int:
        """The count that the user set, or else this rank's share of its host's cores."""
        return threads.requested or min(self._cores, _core.available_threads(0))

    def meet(self, subject: Any, error: Exception | None = None) -> None:
        """Raise on all ranks if one has failed, or if their subjects differ."""
        kind = next((kind for kind in _PASSED_ON if isinstance(error, kind)), RuntimeError)
        reports = self.comm.allgather((subject, None if error is None else (kind, str(error))))
        self._all_know = True
        for rank, (_, failure) in enumerate(reports):
            if failure:
                raise failure[0](f"rank {rank}: {failure[1]}") from error
        for rank, (other, _) in enumerate(reports):
            if other != reports[0][0]:
                raise ValueError(
                    f"all ranks must make the same call, but rank 0 has {reports[0][0]}, "
                    f"and rank {rank} has {other}"
                )
        self._all_know = False

    @contextmanager
    def together(self) -> Iterator[None]:
        """Within this, an error on any rank is raised on all."""
        if self._inside:
            yield
            return
        self._inside, self._all_know = True, False
        try:
            yield
        except Exception as error:
            if self._all_know:
                raise
            self.meet(None, error)
        else:
            self.meet("nothing left to do")
        finally:
            self._inside = False


def ranks_of(comm: Any) -> Ranks:
    """Return the one `Ranks` of a communicator, which lives as long as that does."""
    if not isinstance(comm, MPI.Intracomm):
        raise TypeError(
            f"comm must be an mpi4py communicator, such as MPI.COMM_WORLD, not {comm!r}"
        )
    _together.in_use = True
    if comm.Get_attr(_KEY) is None:
        comm.Set_attr(_KEY, Ranks(comm))
    ranks: Ranks = comm.Get_attr(_KEY)  # type: ignore[assignment]
    return ranks
