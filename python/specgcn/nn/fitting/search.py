"""Training one model, or trying several and keeping the best."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..._inputs import Array
from ..._runtime import working
from .candidates import Candidate, candidates_for, safest_first
from .features import Samples
from .options import Options, with_options
from .prediction import network_for
from .problem import Problem
from .progress import Progress
from .scaling import Scaling
from .stopping import Baseline, merit_of
from .supervision import Labelled
from .tasks import Task
from .training import Diverged, State, Training

#: The share of the labels that a search validates on, unless it is told which.
HELD_OUT_SHARE = 0.2
# On fewer validation rows, a model often leads by luck. It must then beat each safer candidate
# with this confidence, which is about 1.5 standard errors, and none is dropped early.
_ENOUGH_ROWS, _CONFIDENCE = 200, 0.93


class _Trial(NamedTuple):
    candidate: Candidate
    training: Training

    @property
    def figures(self) -> dict[str, float]:
        state = self.training.state
        return {name: values[state.best_epoch or 0] for name, values in state.history.items()}

    @property
    def loss(self) -> float:
        return self.figures.get("validation_loss", inf)

    def losses(self, rows: Labelled) -> Array:
        """Return the loss of each row."""
        scores, targets = self.training.scores(rows), self.training.state.targets
        each = (rows.at(np.array([i]))._replace(rows=np.array([i])) for i in range(len(scores)))
        return np.array(
            [targets.score(scores, i, code, False, weight)[0] for i, code, weight in each]
        )

    def summary(self) -> dict[str, object]:
        (model, _, undirected), epochs = self.candidate, len(self.training.state.history["loss"])
        return {"model": repr(model), "undirected": undirected, "epochs": epochs, **self.figures}


def _scaled(state: State, samples: Samples) -> Samples:
    return samples._replace(features=state.scaling(samples.features)) if state.scaling else samples


def _training(state: State, task: Task, samples: Samples, options: Options) -> Training:
    recipe = state.recipe or state.model.recipe
    recipe = recipe._replace(batch_size=task.batch_size or recipe.batch_size)
    model, prepared = network_for(state, samples, state.weights)
    return Training(model, task, with_options(recipe, options), state, prepared)


def train_one(
    state: State, task: Task, samples: Samples, problem: Problem, options: Options
) -> State:
    """Train the model of `state`, on from any weights that it has."""
    with working():
        training = _training(state, task, _scaled(state, samples), options)
        epochs = training.recipe.max_epochs
        with Progress(epochs, options["progress"]) as progress, progress.run(epochs) as report:
            training.run(problem.train, problem.validation, options.get("monitor"), report)
        training.judge(problem.train, problem.validation)
    return state


def _best(trials: list[_Trial], validation: Labelled | None, monitor: str | None) -> _Trial:
    best = max(trials, key=lambda trial: merit_of(trial.figures, monitor))
    if not validation or len(validation.rows) >= _ENOUGH_ROWS or monitor not in (None, "loss"):
        return best
    by_candidate, lowest = {trial.candidate: trial for trial in trials}, best.losses(validation)
    by_luck = Baseline.of(best.training.state.targets, validation, validation).accuracy

    def is_near(trial: _Trial) -> bool:
        """Whether luck could explain the lead of the best over this one."""
        # Where two are right equally often, a lower loss may be no more than greater confidence.
        right, most = (each.figures.get("validation_accuracy", 0) for each in (trial, best))
        if right >= most and right > by_luck:
            return True
        gaps = trial.losses(validation) - lowest
        freedom = len(gaps) - 1  # Student's test. One row gives NaN, and so no clear lead.
        return not gaps.mean() * np.sqrt(freedom) > stdtrit(freedom, _CONFIDENCE) * gaps.std()

    return next(filter(is_near, map(by_candidate.__getitem__, safest_first([*by_candidate]))), best)


def search(blank: State, task: Task, samples: Samples, problem: Problem, options: Options) -> State:
    """Train each candidate on scaled features, and return the state of the best on validation."""
    with working():
        blank = replace(blank, scaling=Scaling.of(samples.features), dtype="float32")
        samples, monitor = _scaled(blank, samples), options.get("monitor")
    train, validation = problem.train, problem.validation
    candidates = candidates_for(samples, len(train.rows))
    candidates = candidates if validation else safest_first(candidates)[:1]
    budgets = [with_options(candidate.recipe, options).max_epochs for candidate in candidates]
    can_drop = validation and len(validation.rows) >= _ENOUGH_ROWS
    trials: list[_Trial] = []
    with working(), Progress(sum(budgets), options["progress"]) as progress:
        for candidate, budget in zip(candidates, budgets, strict=True):
            state = replace(blank, weights={}, moments={}, history={}, **candidate._asdict())
            training = _training(state, task, samples, options)
            rival = min((trial.loss for trial in trials if can_drop), default=inf)
            with progress.run(budget, type(candidate.model).__name__) as report:
                try:
                    training.run(train, validation, monitor, report, rival)
                    trials.append(_Trial(candidate, training))
                except Diverged:
                    if not trials and candidate is candidates[-1]:
                        raise
        best = _best(trials, validation, monitor).training
        best.judge(train, validation)
    return replace(best.state, trials=[trial.summary() for trial in trials])
