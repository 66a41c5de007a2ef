"""PyG's forms of a graph as one edge list, and PyG's two normalisations of it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..graph import Graph
from ._backend import widened
from ._memory import Memory
from ._modes import unwrapped

_INDEX_TYPES = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


class Edges(NamedTuple):
    """Edges from ``ends[0]`` to ``ends[1]``. `shape` is set if they came from a sparse tensor."""

    ends: Tensor
    weights: Tensor | None
    shape: tuple[int, int] | None = None


def sparse_edges(matrix: Tensor, memory: Memory, name: str) -> Edges:
    """Return the entries of a 2-D sparse tensor, as edges from its columns to its rows."""
    if matrix.ndim != 2 or matrix.dense_dim():
        raise ValueError(f"a sparse {name} must be a matrix, not of shape {tuple(matrix.shape)}")
    shape = matrix.shape[0], matrix.shape[1]
    if matrix.layout != torch.sparse_csr:
        matrix = matrix.to_sparse(layout=torch.sparse_coo).coalesce()
        return Edges(matrix.indices().flip(0), matrix.values(), shape)
    starts, columns = matrix.crow_indices(), matrix.col_indices()
    rows = memory.recall(
        f"{name} rows", None, [starts], lambda: unwrapped(torch.repeat_interleave(starts.diff()))
    )
    return Edges(torch.stack([columns, rows]), matrix.values(), shape)


def read_edges(
    graph: Tensor | Graph, weights: Tensor | None, memory: Memory, x: Tensor, nodes: int
) -> Edges:
    """Check what a layer was given as its `edge_index` and `edge_weight`."""
    if isinstance(graph, Graph):
        if weights is not None or graph.n_nodes != nodes:
            raise ValueError(f"x has {nodes} nodes, for {graph}, which takes no edge_weight")
        return memory.recall("graph", (graph, x.device), [], lambda: _graph_edges(graph, x.device))
    if not isinstance(graph, Tensor):
        raise ValueError(
            "edge_index must be an integer tensor of shape [2, num_edges], a sparse tensor or a "
            f"specgcn.Graph, not {type(graph).__name__}"
        )
    if graph.layout != torch.strided:
        edges = sparse_edges(graph, memory, "adjacency")
        if graph.shape[1] != nodes:
            raise ValueError(f"x has {nodes} nodes, but the adjacency is {tuple(graph.shape)}")
        return edges
    if graph.dtype not in _INDEX_TYPES:
        raise ValueError(f"edge_index must be of integer type, not {graph.dtype}")
    if graph.ndim != 2 or len(graph) != 2:
        raise ValueError(f"edge_index must have shape [2, num_edges], not {list(graph.shape)}")
    if weights is not None and weights.numel() != graph.shape[1]:
        raise ValueError(f"there are {graph.shape[1]} edges, but {weights.numel()} weights")
    ends = graph.as_tensor() if hasattr(graph, "as_tensor") else graph  # PyG's EdgeIndex
    return Edges(ends, None if weights is None else weights.reshape(-1))


def _graph_edges(graph: Graph, device: torch.device) -> Edges:
    graph.require_unsigned("PyG's normalisation")
    entries = graph.adjacency().tocsr().tocoo()
    with torch.inference_mode(False):
        ends = torch.as_tensor(np.array(entries.coords, np.int64), device=device)
        weights = torch.as_tensor(entries.data, device=device)
    return Edges(unwrapped(ends), unwrapped(weights) if graph.matrix.is_weighted else None)


def with_loops(edges: Edges, nodes: int) -> Tensor:
    """Return the ends of the edges, and then those of one loop for each node."""
    loops = torch.arange(nodes, device=edges.ends.device).expand(2, -1)
    return torch.cat([edges.ends.long(), loops], 1)


def plain_weights(edges: Edges, dtype: torch.dtype) -> Tensor:
    """Return the weights, or ones."""
    if edges.weights is None:
        return torch.ones(edges.ends.shape[1], dtype=dtype, device=edges.ends.device)
    return widened(edges.weights).to(dtype)


def _degrees(nodes: int, owners: Tensor, weights: Tensor) -> Tensor:
    return weights.new_zeros(nodes).index_add(0, owners, weights)


def _inverse_power(degrees: Tensor, power: float) -> Tensor:
    """Return 0 for a degree of 0, in a way whose gradient is 0 too."""
    return (degrees + (degrees == 0)).pow(-power) * (degrees != 0)


def _symmetric(scales: Tensor, ends: Tensor, weights: Tensor) -> Tensor:
    return scales.index_select(0, ends[0]) * scales.index_select(0, ends[1]) * weights


def gcn_weights(
    edges: Edges, nodes: int, dtype: torch.dtype, loop: float | None, into: int
) -> Tensor:
    """Return GCNConv's weights, for `with_loops` if a `loop` weight is given.

    On an edge list a node's own loop takes the place of the added one, and without weights that is
    1 even if `improved`. On a sparse tensor the two add up. Degrees are summed at end `into`.
    """
    ends, weights = edges.ends.long(), plain_weights(edges, dtype)
    if loop is not None:
        added = weights.new_full((nodes,), 1 if edges.weights is None else loop)
        if edges.shape is None:
            own = ends[0] == ends[1]
            added = added.index_put((ends[0, own],), weights[own])
            weights = weights.masked_fill(own, 0)
        ends, weights = with_loops(edges, nodes), torch.cat([weights, added])
    return _symmetric(_inverse_power(_degrees(nodes, ends[into], weights), 0.5), ends, weights)


def chebyshev_weights(
    edges: Edges,
    nodes: int,
    dtype: torch.dtype,
    normalization: str | None,
    lambda_max: Tensor | None,
    batch: Tensor | None,
) -> Tensor:
    """Return ChebConv's ``2 L / lambda_max - I``, for `with_loops`. Other loops are dropped."""
    ends = edges.ends.long()
    weights = plain_weights(edges, dtype).masked_fill(ends[0] == ends[1], 0)
    degrees = _degrees(nodes, ends[0], weights)
    if normalization == "sym":
        weights = _symmetric(_inverse_power(degrees, 0.5), ends, weights)
    elif normalization == "rw":
        weights = _inverse_power(degrees, 1).index_select(0, ends[0]) * weights
    entries = torch.cat([-weights, degrees if normalization is None else torch.ones_like(degrees)])
    if lambda_max is None:
        lambda_max = 2 * entries.max() if nodes else entries.sum()
    elif batch is not None and lambda_max.numel() > 1:
        lambda_max = lambda_max.to(entries)[torch.cat([batch[ends[0]], batch])]
    lambda_max = lambda_max.to(entries)
    scaled = 2 * entries / lambda_max.masked_fill(lambda_max == 0, torch.inf)
    return torch.cat([scaled[: len(weights)], scaled[len(weights) :] - 1])
