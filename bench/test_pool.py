"""A build without OpenMP, which has its own pool of threads, beside the installed one.

Each build works in a process of its own, and they take turns.
"""

import functools
import time

import numpy as np
import pytest

import specgcn as sg
from bench import fits, graphs
from bench.cases import DEGREE, Case, coefficients
from bench.worker import Worker
from specgcn import nn

pytestmark = pytest.mark.full

TURNS, TURN_SECONDS = 5, 0.3


def filtering(graph, width):
    case = Case(graph, width=width)
    L, X = case.operator_in_use("laplacian"), case.signal
    return lambda: sg.chebyshev_filter(L, X, coefficients(DEGREE))


def small_product():
    L, X = sg.graphs.grid(100, 100).laplacian(), np.ones((10_000, 16), np.float32)
    return lambda: L @ X


def denoising():
    G = sg.Graph(graphs.pattern("knn"))
    y = np.random.default_rng(0).random((G.n_nodes, 16))
    return lambda: sg.denoise(G, y, 10)


def neighbours():
    points = np.random.default_rng(0).random((100_000, 3))
    return lambda: sg.graphs.knn(points, 10).degrees


def fit(*size):
    return fits.ours(nn.GCN(), fits.generated(*size), 30)


def pyg_step(name):
    """torch keeps its OpenMP threads, which wait beside the pool's."""
    import torch

    from bench.test_accelerated import stock, trainer, whole_graph
    from specgcn.torch import accelerate

    model, adjacency = accelerate(stock(name, 32, 32, cached=True)), graphs.rmat(400_000)
    x, labels = torch.randn(nodes := adjacency.shape[0], 32), torch.randint(32, (nodes,))
    step = trainer(model, x, labels, [whole_graph(adjacency)["edges"]])
    return lambda: step()[0].numpy()


WORK = {
    "Filter on a grid, width 1": functools.partial(filtering, "grid", 1),
    "Filter on neighbours, width 16": functools.partial(filtering, "knn4", 16),
    "Filter on R-MAT, width 64": functools.partial(filtering, "rmat", 64),
    "One product on 10,000 nodes": small_product,
    "`denoise`": denoising,
    "`knn`": neighbours,
    "GCN on 3,000 nodes": functools.partial(fit, 3000, 10_000, 100, 10),
    "GCN on 40,000 nodes": functools.partial(fit, 40_000, 300_000, 100, 10),
    "A step of PyG's GCN": functools.partial(pyg_step, "GCN"),
    "A step of PyG's GAT": functools.partial(pyg_step, "GAT"),
}


def median_seconds(call, threads):
    sg.set_num_threads(threads)
    call()
    seconds = []
    while sum(seconds) < TURN_SECONDS:
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return np.median(seconds)


def result_of(call):
    return call()


@pytest.fixture(scope="module")
def builds(pytestconfig):
    if not pytestconfig.option.pool:
        pytest.skip("needs --pool")
    workers = Worker(), Worker(PYTHONPATH=str(pytestconfig.option.pool))
    assert [worker.ask(sg.show_config, "dicts")["openmp"] for worker in workers] == [True, False]
    yield workers
    for worker in workers:
        worker.close()


@pytest.mark.parametrize("work", WORK)
def test_pool(builds, results, work):
    if "PyG" in work:
        pytest.importorskip("torch_geometric")
    openmp, pool = (worker.hold(WORK[work]) for worker in builds)
    found = [call.worker.ask(result_of, call) for call in (openmp, pool)]
    np.testing.assert_allclose(*found, atol=1e-4 if "PyG" in work else 0, rtol=0)

    sides = [(openmp, None), (pool, None), (pool, 1)]
    turns = [
        [call.worker.ask(median_seconds, call, threads) for call, threads in sides]
        for _ in range(TURNS)
    ]
    with_openmp, with_pool, alone = np.median(turns, axis=0)
    results.add_row(
        "The pool's speed",
        {
            "Work": work,
            "ms": f"{1e3 * with_pool:,.2f}",
            "Against OpenMP": f"{with_openmp / with_pool:.2f}x",
            "Against one thread": f"{alone / with_pool:.2f}x",
        },
    )
