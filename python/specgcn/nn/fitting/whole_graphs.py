"""Whole graphs as samples: their union as one graph, and a node model with pooling on top."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from ... import _core
from ..._inputs import Array, precision_of
from ..._inputs.matrices import checked_coo, from_stored, to_stored
from ..._inputs.tables import refuse_shuffled
from ...graph import Graph, as_any_graph, graph_of
from ...graph.networkx import is_networkx
from ...operator import Pattern
from .. import layers as L
from ..blocks import linear
from ..layers.gate import Layer
from ..model import Batch, Model, Prepared
from ..sparse import Features, rows_of
from ..stacks import Polynomials
from ..tape import Tape, Value, Weights
from .features import Samples, as_features, check_columns, checked_values
from .tasks import GRAPHS

POOLINGS = "sum", "mean", "max"


def as_union(features: Any, graphs: Any, dtype: DTypeLike | None) -> Samples:
    """Return a list of features and a list of graphs as one graph, with no edge between them."""
    refuse_shuffled(features=features, graphs=graphs)
    features, graphs = _listed(features, "features"), _listed(graphs, "graphs")
    if len(features) != len(graphs) or not graphs:
        raise ValueError(
            f"features has {len(features)} items and graphs {len(graphs)}, but each needs one for "
            "every graph, and there must be a graph"
        )
    parts: list[Any] = []
    names = None
    for i, (X, graph) in enumerate(zip(features, graphs, strict=True)):
        try:
            graphs[i] = as_any_graph(graph)
        except (TypeError, ValueError) as error:
            error.add_note(f"This is about graphs[{i}].")
            raise
        values, columns = checked_values(X, graphs[i], GRAPHS, dtype, f"features[{i}]")
        check_columns(f"features[{i}]", columns, names := names or columns)
        if parts and values.shape[1] != parts[0].shape[1]:
            raise ValueError(
                f"features[{i}] has {values.shape[1]} columns, but features[0] {parts[0].shape[1]}"
            )
        parts.append(values)
    dtype = dtype or np.result_type(*{precision_of(part.dtype) for part in parts})
    if any(map(sp.issparse, parts)):
        stacked: object = sp.vstack(
            [(checked_coo if sp.issparse(X) else sp.coo_array)(X) for X in parts]
        )
    else:
        stacked = np.concatenate(parts, dtype=dtype)
    starts = np.cumsum([0, *(graph.n_nodes for graph in graphs)])
    return Samples(as_features(stacked, dtype), _union(graphs, starts), names, starts)


def _listed(items: Any, name: str) -> list[Any]:
    is_matrix = getattr(items, "ndim", 0) == 2
    if is_matrix or is_networkx(items) or not isinstance(items, Iterable):
        raise TypeError(
            f"{name} must be a list with an item for each graph, not a {type(items).__name__}; for "
            "signals on one graph, use SignalClassifier or SignalRegressor"
        )
    return list(items)


def _union(graphs: list[Graph], starts: Array) -> Graph:
    data, indices, lengths = [], [], [np.zeros(1, int)]
    for graph, start in zip(graphs, starts, strict=False):
        weights, columns, indptr, _ = to_stored(graph.matrix)
        data.append(np.ones(len(columns)) if weights is None else weights)
        indices.append(columns + start)
        lengths.append(indptr[1:] - indptr[:-1])
    count, indptr = int(starts[-1]), np.concatenate(lengths).cumsum()
    matrix = from_stored((np.concatenate(data), np.concatenate(indices), indptr, (count, count)))
    directed, signed = any(g.directed for g in graphs), any(g.signed for g in graphs)
    return graph_of(matrix, directed, None, signed=signed)


def _summed(x: Array, *, pool: Pattern, sizes: Array, divisors: Array | float) -> Layer:
    """The sum over each graph's rows, divided. Graph i has the next ``sizes[i]`` of them."""
    factors = np.asarray(1 / divisors, x.dtype)
    sums = pool.product(np.ones(len(x), x.dtype), x)
    return sums * factors, lambda gradient, _: ((gradient * factors).repeat(sizes, axis=0),)


@dataclass(frozen=True)
class Pooled(Model):
    """``linear(pool(relu(model(X))))``, in which `model` gives `width` values for each node."""

    model: Model
    pooling: str
    width: int
    starts: Array

    def prepare(self, X: Features, graph: Graph, constants: Weights) -> Prepared:
        # No graph's normalised Laplacian has an eigenvalue above 2.
        constants.setdefault("lambda_max", np.array(2.0))
        # Divided by the mean size of a graph, a sum is as large as a mean, and learns as fast.
        typical = max(graph.n_nodes / (len(self.starts) - 1), 1)
        typical = float(constants.setdefault("pooling.nodes", np.array(typical)))
        if self.model.depth is not None:
            features, context = self.model.prepare(X, graph, constants)
            if isinstance(context, Polynomials | Pattern):
                return features, (context, typical)
        # Any other context cannot be cut into blocks, so each batch prepares its own.
        return X, ((graph, constants), typical)

    def batch(self, X: Features, context: Any, rows: Array, seed: int | None) -> Batch:
        (inner, typical), graphs = context, np.sort(rows)
        firsts = self.starts[graphs]
        sizes = self.starts[graphs + 1] - firsts
        indptr = np.zeros(len(sizes) + 1, int)
        members = np.arange(sizes.cumsum(out=indptr[1:])[-1])
        nodes = members + (firsts - indptr[:-1]).repeat(sizes)
        X = rows_of(X, nodes)
        if isinstance(inner, tuple):
            whole, constants = inner
            part = _core.block(whole.adjacency().backend.core, nodes, nodes)
            graph = graph_of(part, whole.directed, None, signed=whole.signed)
            X, inner = self.model.prepare(X, graph, constants)
        else:
            inner = inner.block(nodes, nodes)
        pool = _core.Matrix((len(sizes), len(nodes)), indptr, members, np.ones(len(nodes)), False)
        divisors = np.maximum(sizes, 1)[:, None] if self.pooling == "mean" else typical
        return X, (inner, Pattern(pool), sizes, divisors), graphs.searchsorted(rows)

    def forward(self, tape: Tape, X: Value, context: Any, outputs: int) -> Value:
        inner, pool, sizes, divisors = context
        H = tape(L.relu, self.model.forward(tape, X, inner, self.width))
        if self.pooling == "max":
            H = tape(L.max_pool, H, pattern=pool)
        else:
            H = tape(_summed, H, pool=pool, sizes=sizes, divisors=divisors)
        return linear(tape, "pooling.output", H, outputs)
