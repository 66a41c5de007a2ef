"""The instruction set in use, and how the core was built."""

import os

from .. import _core
from .._inputs import check_choice
from .threads import get_num_threads

if _isa := os.environ.get("SPECGCN_ISA"):
    _core.select_isa(_isa)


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
