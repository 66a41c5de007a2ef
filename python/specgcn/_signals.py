"""The gate for signals: their shape, precision and finiteness."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from . import _core, threads
from ._matrices import Array, as_numbers, checked_coo, contiguous

# The signal sets the precision. Types that are not listed are integers or booleans.
_PRECISION = {"e": "f", "f": "f", "d": "d", "F": "F", "D": "D", "g": None, "G": None}
_NATIVE, _COMPLEX = (frozenset(map(np.dtype, codes)) for codes in ("fdFD", "FD"))


def as_signal(X: Any, rows: int, *, name: str = "X", force_complex: bool = False) -> Array:
    """Return `X` as a contiguous float or complex array with `rows` rows."""
    if type(X) is np.ndarray:
        ready = X.dtype in (_COMPLEX if force_complex else _NATIVE) and X.ndim > 0
        if ready and len(X) == rows and X.flags.carray:
            return X
    signal = as_numbers(densified(X, name), name)
    if signal.ndim == 0 or len(signal) != rows:
        hint = "; transpose it" if signal.ndim > 1 and signal.shape[-1] == rows else ""
        raise ValueError(
            f"{name} has shape {signal.shape}, but its axis 0 must run over the {rows} nodes{hint}"
        )
    precision = _precision(signal, name)
    return contiguous(signal, precision.upper() if force_complex else precision)


def densified(X: Any, name: str) -> Any:
    """Return a sparse `X`, checked, as a dense float or complex array, and any other as it is."""
    if not issparse(X):
        return X
    entries = checked_coo(X)
    entries.data = entries.data.astype(_precision(entries.data, name))
    return entries.toarray()


def as_signals(C: Any, count: int, rows: int, *, name: str, force_complex: bool) -> Array:
    """Return `C` as `count` finite signals along a leading axis."""
    stack = as_numbers(C, name)
    if stack.shape[:2] != (count, rows):
        raise ValueError(
            f"{name} has shape {stack.shape}, but it must be ({count}, {rows}, ...): "
            "a signal for each filter"
        )
    stack = as_signal(stack, count, name=name, force_complex=force_complex)
    check_finite(stack, name)
    return stack


def as_mask(selection: Any, rows: int, name: str) -> Array:
    """Return a boolean mask, or a list of row numbers, as a mask."""
    chosen = np.asarray(selection)
    if chosen.dtype == bool:
        if chosen.shape != (rows,):
            raise ValueError(f"as a mask, {name} must have shape ({rows},), not {chosen.shape}")
        return chosen.copy()
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be a boolean mask or a list of row numbers or labels, "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    mask = np.zeros(rows, bool)
    if chosen.size:
        if chosen.min() < 0 or chosen.max() >= rows:
            outside = chosen[(chosen < 0) | (chosen >= rows)][0]
            raise ValueError(f"{name} lists row {outside}, but the rows are 0 to {rows - 1}")
        if len(chosen) == rows > 2 and chosen.max() <= 1:
            raise ValueError(f"{name} has a 0 or 1 for each row; if it is a mask, use astype(bool)")
        mask[chosen] = True
    return mask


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
