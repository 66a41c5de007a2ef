"""Matrices that come as pandas frames, whose rows and columns are matched by name."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ._labels import check_distinct, label_array, show_label
from ._matrices import Array, as_numbers
from ._tables import Nodes, is_table, labels_of


def adjacency_of_frame(frame: Any) -> tuple[Any, Array | None]:
    """Return a matrix whose columns follow its rows, and their labels if it has any.

    The nodes are the frame's rows, and then the columns that are no row, as in a cross-tabulation.
    """
    if not is_table(frame) or frame.ndim != 2:
        return frame, None
    rows = labels_of(frame.index, "the adjacency's index")
    columns = labels_of(frame.columns, "the adjacency's header")
    values = as_numbers(frame, "the adjacency")
    if rows is None or columns is None:
        labels = columns if rows is None else rows
        if labels is None or values.shape[0] != values.shape[1]:
            return values, None
        other = frame.T if rows is not None else frame
        Nodes(labels).order_of(other, "one axis of the adjacency")  # It may have two readings.
        return values, labels

    places = frame.index.to_flat_index().get_indexer(frame.columns.to_flat_index())
    if (new := places < 0).any():
        places[new] = len(rows) + np.arange(new.sum())
        same_type = rows.dtype == columns.dtype
        rows = np.r_[rows, columns[new]] if same_type else label_array([*rows, *columns[new]])
        check_distinct(rows, "give the index and the header one type")
    sources, targets = np.nonzero(values)
    weights = values[sources, targets]
    weights = weights.astype(np.promote_types(weights.dtype, np.float32), copy=False)
    return sp.coo_array((weights, (sources, places[targets])), (len(rows), len(rows))), rows


def operator_of_frame(frame: Any) -> tuple[Any, tuple[Nodes, Nodes]]:
    """Return any matrix, and the nodes of its rows and of its columns.

    If both have the same labels, or one has none, those of a square matrix are the same nodes.
    """
    rows = labels_of(frame.index, "the matrix's index")
    columns = labels_of(frame.columns, "the matrix's header")
    if frame.shape[0] != frame.shape[1]:
        return frame, (Nodes(rows), Nodes(columns))
    matrix, labels = adjacency_of_frame(frame)
    if matrix.shape == frame.shape:
        return matrix, (nodes := Nodes(labels), nodes)
    assert labels is not None
    raise ValueError(
        f"the matrix is square, but its column {show_label(labels[len(frame)])} is none of its "
        "rows; pass Graph(frame).adjacency() to join the labels, or to_numpy() to ignore them"
    )
