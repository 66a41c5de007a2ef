"""Training one model, or trying several and keeping the best."""

from dataclasses import replace
from math import inf

from ..._runtime import working
from .candidates import candidates_for
from .features import Samples
from .metrics import calibrated_loss
from .options import Options, with_options
from .prediction import network_for, scaled
from .problem import Problem
from .progress import Progress
from .scaling import Scaling
from .stopping import merit_of
from .tasks import Task
from .training import Diverged, State, Training

#: The share of the labels that a search validates on, unless it is told which.
HELD_OUT_SHARE = 0.2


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
        training = _training(state, task, scaled(state, samples), options)
        epochs = training.recipe.max_epochs
        with Progress(epochs, options["progress"]) as progress, progress.run(epochs) as report:
            training.run(problem.train, problem.validation, options.get("monitor"), report)
        training.judge(problem.train, problem.validation)
    return state


def search(blank: State, task: Task, samples: Samples, problem: Problem, options: Options) -> State:
    """Train each candidate on scaled features, and return the state of the best on validation."""
    blank = replace(blank, scaling=Scaling.of(samples.features), dtype="float32")
    samples, monitor = scaled(blank, samples), options.get("monitor")
    train, validation = problem.train, problem.validation
    candidates = candidates_for(samples, len(train.rows))[: None if validation else 1]
    budgets = [with_options(candidate.recipe, options).max_epochs for candidate in candidates]
    best, best_merit, trials = None, (-inf, -inf), []
    with working(), Progress(sum(budgets), options["progress"]) as progress:
        for candidate, budget in zip(candidates, budgets, strict=True):
            state = replace(blank, weights={}, moments={}, history={}, **candidate._asdict())
            training = _training(state, task, samples, options)
            with progress.run(budget, type(state.model).__name__) as report:
                try:
                    training.run(train, validation, monitor, report)
                except Diverged:
                    if best is None and candidate is candidates[-1]:
                        raise
                    continue
            figures = {
                name: values[state.best_epoch or 0] for name, values in state.history.items()
            }
            merit = merit_of(figures, monitor)
            if validation and not monitor:
                _, codes, importance = validation
                scores = training.scores(validation)
                figures["calibrated_loss"] = calibrated_loss(
                    state.targets, scores, codes, importance
                )
                merit = 0, -figures["calibrated_loss"]
            epochs = len(state.history["loss"])
            trials.append(
                {"model": repr(state.model), "undirected": state.undirected, "epochs": epochs}
                | figures
            )
            if best is None or merit > best_merit:
                best, best_merit = training, merit
        assert best is not None
        best.judge(train, validation)
    best.state.trials = trials
    return best.state
