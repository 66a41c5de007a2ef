"""The gate for features."""

from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import issparse

from ..._inputs import as_finite_signal, as_numbers, densified
from ..._inputs.tables import Order
from ...graph import Graph
from ..model import Model
from ..sparse import Features, SparseRows
from .tasks import Task
from .training import State

# Dense features with at most this share of values that are not zero are faster as sparse ones.
_SPARSE_SHARE, _LEAST_SPARSE_COLUMNS = 0.15, 64


def column_names(task: Task, X: object, order: Order) -> list[str] | None:
    """Return a data frame's column names as text, in the order in which the model sees them."""
    if not hasattr(X, "columns"):
        return None
    names = np.array([str(name) for name in X.columns], object)
    return list(names if task.samples_are_nodes else order.to_nodes(names))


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


def as_features(
    X: Any, graph: Graph, task: Task, model: Model, state: State | None, dtype: DTypeLike | None
) -> tuple[Features, Order]:
    """Return checked features in the nodes' order, and the order that they came in.

    `dtype` overrides their precision. They must be like those that `state` was trained on.
    """
    axis = task.node_axis
    order = graph.axis.order_of(X, "X", axis)
    check_columns("X", column_names(task, X, order), state.columns if state else None)
    sparse = issparse(X) and task.samples_are_nodes
    X = X if sparse else as_numbers(densified(X, "X"), "X")
    if not 2 <= X.ndim <= task.most_axes or X.shape[axis] != graph.n_nodes or 0 in X.shape[1:]:
        wanted = task.shape.format(graph.n_nodes)
        raise ValueError(f"X has shape {X.shape}, but this graph needs {wanted}")
    if state and model.row_shape(X.shape[1:]) != model.row_shape(state.shape):
        raise ValueError(
            f"X's rows have shape {X.shape[1:]}, but the model was trained on {state.shape}"
        )
    if sparse or X.dtype.kind == "c":
        return SparseRows.of(X, dtype), order  # which refuses complex values
    X = as_finite_signal(X.astype(dtype, copy=False) if dtype else X, len(X), "X")
    X = order.to_nodes(X, axis)
    is_wide = task.samples_are_nodes and X.shape[1] >= _LEAST_SPARSE_COLUMNS
    is_sparse = is_wide and np.count_nonzero(X != 0) <= _SPARSE_SHARE * X.size
    return SparseRows.of(X) if is_sparse else X, order
