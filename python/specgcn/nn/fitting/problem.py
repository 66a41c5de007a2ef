"""From the arguments of `fit` to what training needs: the targets, and two sets of samples."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..._inputs import Array, as_mask
from ..._inputs.tables import Order
from .importance import class_factors, read_weights, weighted
from .options import Options
from .supervision import Labelled, Labels, encode, hold_out, kind_of_classes, split_rows
from .targets import Classes, Numbers, OneHot, Targets

# Fewer labels than this are worth more in training than held out.
_FEWEST_TO_CHOOSE_BY = 5


class Rows(NamedTuple):
    """The arguments of `fit` that say which rows count, and for how much."""

    train: Any
    validation: Any
    sample_weight: Any


class Problem(NamedTuple):
    targets: Targets
    train: Labelled
    validation: Labelled | None


class Reading(NamedTuple):
    """How an estimator reads labels. `targets` are those that it has been trained on, if any."""

    options: Options
    is_classifier: bool
    #: Whether -1 marks a row without a label, unless `unlabelled` or the labels say otherwise.
    marks_with_minus_one: bool
    targets: Targets | None

    def kind(self, labels: Labels) -> type[Targets]:
        if self.targets:
            return type(self.targets)
        if self.is_classifier:
            return kind_of_classes(labels, self.options.get("multilabel"))
        return Numbers

    def minus_one_is_unlabelled(self, labels: Labels) -> bool:
        if type(self.targets) is Classes and -1 in self.targets.classes.tolist():
            return False
        if "unlabelled" in self.options:
            return self.options["unlabelled"] is not None
        return self.marks_with_minus_one and (self.targets is not None or not labels.are_signs)


def pose(
    labels: Labels, order: Order, rows: Rows, reading: Reading, seed: int, default_share: float
) -> Problem:
    """`default_share` is held out if `validation` names no row, as far as the labels allow."""
    count, kind, share = len(labels.values), reading.kind(labels), _as_share(rows.validation)
    listed = [] if share or rows.validation is None else rows.validation
    masks = split_rows(
        labels,
        None if rows.train is None else as_mask(rows.train, order, count, "train"),
        as_mask(listed, order, count, "validation"),
        minus_one=reading.minus_one_is_unlabelled(labels),
        decided="unlabelled" in reading.options,
        one_hot=kind is OneHot,
    )
    weights = read_weights(rows.sample_weight, count, order, masks[0] | masks[1])
    for name, mask in zip(("train", "validation"), masks, strict=True):
        if mask.any() and not weights[mask].any():
            raise ValueError(f"sample_weight is zero for all rows of {name}")
    # The model gets each set of rows by ascending node, so the caller's order changes no bit.
    nodes, held_nodes = (np.flatnonzero(order.to_nodes(mask & (weights > 0))) for mask in masks)
    row_of_node = order.to_nodes(np.arange(count))

    def labelled(nodes: Array, codes: Array) -> Labelled:
        importance = None if rows.sample_weight is None else weights[row_of_node[nodes]]
        return Labelled(nodes, codes, importance)

    seen = row_of_node[nodes]
    targets = reading.targets or kind.learn(*labels.at(seen), weights[seen])
    codes, held_codes, usable = encode(labels, targets, seen, row_of_node[held_nodes])
    train = labelled(nodes, codes)
    held_out = labelled(held_nodes[usable], held_codes[usable])
    if not len(held_nodes) and (share or default_share):
        least = int(reading.options.get("monitor") == "roc_auc")  # which needs rows of each class
        parts = hold_out(train, share or default_share, seed, least)
        if share or len(parts[1].rows) >= _FEWEST_TO_CHOOSE_BY:
            train, held_out = parts
    if share and not len(held_out.rows):
        raise ValueError(
            f"validation={share:g} of {len(nodes)} labelled rows is none, if each class is to keep "
            "one; raise it, or list the rows"
        )
    factors = class_factors(reading.options.get("class_weight"), targets, train)
    validation = weighted(held_out, factors) if len(held_out.rows) else None
    return Problem(targets, weighted(train, factors), validation)


def _as_share(validation: object) -> float:
    """Return `validation` if it is a share, and 0 if it is no number."""
    if not isinstance(validation, Real):
        return 0
    if isinstance(validation, Integral) or not 0 < float(validation) < 1:
        raise ValueError(
            "validation must be a share above 0 and below 1, a mask, or a list of rows or labels, "
            f"not {validation!r}"
        )
    return float(validation)
