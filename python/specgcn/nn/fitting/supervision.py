"""The gate for `y`: its labels, which rows have one, and which of those train and validate."""

from typing import Any, NamedTuple

import numpy as np

from ..._inputs import Array, as_numbers, densified, is_missing
from ..._inputs.labels import object_array
from ..._inputs.tables import Order
from .targets import Classes, Flags, OneHot, Targets


class Labels(NamedTuple):
    """A label or a row of them for each of the caller's rows, and which values are None or NaN."""

    values: Array
    missing: Array

    def at(self, rows: Array) -> Labels:
        """Return those of some rows."""
        return Labels(self.values[rows], self.missing[rows])

    def equal(self, number: int) -> Array:
        """Flag the values that are this number."""
        flags = np.zeros(self.values.shape, bool)
        if self.values.dtype.kind in "biufO":
            flags[~self.missing] = self.values[~self.missing] == number
        return flags

    @property
    def are_signs(self) -> bool:
        """Whether the classes are exactly -1 and 1."""
        minus, plus = self.equal(-1), self.equal(1)
        both = self.values.ndim == 1 and minus.any() and plus.any()
        return bool(both and (minus | plus | self.missing).all())

    @property
    def are_one_hot(self) -> bool:
        """Whether rows of several zeros and ones have at most one 1 each."""
        if self.values.ndim != 2 or self.values.shape[1] < 2:
            return False
        ones = self.equal(1)
        is_flag = (ones | self.equal(0) | self.missing).all(axis=1) | self.equal(-1).all(axis=1)
        return bool(is_flag.all() and ones.sum(axis=1).max() <= 1)


def read_labels(y: Any, count: int, order: Order) -> Labels:
    """Return `y` for the `count` rows of a caller's X, which are in `order`."""
    rows = order.rows_of(y, "y")
    values = _as_array(y)
    if values.ndim not in (1, 2) or len(values) != count or (count and not values.size):
        raise ValueError(
            f"y has shape {values.shape}, but it needs a label or a row of them for each of X's "
            f"{count} rows; mark the unknown ones with -1, None or NaN, or pass train"
        )
    if values.dtype == object:
        missing = np.fromiter(map(is_missing, values.flat), bool).reshape(values.shape)
    else:
        missing = values != values
    labels = Labels(values, missing | (np.ma.getmaskarray(y) if np.ma.isMaskedArray(y) else False))
    return labels if rows is None else labels.at(rows)


def _as_array(y: Any) -> Array:
    """NumPy would turn integers with gaps into floats, and NaN or -1 among text into text."""
    if hasattr(y, "columns"):
        return as_numbers(y, "y")
    to_list = getattr(y, "to_list", None) or (hasattr(y, "isna") and getattr(y, "tolist", None))
    if to_list and not isinstance(getattr(y, "dtype", np.dtype(int)), np.dtype):
        items = to_list()
        return object_array(items) if np.ndim(items[:1]) == 1 else np.array(items)
    values = np.asarray(densified(y, "y"))
    is_text = values.dtype.kind == "U" and values.ndim == 1 and not isinstance(y, np.ndarray)
    if is_text and not all(isinstance(label, str) for label in y):
        return np.array(y, object)
    return values.astype(object) if values.dtype.kind == "T" else values


def kind_of_classes(labels: Labels, multilabel: bool | None) -> type[Targets]:
    """Return what a classifier is to predict."""
    if labels.values.ndim == 1:
        if multilabel:
            raise ValueError("multilabel=True needs a 2-D y, with a column for each label")
        return Classes
    if not multilabel and labels.are_one_hot:
        return OneHot
    if multilabel is False:
        raise ValueError("multilabel=False needs a 1-D y, or at most one 1 among a row's zeros")
    return Flags


def split_rows(
    labels: Labels,
    train: Array | None,
    held_out: Array,
    *,
    minus_one: bool,
    decided: bool,
    one_hot: bool,
) -> tuple[Array, Array]:
    """Return masks of the rows to train on and to validate on.

    With `minus_one`, -1 is no label. In `train` it is an error, unless the caller `decided` so.
    """
    other_axes = tuple(range(1, labels.values.ndim))
    unlabelled, why = labels.missing, ""
    if minus_one:
        minus_ones = labels.equal(-1)
        unlabelled = unlabelled | minus_ones
        if train is not None and (marked := train & minus_ones.all(other_axes)).any():
            if not decided:
                raise ValueError(
                    f"row {marked.argmax()} is in train, and its label is -1; give the estimator "
                    "unlabelled=-1 if that means no label, or unlabelled=None if it is a class"
                )
            train = train & ~marked
    if one_hot:
        unlabelled = unlabelled | labels.equal(0)
        why = " (y is one-hot, where a row of zeros is none; if it is one, pass multilabel=True)"
    unlabelled = np.asarray(unlabelled.all(other_axes))
    chosen = ~unlabelled & ~held_out if train is None else train
    if (chosen & held_out).any():
        raise ValueError(f"row {(chosen & held_out).argmax()} is in both train and validation")
    if (chosen & unlabelled).any():
        raise ValueError(f"row {(chosen & unlabelled).argmax()} is in train, but has no label{why}")
    if not chosen.any():
        raise ValueError(f"no labelled row to train on; check y, train and validation{why}")
    if held_out.any() and unlabelled[held_out].all():
        raise ValueError(f"no row of validation has a label{why}")
    return chosen, held_out & ~unlabelled


def encode(
    labels: Labels, targets: Targets, rows: Array, held_rows: Array
) -> tuple[Array, Array, Array]:
    """Return the codes of the training and the validation rows, and which of the latter count."""
    codes, usable = targets.encode(*labels.at(rows))
    if not usable.all():
        row = rows[usable.argmin()]
        raise ValueError(
            f"y[{row}] is {labels.values[row : row + 1].tolist()[0]!r}, which is no label that "
            "the model knows; leave it out of train, or fit anew"
        )
    held_codes, usable = targets.encode(*labels.at(held_rows))
    if len(held_rows) and not usable.any():
        raise ValueError("no row of validation has a label that occurs in training")
    return codes, held_codes, usable
