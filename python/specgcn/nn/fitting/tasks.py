"""What a sample is, and so how features are laid out and how many are scored at once."""

from math import inf
from typing import NamedTuple

import numpy as np

from ..._inputs import Array
from ..model import Model, Prepared
from ..tape import Tape


class Task(NamedTuple):
    estimators: str  # those that do it
    #: The axis of X that runs over the nodes. The samples are axis 0.
    node_axis: int
    #: The shape of X, for an error, and the most axes that it can have.
    shape: str
    most_axes: float
    #: The most samples that are scored at once, and that a fit is judged on. None is all.
    at_once: int | None = None
    most_judged: int | None = None

    @property
    def samples_are_nodes(self) -> bool:
        """Whether they follow the graph's labels, and their features may be sparse."""
        return self.node_axis == 0

    def parts(self, count: int) -> list[slice]:
        """Return the parts in which `count` samples are scored."""
        size = self.at_once or count or 1
        return [slice(first, first + size) for first in range(0, count, size)]

    def scores(self, model: Model, prepared: Prepared, tape: Tape, outputs: int) -> Array:
        """Return the scores of all samples."""
        if self.samples_are_nodes:
            return np.array(model.forward(tape, *prepared, outputs))
        rows = np.arange(prepared[0].shape[0])
        scores = np.empty((len(rows), outputs), tape.dtype)
        for part in self.parts(len(rows)):
            X, context, _ = model.batch(*prepared, rows[part], None)
            scores[part] = model.forward(tape, X, context, outputs)
        return scores


NODES = Task("NodeClassifier or NodeRegressor", 0, "({}, features)", 2)
SIGNALS = Task("SignalClassifier", 1, "(samples, {}, ...)", inf, at_once=200, most_judged=2000)


def task_of(model: Model) -> Task:
    """Return the task that a model is written for."""
    return SIGNALS if model.on_signals else NODES
