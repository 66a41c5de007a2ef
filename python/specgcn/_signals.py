"""The gate for signals: their shape, precision and finiteness."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from . import _core, threads
from ._matrices import Array, as_numbers, checked_coo, contiguous

# The signal sets the precision. Types that are not listed are integers or booleans.
_PRECISION = {"e": "f", "f": "f", "d": "d", "F": "F", "D": "D", "g": None, "G": None}


def as_signal(X: Any, rows: int, *, name: str = "X", force_complex: bool = False) -> Array:
    """Return `X` as a contiguous float or complex array with `rows` rows."""
    if type(X) is not np.ndarray and issparse(X):
        entries = checked_coo(X)
        entries.data = entries.data.astype(_precision(entries.data, name))
        X = entries.toarray()
    signal = as_numbers(X, name)
    if signal.ndim == 0 or len(signal) != rows:
        hint = "; transpose it" if signal.ndim > 1 and signal.shape[-1] == rows else ""
        raise ValueError(
            f"{name} has shape {signal.shape}, but its axis 0 must run over the {rows} nodes{hint}"
        )
    precision = _precision(signal, name)
    return contiguous(signal, precision.upper() if force_complex else precision)


def _precision(signal: Array, name: str) -> str:
    precision = _PRECISION.get(signal.dtype.char, "d")
    if precision is None:
        raise TypeError(f"{name} is {signal.dtype}; convert it to float64 or complex128")
    return precision


def check_finite(values: Array, name: str = "X") -> None:
    """Refuse NaN and infinity in a contiguous float or complex array, naming the first place."""
    if _core.all_finite(values, threads.requested):
        return
    place = np.unravel_index(np.argmin(np.isfinite(values)), values.shape)
    raise ValueError(
        f"{name}[{', '.join(map(str, place))}] is {values[place]}, but it must be finite: "
        "NaN and infinity would spread"
    )
