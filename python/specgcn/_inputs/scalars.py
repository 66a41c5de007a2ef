"""Checks of scalar arguments, and the limits that they are held to."""

from collections.abc import Collection
from math import isfinite

import numpy as np
from numpy.typing import DTypeLike

MAX_NODES = 2**31 - 1
MAX_DEGREE = 100_000
#: Two numbers that differ by no more than this, relative, are the same but for rounding.
ROUNDING = 1e-6
# The same for numbers that were computed in less precision. Distances in float32 lose three digits.
_ROUNDING_IN = {"f": 1e-4, "F": 1e-4, "e": 4e-3}


def rounding_in(dtype: DTypeLike) -> tuple[float, float]:
    """Return by how much rounding can part two equal numbers of a type: relative, and absolute."""
    if (relative := _ROUNDING_IN.get(np.dtype(dtype).char)) is None:
        return ROUNDING, 0
    return relative, float(np.finfo(dtype).smallest_normal) * relative


def as_count(value: object, name: str, least: int = 0, most: int | None = None) -> int:
    """Return `value` as an int in [least, most]."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if most is not None and value > most:
        raise ValueError(f"{name} is {value}, past the limit of {most:,}")
    return int(value)


def as_real(value: object, name: str, least: float | None = None) -> float:
    """Return `value` as a finite float that is not below `least`."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, float | int | np.floating | np.integer):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    if not isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    if least is not None and value < least:
        raise ValueError(f"{name} must be at least {least:g}, not {value}")
    return float(value)


def as_tolerance(tol: object) -> float:
    """Return `tol` as a float that float64 arithmetic can keep."""
    tolerance = as_real(tol, "tol")
    if not 1e-14 <= tolerance < 1:
        raise ValueError(f"tol must be at least 1e-14 and below 1, not {tol}")
    return tolerance


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse a `value` that is none of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_node_count(n: int) -> None:
    """Refuse a graph whose row numbers would not fit in 32 bits."""
    if n > MAX_NODES:
        raise ValueError(f"a graph can have at most 2**31 - 1 = {MAX_NODES} nodes, not {n}")
