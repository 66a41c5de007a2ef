"""The gate for features."""

from itertools import zip_longest
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._matrices import as_numbers
from .._signals import as_signal, check_finite, densified
from .._tables import Order
from ..graph import Graph
from .model import Model
from .sparse import SparseRows
from .training import State

# Dense features with at most this share of values that are not zero are faster as sparse ones.
_SPARSE_SHARE, _LEAST_SPARSE_COLUMNS = 0.15, 64


def order_of(model: Model, X: Any, graph: Graph) -> Order:
    """Return how X's nodes are ordered: its rows, or the columns of a table of signals."""
    return graph._nodes.order_of(X, "X", int(model.on_signals))


def column_names(model: Model, X: Any, order: Order) -> list[str] | None:
    """Return a data frame's column names as text, in the order in which the model sees them."""
    if not hasattr(X, "columns"):
        return None
    names = np.array([str(name) for name in X.columns], object)
    return list(order.to_nodes(names) if model.on_signals else names)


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
    model: Model, X: Any, graph: Graph, order: Order, state: State | None, dtype: Any
) -> Any:
    """Return checked features in the nodes' order: float32 if they are, or else float64.

    `dtype` overrides that. They must be like those that `state` was trained on.
    """
    check_columns("X", column_names(model, X, order), state.columns if state else None)
    sparse = issparse(X) and not model.on_signals
    X = X if sparse else as_numbers(densified(X, "X"), "X")
    axis, wanted = (1, "(samples, {}, ...)") if model.on_signals else (0, "({}, features)")
    if (
        X.ndim < 2
        or (X.ndim > 2 and not model.on_signals)
        or X.shape[axis] != graph.n_nodes
        or 0 in X.shape[1:]
    ):
        raise ValueError(
            f"X has shape {X.shape}, but this graph needs {wanted.format(graph.n_nodes)}"
        )
    if state and model.row_shape(X.shape[1:]) != model.row_shape(state.shape):
        raise ValueError(
            f"X's rows have shape {X.shape[1:]}, but the model was trained on {state.shape}"
        )
    if X.dtype.kind == "c":
        raise TypeError("X is complex, but features must be real")
    if sparse:
        return SparseRows.of(X, dtype)
    X = as_signal(X.astype(dtype, copy=False) if dtype else X, len(X))
    check_finite(X)
    X = order.to_nodes(X, axis)
    if model.on_signals or X.shape[1] < _LEAST_SPARSE_COLUMNS:
        return X
    return SparseRows.of(X) if np.count_nonzero(X != 0) <= _SPARSE_SHARE * X.size else X
