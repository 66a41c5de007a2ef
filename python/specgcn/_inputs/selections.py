"""The gate for a choice of rows: a mask, row numbers or labels."""

import sys
from collections.abc import Hashable
from datetime import date
from itertools import repeat
from typing import Any

import numpy as np

from .arrays import refuse_masked
from .columns import is_missing
from .labels import as_objects, show_label
from .tables import Nodes, Order, is_default
from .types import Array, Index


def as_mask(selection: Any, order: Order, count: int, name: str) -> Array:
    """Return a mask, row numbers or labels as a mask over the caller's `count` rows."""
    mask = np.zeros(count, bool)
    mask[as_rows(selection, order, count, name, ordered=False)] = True
    return mask


def as_rows(selection: Any, order: Order, count: int, name: str, *, ordered: bool = True) -> Array:
    """Return a mask, row numbers or labels as row numbers. `ordered` says that order matters."""
    pandas = sys.modules.get("pandas")
    if isinstance(selection, set | frozenset):
        return np.sort(as_rows(list(selection), order, count, name))
    if pandas and isinstance(selection, pandas.Index) and selection.dtype.kind != "b":
        return _rows_of_index(selection, order, count, name, ordered)
    refuse_masked([selection], name)
    if isinstance(selection, list) and any(type(item) is tuple for item in selection[:1]):
        return _callers_rows(selection, order, count, name)
    chosen = np.asarray(selection)
    if chosen.ndim == 1 and chosen.dtype.kind in "OUSTM":
        items = list(selection)
        if any(map(is_missing, items)):
            raise ValueError(f"{name} has a missing value; fill it in, or drop it")
        if all(isinstance(item, bool | np.bool_) for item in items):
            chosen = chosen.astype(bool if items else int)
        elif all(isinstance(item, int | np.integer) for item in items):
            chosen = chosen.astype(int)
        else:
            return _callers_rows(items, order, count, name)
    rows = order.rows_of(selection, name) if chosen.dtype == bool else None
    return _checked_rows(chosen if rows is None else chosen[rows], count, name)


def as_nodes(named: Any, nodes: Nodes, count: int, name: str) -> Array:
    """Return the row of one node, or of each in a sequence. Without labels, nodes are rows."""
    refuse_masked([named], name)
    if (labels := nodes.labels) is None:
        rows = np.asarray(named)
        if rows.ndim > 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise TypeError(f"{name} must be node numbers, not {rows.dtype} of shape {rows.shape}")
        if (outside := (rows < 0) | (rows >= count)).any():
            raise ValueError(f"{name} has node {rows[outside][0]}, but they are 0 to {count - 1}")
        return rows.astype(np.intp)
    is_one = isinstance(named, str | bytes) or not np.iterable(named)
    is_one = is_one or (type(named) is tuple and named in nodes.row_of)
    wanted: Any = [named] if is_one else named
    wanted = np.asarray(wanted) if hasattr(wanted, "__array__") else list(wanted)
    if isinstance(wanted, np.ndarray) and wanted.ndim > 1:
        raise TypeError(f"{name} must be a sequence of labels, not of shape {wanted.shape}")
    rows = _rows_of_labels(wanted, nodes, labels)
    if rows.min(initial=0) < 0:
        foreign = show_label(wanted[rows.argmin()])
        raise ValueError(f"{name} has the label {foreign}, which is no node's")
    return rows.reshape(()) if is_one else rows


def _rows_of_labels(wanted: Array | list[Hashable], nodes: Nodes, labels: Array) -> Array:
    """Return -1 for a foreign label. An array of integers needs no Python objects."""
    if not isinstance(wanted, np.ndarray):
        listed = wanted
    elif wanted.dtype.kind == labels.dtype.kind == "i" and len(labels):
        ascending, rows = nodes.ascending
        places = np.searchsorted(ascending[:-1], wanted)
        return np.where(ascending[places] == wanted, rows[places], -1)
    else:
        listed = as_objects(wanted)
    if labels.dtype.kind == "M":  # A date equals NumPy's, but has another hash.
        listed = [np.datetime64(label) if type(label) is date else label for label in listed]
    return np.fromiter(map(nodes.row_of.get, listed, repeat(-1)), np.intp, len(listed))


