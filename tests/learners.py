"""Small models of every kind, data that they can learn, and single passes through them."""

import inspect
from functools import cache

import numpy as np
from samples import signal, undirected

import specgcn as sg
from specgcn import nn

NODE_MODELS = [
    nn.GCN(),
    nn.GCN(layers=1),
    nn.GCN(hidden=8, layers=3, propagation="chebyshev", degree=3),
    nn.GCN(propagation="first_order"),
    nn.GCN(propagation="single_parameter"),
    nn.GCN(propagation="first_order_term"),
    nn.GCN(propagation="none"),
    nn.SGC(),
    nn.APPNP(hidden=8),
    nn.GCNII(hidden=16, layers=3),
    nn.ChebNetII(hidden=16, degree=4),
    nn.MagNet(degree=2),
    nn.GraphSAGE(16, (3, 2), dropout=0.1),
    nn.GraphSAGE(16, (3, 2), "max", 8),
    nn.ResidualGCN(16, 3),
    nn.ResidualGCN(12, 2, norm="batch"),
    nn.GAT(),
    nn.GAT(3, 2, layers=3, output_heads=2, dropout=0.2),
]
SIGNAL_MODELS = [
    nn.ChebNet(filters=(4, 5), degree=2, pooling=2, hidden=16, dropout=0.1),
    nn.ChebNet(filters=(8, 8), degree=12, pooling=1, hidden=(), basis="monomial", dropout=0.1),
    nn.SpectralCNN(filters=3, control_points=5),
    nn.SpectralCNN(filters=(3, 4), control_points=None, pooling=4, hidden=16),
    nn.RandomWalkCNN(filters=(4, 3), neighbours=3, steps=2),
    nn.STGCN(channels=(6, 6, 8), kernel=2, strategy="distance"),
    nn.STGCN(channels=(6, 8), kernel=3, residual=False),
    *(
        nn.STGCN(channels=(6, 8), kernel=3, strategy=name)
        for name in ("uniform", "distance", "spatial")
    ),
]
# A model that has no instance above is tested at its defaults.
_LISTED = set(map(type, NODE_MODELS + SIGNAL_MODELS))
_OTHERS = [kind() for kind in nn.models.MODELS.values() if kind not in _LISTED]
NODE_MODELS += [model for model in _OTHERS if not model.on_signals]
SIGNAL_MODELS[1:1] = [model for model in _OTHERS if model.on_signals]


def needs_laplacian(model):
    if model in _OTHERS:
        return hasattr(inspect.getmodule(model), "laplacian_for")
    spectral = isinstance(model, nn.ChebNetII | nn.ChebNet | nn.SpectralCNN)
    return spectral or getattr(model, "propagation", "") == "chebyshev"


@cache
def communities(seed=0, n=240):
    """A graph of three communities, features that hint at them, and the true labels."""
    rng = np.random.default_rng(seed)
    labels, sources = np.arange(n) % 3, rng.integers(n, size=4 * n)
    targets = (sources + 3 * rng.integers(n, size=4 * n) + (rng.random(4 * n) < 0.05)) % n
    features = rng.standard_normal((n, 8)) + 2.5 * np.eye(3, 8)[labels]
    return sg.Graph(undirected(n, sources, targets, weighted=True)), features.astype("f"), labels


@cache
def waves(samples=120):
    """A ring, signals of shape (samples, nodes, frames) that are smooth or rough, and which."""
    rng = np.random.default_rng(0)
    labels = np.arange(samples) % 2
    angles = np.outer(1 + 5 * labels, np.arange(16)) * np.pi / 8
    signals = np.sin(angles[:, :, None] + rng.uniform(0, 1, (samples, 1, 4)))
    return (
        sg.graphs.ring(16),
        (signals + 0.1 * rng.standard_normal(signals.shape)).astype("f"),
        labels,
    )


@cache
def molecules(count=60):
    """Paths and rings of many sizes: their nodes' degrees as features, their kinds, the graphs."""
    labels = np.arange(count) % 2
    graphs = [(sg.graphs.ring if y else sg.graphs.path)(3 + i % 7) for i, y in enumerate(labels)]
    return [np.eye(3, dtype="f")[graph.degrees.astype(int)] for graph in graphs], labels, graphs


class Pass:
    """A model with three outputs and random float64 weights, on some rows."""

    def __init__(self, model, X, graph, rows=None):
        self.model, self.weights = model, {}
        self.rows = np.arange(X.shape[0]) if rows is None else rows
        self.prepared = model.prepare(X, graph, self.weights)
        self.trained = set(self._forward(0, self.weights)[0].factors)
        for name in self.trained:  # Biases of 0 would hide mistakes, and put ReLUs on their kink.
            self.weights[name] += 0.1 * signal(self.weights[name].shape, seed=len(name))

    def _forward(self, seed, weights):
        tape = nn.Tape(weights, float, seed)
        X, context, places = self.model.batch(*self.prepared, self.rows, seed)
        return tape, self.model.forward(tape, X, context, 3), places

    def scores(self, seed=None, changed=()):
        _, scores, places = self._forward(seed, self.weights | dict(changed))
        return (scores if seed is None else scores.array)[places]

    def gradients(self, cotangent, seed):
        tape, scores, places = self._forward(seed, self.weights)
        gradient = np.zeros(scores.shape)
        gradient[places] = cotangent
        return tape.gradients(scores, gradient)

    def linear(self, name, x):
        return x @ self.weights[name] + self.weights[f"{name}.bias"]
