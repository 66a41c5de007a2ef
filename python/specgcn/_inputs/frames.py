"""Matrices that come as pandas frames, whose rows and columns are matched by name."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .arrays import as_numbers
from .labels import check_distinct, label_array, show_label
from .matrices import nonzero_places
from .tables import Nodes, is_table, labels_of
from .types import Array


def adjacency_of_frame(frame: object, name: str) -> tuple[object, Array | None]:
    """Return a matrix whose columns follow its rows, and their labels if it has any.

    The nodes are the frame's rows, and then the columns that are no row, as in a cross-tabulation.
    """
    if not is_table(frame) or frame.ndim != 2:
        return frame, None
    rows = labels_of(frame.index, f"{name}'s index")
    columns = labels_of(frame.columns, f"{name}'s header")
    values = as_numbers(frame, name)
    if rows is None or columns is None:
        labels = columns if rows is None else rows
        if labels is None or values.shape[0] != values.shape[1]:
            return values, None
        other = frame.T if rows is not None else frame
        Nodes(labels).order_of(other, f"one axis of {name}")  # It may have two readings.
        return values, labels

    places = frame.index.to_flat_index().get_indexer(frame.columns.to_flat_index())
    if (new := places < 0).any():
        places[new] = len(rows) + np.arange(new.sum())
        same_type = rows.dtype == columns.dtype
        rows = np.r_[rows, columns[new]] if same_type else label_array([*rows, *columns[new]])
        check_distinct(rows, "give the index and the header one type")
    sources, targets = nonzero_places(values)
    weights = values[sources, targets]
    weights = weights.astype(np.promote_types(weights.dtype, np.float32), copy=False)
    return sp.coo_array((weights, (sources, places[targets])), (len(rows), len(rows))), rows


def operator_of_frame(frame: Any) -> tuple[object, tuple[Nodes, Nodes]]:
    """Return any matrix, and the nodes of its rows and of its columns.

    If both have the same labels, or one has none, those of a square matrix are the same nodes.
    """
    if frame.shape[0] != frame.shape[1]:
        rows = labels_of(frame.index, "the matrix's index")
        return frame, (Nodes(rows), Nodes(labels_of(frame.columns, "the matrix's header")))
    matrix, labels = adjacency_of_frame(frame, "the matrix")
    if labels is None or len(labels) == len(frame):
        return matrix, (nodes := Nodes(labels), nodes)
    raise ValueError(
        f"the matrix is square, but its column {show_label(labels[len(frame)])} is none of its "
        "rows; pass Graph(frame).adjacency() to join the labels, or to_numpy() to ignore them"
    )
