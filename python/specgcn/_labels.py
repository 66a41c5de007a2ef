"""Node labels of any type, and the row that each one gets.

Two labels are the same node if Python finds them equal, as 1 and 1.0 are. Labels such as 1 and "1",
or "b" and " b", are two nodes only if the caller lists both.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._arguments import check_node_count
from ._columns import as_number, is_missing
from ._matrices import Array

# Integer labels are ranked through a table, with no sort, if it needs at most this many slots for
# each label listed. More slots cost memory, and time to scan them.
_TABLE_SLOTS = 8

Describe: TypeAlias = Callable[[int], str]  # Names the edge at a position, for an error.


class _Column(NamedTuple):
    """A sequence of labels, whose i-th is ``distinct[codes[i]]``."""

    codes: Array
    distinct: Array

    def show(self, position: int) -> str:
        return show_label(self.distinct[self.codes[position]])


def factorize(labels: Any, name: str) -> _Column:
    """Split a sequence into codes and distinct labels, which come sorted unless of dtype object."""
    if isinstance(labels, list) and labels and isinstance(labels[0], str | tuple):
        return _factorize_objects(labels, name)
    dtype = getattr(labels, "dtype", None)
    if hasattr(labels, "factorize") and not isinstance(dtype, np.dtype):
        # A pandas text, categorical or nullable column: its own method makes no Python objects.
        codes, distinct = labels.factorize(use_na_sentinel=False)
        return _Column(codes, _objects(distinct.tolist()))

    array = as_vector(labels, name)
    if array.dtype.kind in "iu" and len(array):
        low = array.min()
        span = int(array.max()) - int(low) + 1
        if span <= _TABLE_SLOTS * len(array):
            slots = (array - low).view(np.int64) if low else array.view(np.int64)
            used = np.zeros(span, dtype=bool)
            used[slots] = True
            codes = slots if used.all() else (np.cumsum(used) - 1)[slots]
            return _Column(codes, np.flatnonzero(used).astype(array.dtype) + low)
    if array.dtype.kind in "iufmM":
        distinct, codes = np.unique(array, return_inverse=True)
        return _Column(codes, distinct)
    return _factorize_objects(array.tolist(), name)


def _factorize_objects(items: list[Any], name: str) -> _Column:
    """Number labels in order of appearance, hashing each once with no Python code in the loop."""
    code_of: defaultdict[Any, int] = defaultdict(count().__next__)
    remaining = iter(items)
    try:
        codes = np.fromiter(map(code_of.__getitem__, remaining), np.intp, len(items))
    except TypeError as error:
        position = len(items) - len(list(remaining)) - 1
        raise TypeError(
            f"{name}[{position}] is {items[position]!r}, which cannot be a node label ({error}); "
            "use numbers, text or tuples"
        ) from None
    return _Column(codes, _objects(list(code_of)))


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
        return _objects(values.tolist())  # None where masked.
    if array.dtype.kind in "iu":
        unsigned = array.dtype.kind == "u" and array.dtype.itemsize == 8
        return array.astype(np.uint64 if unsigned else np.int64, copy=False)
    return array


def _objects(items: list[Any]) -> Array:
    """Return a 1-D object array, even of tuples."""
    return np.fromiter(items, object, len(items))


def label_array(items: list[Any]) -> Array:
    """Return int64 or float64 if all the items are of that one kind, and otherwise objects."""
    types = set(map(type, items))
    if all(kind is int or issubclass(kind, np.signedinteger) for kind in types):
        try:
            return np.array(items, dtype=np.int64)
        except OverflowError:
            return _objects(items)
    if all(issubclass(kind, float) for kind in types):
        return np.array(items, dtype=np.float64)
    return _objects(items)


def _concatenate(parts: list[Array]) -> Array:
    """Join arrays of labels exactly; NumPy would round int64 with uint64 or floats to float64."""
    parts = [part for part in parts if len(part)] or [np.empty(0, dtype=np.int64)]
    kinds = {part.dtype.kind for part in parts}
    if len(kinds) == 1:
        return np.concatenate(parts)
    if all(map(_fits_int64, parts)):
        return np.concatenate([part.astype(np.int64) for part in parts])
    # tolist() would turn some dates into integers.
    lists = (list(part) if part.dtype.kind in "mM" else part.tolist() for part in parts)
    return _objects(list(chain.from_iterable(lists)))


def _fits_int64(labels: Array) -> bool:
    if labels.dtype.kind not in "iuf" or not np.isfinite(labels).all():
        return False
    in_range = int(labels.min()) >= -(2**63) and int(labels.max()) < 2**63
    return in_range and not (labels % 1).any()


def number_nodes(
    tails: _Column, heads: _Column, nodes: Any, describe: Describe
) -> tuple[Array, Array, Array]:
    """Return the row of each source and of each target, and the label of each row."""
    missing = _first_edge(tails, heads, _missing(tails.distinct), _missing(heads.distinct))
    if missing is not None:
        raise ValueError(f"{describe(missing)} has a missing label; drop that edge or fill it in")

    if nodes is None:
        codes, labels = factorize(_concatenate([tails.distinct, heads.distinct]), "labels")
        check_node_count(len(labels))
        check_distinct(
            labels,
            "read the table with dtype=str and skipinitialspace=True, or list both in nodes=",
        )
        if labels.dtype == object:
            order = _sorted_order(labels.tolist())
            codes, labels = np.argsort(order)[codes], label_array(labels[order].tolist())
    else:
        labels = _given_nodes(nodes)
        n = len(labels)
        codes, seen = factorize(_concatenate([labels, tails.distinct, heads.distinct]), "nodes")
        row_of = np.full(len(seen), -1)
        row_of[codes[:n]] = np.arange(n)
        repeated = np.flatnonzero(row_of[codes[:n]] != np.arange(n))
        if len(repeated):
            first, second = np.flatnonzero(codes[:n] == codes[repeated[0]])[:2]
            raise ValueError(
                f"nodes repeats {show_label(labels[first])}, at positions {first} and {second}; "
                "list each node once"
            )
        codes = row_of[codes[n:]]

    tail_rows, head_rows = np.split(codes.astype(np.int32), [len(tails.distinct)])
    unknown = _first_edge(tails, heads, tail_rows < 0, head_rows < 0)
    if unknown is not None:
        label = (tails if tail_rows[tails.codes[unknown]] < 0 else heads).show(unknown)
        known = f"range({nodes})" if isinstance(nodes, int | np.integer) else "nodes"
        raise ValueError(
            f"{describe(unknown)} has the label {label}, which is not in {known}; extend nodes=, "
            "or leave it out to take the nodes from the edges"
        )
    return tail_rows[tails.codes], head_rows[heads.codes], labels


def _given_nodes(nodes: Any) -> Array:
    """Return a fresh array of the labels that a count or a sequence stands for."""
    if isinstance(nodes, int | np.integer) and not isinstance(nodes, bool):
        if nodes < 0:
            raise ValueError(f"nodes must be a count or a sequence of labels, not {nodes}")
        check_node_count(int(nodes))
        return np.arange(int(nodes))
    if hasattr(nodes, "__len__") and getattr(nodes, "shape", None) != ():
        check_node_count(len(nodes))
    labels = as_vector(nodes, "nodes")
    missing = np.flatnonzero(_missing(labels))
    if len(missing):
        raise ValueError(f"nodes[{missing[0]}] is a missing label; drop it or fill it in")
    return labels.copy() if labels.dtype.kind in "iufmM" else label_array(labels.tolist())


def _first_edge(tails: _Column, heads: _Column, bad_tails: Array, bad_heads: Array) -> int | None:
    """Return the position of the first edge with a flagged label, if there is one."""
    if not (bad_tails.any() or bad_heads.any()):
        return None
    return int(np.argmax(bad_tails[tails.codes] | bad_heads[heads.codes]))


def _missing(labels: Array) -> Array:
    """Flag None, NaN, NaT and pandas' NA."""
    if labels.dtype.kind in "fmM":
        return np.asarray(labels != labels)
    if labels.dtype != object or set(map(type, labels)) <= {str, int, tuple}:
        return np.zeros(len(labels), dtype=bool)
    return np.fromiter(map(is_missing, labels), bool, len(labels))


