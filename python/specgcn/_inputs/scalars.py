"""Checks of scalar arguments, and the limits that they are held to."""

from collections.abc import Collection
from math import isfinite
from typing import Any

import numpy as np

MAX_NODES = 2**31 - 1
MAX_DEGREE = 100_000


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


def as_listed(value: Any, name: str) -> tuple[list[Any], tuple[int, ...]]:
    """Return a number or a sequence as a list, and the leading axis that it adds to a result."""
    if len(leading := np.shape(value)) > 1:
        raise ValueError(f"{name} must be a number or a sequence, not of shape {leading}")
    return list(value) if leading else [value], leading


def as_tolerance(tol: object) -> float:
    """Return `tol` as a float that float64 arithmetic can keep."""
    tolerance = as_real(tol, "tol")
    if not 1e-14 <= tolerance < 1:
        raise ValueError(f"tol must be at least 1e-14 and below 1, not {tol}")
    return tolerance


def check_choice(value: object, name: str, choices: Collection[str]) -> str:
    """Return `value`, unless it is none of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_node_count(n: int) -> None:
    """Refuse a graph whose row numbers would not fit in 32 bits."""
    if n > MAX_NODES:
        raise ValueError(f"a graph can have at most 2**31 - 1 = {MAX_NODES} nodes, not {n}")
