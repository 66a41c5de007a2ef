"""Adjacency matrices from edge lists and NetworkX graphs, whatever their node labels.

An edge list goes through three stages. Each column of labels is factorised into small codes and its
distinct labels; only the distinct labels are then checked, matched and sorted; last, the edges are
sorted as 64-bit keys ``row << 32 | column``, which brings repeats together and is CSR order.
"""

from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from ._arguments import rounding_in
from ._columns import culprit, is_missing
from ._labels import (
    Describe,
    as_vector,
    check_distinct,
    factorize,
    label_array,
    number_nodes,
    show_label,
)
from ._matrices import Array
from ._tables import refuse_shuffled

Adjacency: TypeAlias = "csr_array[np.float64]"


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
    a count or a sequence. Without weights each listing has the weight 1, and a repeated edge is one
    edge unless ``duplicates="sum"``. With them, ``duplicates="error"`` lets an undirected edge be
    listed once, or once each way with weights that agree; ``"sum"`` and ``"max"`` combine all the
    listings of an edge, in either direction.

    >>> A, labels = adjacency_from_edges(["b", "a"], ["c", "b"], [2, 5])
    >>> labels.tolist(), A.toarray().tolist()
    (['a', 'b', 'c'], [[0.0, 5.0, 0.0], [5.0, 0.0, 2.0], [0.0, 2.0, 0.0]])
    """
    if duplicates not in ("error", "sum", "max"):
        raise ValueError(f"duplicates must be 'error', 'sum' or 'max', not {duplicates!r}")
    refuse_shuffled(sources=sources, targets=targets, weights=weights)
    tails, heads = factorize(sources, "sources"), factorize(targets, "targets")
    if len(tails.codes) != len(heads.codes):
        raise ValueError(
            "sources and targets must have the same length, one label for each edge; got "
            f"{len(tails.codes)} and {len(heads.codes)}"
        )

    def describe(position: int) -> str:
        return f"edge ({tails.show(position)}, {heads.show(position)}) at position {position}"

    rows, columns, labels = number_nodes(tails, heads, nodes, describe)
    n = len(labels)
    if weights is None and duplicates != "sum":
        keys = _keys(rows, columns)
        if not directed:
            keys = np.concatenate([keys, _keys(columns, rows)])
        keys.sort()
        keys = keys[_starts_run(keys)]
        return _from_keys(keys, np.ones(len(keys)), n), labels

    values = _weights(np.ones(len(rows)) if weights is None else weights, len(rows), describe)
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
        return f"edge ({show_label(nodes[rows[position]])}, {show_label(nodes[columns[position]])})"

    values = _weights([edge.get("weight", 1) for edge in edges], len(edges), describe)
    # NetworkX holds an undirected edge under both of its ends, so nothing is left to mirror.
    keys, values = _merge_repeats(rows, columns, values, True, "sum", describe)
    labels = label_array(nodes)
    check_distinct(labels, "merge or rename them with networkx.relabel_nodes", graph.has_edge)
    return _from_keys(keys, values, n), labels, bool(graph.is_directed())


# Weights


def _weights(weights: Any, n_edges: int, describe: Describe) -> Array:
    """Return one finite, non-negative float for each edge, in the precision that it came in."""
    array = as_vector(weights, "weights")
    if len(array) != n_edges:
        raise ValueError(
            f"weights must have length {n_edges}, one for each edge, not length {len(array)}"
        )
    if array.dtype.kind not in "biuf":
        items = list(array)
        real = (Real, Decimal, np.bool_)
        wrong = {kind for kind in set(map(type, items)) if not issubclass(kind, real)}
        if wrong:
            position = culprit(items, [i for i, item in enumerate(items) if type(item) in wrong])
            item = items[position]
            error = ValueError if np.ndim(item) == 0 and is_missing(item) else TypeError
            raise error(
                f"{describe(position)} has the weight {show_label(item)}, which is not a real "
                "number; convert it, or drop that edge"
            )
        array = np.array([_float(item) for item in items])
    values = array if array.dtype.char in "ef" else array.astype(np.float64, copy=False)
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
    values, rounding = values[order].astype(np.float64, copy=False), rounding_in(values.dtype)
    first = _starts_run(keys)
    if not first.all():
        starts = np.flatnonzero(first)
        if duplicates == "error":
            _check_repeats(first, order, rows, values, rounding, describe)
        with np.errstate(over="ignore"):
            values = (np.add if duplicates == "sum" else np.maximum).reduceat(values, starts)
        if values.max() == np.inf:
            edge = describe(int(order[starts[np.argmax(values)]]))
            raise ValueError(f"{edge} and its repeats sum to an infinite weight; scale them down")
        keys = keys[starts]
    return (keys, values) if values.all() else (keys[values != 0], values[values != 0])


def _check_repeats(
    first: Array,
    order: Array,
    rows: Array,
    values: Array,
    rounding: tuple[float, float],
    describe: Describe,
) -> None:
    """Refuse each later listing of an edge, unless it is the second and mirrors the `first`."""
    later, (relative, absolute) = np.flatnonzero(~first), rounding
    mirrors = first[later - 1] & (rows[order[later]] != rows[order[later - 1]])
    before, after = values[later - 1], values[later]
    with np.errstate(under="ignore"):
        agrees = np.abs(after - before) <= relative * np.maximum(before, after) + absolute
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
