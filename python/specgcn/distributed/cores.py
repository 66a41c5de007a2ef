"""How the ranks on one host share its cores."""

import ctypes
import os
from collections import Counter

from mpi4py import MPI

from .. import _core


def share_of_cores(comm: MPI.Intracomm) -> int:
    """Count this rank's cores, each divided among the ranks that may run on it."""
    own = _bound_cores() or _allowed_cores()
    host = comm.Split_type(MPI.COMM_TYPE_SHARED)
    users = Counter(core for cores in host.allgather(own) for core in cores)
    host.Free()
    share = sum(1 / users[core] for core in own)
    return max(1, int(share + 1e-9))  # Rounding must not lose a whole core.


def _allowed_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))  # macOS and Windows


def _bound_cores() -> set[int]:
    """Return the cores of OpenMP's places, if it binds its threads to them.

    It has then pinned the calling thread to the first place, so the affinity mask shows no other.
    """
    if not _core.openmp:
        return set()
    # A lookup also searches the libraries that the core is linked to, except on Windows.
    openmp = ctypes.CDLL(_core.__file__)
    if not hasattr(openmp, "omp_get_num_places") or not openmp.omp_get_proc_bind():
        return set()
    cores: set[int] = set()
    for place in range(openmp.omp_get_num_places()):
        numbers = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
        openmp.omp_get_place_proc_ids(place, numbers)
        cores.update(numbers)
    return cores
