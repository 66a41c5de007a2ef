"""The data sets that fits are timed on, and the peak memory of one fit.

``python -m bench.fits specgcn`` (or ``pyg``) prints that peak in bytes, for the large GCN.
"""

import functools
import os
import sys

import numpy as np
from scipy import sparse

import specgcn as sg
from bench import graphs, machine
from bench.accuracy import data
from specgcn import nn
from specgcn.datasets import Dataset

LARGE_GCN = nn.GCN(hidden=256)


@functools.lru_cache(maxsize=1)
def dataset(name):
    """A generated set, or one from $SPECGCN_DATA; None if that is not set."""
    if name == "large":
        return generated()
    if name == "medium":
        return generated(40_000, 300_000, 100, 10)
    if not os.environ.get("SPECGCN_DATA"):
        return None
    if name in ("cora", "pubmed"):
        return _without_loops(data.planetoid(name))
    if name == "utkinect":
        return data.utkinect()[0]
    if name.startswith("mnist"):
        return data.mnist()._replace(train=np.arange(int(name[5:])), validation=np.arange(0))
    return data.labelled(name)


def _without_loops(d):
    """Pubmed has three. PyG's layers replace a node's loop where ours add to it."""
    adjacency = d.graph.adjacency().tocsr()
    return d._replace(graph=sg.Graph(adjacency - sparse.diags_array(adjacency.diagonal())))


def generated(n=170_000, edges=1_200_000, features=128, classes=40):
    """By default like ogbn-arxiv in size and split. Degrees vary, and edges favour a class."""
    rng = np.random.default_rng(0)
    shuffle, labels = rng.permutation(n), np.empty(n, int)
    labels[shuffle] = np.arange(n) % classes
    sources = rng.integers(n, size=edges)
    targets = (n // classes * rng.random(edges) ** 2).astype(int) * classes
    targets += np.where(rng.random(edges) < 0.65, sources, rng.integers(n, size=edges)) % classes
    graph = sg.Graph(graphs.from_edges(shuffle[sources], shuffle[targets], n))
    X = rng.standard_normal((n, features), np.float32)
    X[np.arange(n), labels] += 2
    return Dataset(graph, X, labels, *np.split(np.arange(n), [54 * n // 100, 72 * n // 100]))


def estimator(model, **options):
    """The classifier for this model."""
    return (nn.SignalClassifier if model.on_signals else nn.NodeClassifier)(model, **options)


def untrained(model, d):
    """An estimator with the weights that every fit of this model and data starts from."""
    idle = estimator(model, max_epochs=1, learning_rate=0)
    return idle.fit(d.features, d.labels, d.graph, train=d.train)


def ours(model, d, epochs):
    """A whole fit from the SciPy adjacency. Returns the call, which returns the best loss."""
    adjacency = d.graph.adjacency().tocsr()

    def fit():
        graph = sg.Graph(adjacency, directed=d.graph.directed)
        classifier = estimator(
            model, max_epochs=epochs, patience=epochs if len(d.validation) else None
        )
        classifier.fit(d.features, d.labels, graph, train=d.train, validation=d.validation)
        history = classifier.history_
        return min(history["validation_loss"]) if len(d.validation) else history["loss"][-1]

    return fit


if __name__ == "__main__":
    if sys.argv[1] == "pyg":
        from bench.peers import pyg_models

        problem = pyg_models.Problem(LARGE_GCN, dataset("large"), "csr", "dense")
        call = functools.partial(problem.fit, untrained(LARGE_GCN, dataset("large")).weights_, 3)
    else:
        call = ours(LARGE_GCN, dataset("large"), 3)
    print(machine.added_memory(call))
