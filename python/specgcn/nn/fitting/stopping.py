"""When training stops, and whether it has learned more than a constant would."""

import sys
import warnings
from math import inf, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit

from ..model import Model, Recipe
from ..sparse import SparseRows
from ..tape import Weights
from .supervision import Labelled
from .targets import Numbers, Targets

# An untrained network's loss wanders near a constant's, so it must fall below this share of that.
_CLEARLY_LOWER = 0.99
# Features with a root mean square past this, or below its inverse squared, are worth rescaling.
_LARGE_FEATURES = 10
# With fewer features, a network sees something else under dropout than it does without.
_FEW_FEATURES = 5
# A search drops no run before this many epochs.
_FAIR_TRIAL = 50
# A loss is expected to fall no faster than in the second half of its epochs so far, and by at most
# this many times what it fell there. For a loss like 1 / epochs, the true factor is 1.
_MOST_LATER_GAIN = 2


class ConvergenceWarning(UserWarning):
    """Training ended with a loss that is not clearly below that of a constant prediction.

    The loss is that of the validation rows, if there are any. The message says what may help.

    Examples
    --------
    >>> import warnings, numpy as np, specgcn as sg
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     _ = sg.nn.NodeClassifier(sg.nn.SGC()).fit(np.ones((2, 1)), [0, 1], sg.graphs.path(2))
    >>> caught[0].category.__name__
    'ConvergenceWarning'
    """


class Baseline(NamedTuple):
    """The loss of a constant prediction, and an accuracy that it would not reach by luck."""

    loss: float
    accuracy: float

    @classmethod
    def of(cls, targets: Targets, seen: Labelled, scored: Labelled) -> Self:
        """Fit a constant to the rows `seen`, and score it on the rows `scored`."""
        codes, weights = seen.codes, seen.importance
        # Half a count for each class keeps the loss finite where `seen` lacks one.
        if codes.ndim == 1:
            constant = np.log(np.bincount(codes, weights, targets.outputs) + 0.5)
        else:
            weights = ~np.isnan(codes) * (1 if weights is None else weights)
            sums, counts = np.nansum(weights * codes, axis=0), weights.sum(axis=0)
            if isinstance(targets, Numbers):
                constant = sums / np.where(counts, counts, 1)
            else:
                constant = logit((sums + 0.5) / (counts + 1))
        places = np.zeros(len(scored.rows), int)
        loss, right, _ = targets.score(
            constant[None], places, scored.codes, False, scored.importance
        )
        return cls(loss, right + 2 * sqrt(abs(right * (1 - right)) / len(places)))

    def is_beaten_by(self, loss: float) -> bool:
        return loss < _CLEARLY_LOWER * self.loss


class EarlyStopping:
    """Keeps the best weights. Patience counts from the first loss that beats `baseline`.

    Before that, a network is still on its first plateau, which a deep one takes long to leave.
    It also stops a run that shows no sign of reaching the loss of a `rival`.
    """

    def __init__(
        self, recipe: Recipe, baseline: Baseline, monitor: str | None, rival: float
    ) -> None:
        self.rival = rival if monitor in (None, "loss") else inf
        self.lowest_losses: list[float] = []
        self.recipe, self.baseline, self.monitor = recipe, baseline, monitor
        self.waited, self.lowest_loss, self.best_accuracy = 0, inf, 0.0
        self.kept_weights: Weights = {}
        self.kept_figures: dict[str, float] = {}
        self.kept_epoch = 0

    @property
    def kept_loss(self) -> float:
        return self.kept_figures.get("validation_loss", inf)

    @property
    def loss_to_judge(self) -> float:
        """The lowest loss if another figure chose the epoch, which may be right but too sure."""
        return self.lowest_loss if self.monitor or self.recipe.accuracy_first else self.kept_loss

    def says_stop(self, epoch: int, figures: dict[str, float], weights: Weights) -> bool:
        loss = figures["validation_loss"]
        has_learned = self.baseline.is_beaten_by(min(loss, self.lowest_loss))
        if self.monitor is None and self.recipe.watch_accuracy:
            # A lucky accuracy counts as 0, or it could be a record that training never breaks.
            accuracy = figures.get("validation_accuracy", 0)
            accuracy *= has_learned and accuracy > self.baseline.accuracy
            is_kept = loss <= self.lowest_loss and accuracy >= self.best_accuracy
            if self.recipe.accuracy_first:
                is_kept = (accuracy, -loss) >= (self.best_accuracy, -self.kept_loss)
            is_record = loss < self.lowest_loss or accuracy > self.best_accuracy
            self.best_accuracy = max(accuracy, self.best_accuracy)
        else:
            merit, best = (merit_of(each, self.monitor) for each in (figures, self.kept_figures))
            is_kept, is_record = merit >= best, merit > best
        if is_kept:
            self.kept_weights = {name: array.copy() for name, array in weights.items()}
            self.kept_figures, self.kept_epoch = figures, epoch
        self.waited = self.waited + 1 if has_learned and not is_record else 0
        self.lowest_loss = min(loss, self.lowest_loss)
        self.lowest_losses.append(self.lowest_loss)
        return self.waited >= self.recipe.patience or self._is_hopeless()

    def _is_hopeless(self) -> bool:
        epochs = len(self.lowest_losses)
        gain = self.lowest_losses[epochs // 2] - self.lowest_loss
        is_due = epochs >= max(self.recipe.patience, _FAIR_TRIAL)
        later = min(_MOST_LATER_GAIN, 2 * (self.recipe.max_epochs - epochs) / epochs)
        return is_due and self.lowest_loss - later * gain > self.rival


def merit_of(figures: dict[str, float], monitor: str | None) -> tuple[float, float]:
    """Return what is greater for a better epoch. The loss breaks ties."""
    watched = 0 if monitor in (None, "loss") else figures.get(f"validation_{monitor}", -inf)
    return watched, -figures.get("validation_loss", inf)


def warn_of_no_gain(
    rows: str, loss: float, baseline: Baseline, model: Model, recipe: Recipe, X: object
) -> None:
    """Say that the `loss` on `rows` has not beaten the baseline, and what may help."""
    size = _root_mean_square(X)
    has_few = type(X) is np.ndarray and X.ndim == 2 and X.shape[1] < _FEW_FEATURES
    if size > _LARGE_FEATURES or 0 < size < _LARGE_FEATURES**-2:
        remedy = f"the features are about {size:.2g} in size, so scale or standardise them"
    elif getattr(model, "dropout", 0) and has_few:
        remedy = (
            f"dropout distorts so few features, so give the model dropout=0, or else raise "
            f"max_epochs from {recipe.max_epochs}"
        )
    else:
        remedy = (
            f"raise max_epochs from {recipe.max_epochs}, change learning_rate from "
            f"{recipe.learning_rate:g}, standardise the features, or try fewer layers or another "
            "model (GCNII for depth, ChebNetII where neighbours have unlike labels)"
        )
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("specgcn."):
        frame, level = frame.f_back, level + 1
    warnings.warn(
        f"the model has learned no more than a constant: its {rows} loss is {loss:.3g}, and a "
        f"constant prediction's is {baseline.loss:.3g}; {remedy}",
        ConvergenceWarning,
        stacklevel=level,
    )


def _root_mean_square(X: object) -> float:
    """Return it for the values that are not zero, or 0 for features of a model's own making."""
    values = X.values if isinstance(X, SparseRows) else X
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
        return 0
    flat = values.ravel()
    return sqrt(np.einsum("i,i", flat, flat, dtype=float) / max(np.count_nonzero(flat), 1))
