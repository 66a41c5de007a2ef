"""Adjacency matrices from edge lists and NetworkX graphs, whatever their node labels.

An edge list goes through three stages. Each column of labels is factorised into small codes and its
distinct labels; only the distinct labels are then checked, matched and sorted; last, the edges are
sorted as 64-bit keys ``row << 32 | column``, which brings repeats together and is CSR order.

Two labels are the same node if Python finds them equal: 1 and 1.0 are, 1 and "1" are not.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import chain, count
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

MAX_NODES = 2**31 - 1

# The two directions of an undirected edge may differ by this much, relative, and still agree.
_ROUNDING = 1e-6
# Integer labels are ranked through a table, with no sort, if it needs at most this many slots for
# each label listed. More slots cost memory, and time to scan them.
_TABLE_SLOTS = 8

Array: TypeAlias = NDArray[Any]
Adjacency: TypeAlias = "csr_array[np.float64]"
Describe: TypeAlias = Callable[[int], str]  # Names the edge at a position, for an error.


class _Column(NamedTuple):
    """A sequence of labels, whose i-th is ``distinct[codes[i]]``."""

    codes: Array
    distinct: Array

    def show(self, position: int) -> str:
        return _show(self.distinct[self.codes[position]])


def check_node_count(n: int) -> None:
    """Refuse a graph whose row numbers would not fit in 32 bits."""
    if n > MAX_NODES:
        raise ValueError(f"a graph can have at most 2**31 - 1 = {MAX_NODES} nodes, not {n}")


def adjacency_from_edges(
    sources: Any,
    targets: Any,
    weights: Any = None,
    nodes: Any = None,
    directed: bool = False,
    duplicates: str = "error",
) -> tuple[Adjacency, Array]:
    """Return the canonical CSR adjacency of an edge list, and the label of each row.

    Rows follow the labels' sorted order (numbers, then text, then tuples), unless ``nodes`` gives
    a count or a sequence. Without weights a repeated edge is one edge of weight 1. With them,
    ``duplicates="error"`` lets an undirected edge be listed once, or once each way with weights
    that agree; ``"sum"`` and ``"max"`` combine all the listings of an edge, in either direction.

    >>> A, labels = adjacency_from_edges(["b", "a"], ["c", "b"], [2, 5])
    >>> labels.tolist(), A.toarray().tolist()
    (['a', 'b', 'c'], [[0.0, 5.0, 0.0], [5.0, 0.0, 2.0], [0.0, 2.0, 0.0]])
    """
    if duplicates not in ("error", "sum", "max"):
        raise ValueError(f"duplicates must be 'error', 'sum' or 'max', not {duplicates!r}")
    tails, heads = _factorize(sources, "sources"), _factorize(targets, "targets")
    if len(tails.codes) != len(heads.codes):
        raise ValueError(
            "sources and targets must have the same length, one label for each edge; got "
            f"{len(tails.codes)} and {len(heads.codes)}"
        )

    def describe(position: int) -> str:
        return f"edge ({tails.show(position)}, {heads.show(position)}) at position {position}"

    rows, columns, labels = _number_nodes(tails, heads, nodes, describe)
    n = len(labels)
    if weights is None:
        keys = _keys(rows, columns)
        if not directed:
            keys = np.concatenate([keys, _keys(columns, rows)])
        keys.sort()
        keys = keys[_starts_run(keys)]
        return _from_keys(keys, np.ones(len(keys)), n), labels

    values = _weights(weights, len(rows), describe)
    keys, values = _merge_repeats(rows, columns, values, directed, duplicates, describe)
    if directed:
        return _from_keys(keys, values, n), labels
    link = keys >> 32 != keys & 0xFFFFFFFF  # A loop is not mirrored.
    return _from_keys(keys, values, n) + _from_keys(keys[link], values[link], n).T, labels


def adjacency_from_networkx(graph: Any) -> tuple[Adjacency, Array, bool]:
    """Return a NetworkX graph's canonical CSR adjacency, its labels and whether it is directed.

    Rows follow NetworkX's node order. An edge's ``weight`` defaults to 1, parallel edges add, and
    a loop counts once.
    """
    nodes = list(graph)
    n = len(nodes)
    row_of = dict(zip(nodes, range(n), strict=True))
    neighbours = list(map(dict(graph.adjacency()).__getitem__, nodes))
    rows = np.repeat(np.arange(n), np.fromiter(map(len, neighbours), np.intp, n))
    columns = np.fromiter(map(row_of.__getitem__, chain.from_iterable(neighbours)), np.int32)
    edges = [edge for adjacent in neighbours for edge in adjacent.values()]
    if graph.is_multigraph():
        parallel = np.fromiter(map(len, edges), np.intp, len(edges))
        rows, columns = np.repeat(rows, parallel), np.repeat(columns, parallel)
        edges = [edge for bundle in edges for edge in bundle.values()]

    def describe(position: int) -> str:
        return f"edge ({_show(nodes[rows[position]])}, {_show(nodes[columns[position]])})"

    values = _weights([edge.get("weight", 1) for edge in edges], len(edges), describe)
    # NetworkX holds an undirected edge under both of its ends, so nothing is left to mirror.
    keys, values = _merge_repeats(rows, columns, values, True, "sum", describe)
    return _from_keys(keys, values, n), _label_array(nodes), bool(graph.is_directed())


# Labels


def _factorize(labels: Any, name: str) -> _Column:
    """Split a sequence into codes and distinct labels, which come sorted unless of dtype object."""
    if isinstance(labels, list) and labels and isinstance(labels[0], str | tuple):
        return _factorize_objects(labels, name)
    dtype = getattr(labels, "dtype", None)
    if hasattr(labels, "factorize") and not isinstance(dtype, np.dtype):
        # A pandas text, categorical or nullable column: its own method makes no Python objects.
        codes, distinct = labels.factorize(use_na_sentinel=False)
        return _Column(codes, _objects(distinct.tolist()))

    array = _vector(labels, name)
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


def _vector(values: Any, name: str) -> Array:
    """Return a sequence as a 1-D array with 64-bit integers, changing the type of no item."""
    if isinstance(values, str | bytes | set | frozenset | dict):
        raise TypeError(f"{name} must be a sequence, not {type(values).__name__}; pass a list")
    if not hasattr(values, "__array__"):
        if not isinstance(values, Iterable):
            raise TypeError(f"{name} must be a sequence, not {values!r}; pass a list or an array")
        return _label_array(list(values))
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


def _label_array(items: list[Any]) -> Array:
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


def _number_nodes(
    tails: _Column, heads: _Column, nodes: Any, describe: Describe
) -> tuple[Array, Array, Array]:
    """Return the row of each source and of each target, and the label of each row."""
    missing = _first_edge(tails, heads, _missing(tails.distinct), _missing(heads.distinct))
    if missing is not None:
        raise ValueError(f"{describe(missing)} has a missing label; drop that edge or fill it in")

    if nodes is None:
        codes, labels = _factorize(_concatenate([tails.distinct, heads.distinct]), "labels")
        check_node_count(len(labels))
        if labels.dtype == object:
            order = _sorted_order(labels.tolist())
            codes, labels = np.argsort(order)[codes], _label_array(labels[order].tolist())
    else:
        labels = _given_nodes(nodes)
        n = len(labels)
        codes, seen = _factorize(_concatenate([labels, tails.distinct, heads.distinct]), "nodes")
        row_of = np.full(len(seen), -1)
        row_of[codes[:n]] = np.arange(n)
        repeated = np.flatnonzero(row_of[codes[:n]] != np.arange(n))
        if len(repeated):
            first, second = np.flatnonzero(codes[:n] == codes[repeated[0]])[:2]
            raise ValueError(
                f"nodes repeats {_show(labels[first])}, at positions {first} and {second}; list "
                "each node once"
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
    labels = _vector(nodes, "nodes")
    missing = np.flatnonzero(_missing(labels))
    if len(missing):
        raise ValueError(f"nodes[{missing[0]}] is a missing label; drop it or fill it in")
    return labels.copy() if labels.dtype.kind in "iufmM" else _label_array(labels.tolist())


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
    return np.fromiter(map(_is_missing, labels), bool, len(labels))


def _is_missing(item: Any) -> bool:
    try:
        return item is None or bool(item != item)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself.
        return True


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


def _show(item: Any) -> str:
    return repr(item.item() if isinstance(item, np.number | np.str_) else item)


# Weights


def _weights(weights: Any, n_edges: int, describe: Describe) -> NDArray[np.float64]:
    """Return one finite, non-negative float64 for each edge."""
    array = _vector(weights, "weights")
    if len(array) != n_edges:
        raise ValueError(
            f"weights must have length {n_edges}, one for each edge, not length {len(array)}"
        )
    if array.dtype.kind not in "biuf":
        items = list(array)
        real = (Real, Decimal, np.bool_)
        wrong = {kind for kind in set(map(type, items)) if not issubclass(kind, real)}
        if wrong:
            position = next(i for i, item in enumerate(items) if type(item) in wrong)
            item = items[position]
            error = ValueError if np.ndim(item) == 0 and _is_missing(item) else TypeError
            raise error(
                f"{describe(position)} has the weight {_show(item)}, which is not a real number; "
                "convert it, or drop that edge"
            )
        array = np.array([_float(item) for item in items])
    values = array.astype(np.float64, copy=False)
    valid = (values >= 0) & (values < np.inf)
    if not valid.all():
        position = int(np.argmin(valid))
        value = values[position]
        cause = "a NaN" if np.isnan(value) else "an infinite" if np.isinf(value) else "a negative"
        raise ValueError(
            f"{describe(position)} has {cause} weight, {value}; weights must be finite and "
            "non-negative, so drop or replace it (sg.Operator takes a signed matrix)"
        )
    return values


def _float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf


def _merge_repeats(
    rows: Array, columns: Array, values: Array, directed: bool, duplicates: str, describe: Describe
) -> tuple[Array, Array]:
    """Return the sorted key and the weight of each edge; if undirected, in the upper triangle."""
    if directed:
        keys = _keys(rows, columns)
    else:
        keys = _keys(np.minimum(rows, columns), np.maximum(rows, columns))
    keys, order = _stable_sort(keys)
    values = values[order]
    first = _starts_run(keys)
    if not first.all():
        starts = np.flatnonzero(first)
        if duplicates == "error":
            _check_repeats(np.flatnonzero(~first), first, order, rows, values, describe)
        with np.errstate(over="ignore"):
            values = (np.add if duplicates == "sum" else np.maximum).reduceat(values, starts)
        if values.max() == np.inf:
            edge = describe(int(order[starts[np.argmax(values)]]))
            raise ValueError(f"{edge} and its repeats sum to an infinite weight; scale them down")
        keys = keys[starts]
    return (keys, values) if values.all() else (keys[values != 0], values[values != 0])


def _check_repeats(
    later: Array, first: Array, order: Array, rows: Array, values: Array, describe: Describe
) -> None:
    """Refuse each ``later`` listing of an edge, unless it is the second and mirrors the first."""
    mirrors = first[later - 1] & (rows[order[later]] != rows[order[later - 1]])
    before, after = values[later - 1], values[later]
    agrees = np.abs(after - before) <= _ROUNDING * np.maximum(before, after)
    refused = later[~(mirrors & agrees)]
    if len(refused):
        at = refused[np.argmin(order[refused])]
        verb = "disagrees with" if mirrors[np.searchsorted(later, at)] else "repeats"
        raise ValueError(
            f"{describe(int(order[at]))}, of weight {values[at]}, {verb} "
            f"{describe(int(order[at - 1]))}, of weight {values[at - 1]}; pass "
            'duplicates="sum" or duplicates="max" to combine them'
            + (", or directed=True to keep both" if verb != "repeats" else "")
        )


# Keys


def _keys(rows: Array, columns: Array) -> Array:
    keys = np.left_shift(rows, 32, dtype=np.int64)
    keys |= columns
    return keys


def _stable_sort(keys: Array) -> tuple[Array, Array]:
    """Return the sorted keys and their positions, equal keys staying in the order listed."""
    # NumPy sorts values several times faster than it finds a stable permutation. So this is a radix
    # sort whose digits are as wide as fits above the position: one pass or two, in practice.
    columns = keys & 0xFFFFFFFF
    compact = (keys >> 32) * (columns.max(initial=0) + 1) + columns
    position_bits = len(keys).bit_length()
    digit_bits = 63 - position_bits
    order = positions = np.arange(len(keys))
    for shift in range(0, int(compact.max(initial=0)).bit_length(), digit_bits):
        packed = (compact[order] >> shift if shift else compact) & (2**digit_bits - 1)
        packed <<= position_bits
        packed |= positions
        packed.sort()
        packed &= 2**position_bits - 1
        order = order[packed] if shift else packed
    return keys[order], order


def _starts_run(keys: Array) -> Array:
    """Flag each sorted key that differs from the one before it."""
    first = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return first


def _from_keys(keys: Array, values: Array, n: int) -> Adjacency:
    """Assemble an n x n matrix from sorted, distinct keys."""
    indptr: Array = np.zeros(n + 1, dtype=np.int32 if len(keys) < 2**31 else np.int64)
    np.cumsum(np.bincount(keys >> 32, minlength=n), out=indptr[1:])
    return csr_array((values, keys.astype(np.int32), indptr), shape=(n, n))
