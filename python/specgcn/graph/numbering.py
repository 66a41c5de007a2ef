"""The row that each label of an edge list gets."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain, count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, check_node_count, is_missing
from .._inputs.labels import (
    as_objects,
    as_vector,
    check_distinct,
    label_array,
    object_array,
    show_label,
)

# Integer labels are ranked by a lookup, with no sort, if their range is at most this many times
# their count. A wider range costs memory, and time to scan it.
_RANGE_PER_LABEL = 8

type Describe = Callable[[int], str]  # Names the edge at a position, for an error.


class _Column(NamedTuple):
    """A sequence of labels, whose i-th is ``distinct[codes[i]]``."""

    codes: Array
    distinct: Array

    def show(self, position: int) -> str:
        return show_label(self.distinct[self.codes[position]])


def already_numbered(sources: Any, targets: Any, nodes: object) -> tuple[_Column, _Column] | None:
    """Return the two columns if they are arrays of row numbers and `nodes` a count, or None."""
    are_arrays = type(sources) is np.ndarray and type(targets) is np.ndarray
    if not (are_arrays and isinstance(nodes, int | np.integer)):
        return None
    for ends in (sources, targets):
        if ends.ndim != 1 or ends.dtype.kind not in "iu" or not len(ends):
            return None
        if ends.min() < 0 or ends.max() >= nodes:
            return None
    rows = _given_nodes(nodes)
    return _Column(sources.astype(np.int32), rows), _Column(targets.astype(np.int32), rows)


def factorize(labels: Any, name: str) -> _Column:
    """Split a sequence into codes and distinct labels, which come sorted unless of dtype object."""
    if isinstance(labels, list) and labels and isinstance(labels[0], str | tuple):
        return _factorize_objects(labels, name)
    dtype = getattr(labels, "dtype", None)
    if hasattr(labels, "factorize") and not isinstance(dtype, np.dtype):
        # A pandas text, categorical or nullable column: its own method makes no Python objects.
        codes, distinct = labels.factorize(use_na_sentinel=False)
        return _Column(codes, object_array(distinct.tolist()))

    array = as_vector(labels, name)
    if array.dtype.kind in "iu" and len(array):
        low = array.min()
        span = int(array.max()) - int(low) + 1
        if span <= _RANGE_PER_LABEL * len(array):
            shifted = (array - low).view(np.int64) if low else array.view(np.int64)
            used = np.zeros(span, dtype=bool)
            used[shifted] = True
            codes = shifted if used.all() else (np.cumsum(used) - 1)[shifted]
            return _Column(codes, np.flatnonzero(used).astype(array.dtype) + low)
    if array.dtype.kind in "iufmM":
        distinct, codes = np.unique(array, return_inverse=True)
        return _Column(codes, distinct)
    return _factorize_objects(array.tolist(), name)


def _factorize_objects(items: list[object], name: str) -> _Column:
    """Number labels in order of appearance, hashing each once with no Python code in the loop."""
    code_of: defaultdict[object, int] = defaultdict(count().__next__)
    remaining = iter(items)
    try:
        codes = np.fromiter(map(code_of.__getitem__, remaining), np.intp, len(items))
    except TypeError as error:
        position = len(items) - len(list(remaining)) - 1
        raise TypeError(
            f"{name}[{position}] is {items[position]!r}, which cannot be a node label ({error}); "
            "use numbers, text or tuples"
        ) from None
    return _Column(codes, object_array(list(code_of)))


def _concatenate(parts: list[Array]) -> Array:
    """Join arrays of labels exactly; NumPy would round int64 with uint64 or floats to float64."""
    parts = [part for part in parts if len(part)] or [np.empty(0, dtype=np.int64)]
    kinds = {part.dtype.kind for part in parts}
    if len(kinds) == 1:
        return np.concatenate(parts)
    if all(map(_fits_int64, parts)):
        return np.concatenate([part.astype(np.int64) for part in parts])
    return object_array(list(chain.from_iterable(map(as_objects, parts))))


def _fits_int64(labels: Array) -> bool:
    if labels.dtype.kind not in "iuf" or not np.isfinite(labels).all():
        return False
    in_range = int(labels.min()) >= -(2**63) and int(labels.max()) < 2**63
    return in_range and not (labels % 1).any()


def number_nodes(
    tails: _Column, heads: _Column, nodes: object, describe: Describe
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


def _sorted_order(labels: list[Any]) -> Array:
    """Return the permutation that sorts labels, by kind first if they cannot be compared."""
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        order = sorted(range(len(labels)), key=lambda i: _sort_key(labels[i]))
    return np.array(order, dtype=np.intp)


def _sort_key(label: object) -> tuple[int, Any]:
    if isinstance(label, Real):
        return 0, label
    if isinstance(label, str):
        return 1, label
    if isinstance(label, tuple):
        return 2, tuple(map(_sort_key, label))
    return 3, repr(label)
