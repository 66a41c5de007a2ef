"""The one training loop."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple, cast

import numpy as np
from tqdm.auto import tqdm

from ... import _core
from ..._inputs import Array
from ..model import Batch, Model, Prepared, Recipe
from ..tape import Tape, Tracked, Weights
from .stopping import Baseline, EarlyStopping, warn_of_no_gain
from .targets import Numbers, Targets
from .tasks import Task

# A loss this many times the first, or than 1, has diverged.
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


class Labelled(NamedTuple):
    """Some rows, and their encoded labels."""

    rows: Array
    codes: Array


#: A batch, and its encoded labels.
type _Scored = tuple[Batch, Array]


class Training:
    """Trains a model on prepared features, changing `state` in place."""

    def __init__(
        self, model: Model, task: Task, recipe: Recipe, state: State, prepared: Prepared
    ) -> None:
        self.model, self.task, self.recipe, self.state = model, task, recipe, state
        self.prepared, self.rng = prepared, np.random.default_rng([state.seed, state.steps])
        self.loss_limit = inf

    def run(self, train: Labelled, validation: Labelled | None, progress: bool) -> None:
        """With `validation`, stop once its loss has stopped falling, and keep the best weights.

        A run that ends no better than a constant gives a warning, unless it is a short one.
        """
        recipe, state = self.recipe, self.state
        whole = None if recipe.batch_size else [self._batch(*train)]
        stopping = None
        if validation:
            # Signals are copied into their batches, so those are not kept between epochs.
            held_out = list(self._batches(validation)) if self.task.samples_are_nodes else []
            # The best constant for these very rows, which no drift of the biases can beat.
            baseline = Baseline.of(state.targets, validation.codes, validation.codes)
            stopping = EarlyStopping(recipe, baseline)
        is_judged = recipe.max_epochs >= (_EPOCHS_TO_JUDGE if state.steps else 2)
        epochs: Any = range(recipe.max_epochs)
        with tqdm(epochs, unit="epoch") if progress else nullcontext(epochs) as bar:
            for epoch in bar:
                rate = recipe.learning_rate * recipe.rate_decay**epoch
                losses = (self._step(batch, rate) for batch in whole or self._shuffled(train))
                figures = {"loss": sum(losses) / len(train.rows)}
                if validation:
                    figures |= self._validate(validation, held_out)
                self._record(figures)
                if progress:
                    bar.set_postfix(figures, refresh=False)
                if stopping and stopping.says_stop(figures, state.weights):
                    break
        if stopping:
            state.weights = stopping.kept_weights
        if not all(np.isfinite(array).all() for array in state.weights.values()):
            self._refuse_divergence(np.nan)
        if is_judged:
            self._judge(train, validation, stopping.kept_loss if stopping else None)

    def _judge(self, train: Labelled, validation: Labelled | None, loss: float | None) -> None:
        """Warn unless the loss beats that of a constant which has seen the same labels.

        Without validation it is measured here, since dropout can hide a gain and can feign one.
        """
        step = 1 + len(train.rows) // self.task.most_judged if self.task.most_judged else 1
        scored = validation or Labelled(train.rows[::step].copy(), train.codes[::step].copy())
        baseline = Baseline.of(self.state.targets, train.codes, scored.codes)
        if loss is None:
            loss = self._validate(scored)["validation_loss"]
        if baseline.loss > _NO_LOSS and not baseline.is_beaten_by(loss):
            rows = "validation" if validation else "training"
            warn_of_no_gain(rows, loss, baseline, self.model, self.recipe, self.prepared[0])

    def _batch(self, rows: Array, codes: Array, seed: int | None = None) -> _Scored:
        return self.model.batch(*self.prepared, rows, seed), codes

    def _batches(self, labelled: Labelled) -> Iterator[_Scored]:
        for part in self.task.parts(len(labelled.rows)):
            yield self._batch(labelled.rows[part], labelled.codes[part])

    def _shuffled(self, labelled: Labelled) -> Iterator[_Scored]:
        order = self.rng.permutation(len(labelled.rows))
        for chosen in np.array_split(order, -(-len(order) // (self.recipe.batch_size or 1))):
            yield self._batch(labelled.rows[chosen], labelled.codes[chosen], self._seed())

    def _seed(self) -> int:
        return int(self.rng.bit_generator.random_raw()) >> 1

    def _step(self, batch: _Scored, rate: float) -> float:
        """Take one step of the optimizer, and return the batch's summed loss."""
        (X, context, places), codes = batch
        state, recipe = self.state, self.recipe
        tape = Tape(state.weights, state.dtype, self._seed())
        scores = cast(Tracked, self.model.forward(tape, X, context, state.targets.outputs))
        loss, _, gradient = state.targets.score(scores.array, places, codes, True)
        if not loss < self.loss_limit:
            self._refuse_divergence(loss)
        self.loss_limit = min(self.loss_limit, _DIVERGED * max(loss, 1))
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

    def _validate(self, labelled: Labelled, batches: Sequence[_Scored] = ()) -> dict[str, float]:
        state, total, right, count = self.state, 0.0, 0.0, len(labelled.rows)
        tape = Tape(state.weights, state.dtype)
        for (X, context, places), codes in batches or self._batches(labelled):
            scores = self.model.forward(tape, X, context, state.targets.outputs)
            loss, accuracy, _ = state.targets.score(np.asarray(scores), places, codes, False)
            total += loss * len(codes) / count
            right += accuracy * len(codes) / count
        if not total < inf:
            self._refuse_divergence(total)
        if isinstance(state.targets, Numbers):
            return {"validation_loss": total}
        return {"validation_loss": total, "validation_accuracy": right}

    def _record(self, figures: dict[str, float]) -> None:
        """Keep the lists of one length, with NaN for epochs that had no validation."""
        history = self.state.history
        epochs = len(history.get("loss", ()))
        for name in figures | history:
            if name not in history:
                history[name] = [np.nan] * epochs
            history[name].append(figures.get(name, np.nan))

    def _refuse_divergence(self, loss: float) -> None:
        raise ValueError(
            f"training diverged at step {self.state.steps + 1}, with a loss of {loss:.3g}; lower "
            f"learning_rate from {self.recipe.learning_rate:g}, or scale the features to about 1"
        )
