"""Adjacency matrices from edge lists, whatever their node labels, and back.

Each column of labels is factorised into small codes and its distinct labels, and only the distinct
labels are checked, matched and sorted. The core then finds each edge's entry in the matrix, and the
weights of edges that share an entry are combined here.
"""

from collections.abc import Sequence

import numpy as np

from .. import _core
from .._inputs import Array, check_choice, doubled
from .._inputs.tables import refuse_shuffled
from .numbering import Describe, already_numbered, factorize, number_nodes
from .weights import are_close, as_weights


def adjacency_from_edges(
    edges: tuple[object, object, object],
    nodes: object,
    repeats: str,
    *,
    directed: bool,
    signed: bool,
) -> tuple[_core.Matrix, Array | None]:
    """Return the adjacency that `Graph.from_edges` describes, and its labels if it has any."""
    sources, targets, weights = edges
    check_choice(repeats, "duplicates", ("error", "sum", "max"))
    refuse_shuffled(sources=sources, targets=targets, weights=weights)
    numbered = already_numbered(sources, targets, nodes)
    tails, heads = numbered or (factorize(sources, "sources"), factorize(targets, "targets"))
    if len(tails.codes) != len(heads.codes):
        raise ValueError(
            "sources and targets must have the same length, one label for each edge; got "
            f"{len(tails.codes)} and {len(heads.codes)}"
        )

    def describe(position: int) -> str:
        return f"edge ({tails.show(position)}, {heads.show(position)}) at position {position}"

    if numbered:
        rows, columns, found = tails.codes, heads.codes, tails.distinct
    else:
        rows, columns, found = number_nodes(tails, heads, nodes, describe)
    n, labels = len(found), None if isinstance(nodes, int | np.integer) else found
    if weights is None and repeats != "sum":
        if not directed:
            rows, columns = np.r_[rows, columns], np.r_[columns, rows]
        return _core.pattern_of_edges((n, n), rows, columns)[0], labels
    listed = np.ones(len(rows)) if weights is None else weights
    values = as_weights(listed, len(rows), describe, signed=signed)
    matrix = combined(n, (rows, columns), values, directed, repeats, describe)
    return matrix if directed else _core.symmetrized(matrix, _core.Joining.either), labels


def edges_of(matrix: _core.Matrix, *, upper: bool) -> tuple[Array, Array, Array]:
    """Return the rows, columns and weights of all entries, or of the upper triangle's."""
    ends, weights = _core.list_edges(matrix, upper)
    return ends[: len(weights)], ends[len(weights) :], weights


def combined(
    n: int, ends: Sequence[Array], values: Array, directed: bool, repeats: str, describe: Describe
) -> _core.Matrix:
    """Return the matrix of these edges' weights. If undirected, it is the upper triangle."""
    rows, columns = ends if directed else (np.minimum(*ends), np.maximum(*ends))
    pattern, entries = _core.pattern_of_edges((n, n), rows, columns)
    data = np.full(pattern.entries, 0 if repeats == "sum" else -np.inf, float)
    if pattern.entries == len(entries):
        data[entries] = values
        return pattern.with_values(data).tidied()
    if repeats == "error":
        _check_repeats(entries, ends[0], values, describe)
    with np.errstate(over="ignore"):
        (np.add if repeats == "sum" else np.maximum).at(data, entries, doubled(values))
    if not _core.all_finite(data):
        edge = describe(int(np.argmax(entries == abs(data).argmax())))
        raise ValueError(f"{edge} and its repeats sum to an infinite weight; scale them down")
    return pattern.with_values(data).tidied()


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
    before, after = doubled(values[first]), doubled(values[later])
    allowed = mirrors & are_close(before, after, values.dtype)
    if not allowed[at := allowed.argmin()]:
        this, other = int(later[at]), int(first[at] if later[at] == second[at] else second[at])
        raise ValueError(
            f"{describe(this)}, of weight {float(values[this])}, "
            f"{'disagrees with' if mirrors[at] else 'repeats'} {describe(other)}, of weight "
            f'{float(values[other])}; pass duplicates="sum" or duplicates="max" to combine them'
            + (", or directed=True to keep both" if mirrors[at] else "")
        )