def check_distinct(
    labels: Array, remedy: str, are_meant: Callable[[Any, Any], bool] = lambda *pair: False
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
                f"surrounding space; {remedy}"
            )


def _twins_of_texts(items: list[Any]) -> Iterator[tuple[Any, Any]]:
    texts = [item for item in items if isinstance(item, str)]
    if not texts or len(texts) == len(items) == len(set(map(str.strip, texts))):
        return
    others = [item for item in items if not isinstance(item, str)]
    numbers: dict[Any, Any] = {item: item for item in others if isinstance(item, Real)}
    seen = {(item.decode("latin1") if type(item) is bytes else str(item)): item for item in others}
    for text in texts:
        twin = seen.setdefault(text.strip(), text)
        if twin is text and numbers:
            twin = numbers.get(as_number(text), text)
        if twin is not text:
            yield twin, text


def _twins_among_tuples(items: list[Any]) -> Iterator[tuple[Any, Any]]:
    tuples = [item for item in items if type(item) is tuple]
    if str not in set(map(type, chain.from_iterable(tuples))):
        return
    seen: dict[tuple[str, ...], Any] = {}
    for item in tuples:
        if (twin := seen.setdefault(tuple(str(part).strip() for part in item), item)) != item:
            yield twin, item


def _sorted_order(labels: list[Any]) -> Array:
    """Return the permutation that sorts labels, by kind first if they cannot be compared."""
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        order = sorted(range(len(labels)), key=lambda i: _sort_key(labels[i]))
    return np.array(order, dtype=np.intp)


def _sort_key(label: Any) -> tuple[int, Any]:
    if isinstance(label, Real):
        return 0, label
    if isinstance(label, str):
        return 1, label
    if isinstance(label, tuple):
        return 2, tuple(map(_sort_key, label))
    return 3, repr(label)


def show_label(item: Any) -> str:
    return repr(item.item() if isinstance(item, np.number | np.str_) else item)
