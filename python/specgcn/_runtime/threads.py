"""How many threads a call may use."""

from .. import _core
from .._inputs import as_count

# OpenMP ends the process if it cannot start a thread, so an absurd count must not reach it.
_MAX_THREADS = 1024


def set_num_threads(n: int | None) -> None:
    """Use up to `n` threads in later calls, or the default again if `n` is None.

    No result depends on the count. Small calls, and all calls in a forked child, use one thread.
    """
    _core.choose_threads(0 if n is None else as_count(n, "the number of threads", 1, _MAX_THREADS))


def get_num_threads() -> int:
    """Return the number of threads that a large call would use now.

    The default is the least of OpenMP's maximum (so ``OMP_NUM_THREADS`` and threadpoolctl work),
    the affinity mask and the cgroup quota.
    """
    return _core.available_threads()
