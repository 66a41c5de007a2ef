"""The one training loop."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import cast

import numpy as np

from ... import _core
from ..._inputs import Array
from ..model import Batch, Model, Prepared, Recipe
from ..piecewise import Piecewise
from ..tape import Tape, Tracked, Weights
from .metrics import EXTRA_MONITORS
from .scaling import Scaling
from .stopping import Baseline, EarlyStopping, warn_of_no_gain
from .supervision import Labelled
from .targets import Numbers, Targets
from .tasks import Task

# A loss this many times the first, or than the weight of the heaviest row, has diverged.
_DIVERGED = 1e4
# Training on for fewer epochs than this is one step of the caller's loop, too early to judge.
_EPOCHS_TO_JUDGE = 10
# A constant with a loss below this is right but for rounding, and leaves nothing to beat.
_NO_LOSS = 1e-12


@dataclass
class State:
    """All that training has made. `shape` is that of one row of X."""

    targets: Targets
    shape: tuple[int, ...]
    dtype: str
    seed: int
    steps: int = 0
    columns: list[str] | None = None  # those of a data frame
    target_columns: list[str] | None = None  # the same for y
    weights: Weights = field(default_factory=dict)
    moments: Weights = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)
    model: Model = field(default=Model())
    best_epoch: int | None = None  # the place in `history` of the weights that were kept
    pooling: tuple[str, int] | None = None  # for whole graphs: its kind and width
    # What a search has decided.
    recipe: Recipe | None = None
    scaling: Scaling | None = None
    undirected: bool = False  # the model sees edges in both directions
    trials: list[dict[str, object]] | None = None


class Diverged(ValueError):
    """The loss has grown beyond bounds."""


#: Takes each epoch's figures.
type Report = Callable[[dict[str, float]], None]


class Training:
    """Trains a model on prepared features, changing `state` in place."""

    def __init__(
        self, model: Model, task: Task, recipe: Recipe, state: State, prepared: Prepared
    ) -> None:
        self.model, self.task, self.recipe, self.state = model, task, recipe, state
        self.prepared, self.rng = prepared, np.random.default_rng([state.seed, state.steps])
        self.loss_limit, self.heaviest = inf, 1.0
        self.stopping: EarlyStopping | None = None
        self.is_judged = recipe.max_epochs >= (_EPOCHS_TO_JUDGE if state.steps else 2)

    def run(
        self,
        train: Labelled,
        validation: Labelled | None,
        monitor: str | None,
        report: Report,
        rival: float = inf,
    ) -> None:
        """With `validation`, stop when `monitor` stalls, and keep the best weights."""
        recipe, state, stopping = self.recipe, self.state, None
        self.heaviest = 1 if train.importance is None else train.importance.max()
        whole = None if recipe.batch_size else [(self._batch(train.rows), train)]
        if validation:
            # Signals are copied into their batches, so those are not kept between epochs.
            held_out = list(self._batches(validation)) if self.task.rows_are_nodes else []
            # The best constant for these very rows, which no drift of the biases can beat.
            baseline = Baseline.of(state.targets, validation, validation)
            stopping = self.stopping = EarlyStopping(recipe, baseline, monitor, rival)
        for epoch in range(recipe.max_epochs):
            rate = recipe.learning_rate * recipe.rate_decay**epoch
            losses = (self._step(*batch, rate) for batch in whole or self._shuffled(train))
            figures = {"loss": sum(losses) / len(train.rows)}
            if validation:
                figures |= self._validate(validation, held_out, monitor)
            state.best_epoch = self._record(figures)
            report(figures)
            if stopping and stopping.says_stop(state.best_epoch, figures, state.weights):
                break
        if stopping:
            state.weights, state.best_epoch = stopping.kept_weights, stopping.kept_epoch
        if not all(np.isfinite(array).all() for array in state.weights.values()):
            self._refuse_divergence(np.nan)

    def judge(self, train: Labelled, validation: Labelled | None) -> None:
        """Warn unless the loss beats that of a constant which has seen the same labels.

        Without validation it is measured here, since dropout can hide a gain and can feign one.
        """
        if not self.is_judged:
            return
        step = 1 + len(train.rows) // self.task.most_judged if self.task.most_judged else 1
        scored = validation or train.at(np.arange(0, len(train.rows), step))
        baseline = Baseline.of(self.state.targets, train, scored)
        loss = (
            self.stopping.loss_to_judge
            if self.stopping
            else self._validate(scored)["validation_loss"]
        )
        if baseline.loss > _NO_LOSS and not baseline.is_beaten_by(loss):
            rows = "validation" if validation else "training"
            warn_of_no_gain(rows, loss, baseline, self.state.model, self.recipe, self.prepared[0])

    def scores(self, labelled: Labelled, batches: Iterable[Batch] = ()) -> Array:
        """Return the scores of some rows with the present weights, from any kept `batches`."""
        tape, outputs = Piecewise(self.state.weights, self.state.dtype), self.state.targets.outputs
        parts = [
            _core.take(np.asarray(self.model.forward(tape, X, context, outputs)), places)
            for X, context, places in batches or self._batches(labelled)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _batch(self, rows: Array, seed: int | None = None) -> Batch:
        return self.model.batch(*self.prepared, rows, seed)

    def _batches(self, labelled: Labelled) -> Iterator[Batch]:
        return map(self._batch, self.task.parts(labelled.rows))

    def _shuffled(self, labelled: Labelled) -> Iterator[tuple[Batch, Labelled]]:
        order = self.rng.permutation(len(labelled.rows))
        for chosen in np.array_split(order, -(-len(order) // (self.recipe.batch_size or 1))):
            part = labelled.at(chosen)
            yield self._batch(part.rows, self._seed()), part

    def _seed(self) -> int:
        return int(self.rng.bit_generator.random_raw()) >> 1

    def _step(self, batch: Batch, labelled: Labelled, rate: float) -> float:
        """Take one step of the optimizer, and return the batch's summed loss."""
        (X, context, places), (_, codes, importance) = batch, labelled
        state, recipe = self.state, self.recipe
        tape = Tape(state.weights, state.dtype, self._seed())
        scores = cast(Tracked, self.model.forward(tape, X, context, state.targets.outputs))
        loss, _, gradient = state.targets.score(scores.array, places, codes, True, importance)
        if not loss < self.loss_limit:
            self._refuse_divergence(loss)
        self.loss_limit = min(self.loss_limit, _DIVERGED * max(loss, 1, self.heaviest))
        state.steps += 1
        for name, slope in tape.gradients(scores, gradient).items():
            weights, (own_rate, own_decay) = state.weights[name], tape.factors[name]
            count = 2 if recipe.optimizer == "adam" else 1
            if name not in state.moments:
                state.moments[name] = np.zeros((count, *weights.shape), weights.dtype)
            elif len(state.moments[name]) != count:
                raise ValueError("the optimizer cannot change in partial_fit; call fit")
            decay, moments = recipe.weight_decay * own_decay, state.moments[name]
            _core.update(weights, slope, moments, rate * own_rate, decay, state.steps)
        return loss * len(codes)

    def _validate(
        self, labelled: Labelled, batches: Iterable[Batch] = (), monitor: str | None = None
    ) -> dict[str, float]:
        targets, scores = self.state.targets, self.scores(labelled, batches)
        _, codes, importance = labelled
        loss, accuracy, _ = targets.score(scores, np.arange(len(codes)), codes, False, importance)
        if not loss < inf:
            self._refuse_divergence(loss)
        figures = {"validation_loss": loss}
        if not isinstance(targets, Numbers):
            figures["validation_accuracy"] = accuracy
        if metric := EXTRA_MONITORS.get(monitor or ""):
            figures[f"validation_{monitor}"] = metric(targets, scores, codes, importance)
        return figures

    def _record(self, figures: dict[str, float]) -> int:
        """Return the epoch's place in the history, which has NaN for figures that one lacked."""
        history = self.state.history
        epochs = len(history.get("loss", ()))
        for name in figures | history:
            if name not in history:
                history[name] = [np.nan] * epochs
            history[name].append(figures.get(name, np.nan))
        return epochs

    def _refuse_divergence(self, loss: float) -> None:
        raise Diverged(
            f"training diverged at step {self.state.steps + 1}, with a loss of {loss:.3g}; lower "
            f"learning_rate from {self.recipe.learning_rate:g}, or scale the features to about 1"
        )
