"""The gate for `y`: its labels, which rows have one, and which of those train and validate."""

from typing import Any, NamedTuple

import numpy as np

from ..._inputs import Array, as_numbers, densified, is_missing
from ..._inputs.labels import object_array
from ..._inputs.tables import Order
from .targets import Classes, Flags, Importance, OneHot, Targets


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


class Labelled(NamedTuple):
    """Some samples as the model numbers them, their encoded labels, and what each counts for."""

    rows: Array
    codes: Array
    importance: Importance = None

    def at(self, chosen: Array | slice) -> Labelled:
        """Return some of them."""
        importance = None if self.importance is None else self.importance[chosen]
        return Labelled(self.rows[chosen], self.codes[chosen], importance)


def read_labels(y: Any, count: int, order: Order) -> Labels:
    """Return `y` for the `count` rows of a caller's X, which are in `order`."""
    if y is None:
        raise ValueError("this call requires y to be passed, but the target y is None")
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


def unlabelled_rows(labels: Labels, *, minus_one: bool, one_hot: bool) -> Array:
    """Flag the rows that have no label. With `minus_one`, -1 is none."""
    flags = labels.missing | (minus_one and labels.equal(-1)) | (one_hot and labels.equal(0))
    return np.asarray(flags.all(tuple(range(1, flags.ndim))))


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
    if minus_one and train is not None:
        marked = train & labels.equal(-1).all(tuple(range(1, labels.values.ndim)))
        if marked.any() and not decided:
            raise ValueError(
                f"row {marked.argmax()} is in train, and its label is -1; give the estimator "
                "unlabelled=-1 if that means no label, or unlabelled=None if it is a class"
            )
        train = train & ~marked
    unlabelled = unlabelled_rows(labels, minus_one=minus_one, one_hot=one_hot)
    why = " (y is one-hot, where a row of zeros is none; if it is one, pass multilabel=True)"
    why *= one_hot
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


def hold_out(
    labelled: Labelled, share: float, seed: int, least: int = 0
) -> tuple[Labelled, Labelled]:
    """Return the rows to train on, and a random `share` of each class, or `least` of its rows.

    Each class keeps a row to train on.
    """
    codes = labelled.codes
    classes = codes if codes.ndim == 1 else np.zeros(len(codes), int)
    counts = np.bincount(classes)
    ends = np.cumsum(counts)
    wanted = np.minimum(np.diff(np.round(share * ends), prepend=0).clip(least), counts - 1)
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class, is_held = (
        shuffled[classes[shuffled].argsort(kind="stable")],
        np.empty(len(codes), bool),
    )
    is_held[by_class] = np.arange(len(codes)) < np.repeat(ends - counts + wanted, counts)
    return labelled.at(~is_held), labelled.at(is_held)
