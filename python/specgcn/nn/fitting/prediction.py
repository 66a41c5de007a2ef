"""Running a model on samples: the network that it is part of, its scores and its embeddings."""

import numpy as np

from ..._inputs import Array
from ..._runtime import working
from ..model import Model, Prepared
from ..piecewise import Piecewise, Watching
from ..sparse import Features
from ..tape import Weights
from .features import Samples
from .tasks import Task
from .training import State
from .whole_graphs import Pooled


def network_for(state: State, samples: Samples, weights: Weights) -> tuple[Model, Prepared]:
    """Return the model that scores these samples, and what it has prepared for them."""
    model, graph = state.model, samples.graph
    if not model.takes_signs:
        graph.require_unsigned(type(model).__name__)
    if state.pooling and samples.starts is not None:
        model = Pooled(model, *state.pooling, samples.starts)
    graph = graph.to_undirected() if state.undirected else graph
    return model, model.prepare(samples.features, graph, weights)


def outputs(
    state: State, task: Task, samples: Samples, rows: Array | None, *, embed: bool = False
) -> Array:
    """Return the scores, or the embeddings, of all samples, or of `rows` in the nodes' order."""
    precision, width = samples.features.dtype, state.targets.outputs
    dtype = np.float32 if state.scaling else precision
    weights = {
        name: array.astype(dtype, copy=False) if name in state.moments else array
        for name, array in state.weights.items()
    }

    def run(X: Features, context: object) -> Array:
        given = state.scaling(X) if state.scaling else X  # only the rows that are needed
        tape = Watching(weights, dtype) if embed else Piecewise(weights, dtype)
        scores = np.asarray(model.forward(tape, given, context, width))
        if not np.isfinite(scores).all():
            raise ValueError("the model's scores are not finite; scale X as it was in fit")
        last = tape.last_input if isinstance(tape, Watching) else None
        if last is None or last.shape[:-1] != scores.shape[:-1]:
            return scores
        embedding = model.embed(tape, last, context)
        return np.asarray(scores if embedding is given and X is samples.features else embedding)

    with working():
        model, prepared = network_for(state, samples, weights)
        if rows is None and task.samples_are_nodes:
            return run(*prepared).astype(precision, copy=False)
        distinct, order = np.unique_inverse(np.arange(samples.size) if rows is None else rows)
        batches = (model.batch(*prepared, part, None) for part in task.parts(distinct))
        parts = [run(X, context)[places] for X, context, places in batches]
    joined = np.concatenate(parts or [np.empty((0, width))], dtype=precision)
    return np.asarray(joined[order])
