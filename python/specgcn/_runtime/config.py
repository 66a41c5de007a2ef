"""The threads and the instruction set in use, and how the core was built."""

import os

from .. import _core
from .._inputs import as_count, check_choice

# OpenMP ends the process if it cannot start a thread, so an absurd count must not reach it.
_MAX_THREADS = 1024

if _isa := os.environ.get("SPECGCN_ISA"):
    _core.select_isa(_isa)


def set_num_threads(n: int | None) -> None:
    """Use up to `n` threads in later calls.

    No result depends on the count. Small calls, and all calls in a forked child, use one thread.

    Parameters
    ----------
    n : int or None
        From 1 to 1024, for the whole process. None restores the default.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.set_num_threads(1)
    >>> sg.get_num_threads()
    1
    >>> sg.set_num_threads(None)
    """
    _core.choose_threads(0 if n is None else as_count(n, "the number of threads", 1, _MAX_THREADS))


def get_num_threads() -> int:
    """Return the number of threads that a large call would use now.

    The default is the least of the cores that the process may use, its cgroup's quota and
    `OMP_NUM_THREADS`. In a build with OpenMP, threadpoolctl limits it too.

    Returns
    -------
    int

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.get_num_threads() >= 1
    True
    """
    return _core.available_threads()


def show_config(mode: str = "stdout") -> dict[str, object] | None:
    """Print the version, instruction set, threads and compiler.

    The widest instruction set that the processor has is chosen at import, unless `SPECGCN_ISA`
    names another: `baseline`, `x86-64-v3` or `x86-64-v4`.

    Parameters
    ----------
    mode : {"stdout", "dicts"}
        Whether to print them, or to return them.

    Returns
    -------
    dict or None

    Examples
    --------
    >>> import specgcn as sg
    >>> list(sg.show_config("dicts"))
    ['version', 'isa', 'available_isas', 'openmp', 'threads', 'compiler']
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
