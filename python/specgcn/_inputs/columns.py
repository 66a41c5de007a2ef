"""Numbers from the columns of pandas and polars, and the value to blame where there are none."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Number
from typing import Any

import numpy as np

from .types import Array

_NUMBERS = (Number, Decimal, np.bool_)


def is_missing(item: object) -> bool:
    """Whether `item` is None, NaN, NaT or pandas' NA."""
    try:
        return item is None or bool(item != item)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True


def as_number(text: str) -> int | float | None:
    """Return the number that a text spells, if it does."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return None


def culprit(items: Sequence[object], places: Sequence[int]) -> int:
    """Return which of these places holds the value that most likely spoiled a column of numbers.

    One cell such as "#DIV/0!" makes a reader of CSV keep all the others as text too.
    """
    worst = (i for i in places if not isinstance(text := items[i], str) or as_number(text) is None)
    return next(worst, places[0])


def numbers_in_table(table: Any, name: str) -> Array:
    """Return a Series or frame as numbers, with NaN in its gaps, or name the column at fault."""
    if len(table.shape) == 1:
        return _numbers_in_column(table, name)
    if hasattr(table, "get_columns"):  # polars would turn dates among numbers into numbers.
        columns = [(column.name, column) for column in table.get_columns()]
    elif (array := np.asarray(table)).dtype.kind in "fciub":
        return array
    else:
        columns = list(table.items())
    parts = [_numbers_in_column(column, f"column {key!r} of {name}") for key, column in columns]
    return np.stack(parts, axis=1) if parts else np.empty(table.shape)


def _numbers_in_column(column: Any, name: str) -> Array:
    if (array := np.asarray(column)).dtype.kind in "fciub":
        return array
    items = column.to_list()
    if others := {kind for kind in set(map(type, items)) if not issubclass(kind, _NUMBERS)}:
        places = [i for i, item in enumerate(items) if type(item) in others]
        if wrong := [i for i in places if np.ndim(items[i]) or not is_missing(items[i])]:
            row = culprit(items, wrong)
            raise TypeError(
                f"{name} must hold numbers, but row {row} is {items[row]!r}; convert it, or drop it"
            )
        for i in places:
            items[i] = np.nan
    return np.array(items, complex if any(isinstance(item, complex) for item in items) else float)
