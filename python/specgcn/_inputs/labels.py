"""Node labels of any type.

Two labels are the same node if Python finds them equal, as 1 and 1.0 are. Labels such as 1 and "1",
or "b" and " b", are two nodes only if the caller lists both.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from .columns import as_number
from .types import Array


def as_vector(values: Any, name: str) -> Array:
    """Return a sequence as a 1-D array with 64-bit integers, changing the type of no item."""
    if isinstance(values, str | bytes | set | frozenset | dict):
        raise TypeError(f"{name} must be a sequence, not {type(values).__name__}; pass a list")
    if not hasattr(values, "__array__"):
        if not isinstance(values, Iterable):
            raise TypeError(f"{name} must be a sequence, not {values!r}; pass a list or an array")
        return label_array(list(values))
    array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(
            f"{name} must be one-dimensional, not of shape {array.shape}; pass a single column"
        )
    if np.ma.is_masked(values):
        return object_array(values.tolist())  # None where masked.
    if array.dtype.kind in "iu":
        unsigned = array.dtype.kind == "u" and array.dtype.itemsize == 8
        return array.astype(np.uint64 if unsigned else np.int64, copy=False)
    return array


def object_array(items: list[object]) -> Array:
    """Return a 1-D object array, even of tuples."""
    return np.fromiter(items, object, len(items))


def as_objects(labels: Array) -> list[Any]:
    """Return labels as Python's objects. `tolist` would turn some dates into integers."""
    return list(labels) if labels.dtype.kind in "mM" else labels.tolist()


def label_array(items: list[object]) -> Array:
    """Return int64 or float64 if all the items are of that one kind, and otherwise objects."""
    types = set(map(type, items))
    if all(kind is int or issubclass(kind, np.signedinteger) for kind in types):
        try:
            return np.array(items, dtype=np.int64)
        except OverflowError:
            return object_array(items)
    if all(issubclass(kind, float) for kind in types):
        return np.array(items, dtype=np.float64)
    return object_array(items)


def check_distinct(
    labels: Array, advice: str, are_meant: Callable[[object, object], bool] = lambda *pair: False
) -> None:
    """Refuse two of these unequal labels that differ only in their type or in surrounding space.

    A reader of CSV makes such pairs when it finds text in one column only, or a space after commas.
    Those pairs pass for which `are_meant` holds.
    """
    if labels.dtype.kind not in "OUT":
        return
    items = labels.tolist()
    for twin, text in chain(_twins_of_texts(items), _twins_among_tuples(items)):
        if not are_meant(twin, text):
            raise ValueError(
                f"the labels {show_label(twin)} and {show_label(text)} differ only in type or "
                f"surrounding space; {advice}"
            )


def _twins_of_texts(items: list[object]) -> Iterator[tuple[object, object]]:
    texts = [item for item in items if isinstance(item, str)]
    if not texts or len(texts) == len(items) == len(set(map(str.strip, texts))):
        return
    others = [item for item in items if not isinstance(item, str)]
    numbers: dict[object, object] = {item: item for item in others if isinstance(item, Real)}
    seen = {(item.decode("latin1") if type(item) is bytes else str(item)): item for item in others}
    for text in texts:
        twin = seen.setdefault(text.strip(), text)
        if twin is text and numbers:
            twin = numbers.get(as_number(text), text)
        if twin is not text:
            yield twin, text


def _twins_among_tuples(items: list[object]) -> Iterator[tuple[object, object]]:
    tuples = [item for item in items if type(item) is tuple]
    if str not in set(map(type, chain.from_iterable(tuples))):
        return
    seen: dict[tuple[str, ...], object] = {}
    for item in tuples:
        if (twin := seen.setdefault(tuple(str(part).strip() for part in item), item)) != item:
            yield twin, item


def show_label(item: object) -> str:
    return repr(item.item() if isinstance(item, np.number | np.str_) else item)
