"""Dense products for code that alternates them with sparse ones.

The idle threads of BLAS and of OpenMP spin against each other, which can cost ten times the work
itself. So these products are the core's own, and run on the same threads as the sparse ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _core, threads
from ._matrices import Array


@contextmanager
def recycling() -> Iterator[None]:
    """Within this, the calling thread reuses the core's arrays that it frees."""
    _core.recycle_blocks(True)
    try:
        yield
    finally:
        _core.recycle_blocks(False)


def matmul(a: Array, b: Array, bias: Array | None = None, *, summed: bool = False) -> Array:
    """Return ``a @ b + bias`` in the precision of `a`. With `summed`, a stack is added up."""
    return _core.matmul(a, b, bias, summed, threads.requested)
