"""Time and memory at ten times the size, and how soon Ctrl-C and the limits answer."""

import functools
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

import specgcn as sg
from bench.harness import timed
from bench.machine import added_memory
from specgcn import nn

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]


def fit(model, G, X, epochs=3):
    return nn.NodeClassifier(model, max_epochs=epochs).fit(X, np.arange(len(X)) % 5, G)


CALLS = {
    "heat": lambda G, X: sg.heat(G.laplacian(), X, 10),
    "denoise": lambda G, X: sg.denoise(G.laplacian(), X, 5),
    "wavelets, both ways": lambda G, X: (W := sg.Wavelets(G.laplacian())).inverse(W.transform(X)),
    "coarsen": lambda G, X: sg.coarsen(G, 2),
    "GCN": lambda G, X: fit(nn.GCN(), G, X),
    "GAT": lambda G, X: fit(nn.GAT(), G, X),
}
ENDLESS = {
    "a filter": lambda G, X: sg.chebyshev_filter(G.laplacian(), X, np.ones(100_001)),
    "Lanczos": lambda G, X: sg.lambda_max(G.laplacian(), tol=1e-14),
    "a fit": lambda G, X: fit(nn.GCN(), G, X, 10**9),
}
PAST_A_LIMIT = {
    "nodes": lambda G, X: sg.graphs.grid(50_000, 50_000),
    "degree": lambda G, X: sg.chebyshev_basis(G.laplacian(), X, 100_001),
    "a kernel with a jump": lambda G, X: sg.Filter(G.laplacian(), lambda value: value < 1),
    "a dense Fourier basis": lambda G, X: sg.FourierBasis(G.laplacian()),
}


def problem(rows):
    return sg.graphs.grid(rows, 1000), np.random.default_rng(0).random((1000 * rows, 16), "f")


@pytest.mark.parametrize("name", CALLS)
def test_growth(results, name):
    found = []
    for rows in (200, 2000):
        call = functools.partial(CALLS[name], *problem(rows))
        seconds = min(timed(call)[0] for _ in range(3))
        found.append((seconds, added_memory(call)))
    time_ratio, memory_ratio = np.divide(found[1], found[0])
    cells = {"Time": f"{time_ratio:.1f}x", "Memory": f"{memory_ratio:.1f}x"}
    results.add_row("From 200,000 to 2,000,000 nodes", {"Call": name} | cells)


@pytest.mark.parametrize("name", [*ENDLESS, *PAST_A_LIMIT])
def test_answers(results, name):
    arguments, delay = problem(1000), 0.5 * (name in ENDLESS)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if delay:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt if delay else ValueError):
        (ENDLESS | PAST_A_LIMIT)[name](*arguments)
    cells = {"What": f"Ctrl-C in {name}" if delay else f"Refusing {name}"}
    results.add_row(
        "Time to answer", cells | {"Seconds": f"{time.perf_counter() - start - delay:.3f}"}
    )
