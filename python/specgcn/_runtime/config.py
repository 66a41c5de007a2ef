"""The threads and the instruction set in use, and how the core was built."""

import os

from .. import _core
from .._inputs import as_count, check_choice

# OpenMP ends the process if it cannot start a thread, so an absurd count must not reach it.
_MAX_THREADS = 1024

if _isa := os.environ.get("SPECGCN_ISA"):
    _core.select_isa(_isa)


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


def show_config(mode: str = "stdout") -> dict[str, object] | None:
    """Print the version, instruction set, threads and compiler, or return them if `mode="dicts"`.

    The widest instruction set that the processor has is chosen at import, unless ``SPECGCN_ISA``
    names another: ``baseline``, ``x86-64-v3`` or ``x86-64-v4``.
    """
    check_choice(mode, "mode", ("stdout", "dicts"))
    config = {
        "version": _core.version,
        "isa": _core.current_isa(),
        "available_isas": _core.available_isas(),
        "openmp": _core.openmp,
        "threads": get_num_threads(),
        "compiler": _core.compiler,
    }
    if mode == "dicts":
        return config
    for name, value in config.items():
        print(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
    return None
