"""The gate for features."""

from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from ..._inputs import Array, as_finite_signal, as_numbers, densified
from ..._inputs.tables import Order
from ...graph import Graph, GraphLike, as_graph
from ..sparse import Features, SparseRows
from .tasks import Task

# Dense features with at most this share of values that are not zero are faster as sparse ones.
_SPARSE_SHARE, _LEAST_SPARSE_COLUMNS = 0.15, 64


def column_names(task: Task, X: object, order: Order) -> list[str] | None:
    """Return a data frame's column names as text, in the order in which the model sees them."""
    if not hasattr(X, "columns"):
        return None
    names = np.array([str(name) for name in X.columns], object)
    return list(names if task.rows_are_nodes else order.to_nodes(names))


def check_columns(name: str, names: list[str] | None, trained: list[str] | None) -> None:
    """Raise unless a frame has the columns that the model was trained on, in their order."""
    if not (names and trained):
        return
    for place, (given, wanted) in enumerate(zip_longest(names, trained)):
        if given != wanted:
            raise ValueError(
                f"{name} has the column {given!r} at place {place}, but the model was trained on "
                f"{wanted!r} there; columns must keep their names and order"
            )


class Samples(NamedTuple):
    """Checked features in the nodes' order, and their graph."""

    features: Features
    graph: Graph
    columns: list[str] | None  # those of a data frame
    #: If the samples are whole graphs, `graph` is their union, and graph i has its nodes from
    #: ``starts[i]`` to ``starts[i + 1]``.
    starts: Array | None = None

    @property
    def size(self) -> int:
        return self.features.shape[0] if self.starts is None else len(self.starts) - 1


def checked_values(
    X: Any, graph: Graph, task: Task, dtype: DTypeLike | None, name: str = "X"
) -> tuple[Any, list[str] | None]:
    """Return finite features in the nodes' order, or a SciPy matrix as it is, and any column names.

    `dtype` overrides their precision.
    """
    axis = task.node_axis
    order = graph.axis.order_of(X, name, axis)
    columns, sparse = column_names(task, X, order), issparse(X) and task.rows_are_nodes
    X = X if sparse else as_numbers(densified(X, name), name)
    if not 2 <= X.ndim <= task.most_axes or X.shape[axis] != graph.n_nodes or 0 in X.shape[1:]:
        wanted = task.shape.format(graph.n_nodes)
        is_part = task.samples_are_nodes and X.ndim == 2 and X.shape[0] < graph.n_nodes
        hint = "; to use some nodes, pass train= or rows=, or give scikit-learn an nn.Transductive"
        raise ValueError(
            f"{name} has shape {X.shape}, but this graph needs {wanted}{hint * is_part}"
        )
    if X.dtype.kind == "c":
        raise TypeError(f"{name} is complex, but features must be real")
    if not sparse:
        X = as_finite_signal(X.astype(dtype, copy=False) if dtype else X, len(X), name)
        X = order.to_nodes(X, axis)
    return X, columns


def as_samples(X: object, graph: GraphLike, task: Task, dtype: DTypeLike | None) -> Samples:
    """Return the nodes of one graph, or signals on it."""
    graph = as_graph(graph)
    values, columns = checked_values(X, graph, task, dtype)
    return Samples(as_features(values, dtype) if task.rows_are_nodes else values, graph, columns)


def as_features(values: Any, dtype: DTypeLike | None = None) -> Features:
    """Return a matrix of features as sparse ones if it is sparse, or mostly zeros."""
    if issparse(values):
        return SparseRows.of(values, dtype)
    is_sparse = is_worth_sparse(int(np.count_nonzero(values != 0)), values.shape)
    return SparseRows.of(values) if is_sparse else values


def is_worth_sparse(entries: int, shape: tuple[int, ...]) -> bool:
    return shape[1] >= _LEAST_SPARSE_COLUMNS and entries <= _SPARSE_SHARE * shape[0] * shape[1]
