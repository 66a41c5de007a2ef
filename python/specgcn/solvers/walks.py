"""What a random walk on a graph comes to: PageRank, and the effective resistance."""

from collections.abc import Hashable, Iterable, Mapping
from math import ceil, log

import numpy as np

from .. import _core
from .._inputs import Array, Values, as_columns, as_real, as_tolerance, doubled
from .._inputs.selections import as_nodes
from .._inputs.tables import refuse_shuffled, restored
from ..graph import Graph, GraphLike, as_any_graph
from ..operator import Operator, signal_for

# Steps of a directed walk between two looks at how far it has settled.
_STEPS_AT_ONCE = 8
# The most steps of a directed walk.
_MOST_STEPS = 1_000_000
# Pairs whose currents are held at once.
_PAIRS_AT_ONCE = 32


def pagerank(
    G: GraphLike,
    personalization: Values | Mapping[Hashable, float] | None = None,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
) -> Array:
    r"""Return the share of its time that a random walk with restarts spends at each node.

    With the chance $\alpha$ the walk follows an edge, by weight. Otherwise, and from a dead end, it
    jumps to a node drawn by the chances $p$. So the ranks are, scaled to a sum of 1,

    $$ (I - \alpha A^T D^{-1})^{-1} p $$

    Parameters
    ----------
    G : Graph or adjacency matrix, shape (n, n)
        The graph. It may be directed, but not signed.
    personalization : dict or array_like, shape (n, ...), optional
        The chances $p$: a dict by node, or a signal with a column for each walk. They need not sum
        to 1. The default is uniform.
    damping : float
        The chance $\alpha$, at least 0 and below 1.
    tol : float
        No node is off by more than `tol` times the largest rank.

    Returns
    -------
    ndarray, shape (n, ...)
        The ranks, which sum to 1 for each walk.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.pagerank(sg.graphs.path(3), damping=0.5).round(4)
    array([0.2778, 0.4444, 0.2778])
    """
    graph = as_any_graph(G)
    graph.require_unsigned("pagerank")
    damping, tol = as_real(damping, "damping", least=0), as_tolerance(tol)
    if damping >= 1:
        raise ValueError(f"damping must be below 1, not {damping}")
    walk = (graph.random_walk() if graph.directed else graph.laplacian("rw")).T
    signal, order = signal_for(walk, _chances(graph, personalization), "personalization")
    with np.errstate(under="ignore"):
        ranks = jumps = _as_distributions(signal)
        if damping > 1e-16 and jumps.size:
            settle = _iterated if graph.directed else _solved
            ranks = settle(graph, walk, jumps, damping, tol)
            np.maximum(ranks, 0, out=ranks)
            ranks /= _sums(ranks)
        return restored(ranks.astype(signal.dtype, copy=False).reshape(signal.shape), order)


def _chances(graph: Graph, given: Values | Mapping[Hashable, float] | None) -> Values:
    if not isinstance(given, Mapping):
        return np.ones(graph.n_nodes) if given is None else given
    chances = np.zeros(graph.n_nodes)
    nodes = as_nodes(list(given), graph.axis, graph.n_nodes, "personalization")
    chances[nodes] = [as_real(chance, "personalization") for chance in given.values()]
    return chances


def _sums(columns: Array) -> Array:
    return np.asarray(np.einsum("ij->j", columns))


def _as_distributions(signal: Array) -> Array:
    if signal.dtype.kind == "c":
        raise TypeError(f"personalization must be real, not {signal.dtype}")
    columns = as_columns(doubled(signal))
    if (least := columns.min(initial=0)) < 0:
        raise ValueError(f"personalization has the negative value {least}, which is no chance")
    totals = _sums(columns)
    if len(columns) and not (valid := (totals > 0) & (totals < np.inf)).all():
        raise ValueError(
            f"each walk's personalization must have a positive, finite sum, but that of number "
            f"{valid.argmin()} is {totals[valid.argmin()]}"
        )
    return np.asarray(columns / totals)


def _solved(graph: Graph, walk: Operator, jumps: Array, damping: float, tol: float) -> Array:
    """Solve ``(I - damping A D^-1) x = jumps``, where `walk` is ``I - A D^-1``."""
    # An isolated node has a zero row in the Laplacian, as if the walk stayed there.
    jumps[graph.degrees == 0] *= 1 - damping
    solver = walk.solvers.tied((1 - damping) / damping)
    return solver.solve(jumps, tol / 2, are_data=False)


