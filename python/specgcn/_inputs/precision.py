"""The one rule on precision: the signal sets it, and a long recurrence works in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .types import Array

#: What a signal of each type is computed in. Integers and booleans are computed in float64.
PRECISIONS = {
    **dict.fromkeys(["bfloat16", "float16", "float32"], "float32"),
    **dict.fromkeys(["complex32", "complex64"], "complex64"),
    "complex128": "complex128",
}
#: Past this degree, a float32 signal is worked on in float64. Rounding grows with its square.
MOST_SINGLE_DEGREE = 32
# The columns of it that are converted at once.
_DOUBLE_COLUMNS = 32
#: Two numbers that differ by no more than this, relative, are the same but for rounding.
ROUNDING = 1e-6
# The same for numbers that were computed in less precision. Distances in float32 lose three digits.
_ROUNDING_IN = {"f": 1e-4, "F": 1e-4, "e": 4e-3}
_BY_CODE = {np.dtype(a).char: np.dtype(b) for a, b in PRECISIONS.items() if hasattr(np, a)}
_BY_CODE["G"] = np.dtype(complex)
_DOUBLE = np.dtype(float)


def precision_of(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in which a signal of this type is computed and returned."""
    return _BY_CODE.get(dtype.char, _DOUBLE)


def rounding_in(dtype: DTypeLike) -> tuple[float, float]:
    """Return by how much rounding can part two equal numbers of a type: relative, and absolute."""
    if (relative := _ROUNDING_IN.get(np.dtype(dtype).char)) is None:
        return ROUNDING, 0
    return relative, float(np.finfo(dtype).smallest_normal) * relative


def doubled(signal: Array) -> Array:
    """Return a signal as contiguous float64 or complex128, copying only if it has to."""
    return signal.astype(np.promote_types(signal.dtype, float), "C", copy=False)


def in_double(work: Callable[[Array], Array], signal: Array, node_axis: int) -> Array:
    """Return ``work(doubled(signal))`` in the signal's type, without a whole copy of a wide one."""

    def rounded(part: Array) -> Array:
        with np.errstate(under="ignore"):
            return work(doubled(part)).astype(signal.dtype)

    width = signal.shape[-1] if signal.ndim > node_axis + 1 else 1
    if width <= _DOUBLE_COLUMNS:
        return rounded(signal)
    for first in range(0, width, _DOUBLE_COLUMNS):
        part = rounded(signal[..., first : first + _DOUBLE_COLUMNS])
        if first == 0:
            whole = np.empty((*part.shape[:-1], width), part.dtype)
        whole[..., first : first + _DOUBLE_COLUMNS] = part
    return whole