def as_distinct_nodes(chosen: Any, nodes: Nodes, count: int, name: str) -> Array:
    """Return the rows of a mask or a set, ascending, or those of a sequence of labels."""
    if isinstance(chosen, str | bytes) or not np.iterable(chosen):
        raise TypeError(f"{name} must be a mask or a sequence of labels, not {chosen!r}")
    listed = chosen if hasattr(chosen, "__array__") else list(chosen)
    if isinstance(next(iter(listed), None), bool | np.bool_):
        return np.flatnonzero(as_mask(listed, Order(nodes), count, name))
    rows = as_nodes(listed, nodes, count, name)
    if (listings := np.bincount(rows)).max(initial=0) > 1:
        label = listings.argmax() if nodes.labels is None else nodes.labels[listings.argmax()]
        hint = "; if it is a mask, use astype(bool)" * (len(rows) == count)
        raise ValueError(f"{name} repeats the node {show_label(label)}{hint}")
    return np.sort(rows) if isinstance(chosen, set | frozenset) else rows


def _rows_of_index(index: Index, order: Order, count: int, name: str, ordered: bool) -> Array:
    """An index is labels, but part of the table's own default index would be rows."""
    wanted = index.tolist()
    has_rows = order.index is not None and is_default(order.index) and index.name is None
    if not (has_rows and index.dtype.kind in "iu" and index.isin(range(count)).all()):
        return _callers_rows(wanted, order, count, name)
    rows = _checked_rows(np.array(wanted, int), count, name)
    if order.nodes.labels is None or not index.isin(order.nodes.index).all():
        return rows
    labelled = _callers_rows(wanted, order, count, name)
    if not (np.array_equal(rows, labelled) if ordered else set(rows) == set(labelled)):
        raise ValueError(
            f"{name} could list the table's rows or the graph's labels; pass {name}.to_numpy() "
            f'if they are rows, or {name}.rename("node") if they are labels'
        )
    return rows


def _callers_rows(wanted: list[Hashable], order: Order, count: int, name: str) -> Array:
    labels: Any = range(count)
    if order.nodes.labels is not None:
        labels = order.to_caller(order.nodes.labels)
        labels = sys.modules["pandas"].Index(labels) if labels.dtype.kind in "mM" else labels
    elif order.index is not None:
        labels = order.index
    row_of = dict(zip(labels, range(count), strict=True))
    if len(row_of) < count:
        raise ValueError(f"{name} lists labels, but the table repeats some; pass a mask")
    if foreign := [label for label in wanted if label not in row_of]:
        raise ValueError(f"{name} has the label {show_label(foreign[0])}, which is no node's")
    return np.array([row_of[label] for label in wanted], np.intp)


def _checked_rows(chosen: Array, rows: int, name: str) -> Array:
    if chosen.dtype == bool:
        if chosen.shape != (rows,):
            raise ValueError(f"as a mask, {name} must have shape ({rows},), not {chosen.shape}")
        return np.flatnonzero(chosen)
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be a boolean mask or a list of row numbers or labels, "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    if chosen.size:
        if chosen.min() < 0 or chosen.max() >= rows:
            outside = chosen[(chosen < 0) | (chosen >= rows)][0]
            raise ValueError(f"{name} lists row {outside}, but the rows are 0 to {rows - 1}")
        if len(chosen) == rows > 2 and chosen.max() <= 1:
            raise ValueError(f"{name} has a 0 or 1 for each row; if it is a mask, use astype(bool)")
    return chosen.astype(np.intp)
