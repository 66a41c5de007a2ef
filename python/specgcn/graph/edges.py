"""Adjacency matrices from edge lists and NetworkX graphs, whatever their node labels.

Each column of labels is factorised into small codes and its distinct labels, and only the distinct
labels are checked, matched and sorted. The core then finds each edge's entry in the matrix, and the
weights of edges that share an entry are combined here.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeIs

import numpy as np

from .. import _core
from .._inputs import Array, NetworkXGraph, Sparse, check_choice, doubled, rounding_in
from .._inputs.labels import check_distinct, label_array, show_label
from .._inputs.matrices import entries_of, to_core
from .._inputs.tables import refuse_shuffled
from .numbering import Describe, factorize, number_nodes
from .weights import as_weights


def adjacency_from_edges(
    sources: object, targets: object, weights: object, nodes: object, directed: bool, repeats: str
) -> tuple[_core.Matrix, Array | None]:
    """Return the adjacency that `Graph.from_edges` describes, and its labels if it has any."""
    check_choice(repeats, "duplicates", ("error", "sum", "max"))
    refuse_shuffled(sources=sources, targets=targets, weights=weights)
    tails, heads = factorize(sources, "sources"), factorize(targets, "targets")
    if len(tails.codes) != len(heads.codes):
        raise ValueError(
            "sources and targets must have the same length, one label for each edge; got "
            f"{len(tails.codes)} and {len(heads.codes)}"
        )

    def describe(position: int) -> str:
        return f"edge ({tails.show(position)}, {heads.show(position)}) at position {position}"

    rows, columns, found = number_nodes(tails, heads, nodes, describe)
    n, labels = len(found), None if isinstance(nodes, int | np.integer) else found
    if weights is None and repeats != "sum":
        if not directed:
            rows, columns = np.r_[rows, columns], np.r_[columns, rows]
        return _core.pattern_of_edges((n, n), rows, columns)[0], labels
    values = as_weights(np.ones(len(rows)) if weights is None else weights, len(rows), describe)
    matrix = _combined(n, (rows, columns), values, directed, repeats, describe)
    matrix = matrix if directed else matrix.maximum(matrix.T)  # A sum would double the loops.
    return to_core(matrix, "the adjacency", weights=True), labels


def is_networkx(thing: object) -> TypeIs[NetworkXGraph]:
    return hasattr(thing, "is_multigraph")


def adjacency_from_networkx(graph: Any) -> tuple[object, Array | None]:
    """Return a NetworkX graph's adjacency and its labels.

    Rows follow NetworkX's node order. An edge's ``weight`` defaults to 1, parallel edges add, and
    a loop counts once.
    """
    nodes = list(graph)
    n = len(nodes)
    row_of = dict(zip(nodes, range(n), strict=True))
    neighbours = list(map(dict(graph.adjacency()).__getitem__, nodes))
    rows = np.repeat(np.arange(n, dtype=np.int32), np.fromiter(map(len, neighbours), np.intp, n))
    columns = np.fromiter(map(row_of.__getitem__, chain.from_iterable(neighbours)), np.int32)
    edges = [edge for adjacent in neighbours for edge in adjacent.values()]
    if graph.is_multigraph():
        parallel = np.fromiter(map(len, edges), np.intp, len(edges))
        rows, columns = np.repeat(rows, parallel), np.repeat(columns, parallel)
        edges = [edge for bundle in edges for edge in bundle.values()]

    def describe(position: int) -> str:
        return f"edge ({show_label(nodes[rows[position]])}, {show_label(nodes[columns[position]])})"

    values = as_weights([edge.get("weight", 1) for edge in edges], len(edges), describe)
    # NetworkX holds an undirected edge under both of its ends, so nothing is left to mirror.
    matrix = _combined(n, (rows, columns), values, True, "sum", describe)
    labels = label_array(nodes)
    check_distinct(labels, "merge or rename them with networkx.relabel_nodes", graph.has_edge)
    return matrix, labels


def _combined(
    n: int, ends: Sequence[Array], values: Array, directed: bool, repeats: str, describe: Describe
) -> Sparse:
    """Return the matrix of these edges' weights. If undirected, it is the upper triangle."""
    rows, columns = ends if directed else (np.minimum(*ends), np.maximum(*ends))
    pattern, entries = _core.pattern_of_edges((n, n), rows, columns)
    if repeats == "error" and pattern.entries < len(entries):
        _check_repeats(entries, ends[0], values, describe)
    matrix = entries_of(pattern)
    matrix.data[:] = 0
    with np.errstate(over="ignore"):
        (np.add if repeats == "sum" else np.maximum).at(matrix.data, entries, doubled(values))
    if matrix.data.max(initial=0) == np.inf:
        edge = describe(int(np.argmax(entries == matrix.data.argmax())))
        raise ValueError(f"{edge} and its repeats sum to an infinite weight; scale them down")
    return matrix


@np.errstate(under="ignore")
def _check_repeats(entries: Array, rows: Array, values: Array, describe: Describe) -> None:
    """Refuse each later listing of an edge, unless it is the second and mirrors the first."""

    def earliest(positions: Array) -> Array:
        """For each of these listings, the first of them that is of the same edge."""
        firsts = np.full(entries.max() + 1, len(entries))
        np.minimum.at(firsts, entries[positions], positions)
        return firsts[entries[positions]]

    first = earliest(positions := np.arange(len(entries)))
    later = np.flatnonzero(first != positions)
    first, second = first[later], earliest(later)
    mirrors = (later == second) & (rows[later] != rows[first])
    relative, absolute = rounding_in(values.dtype)
    before, after = doubled(values[first]), doubled(values[later])
    allowed = mirrors & (abs(after - before) <= relative * np.maximum(before, after) + absolute)
    if not allowed[at := allowed.argmin()]:
        this, other = int(later[at]), int(first[at] if later[at] == second[at] else second[at])
        raise ValueError(
            f"{describe(this)}, of weight {float(values[this])}, "
            f"{'disagrees with' if mirrors[at] else 'repeats'} {describe(other)}, of weight "
            f'{float(values[other])}; pass duplicates="sum" or duplicates="max" to combine them'
            + (", or directed=True to keep both" if mirrors[at] else "")
        )
