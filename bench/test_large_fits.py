"""Learning on large graphs: what a mini-batch costs as the graph grows, and peak memory.

``python -m bench.test_large_fits NODES EDGES`` fits GraphSAGE on one graph, and prints its figures.
"""

import json
import sys

import numpy as np
import pytest

import specgcn as sg
from bench import fits, machine
from bench.harness import timed
from bench.worker import output_of
from specgcn import nn

pytestmark = pytest.mark.full

FEATURES, CLASSES, EPOCHS = 100, 47, 3
# The shares of the nodes to train and to validate on, which are those of ogbn-products.
TRAIN, VALIDATION = 0.08, 0.016


@pytest.mark.filterwarnings("ignore::specgcn.nn.ConvergenceWarning")
@pytest.mark.parametrize("model", [nn.GCN(), nn.APPNP(), nn.GAT(), nn.GraphSAGE()], ids=str)
def test_batch_cost(results, model):
    """The difference between a long and a short fit leaves out what is done once."""
    cells, batches = {"Model": type(model).__name__}, 20
    for side in (100, 800, 1600):
        graph, rng = sg.graphs.grid(side, side), np.random.default_rng(0)
        X, y = rng.standard_normal((side**2, 32), np.float32), rng.integers(4, size=side**2)
        train = rng.choice(side**2, 64 * batches, replace=False)

        def seconds(epochs, X=X, y=y, graph=graph, train=train):
            estimator = nn.NodeClassifier(model, batch_size=64, max_epochs=epochs)
            return min(timed(lambda: estimator.fit(X, y, graph, train=train))[0] for _ in range(3))

        cells[f"{side**2:,} nodes"] = f"{1000 * (seconds(32) - seconds(2)) / 30 / batches:.2f} ms"
    results.add_row("A batch of 64 on a grid", cells)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("nodes", "edges"), [(1_200_000, 15_000_000), (2_400_000, 60_000_000)])
def test_large_fit(results, nodes, edges):
    cells = json.loads(output_of("bench.test_large_fits", nodes, edges))
    results.add_row("GraphSAGE: seconds, and the whole process's peak memory", cells)


def _figures(nodes, edges):
    graph, X, y, *_ = fits.generated(nodes, edges, FEATURES, CLASSES)
    first, second = int(TRAIN * nodes), int((TRAIN + VALIDATION) * nodes)
    estimator = nn.NodeClassifier(nn.GraphSAGE(), max_epochs=EPOCHS)
    split = {"train": range(first), "validation": range(first, second)}
    calls = {
        "The data alone": lambda: None,
        f"Fit, {EPOCHS} epochs": lambda: estimator.fit(X, y, graph, **split),
        "Predict all": lambda: estimator.predict(X, graph),
        "Predict 100 rows": lambda: estimator.predict(X, graph, rows=range(nodes - 100, nodes)),
    }
    cells, found = {"Nodes": f"{nodes:,}", "Edges": f"{graph.n_edges:,}"}, {}
    for name, call in calls.items():
        machine.reset_peak()
        seconds, found[name] = timed(call)
        cells[name] = f"{seconds:.1f} s, {machine.memory_status('VmHWM') / 1e9:.1f} GB"
    assert np.array_equal(found["Predict 100 rows"], found["Predict all"][-100:])
    return cells | {"Accuracy": f"{100 * np.mean((found['Predict all'] == y)[second:]):.1f}"}


if __name__ == "__main__":
    print(json.dumps(_figures(*map(int, sys.argv[1:]))))
