"""The process is left alone: forks, its exit, Ctrl-C, BLAS's threads and its cgroup's limits."""

import ctypes.util
import sys
from dataclasses import dataclass

import pytest
from learners import communities
from threadpoolctl import threadpool_info, threadpool_limits

import specgcn as sg
from specgcn import _core, nn

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's forks and signals")
FILTER_IN_A_CHILD = """
    import os, signal
    if os.fork() == 0:
        signal.alarm(30)
        import numpy as np, specgcn as sg
        sg.set_num_threads(2)
        sg.heat(sg.graphs.grid(200, 200).laplacian(), np.ones((40_000, 8)), 5)
        print(sg.get_num_threads(), flush=True)
        os._exit(0)
    os.wait()
"""


@on_linux
@pytest.mark.skipif(not _core.openmp, reason="built without OpenMP")
def test_a_child_that_imports_us_after_its_parent_used_openmp(run_python):
    """The parent opens a parallel region in GNU's runtime, as torch does."""
    if not ctypes.util.find_library("gomp"):
        pytest.skip("needs libgomp")
    parent = """
    import ctypes
    idle = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(idle, None, 2, 0)
    """
    assert run_python(parent + FILTER_IN_A_CHILD).stdout.strip() in ("1", "2")
    assert run_python(FILTER_IN_A_CHILD).stdout.strip() == "2"


@pytest.mark.parametrize("call", ["L @ x", "sg.heat(L, x, 1)", "sg.Graph(A)"])
def test_the_program_may_end_while_a_daemon_thread_works(run_python, call):
    run_python(f"""
        import threading, time
        import numpy as np, specgcn as sg
        G = sg.graphs.grid(100, 100)
        A, L, x = G.adjacency().tocsr(), G.laplacian(), np.ones(10_000)
        def work():
            while True:
                {call}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
    """)


def test_ctrl_c_in_knn_can_be_caught(run_python):
    result = run_python("""
        import signal, threading, time
        import numpy as np, specgcn as sg
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sg.set_num_threads(2)
        points = np.random.default_rng(0).random((300_000, 32))
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            sg.graphs.knn(points, 30)
        except KeyboardInterrupt:
            print("interrupted", threading.active_count())
        time.sleep(0.2)
    """)
    assert result.stdout.split() == ["interrupted", "1"]


@on_linux
def test_threads_that_get_no_core_are_dropped_and_no_bit_changes(run_python):
    """Four threads on one core. Some leave in the middle of a call."""
    result = run_python("""
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import numpy as np, specgcn as sg
        L, X = sg.graphs.grid(300, 300).laplacian(), np.random.default_rng(0).random((90_000, 5))
        sg.set_num_threads(1)
        expected, fewest = sg.chebyshev_filter(L, X, np.ones(200)), 4
        sg.set_num_threads(4)
        for _ in range(100):
            assert np.array_equal(sg.chebyshev_filter(L, X, np.ones(200)), expected)
            if (fewest := min(fewest, sg._core.uncontended_threads())) == 1:
                break
        print(fewest)
    """)
    assert int(result.stdout) < 4


def test_a_fit_changes_no_thread_count_even_while_it_runs():
    seen = []

    @dataclass(frozen=True)
    class Watching(nn.GCN):
        def forward(self, *arguments):
            seen.append((threadpool_info(), sg.get_num_threads()))
            return super().forward(*arguments)

    G, X, y = communities()
    with threadpool_limits(2):
        before = threadpool_info(), sg.get_num_threads()
        nn.NodeClassifier(Watching(), max_epochs=1).fit(X, y, G).predict(X, G)
    assert seen
    assert all(during == before for during in seen)


@on_linux
def test_one_seed_gives_the_same_bits_in_a_thread_and_in_a_child(run_python):
    result = run_python("""
        import hashlib, multiprocessing
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, specgcn as sg

        def fit():
            X = np.random.default_rng(0).standard_normal((3000, 300), np.float32)
            clf = sg.nn.NodeClassifier(sg.nn.GraphSAGE(100), max_epochs=1)
            clf.fit(X, X[:, 0] > 0, sg.graphs.grid(50, 60))
            return hashlib.sha256(b"".join(map(bytes, clf.weights_.values()))).hexdigest()

        found = {fit(), ThreadPoolExecutor().submit(fit).result()}
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(len(found | {pool.apply_async(fit).get(60)}))
    """)
    assert result.stdout.strip() == "1"


def test_dense_layers_need_no_blas_of_scipys(run_python):
    """So the width of its integers, and its threads, are nothing to us."""
    run_python("""
        import numpy as np, scipy.linalg.cython_blas as blas, specgcn.nn as nn
        blas.__pyx_capi__ = {}
        assert (nn.layers.dense(np.ones((3, 2)), np.ones((2, 4)))[0] == 2).all()
    """)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        (
            "0::/a/b",
            {
                "a/cpu.max": "250000 100000",
                "a/b/cpu.max": "max 100000",
                "a/b/memory.max": "5000",
                "memory.max": "max",
            },
        ),
        (
            "4:memory:/job\n3:cpuacct,cpu:/job\n2:cpuset:/other",
            {
                "cpu/job/cpu.cfs_quota_us": "300",
                "cpu/job/cpu.cfs_period_us": "100",
                "cpu/other/cpu.cfs_quota_us": "100",
                "cpu/other/cpu.cfs_period_us": "100",
                "memory/memory.limit_in_bytes": "5000",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_limits_of_a_cgroup(tmp_path, groups, files):
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert _core.cgroup_limits(str(tmp_path)) == (3, 5000)


def test_a_fourier_basis_must_fit_the_memory_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr(_core, "available_memory", lambda: 10**6)
    with pytest.raises(ValueError, match="too large"):
        sg.FourierBasis(sg.graphs.path(300))
