"""Checks of a model's fields, for its ``__post_init__``. Each stores the value in a plain type."""

from collections.abc import Iterable

import numpy as np

from .._inputs import as_count, as_real

#: Sizes past these are mistakes, and would take hours to fail otherwise.
MOST_LAYERS, MOST_DEGREE = 10_000, 1_000


def check_counts(model: object, *names: str, least: int = 1, most: int | None = None) -> None:
    for name in names:
        object.__setattr__(model, name, as_count(getattr(model, name), name, least, most))


def check_flags(model: object, *names: str) -> None:
    for name in names:
        if not isinstance(value := getattr(model, name), bool | np.bool_):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        object.__setattr__(model, name, bool(value))


def check_widths(model: object, *names: str) -> None:
    """Make each a tuple of counts. One number means one layer."""
    for name in names:
        given = getattr(model, name)
        listed = given if isinstance(given, Iterable) else [given]
        object.__setattr__(model, name, tuple(as_count(width, name, 1) for width in listed))


def check_reals(model: object, *names: str, below: float = 1) -> None:
    for name in names:
        if (value := as_real(getattr(model, name), name, least=0)) >= below:
            raise ValueError(f"{name} must be below {below}, not {value}")
        object.__setattr__(model, name, value)
