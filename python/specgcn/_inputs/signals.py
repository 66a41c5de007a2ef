"""The gate for signals: their shape and precision."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from .arrays import as_numbers, check_finite, contiguous
from .matrices import checked_coo
from .precision import precision_of
from .types import Array

_NATIVE, _COMPLEX = (frozenset(map(np.dtype, codes)) for codes in ("fdFD", "FD"))


def as_signal(X: object, rows: int, *, name: str = "X", force_complex: bool = False) -> Array:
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
    return contiguous(signal, np.result_type(precision, 1j) if force_complex else precision)


def as_finite_signal(X: object, rows: int, name: str, force_complex: bool = False) -> Array:
    check_finite(signal := as_signal(X, rows, name=name, force_complex=force_complex), name)
    return signal


def densified(X: object, name: str) -> object:
    """Return a sparse `X`, checked, as a dense float or complex array, and any other as it is."""
    if not issparse(X):
        return X
    entries = checked_coo(X)
    entries.data = entries.data.astype(_precision(entries.data, name))
    return entries.toarray()


def as_signals(C: object, count: int, rows: int, force_complex: bool, name: str = "C") -> Array:
    """Return `C` as `count` finite signals along a leading axis."""
    stack = as_numbers(C, name)
    if stack.shape[:2] != (count, rows):
        raise ValueError(
            f"{name} has shape {stack.shape}, but it must be ({count}, {rows}, ...): "
            "a signal for each filter"
        )
    return as_finite_signal(stack, count, name, force_complex)


def _precision(signal: Array, name: str) -> np.dtype[Any]:
    # On Windows and on Apple's processors, a long double is only a double.
    if signal.dtype.char in "gG" and np.finfo(signal.dtype).bits > 64:
        raise TypeError(f"{name} is {signal.dtype}; convert it to float64 or complex128")
    return precision_of(signal.dtype)


def as_real_array(values: object, dtype: DTypeLike | None = None) -> Array:
    """Return a layer's argument as a plain array of `dtype`, by default in its own precision."""
    if type(values) is np.ndarray and values.dtype.kind == "f" and values.dtype is dtype:
        return values
    array = as_numbers(values, "a layer's array")
    if array.dtype.kind not in "fiub":
        raise TypeError(f"a layer takes real arrays, not {array.dtype}")
    return array.astype(precision_of(array.dtype) if dtype is None else dtype, copy=False)
