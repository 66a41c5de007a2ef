"""What a model is to predict: the user's labels as numbers, their loss, and the way back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from ... import _core
from ..._inputs import Array, culprit
from ..._inputs.labels import check_distinct

#: One for each row, or for each of its labels, with a mean of 1. None is ones.
type Importance = Array | None
#: The mean loss, the share of right answers, and the loss's gradient for all scores.
type Score = tuple[float, float, Array]
# Targets this many deviations from 0, such as timestamps, would lose their variation in float32.
_OFFSET = 1000


@dataclass(frozen=True)
class Classes:
    """One label of any type for each row, learned by softmax cross-entropy."""

    classes: Array

    @classmethod
    def learn(cls, labels: Array, missing: Array, weights: Array) -> Self:
        if labels.dtype == object:
            found = {v.item() if isinstance(v, np.generic) else v for v in labels.tolist()}
            classes = np.fromiter(sorted(found, key=lambda v: (isinstance(v, str), v)), object)
            if len(kinds := set(map(type, found))) == 1 and kinds <= {bool, int, float}:
                classes = np.array(classes.tolist())
        else:
            classes = np.unique(labels)
        if len(classes) < 2:
            raise ValueError(
                f"the labelled rows hold only the class {classes.tolist()[0]!r}; "
                "if y has -1 as a class, pass unlabelled=None to the estimator"
            )
        check_distinct(classes, "make them one class, or rename one")
        if any(isinstance(v, float) and not v.is_integer() for v in classes.tolist()):
            raise ValueError(
                "y holds fractions; use a regressor, such as NodeRegressor, for continuous "
                "values, or turn its classes into text"
            )
        return cls(classes)

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def encode(self, labels: Array, missing: Array) -> tuple[Array, Array]:
        """Return the codes, and which rows have one."""
        if labels.ndim != 1:
            raise ValueError(f"the model was trained on one label a row, but y is {labels.ndim}-D")
        numbers = {label: number for number, label in enumerate(self.classes.tolist())}
        codes = np.full(len(labels), -1)
        codes[~missing] = [numbers.get(label, -1) for label in labels[~missing].tolist()]
        return codes, codes >= 0

    def score(
        self,
        scores: Array,
        places: Array,
        codes: Array,
        with_gradient: bool,
        importance: Importance = None,
    ) -> Score:
        loss, right, gradient = _core.cross_entropy(
            scores, places, codes, with_gradient, importance
        )
        return loss / len(codes), right / len(codes), gradient

    @np.errstate(under="ignore")
    def probabilities(self, scores: Array) -> Array:
        return np.asarray(softmax(scores, axis=1))

    def decode(self, scores: Array) -> Array:
        return np.asarray(self.classes[scores.argmax(axis=1)])


@dataclass(frozen=True)
class OneHot(Classes):
    """One class for each row, as a 1 among zeros. `classes` are the `columns` that training saw."""

    columns: Array

    @classmethod
    def learn(cls, labels: Array, missing: Array, weights: Array) -> Self:
        columns = np.arange(labels.shape[1])
        seen = columns[(_as_reals(labels, missing, columns.shape) == 1).any(axis=0)]
        if len(seen) < 2:
            raise ValueError(
                f"the labelled rows of this one-hot y hold only the class {seen[0]}; "
                "if a row of zeros is a label too, pass multilabel=True to the estimator"
            )
        return cls(seen, columns)

    def encode(self, labels: Array, missing: Array) -> tuple[Array, Array]:
        values = np.nan_to_num(_as_reals(labels, missing, self.columns.shape))
        is_one_hot = (np.count_nonzero(values, axis=1) == 1) & (values.sum(axis=1) == 1)
        return super().encode(values.argmax(axis=1), ~is_one_hot)

    def probabilities(self, scores: Array) -> Array:
        spread = np.zeros((len(scores), len(self.columns)), scores.dtype)
        spread[:, self.classes] = super().probabilities(scores)
        return spread

    def decode(self, scores: Array) -> Array:
        return np.asarray(super().decode(scores)[:, None] == self.columns, int)


@dataclass(frozen=True)
class Flags:
    """Several labels of 0 or 1 for each row, learned by logistic loss. Any may be unknown."""

    classes: Array

    @classmethod
    def learn(cls, labels: Array, missing: Array, weights: Array) -> Self:
        return cls(np.arange(labels.shape[1]))

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def encode(self, labels: Array, missing: Array) -> tuple[Array, Array]:
        if any(isinstance(label, str) for label in labels[:1].ravel().tolist()):
            raise ValueError("a 2-D y is multi-label; for one class a row, pass a 1-D y")
        codes = _as_reals(labels, missing, self.classes.shape)
        if len(wrong := codes[(codes != 0) & (codes != 1) & ~np.isnan(codes)]):
            raise ValueError(
                f"a 2-D y is multi-label, so it holds 0, 1 or NaN, not {wrong[0]:g}; "
                "for one class a row, pass a 1-D y"
            )
        return codes, np.asarray(~np.isnan(codes).all(axis=1))

    def score(
        self,
        scores: Array,
        places: Array,
        codes: Array,
        with_gradient: bool,
        importance: Importance = None,
    ) -> Score:
        shares, chosen = shares_of(codes, importance), scores[places]
        flags = np.nan_to_num(codes).astype(scores.dtype)
        losses = np.maximum(chosen, 0) - flags * chosen + np.log1p(np.exp(-abs(chosen)))
        slopes = (expit(chosen) - flags) * shares if with_gradient else None
        loss, right = np.sum(shares * losses), np.sum(shares * ((chosen > 0) == codes))
        return float(loss), float(right), _spread(slopes, scores, places)

    def probabilities(self, scores: Array) -> Array:
        return np.asarray(expit(scores))

    def decode(self, scores: Array) -> Array:
        return (scores > 0).astype(int)


@dataclass(frozen=True)
class Numbers:
    """Real targets, learned by squared error after each is scaled to mean 0 and variance 1."""

    mean: Array
    deviation: Array

    @classmethod
    def learn(cls, labels: Array, missing: Array, weights: Array) -> Self:
        if missing.all(axis=0).any():
            raise ValueError(f"column {missing.all(axis=0).argmax()} of y has no value to train on")
        values = _as_reals(labels, missing, labels.shape[1:])
        varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
        shares = (~missing.T * (weights / weights.max())).T
        mean = np.nansum(shares * values, axis=0) / shares.sum(axis=0)
        variance = np.nansum(shares * (values - mean) ** 2, axis=0) / shares.sum(axis=0)
        return cls(np.asarray(mean), np.where(varies & (variance > 0), np.sqrt(variance), 1))

    @property
    def outputs(self) -> int:
        return self.mean.size

    def encode(self, labels: Array, missing: Array) -> tuple[Array, Array]:
        scaled = (_as_reals(labels, missing, self.mean.shape) - self.mean) / self.deviation
        codes = scaled.reshape(len(labels), self.outputs)
        return codes, ~np.isnan(codes).all(axis=1)

    def score(
        self,
        scores: Array,
        places: Array,
        codes: Array,
        with_gradient: bool,
        importance: Importance = None,
    ) -> Score:
        errors = np.where(np.isnan(codes), 0, scores[places] - codes)
        slopes = shares_of(codes, importance) * errors
        gradient = _spread(2 * slopes if with_gradient else None, scores, places)
        return float(np.einsum("ij,ij", slopes, errors)), np.nan, gradient

    def decode(self, scores: Array) -> Array:
        values = scores.reshape(len(scores), *self.mean.shape) * self.deviation + self.mean
        is_offset = (abs(self.mean) > _OFFSET * self.deviation).any()
        return np.asarray(values, float if is_offset else scores.dtype)


type Targets = Classes | Flags | Numbers


def shares_of(codes: Array, importance: Importance) -> Array:
    """Return the share of each value in the mean over rows of codes, of which some are NaN."""
    known = ~np.isnan(codes)
    weights = known if importance is None else known * importance.reshape(len(codes), -1)
    return np.asarray(weights / known.sum())


def _as_reals(labels: Array, missing: Array, row_shape: tuple[int, ...]) -> Array:
    if labels.shape[1:] != row_shape:
        raise ValueError(f"y's rows must have shape {row_shape}, as before, not {labels.shape[1:]}")
    known = np.array(labels[~missing].tolist() if labels.dtype == object else labels[~missing])
    if known.dtype.kind not in "fiub":
        items = known.tolist()
        example = f", such as {items[culprit(items, range(len(items)))]!r}" if items else ""
        raise TypeError(f"y must hold real numbers here, not {known.dtype}{example}")
    if np.isinf(known).any():
        raise ValueError("y holds infinity; mark unknown values with NaN")
    values = np.full(labels.shape, np.nan)
    values[~missing] = known
    return values


def _spread(rows: Array | None, scores: Array, places: Array) -> Array:
    """Return the gradient of all scores, given that of some `rows`. Without them it is empty."""
    if rows is None:
        return scores[:0]
    gradient = np.zeros_like(scores)
    gradient[places] = rows
    return gradient
