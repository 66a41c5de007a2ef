"""From NetworkX's graphs, and to them. NetworkX is imported only to make one."""

from collections.abc import Hashable
from itertools import chain
from typing import Any, TypeIs

import numpy as np

from .. import _core
from .._inputs import Array, NetworkXGraph
from .._inputs.labels import as_objects, check_distinct, label_array, show_label
from .._inputs.types import NetworkX
from .edges import combined, edges_of
from .weights import as_weights


def is_networkx(thing: object) -> TypeIs[NetworkXGraph]:
    return hasattr(thing, "is_multigraph")


def adjacency_from_networkx(
    graph: Any, weight: Hashable, signed: bool
) -> tuple[_core.Matrix, Array]:
    """Return a NetworkX graph's adjacency and its labels.

    Rows follow NetworkX's node order. The attribute `weight` defaults to 1, parallel edges add, and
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

    if edges and weight not in ("weight", None) and not any(weight in edge for edge in edges):
        known = ", ".join(map(repr, dict.fromkeys(chain.from_iterable(edges)))) or "none"
        raise ValueError(f"no edge has the attribute {weight!r}; they have {known}")
    listed = np.ones(len(edges)) if weight is None else [edge.get(weight, 1) for edge in edges]
    values = as_weights(listed, len(edges), describe, signed=signed)
    # NetworkX holds an undirected edge under both of its ends, so nothing is left to mirror.
    matrix = combined(n, (rows, columns), values, True, "sum", describe)
    labels = label_array(nodes)
    check_distinct(labels, "merge or rename them with networkx.relabel_nodes", graph.has_edge)
    return matrix, labels


def to_networkx(matrix: _core.Matrix, directed: bool, labels: Array) -> NetworkX:
    import networkx

    graph, nodes = networkx.DiGraph() if directed else networkx.Graph(), as_objects(labels)
    rows, columns, weights = (part.tolist() for part in edges_of(matrix, upper=not directed))
    sources, targets = (map(nodes.__getitem__, ends) for ends in (rows, columns))
    graph.add_nodes_from(nodes)
    graph.add_weighted_edges_from(zip(sources, targets, weights, strict=True))
    return graph
