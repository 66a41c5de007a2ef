"""Our default threads beside one thread, while other processes keep every core busy."""

import subprocess
import sys
import time

import numpy as np
import pytest

import specgcn as sg
from bench import fits
from bench.cases import DEGREE, Case, coefficients
from bench.harness import Measurement, Row
from specgcn import nn

pytestmark = pytest.mark.full

BUSY = Row("Filters and fits on busy cores", "ourselves on one thread", (), mean=0.9, worst=0.8)
TURNS, TURN_SECONDS = 6, 0.4


@pytest.fixture
def compare_when_busy(results):
    """Lost time slices are the subject here, so each side gets its mean, and no call is dropped."""

    def mean_seconds(call, threads):
        sg.set_num_threads(threads)
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < TURN_SECONDS:
            result, calls = call(), calls + 1
        return elapsed / calls, result

    def compare(case, call):
        expected, seconds = call(), {None: [], 1: []}
        spin = [sys.executable, "-c", "while True: pass"]
        others = [subprocess.Popen(spin) for _ in range(sg.get_num_threads())]
        try:
            for threads in [*seconds] * TURNS:
                mean, result = mean_seconds(call, threads)
                assert np.array_equal(result, expected)
                seconds[threads].append(mean)
        finally:
            sg.set_num_threads(None)
            for process in others:
                process.kill()
                process.wait()
        results.measurements.append(Measurement(BUSY, case, *map(np.mean, seconds.values())))

    return compare


@pytest.mark.parametrize("graph", ["grid", "rmat", "knn4"])
@pytest.mark.parametrize("width", [1, 16, 64])
def test_busy_filter(compare_when_busy, graph, width):
    case, terms = Case(graph, width=width), coefficients(DEGREE)
    operator = case.operator_in_use("laplacian")
    compare_when_busy(case, lambda: sg.chebyshev_filter(operator, case.signal, terms))


@pytest.mark.parametrize(
    ("name", "hidden"), [("cora", 16), ("amazon_computers", 16), ("medium", 128)]
)
def test_busy_fit(compare_when_busy, name, hidden):
    data = fits.dataset(name) or pytest.skip("needs SPECGCN_DATA")
    compare_when_busy(Case(name), fits.ours(nn.GCN(hidden=hidden), data, 30))
