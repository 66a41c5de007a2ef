"""Each argument of a call in turn is replaced by nonsense: a clear error, or a finite result."""

from contextlib import suppress

import numpy as np
import pytest
import scipy.sparse as sp
from fuzzing import SCALE, Refused, attempt, fuzz, pick

import specgcn as sg
from specgcn import graphs, kernels, nn

N = 6
G, X, Y = graphs.ring(N), np.arange(2.0 * N).reshape(N, 2) % 5 + 1, np.arange(N) % 2
K, BANK = G.laplacian("combinatorial"), sg.Wavelets(G, 2)
NODES = nn.NodeClassifier(nn.ResidualGCN(3, 1), max_epochs=1)
ON_NODES = nn.Transductive(NODES.fit(X, Y, G), X, G).fit(range(N), Y)
HUGE = np.where(X > 3, 1.7e308, -1.7e308)

NONSENSE = [
    *(None, True, "a", b"a", 1j, object(), {}, {0: 1}, {N: -1}, [], [[]], ["a"] * N, [None] * N),
    *(-1, 0, N, 2**31, 2**63, 0.5, 5e-324, 1e308, np.nan, np.inf, -np.inf),
    *([0, 0], [-1], [N], [2**32], [2**63], [0.5], [True], [[0, 1]], [np.nan]),
    *(np.full(N, value) for value in (0, -1, True, False, 1j, 5e-324, 1e308, np.nan, np.inf)),
    *(np.ones(shape) for shape in ((), 0, N + 1, (N, 0), (0, 2), (N, N), (N, 2, 2))),
    HUGE,
    np.ma.masked_less(X, 2),
    sp.csr_array(X),
    sg.Graph(np.zeros((0, 0))),
    sg.Graph(np.zeros((N, N))),
    sg.Graph(np.eye(N, k=1), directed=True),
    sg.Graph(-np.ones((N, N)), signed=True),
    -K,
]


@np.errstate(over="ignore")
def frame_responses(n, lambda_max):
    return [kernel([0, 1, 2]) for kernel in kernels.tight_frame(n, lambda_max)]


def fit_nodes(X, y, graph, validation, sample_weight, norm):
    estimator = nn.NodeClassifier(nn.ResidualGCN(3, 1, norm=norm), max_epochs=1)
    estimator.fit(X, y, graph, validation=validation, sample_weight=sample_weight)
    return estimator.history_["loss"]


def fit_graphs(features, y, graphs, X, graph, pooling):
    estimator = nn.GraphRegressor(nn.GCN(2), max_epochs=1, width=2, pooling=pooling)
    features = [X, X] if features is ... else features
    graphs = [graph, G] if graphs is ... else graphs
    return estimator.fit(features, y, graphs).predict(features, graphs)


CALLS = {
    "subgraph": (G.subgraph, {"nodes": [1, 2]}),
    "knn": (graphs.knn, {"points": X, "k": 2, "metric": "euclidean", "bandwidth": "local"}),
    "radius": (graphs.radius, {"points": X, "r": 2, "metric": "cosine", "bandwidth": "global"}),
    "correlation": (graphs.correlation, {"samples": X, "k": 1}),
    "product": (graphs.product, {"G": G, "H": G}),
    "mass": (lambda K, mass: sg.Operator(K, mass=mass).bounds, {"K": K.tocsr(), "mass": X[:, 0]}),
    "solve": (sg.solve, {"L": G, "b": X, "shift": 0, "tol": 1e-6}),
    "interpolate": (sg.interpolate, {"L": G, "y": X, "known": [0, 3], "unreached": "error"}),
    "denoise": (sg.denoise, {"L": G, "y": X, "strength": 1, "weights": None}),
    "pagerank": (sg.pagerank, {"G": G, "personalization": X, "damping": 0.5}),
    "resistance": (
        lambda **given: np.minimum(sg.resistance(**given), N),
        {"G": G, "sources": 0, "targets": [1, 2]},
    ),
    "trace": (sg.trace, {"L": G, "kernel": np.cos, "tol": 0.1}),
    "basis": (lambda L, k: sg.FourierBasis(L, k).eigenvectors, {"L": G, "k": 2}),
    "wavelets": (lambda L: sg.Wavelets(L).frame_bounds, {"L": G}),
    # With edges, it takes seconds to find that no degree suits a huge scale.
    "scales": (lambda scales: sg.Wavelets(0 * K, scales=scales).frame_bounds, {"scales": [1]}),
    "tight_frame": (frame_responses, {"n": 3, "lambda_max": 2}),
    "inverse": (BANK.inverse, {"C": BANK(X)}),
    "response": (BANK.response, {"eigenvalues": [0, 1]}),
    "predict": (NODES.predict_proba, {"X": X, "graph": G, "rows": [1]}),
    "score": (NODES.score, {"X": X, "y": Y, "graph": G, "rows": [1], "sample_weight": None}),
    "transductive": (ON_NODES.score, {"nodes": range(N), "y": Y, "sample_weight": None}),
    "fit_nodes": (
        fit_nodes,
        {"X": X, "y": Y, "graph": G, "validation": None, "sample_weight": None, "norm": "batch"},
    ),
    "fit_graphs": (
        fit_graphs,
        {"features": ..., "y": [0, 1], "graphs": ..., "X": X, "graph": G, "pooling": "max"},
    ),
}


def check(name, changed):
    call, usual = CALLS[name]
    try:
        result = attempt(call, **usual | changed)
        assert np.isfinite(result.degrees if type(result) is sg.Graph else result).all()
    except Exception as error:
        error.add_note(f"with {changed!r:.200}")
        raise


@pytest.mark.parametrize("name", CALLS)
def test_nonsense_in_an_argument(name):
    check(name, {})
    usual = CALLS[name][1]

    def case(rng):
        count = pick(rng, 1, 1, 1, 2)
        check(name, {pick(rng, *usual): pick(rng, *NONSENSE) for _ in range(count)})

    # With more than 300 cases for each argument, most would be repeats.
    fuzz(case, len(usual) * min(0.003, 300 / SCALE), answered=0)


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("correlation", {"samples": HUGE}),
        ("predict", {"X": HUGE}),
        ("transductive", {"sample_weight": np.full(N, 1e308)}),
    ],
)
def test_values_that_overflow_on_the_way(name, changed):
    with suppress(Refused):
        check(name, changed)
