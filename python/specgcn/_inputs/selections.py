"""The gate for a choice of rows: a mask, row numbers or labels."""

import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from .columns import is_missing
from .labels import show_label
from .tables import Order, is_default
from .types import Array, Index


def as_mask(selection: Any, order: Order, count: int, name: str) -> Array:
    """Return a mask, row numbers or labels as a mask over the caller's `count` rows."""
    pandas = sys.modules.get("pandas")
    if isinstance(selection, set | frozenset):
        selection = list(selection)
    if pandas and isinstance(selection, pandas.Index) and selection.dtype.kind != "b":
        return _mask_of_index(selection, order, count, name)
    if np.ma.is_masked(selection):
        raise ValueError(f"{name} has masked values; say what they are with filled()")
    if isinstance(selection, list) and any(type(item) is tuple for item in selection[:1]):
        return _mask_of_labels(selection, order, count, name)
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
            return _mask_of_labels(items, order, count, name)
    rows = order.rows_of(selection, name) if chosen.dtype == bool else None
    return _mask_of_rows(chosen if rows is None else chosen[rows], count, name)


def as_nodes(named: Any, labels: Array | None, count: int, name: str) -> Array:
    """Return the row of one node, or of each in a sequence. Without `labels`, nodes are rows."""
    if labels is None:
        rows = np.asarray(named)
        if rows.ndim > 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise TypeError(f"{name} must be node numbers, not {rows.dtype} of shape {rows.shape}")
        if (outside := (rows < 0) | (rows >= count)).any():
            raise ValueError(f"{name} has node {rows[outside][0]}, but they are 0 to {count - 1}")
        return rows.astype(np.intp)
    row_of = dict(zip(labels, range(count), strict=True))
    is_one = isinstance(named, str | bytes) or not np.iterable(named)
    is_one = is_one or (type(named) is tuple and named in row_of)
    wanted = [named] if is_one else list(np.asarray(named) if labels.dtype.kind in "mM" else named)
    if foreign := [label for label in wanted if label not in row_of]:
        raise ValueError(f"{name} has the label {show_label(foreign[0])}, which is no node's")
    return np.array(row_of[named] if is_one else [row_of[label] for label in wanted], np.intp)


def _mask_of_index(index: Index, order: Order, count: int, name: str) -> Array:
    """An index is labels, but part of the table's own default index would be rows."""
    wanted = index.tolist()
    has_rows = order.index is not None and is_default(order.index) and index.name is None
    if not (has_rows and index.dtype.kind in "iu" and index.isin(range(count)).all()):
        return _mask_of_labels(wanted, order, count, name)
    rows = _mask_of_rows(np.array(wanted, int), count, name)
    if order.nodes.labels is None or not index.isin(order.nodes.index).all():
        return rows
    if not np.array_equal(rows, _mask_of_labels(wanted, order, count, name)):
        raise ValueError(
            f"{name} could list the table's rows or the graph's labels; pass {name}.to_numpy() "
            f'if they are rows, or {name}.rename("node") if they are labels'
        )
    return rows


def _mask_of_labels(wanted: list[Hashable], order: Order, count: int, name: str) -> Array:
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
    mask = np.zeros(count, bool)
    mask[[row_of[label] for label in wanted]] = True
    return mask


def _mask_of_rows(chosen: Array, rows: int, name: str) -> Array:
    if chosen.dtype == bool:
        if chosen.shape != (rows,):
            raise ValueError(f"as a mask, {name} must have shape ({rows},), not {chosen.shape}")
        return chosen.copy()
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be a boolean mask or a list of row numbers or labels, "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    mask = np.zeros(rows, bool)
    if chosen.size:
        if chosen.min() < 0 or chosen.max() >= rows:
            outside = chosen[(chosen < 0) | (chosen >= rows)][0]
            raise ValueError(f"{name} lists row {outside}, but the rows are 0 to {rows - 1}")
        if len(chosen) == rows > 2 and chosen.max() <= 1:
            raise ValueError(f"{name} has a 0 or 1 for each row; if it is a mask, use astype(bool)")
        mask[chosen] = True
    return mask
