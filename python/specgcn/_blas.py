"""Dense products for code that alternates them with sparse ones.

The idle threads of BLAS and of OpenMP spin against each other, which can cost ten times the work
itself. Such code holds BLAS to one thread, and `matmul` then spreads it over ours.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from . import _core, threads
from ._matrices import Array

_lock = Lock()
_holders = 0
_limit: Any = None


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_pool() -> Iterator[None]:
    """Hold BLAS to one thread and recycle the core's arrays. The last to leave restores BLAS."""
    global _holders, _limit
    with _lock:
        if _holders == 0:
            _limit = _libraries().limit(limits=1)
        _holders += 1
    _core.recycle_blocks(True)
    try:
        yield
    finally:
        _core.recycle_blocks(False)
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.restore_original_limits()


def matmul(a: Array, b: Array, bias: Array | None = None, *, summed: bool = False) -> Array:
    """Return ``a @ b + bias`` in the precision of `a`. With `summed`, a stack is added up."""
    return _core.matmul(a, b, bias, summed, threads.requested if _holders else 1)
