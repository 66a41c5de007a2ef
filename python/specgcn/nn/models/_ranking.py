"""Each node's neighbours, in the order of how often a random walk visits them.

A walk that passes a hub reaches all of the hub's neighbours, so listing every visit would be
quadratic. Walks are therefore halted at their first hub. The rest is walked once for all nodes that
arrive at hubs in the same proportions, and only its best nodes join each node's own candidates.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from ..._inputs import Array, Sparse
from ...graph import Graph

# Walks are split into blocks of about this many entries, or one for each node if that is more.
_BLOCK_ENTRIES = 2**19
# A node with more neighbours than this is a hub. Below it, listing them is the faster way.
_HUB_DEGREE = 256
# Visits are compared to this many decimals, so that rounding does not break ties.
_DECIMALS = 12


def ranked_neighbours(graph: Graph, count: int, steps: int) -> list[Sparse]:
    """Return `count` matrices. Row i of matrix r picks the node of rank r from i, if there is one.

    Nodes are ranked by the sum of the powers 0 to `steps` of ``D^-1 A``. Ties go to the lower row.
    """
    walk, n = graph.random_walk().tocsr(), graph.n_nodes
    is_hub = np.diff(walk.indptr) > _HUB_DEGREE
    halted = _columns(walk.T.tocsr(), ~is_hub).T.tocsr()
    starts = [sp.eye_array(n, format="csr"), *[sp.csr_array((n, n))] * steps]
    found = []
    for nodes, powers in _walked(halted, starts, np.arange(n)):
        for rows, visits in _candidates(walk, powers, is_hub, count):
            ranks, places, columns = _best(visits, count)
            owners: Array = nodes[rows[places]]
            triples: Array = np.stack([ranks, owners, columns])
            found.append(triples)
    ranks, rows, columns = np.hstack(found)
    chosen = (ranks == rank for rank in range(count))
    return [sp.csr_array((np.ones(at.sum()), (rows[at], columns[at])), (n, n)) for at in chosen]


def _walked(
    walk: Sparse, powers: list[Sparse], rows: Array, done: int = 0
) -> Iterator[tuple[Array, list[Sparse]]]:
    """Add ``powers[t] @ walk`` to ``powers[t + 1]`` for each t in turn. Yield blocks of rows."""
    for t in range(done, len(powers) - 1):
        reached = powers[t].indices
        entries = np.sum(walk.indptr[reached + 1] - walk.indptr[reached], dtype=np.int64)
        entries += sum(power.nnz for power in powers[: t + 1])
        if len(rows) > 1 and entries > max(_BLOCK_ENTRIES, walk.shape[0]):
            for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
                yield from _walked(walk, [power[half] for power in powers], rows[half], t)
            return
        moved = powers[t] @ walk
        powers[t + 1] = powers[t + 1] + moved if powers[t + 1].nnz else moved
    yield rows, powers


def _candidates(
    walk: Sparse, powers: list[Sparse], is_hub: Array, count: int
) -> Iterator[tuple[Array, Sparse]]:
    """Yield rows of the halted walks `powers`, with all visits to the nodes that can be best."""
    arrivals = [_columns(power, is_hub) for power in powers[:-1]]
    own = _total([*(_columns(power, ~is_hub) for power in powers[:-1]), powers[-1]])
    shares = _total([part.sum(axis=1) for part in arrivals])
    plain, passing = np.flatnonzero(shares == 0), np.flatnonzero(shares)
    yield plain, own[plain]
    if not len(passing):
        return
    arrivals = [part[passing] for part in arrivals]
    for part in arrivals:
        part.data /= np.repeat(shares[passing], np.diff(part.indptr))
    leaders, groups = _equal_rows(sp.csr_array(sp.hstack(arrivals)))
    starts = [*(part[leaders] for part in arrivals), sp.csr_array((len(leaders), len(is_hub)))]
    for block, onward in _walked(walk, starts, np.arange(len(leaders))):
        shared = _total(onward).sorted_indices()
        _, places, columns = _best(shared, count)
        best = sp.csr_array((np.ones(len(places)), (places, columns)), shared.shape)
        inside = (block[0] <= groups) & (groups <= block[-1])
        rows, group = passing[inside], groups[inside] - block[0]
        listed = (own[rows] + best[group]).tocoo()
        listed.data = shares[rows[listed.row]] * shared[group[listed.row], listed.col]
        yield rows, own[rows] + listed.tocsr()


def _best(visits: Sparse, count: int) -> Array:
    """Return the rank, row and column of the `count` largest entries of each row."""
    entries = visits.tocoo()
    order = np.lexsort((entries.col, -entries.data.round(_DECIMALS), entries.row))
    ranks = np.arange(entries.nnz) - visits.indptr[entries.row]
    return np.stack([ranks, entries.row, entries.col[order]]).compress(ranks < count, axis=1)


def _equal_rows(matrix: Sparse) -> tuple[Array, Array]:
    """Return one row of each group of equal ones, and the group of each row."""
    matrix.sort_indices()
    numbers: dict[tuple[bytes, bytes], int] = {}
    rows = map(slice, matrix.indptr[:-1], matrix.indptr[1:], strict=True)
    keys = ((matrix.indices[row].tobytes(), matrix.data[row].tobytes()) for row in rows)
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    return np.unique(groups, return_index=True)[1], groups


def _columns(matrix: Sparse, kept: Array) -> Sparse:
    """Return a copy with no entries outside the columns that are `kept`."""
    part = matrix.copy()
    part.data *= kept[part.indices]
    part.eliminate_zeros()
    return part


def _total[Summed: (Sparse, Array)](matrices: list[Summed]) -> Summed:
    return sum(matrices[1:], matrices[0])
