"""The setting for a long loop of passes over arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .. import _core


@contextmanager
def working() -> Iterator[None]:
    """Within this, underflow is no error, and the thread reuses the core's arrays that it frees."""
    _core.recycle_blocks(True)
    try:
        with np.errstate(under="ignore"):
            yield
    finally:
        _core.recycle_blocks(False)