def _iterated(graph: Graph, walk: Operator, jumps: Array, damping: float, tol: float) -> Array:
    """The power method on ``Q = damping (D^-1 A)^T``, m steps at a time.

    The ranks are ``Q^m x`` plus the multiple of ``sum Q^k jumps``, over k < m, that makes them sum
    to 1. Each round of that shrinks the sum of the errors by ``damping^m`` at least.
    """
    if ceil(log(tol * (1 - damping) / len(jumps)) / log(damping)) > _MOST_STEPS:
        raise ValueError(
            f"damping={damping} could take more than {_MOST_STEPS:,} steps on a directed graph"
        )
    walk.backend.core.plan()
    powers = damping ** np.arange(_STEPS_AT_ONCE + 1)
    onward = _core.filter_table(None, powers * (np.arange(len(powers)) == _STEPS_AT_ONCE))
    restarts = walk.backend.run(_core.filter_table(None, powers[:-1].copy()), jumps)
    restarts /= _sums(restarts)
    ranks = restarts.copy()
    for _ in range(_MOST_STEPS // _STEPS_AT_ONCE):
        before, ranks = ranks, walk.backend.run(onward, ranks)
        ranks += restarts * (1 - _sums(ranks))
        before -= ranks
        # The errors sum to 0, so none is more than half the sum of their sizes.
        errors = _sums(np.abs(before, out=before)) * powers[-1] / (1 - powers[-1]) / 2
        if (errors <= tol).all() and (errors <= tol * ranks.max(axis=0)).all():
            return ranks
    raise ValueError(f"tol={tol:g} cannot be kept in float64; raise it")


def resistance(
    G: GraphLike,
    sources: Hashable | Iterable[Hashable],
    targets: Hashable | Iterable[Hashable],
    *,
    tol: float = 1e-6,
) -> Array:
    """Return the effective resistance between each source and its target.

    $$ R_{ij} = (e_i - e_j)^T L^+ (e_i - e_j) $$

    $L^+$ is the pseudo-inverse of the combinatorial Laplacian. Between two components the
    resistance is infinite. On a signed graph it is also infinite between the two camps of a
    balanced component, where $L x = e_i - e_j$ has no solution. Each pair costs one signal of a
    `solve`.

    Parameters
    ----------
    G : Graph or adjacency matrix, shape (n, n)
        An undirected graph, whose weights are conductances.
    sources, targets : node or sequence of nodes, shape (m,)
        The pairs, named as in `G.nodes`. Either side may be a single node.
    tol : float
        The relative error allowed.

    Returns
    -------
    ndarray, shape (m,)
        The resistance of each pair. Two single nodes give a scalar.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.resistance(sg.graphs.ring(4), 0, [0, 1, 2]).round(5)
    array([0.  , 0.75, 1.  ])
    """
    graph = as_any_graph(G)
    solvers, tol = graph.laplacian("combinatorial").solvers, as_tolerance(tol)
    refuse_shuffled(sources=sources, targets=targets)
    starts = as_nodes(sources, graph.axis, graph.n_nodes, "sources")
    ends = as_nodes(targets, graph.axis, graph.n_nodes, "targets")
    if starts.ndim == ends.ndim == 1 and len(starts) != len(ends):
        raise ValueError(f"there are {len(starts)} sources, but {len(ends)} targets")
    starts, ends = np.broadcast_arrays(starts, ends)
    shape, starts, ends = starts.shape, starts.ravel(), ends.ravel()
    labels = solvers.network.components.labels
    result = np.where(starts == ends, 0, np.inf)
    pairs = np.flatnonzero((labels[starts] == labels[ends]) & (starts != ends))
    batches = ceil(len(pairs) / _PAIRS_AT_ONCE)
    solver = solvers.tied(0)
    solve = solver.repeated(solver.costs(pairs[None, :_PAIRS_AT_ONCE], batches))
    for batch in np.split(pairs, _PAIRS_AT_ONCE * np.arange(1, batches))[:batches]:
        currents, each = np.zeros((graph.n_nodes, len(batch))), np.arange(len(batch))
        currents[starts[batch], each], currents[ends[batch], each] = 1, -1
        # No potential lies outside those of the pair, so none is larger than their difference.
        volts = solve(currents, tol / 2, False)
        result[batch] = volts[starts[batch], each] - volts[ends[batch], each]
    return result.reshape(shape)[()]
