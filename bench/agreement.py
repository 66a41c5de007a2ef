"""Whether a twin is the same network as ours, and is trained to the same place.

The libraries draw different random numbers, so this check leaves out all that is random: it has no
dropout, one batch, and every neighbour.
"""

import dataclasses

import numpy as np

from bench import fits

STEPS = 3
MOST_BATCH_ROWS = 64
# The difference with equal weights, as a share of how much the outputs vary from row to row.
SAME_WEIGHTS = 1e-3
# The difference after training, as a share of how far training has moved the outputs. Adam takes a
# full step on a gradient that is only rounding, so this cannot be as small.
SAME_TRAINING = 0.01


def check(worker, kind, model, d, form):
    """Compare our model with the twin that `kind(model, d, *form)` trains in a worker."""
    from bench.peers import twins

    model, d = _without_noise(model, d), _one_batch(model, d)
    start, uneven = fits.untrained(model, d), fits.untrained(model, d)
    _make_uneven(uneven.weights_)
    trained = fits.estimator(model, max_epochs=STEPS)
    trained.fit(d.features, d.labels, d.graph, train=d.train)
    weights = dict(uneven.weights_), dict(start.weights_)
    their_uneven, their_start, their_trained = worker.ask(
        twins.outputs, kind, model, d, form, *weights, STEPS
    )
    for when, ours, theirs, origin, limit in (
        ("with equal weights", uneven, their_uneven, their_uneven.mean(axis=0), SAME_WEIGHTS),
        (f"after {STEPS} steps", trained, their_trained, their_start, SAME_TRAINING),
    ):
        difference = ours.predict_proba(d.features, d.graph) - theirs
        share = np.linalg.norm(difference) / np.linalg.norm(theirs - origin)
        assert share < limit, f"{when}, the outputs differ by {share:.2g}; {limit} is allowed"


def _without_noise(model, d):
    changes = {name: 0 for name in ("dropout", "filter_dropout") if hasattr(model, name)}
    if hasattr(model, "samples"):
        changes["samples"] = (d.graph.n_nodes,) * model.depth
    return dataclasses.replace(model, **changes)


def _one_batch(model, d):
    """Training rows of every class that make one batch, and no validation."""
    d = d._replace(validation=np.arange(0))
    if not model.recipe.batch_size:
        return d
    firsts = d.train[np.unique(d.labels[d.train], return_index=True)[1]]
    rows, size = np.r_[firsts, np.setdiff1d(d.train, firsts)], model.recipe.batch_size
    size = min(size, MOST_BATCH_ROWS)
    if not model.on_signals:
        return d._replace(train=rows[:size])
    rows = rows[: 2 * size]  # Half are only scored.
    return d._replace(features=d.features[rows], labels=d.labels[rows], train=np.arange(size))


def _make_uneven(weights):
    """Vary the weights that start equal: a filter of ones, for example, ignores the graph."""
    rng = np.random.default_rng(0)
    for array in weights.values():
        if array.dtype.kind == "f" and not np.ptp(array):
            array *= rng.uniform(0.5, 1.5, array.shape)
