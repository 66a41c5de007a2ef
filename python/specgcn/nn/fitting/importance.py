"""The gate for `sample_weight` and `class_weight`, which together say what a label counts for."""

from typing import Any

import numpy as np

from ..._inputs import Array, as_numbers
from ..._inputs.tables import Order
from .supervision import Labelled
from .targets import Flags, Numbers, Targets


def read_weights(sample_weight: object, count: int, order: Order, used: Array) -> Array:
    """Return a weight for each of the caller's rows. Only those that are `used` are checked."""
    if sample_weight is None:
        return np.ones(count)
    rows = order.rows_of(sample_weight, "sample_weight")
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape != (count,) or weights.dtype.kind == "c":
        raise ValueError(
            f"sample_weight needs a real number for each of X's {count} rows, but it is "
            f"{weights.dtype} of shape {weights.shape}"
        )
    weights = (weights if rows is None else weights[rows]).astype(float)
    if (wrong := used & ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"sample_weight is {weights[wrong][0]} for row {wrong.argmax()}, but it must be finite "
            "and not negative"
        )
    return weights


def class_factors(class_weight: Any, targets: Targets, train: Labelled) -> Array | None:
    """Return the factor of each class, or for each label of a multi-label `y` those of 0 and 1."""
    if class_weight is None or isinstance(targets, Numbers):
        return None
    codes, is_flags = train.codes, isinstance(targets, Flags)
    if isinstance(class_weight, str):  # "balanced"
        weights = np.ones(len(codes)) if train.importance is None else train.importance
        if is_flags:
            totals = np.array([np.einsum("i,ij->j", weights, codes == flag) for flag in (0, 1)])
        else:
            totals = np.bincount(codes, weights, targets.outputs)
        return np.asarray(totals.sum(axis=0) / np.where(totals, totals, 1))
    class_weight = dict(class_weight)
    classes = [0, 1] if is_flags else targets.classes.tolist()
    # A fold may lack a class, so a foreign one is a mistake only if it leaves another without.
    if (foreign := set(class_weight) - set(classes)) and not set(classes) <= set(class_weight):
        raise ValueError(
            f"class_weight has the class {foreign.pop()!r}, but those in training are like "
            f"{classes[:5]}"
        )
    factors = np.array([class_weight.get(label, 1) for label in classes], float)
    return factors[:, None] if is_flags else factors


def weighted(labelled: Labelled, factors: Array | None) -> Labelled:
    """Multiply in the classes' factors, and scale the result to a mean of 1."""
    codes, weights = labelled.codes, labelled.importance
    if weights is None and factors is None:
        return labelled
    weights = np.ones(len(codes)) if weights is None else weights / weights.max()
    if codes.ndim == 1:
        weights = weights if factors is None else weights * factors[codes]
        mean = weights.mean()
    else:
        known = ~np.isnan(codes)
        weights = known * weights[:, None]
        if factors is not None:
            by_class: Array = np.where(codes == 1, factors[1], factors[0])
            weights *= by_class
        mean = weights.sum() / known.sum()
    if not mean:
        raise ValueError("class_weight is 0 for every label in train, or in validation")
    return labelled._replace(importance=weights / mean)
