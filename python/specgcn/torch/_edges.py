"""PyG's forms of a graph as one edge list."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..graph import Graph
from ._memory import Memory
from ._modes import reads_edges, unwrapped

_INDEX_TYPES = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


class Edges(NamedTuple):
    """The graph of one call. Edge e carries a message to the node ``ends[into, e]``."""

    ends: Tensor
    weights: Tensor | None
    shape: tuple[int, int]  # the nodes that receive, and those that send
    into: int
    memory: Memory  # that of the layer
    is_adjacency: bool = False  # they came as a sparse tensor
    origin: object = None  # If we made `ends`, they cannot change, and this is compared instead.


@reads_edges
def sparse_edges(matrix: Tensor, memory: Memory, name: str) -> Edges:
    """Return the entries of a 2-D sparse tensor, as edges from its columns to its rows."""
    if matrix.ndim != 2 or matrix.dense_dim():
        raise ValueError(f"a sparse {name} must be a matrix, not of shape {tuple(matrix.shape)}")
    if is_csr := matrix.layout == torch.sparse_csr:
        rows, columns = matrix.crow_indices(), matrix.col_indices()
    else:
        matrix = matrix.to_sparse(layout=torch.sparse_coo).coalesce()
        rows, columns = matrix.indices()

    def listed() -> tuple[Tensor, object]:
        with torch.inference_mode(False):  # It is kept, and a later call may need gradients.
            targets = torch.repeat_interleave(rows.diff()) if is_csr else rows
            return unwrapped(torch.stack([columns, targets])), object()

    ends, origin = memory.recall(name, is_csr, [rows, columns], listed)
    return Edges(ends, matrix.values(), (matrix.shape[0], matrix.shape[1]), 1, memory, True, origin)


def read_edges(
    graph: Tensor | Graph, weights: Tensor | None, x: Tensor, nodes: int, into: int, memory: Memory
) -> Edges:
    """Check what a layer was given as its `edge_index` and `edge_weight`."""
    if isinstance(graph, Graph):
        if weights is not None or graph.n_nodes != nodes:
            raise ValueError(f"x has {nodes} nodes, for {graph}, which takes no edge_weight")
        return _graph_edges(graph, x.device, into, memory)
    if not isinstance(graph, Tensor):
        raise ValueError(
            "edge_index must be an integer tensor of shape [2, num_edges], a sparse tensor or a "
            f"specgcn.Graph, not {type(graph).__name__}"
        )
    if graph.layout != torch.strided:
        edges = sparse_edges(graph, memory, "adjacency")
        if graph.shape[1] != nodes:
            raise ValueError(f"x has {nodes} nodes, but the adjacency is {tuple(graph.shape)}")
        if not into:
            raise ValueError("flow='target_to_source' takes no sparse adjacency; transpose it")
        return edges
    if graph.dtype not in _INDEX_TYPES:
        raise ValueError(f"edge_index must be of integer type, not {graph.dtype}")
    if graph.ndim != 2 or len(graph) != 2:
        raise ValueError(f"edge_index must have shape [2, num_edges], not {list(graph.shape)}")
    if weights is not None and weights.numel() != graph.shape[1]:
        raise ValueError(f"there are {graph.shape[1]} edges, but {weights.numel()} weights")
    ends = graph.as_tensor() if hasattr(graph, "as_tensor") else graph  # PyG's EdgeIndex
    flat = None if weights is None else weights.reshape(-1)
    return Edges(ends, flat, (nodes, nodes), into, memory)


@reads_edges
def _graph_edges(graph: Graph, device: torch.device, into: int, memory: Memory) -> Edges:
    def listed() -> tuple[Tensor, Tensor | None]:
        graph.require_unsigned("PyG's normalisation")
        entries = graph.adjacency().tocsr().tocoo()
        with torch.inference_mode(False):
            ends = torch.as_tensor(np.array(entries.coords, np.int64), device=device)
            weights = torch.as_tensor(entries.data, device=device)
        return unwrapped(ends), unwrapped(weights) if graph.matrix.is_weighted else None

    ends, weights = memory.recall("graph", (graph, device), [], listed)
    return Edges(ends, weights, (graph.n_nodes, graph.n_nodes), into, memory, origin=graph)
