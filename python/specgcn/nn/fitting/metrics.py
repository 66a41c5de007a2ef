"""How good some scores are: what `monitor` watches, and what `score` gives.

Each takes a row of scores for each row of codes, as `targets.py` makes them.
"""

from collections.abc import Callable

import numpy as np

from ..._inputs import Array
from .targets import Flags, Importance, Numbers, Targets


def _columns(targets: Targets, codes: Array, importance: Importance) -> list[tuple[Array, Array]]:
    """For each output, which rows are of its class, and their weights. Unknown ones weigh 0."""
    weights = np.ones(len(codes)) if importance is None else importance
    if codes.ndim == 1:
        return [(codes == number, weights) for number in range(targets.outputs)]
    weights = ~np.isnan(codes) * weights.reshape(len(codes), -1)
    return list(zip(codes.T == 1, weights.T, strict=True))


def _has_both(is_positive: Array, weights: Array) -> bool:
    return bool(weights[is_positive].any() and weights[~is_positive].any())


def _mean_over(figures: list[float]) -> float:
    if not figures:
        raise ValueError("this monitor needs validation rows of two classes; give it more rows")
    return float(np.mean(figures))


def balanced_accuracy(targets: Targets, scores: Array, codes: Array, weights: Importance) -> float:
    """The mean over the classes of the share of their rows that are right."""
    is_flags, recalls = isinstance(targets, Flags), []
    chosen = scores > 0 if is_flags else scores.argmax(axis=1)[:, None] == range(targets.outputs)
    for guess, (truth, each) in zip(chosen.T, _columns(targets, codes, weights), strict=True):
        for rows in (truth, ~truth) if is_flags else (truth,):
            if each[rows].any():
                recalls.append(float(np.average((guess == truth)[rows], weights=each[rows])))
    return _mean_over(recalls)


def roc_auc(targets: Targets, scores: Array, codes: Array, weights: Importance) -> float:
    """The chance that a row of a class ranks above one of another, as a mean over the classes."""
    if not isinstance(targets, Flags):  # These rank as probabilities do, but never round to 1.
        scores = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True, dtype=float)
    areas = []
    for column, (truth, each) in zip(scores.T, _columns(targets, codes, weights), strict=True):
        if _has_both(truth, each):
            ranks = np.unique_inverse(column).inverse_indices
            positive, negative = (np.bincount(ranks, each * rows) for rows in (truth, ~truth))
            beaten = np.cumsum(negative) - negative / 2
            areas.append(float(np.sum(positive * beaten) / (positive.sum() * negative.sum())))
    return _mean_over(areas)


#: What `monitor` can watch, beside the loss and the accuracy, which every epoch records.
EXTRA_MONITORS: dict[str, Callable[[Targets, Array, Array, Importance], float]] = {
    "balanced_accuracy": balanced_accuracy,
    "roc_auc": roc_auc,
}


def usual_score(targets: Targets, scores: Array, codes: Array, weights: Array) -> float:
    """The share of rows that are wholly right, or for numbers the mean R^2 of their columns."""
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # so that their sum is finite
    if not isinstance(targets, Numbers):
        if codes.ndim == 1:
            return float(np.average(scores.argmax(axis=1) == codes, weights=weights))
        is_right = ((scores > 0) == codes) | np.isnan(codes)
        return float(np.average(is_right.all(axis=1), weights=weights))
    explained = []
    for guess, truth in zip(scores.T, codes.T, strict=True):
        if (known := ~np.isnan(truth) & (weights > 0)).any():
            guess, truth, each = guess[known], truth[known], weights[known]
            error = np.sum(each * (guess - truth) ** 2)
            spread = np.sum(each * (truth - np.average(truth, weights=each)) ** 2)
            explained.append(1 - error / spread if np.ptp(truth) else float(error == 0))
    return float(np.mean(explained))
