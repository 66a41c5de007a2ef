"""Many threads, interrupts, memory caps and long lives."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from samples import assert_same_bits, large, signal

import specgcn as sg

needs_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="relies on Linux's memory accounts"
)
# AddressSanitizer keeps freed memory, and reserves more address space than any cap allows.
unsanitized = pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="sanitizer")


def test_eight_threads_on_one_new_operator():
    x = signal(22_499)
    calls = [
        lambda L: L @ x,
        lambda L: sg.heat(L, x, 2),
        lambda L: sg.chebyshev_basis(L, x.astype("f"), 150, lambda_max=sg.lambda_max(L))[-1],
        lambda L: sg.denoise(L, x, 30),
    ] * 2
    expected = [call(sg.Graph(large("cloud")).laplacian("combinatorial")) for call in calls[:4]] * 2
    shared, start = sg.Graph(large("cloud")).laplacian("combinatorial"), Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda call: (start.wait(), call(shared))[1], calls)
        for result, wanted in zip(results, expected, strict=True):
            assert_same_bits(result, wanted)


@pytest.mark.parametrize(
    "call",
    [
        "sg.lambda_max(L, tol=1e-14)",
        "sg.solve(knit(), np.ones((n, 16), 'f').cumsum(axis=0), tol=1e-14)",
        "sg.heat(L, np.ones((n, 8), 'f').cumsum(axis=0), np.logspace(4, 12, 4))",
        "sg.FourierBasis(L, 30)",
    ],
)
def test_ctrl_c_stops_an_iteration_that_would_outlast_the_test(run_python, call):
    result = run_python(f"""
        import signal, threading
        import numpy as np
        import specgcn as sg

        signal.signal(signal.SIGINT, signal.default_int_handler)
        L = sg.graphs.path(n := 2_000_000).laplacian("combinatorial")
        knit = lambda: sg.Graph.from_edges(*np.random.randint(n, size=(2, 2 * n)), nodes=n)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert result.stdout.strip() == "interrupted"


@needs_linux
@unsanitized
def test_a_memory_cap_gives_memory_error_and_the_process_lives(run_python):
    run_python("""
        import resource
        import numpy as np
        import pytest
        import specgcn as sg

        G, X = sg.graphs.grid(1000, 1000), np.ones((10**6, 16), np.float32)
        L, labels = G.laplacian(), np.arange(10**6) % 2
        before = sg.chebyshev_filter(L, X, [1, 2, 3, 4])[:5].copy()
        sg.nn.NodeClassifier(sg.nn.GCN(), max_epochs=1).fit(X, labels, G)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 80_000_000, -1))
        for call in (
            lambda: sg.chebyshev_basis(L, X, 50),
            lambda: sg.chebyshev_filter(L, X, [1, 2, 3, 4]),
            lambda: sg.denoise(L, X[:, :4], 1),
            lambda: sg.nn.NodeClassifier(sg.nn.GCN(512)).fit(X, labels, G),
        ):
            pytest.raises(MemoryError, call)
        resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        assert (sg.chebyshev_filter(L, X, [1, 2, 3, 4])[:5] == before).all()
    """)


@needs_linux
@unsanitized
def test_a_hundred_thousand_calls_leak_nothing(run_python):
    result = run_python("""
        import contextlib, gc
        import numpy as np
        import specgcn as sg

        G = sg.graphs.ring(300)
        A, L, X, bad = G.adjacency().tocsr(), G.laplacian(), np.ones((300, 8)), np.full(300, np.nan)

        def resident_after(rounds):
            for _ in range(rounds):
                sg.chebyshev_filter(sg.Graph(A).laplacian("rw").T, X, [1, 2, 3])
                sg.denoise(L, X[:, 0], 1)
                sg.nn.layers.relu(X)[1](X)
                sg.nn.layers.dense(X, X.T[:, :2])
                with contextlib.suppress(ValueError):
                    sg.propagate(L, bad, 1)
            gc.collect()
            return int(open("/proc/self/statm").read().split()[1]) * 4096

        before = resident_after(2_000)
        print(resident_after(20_000) - before)
    """)
    assert int(result.stdout) < 500_000


@pytest.mark.skipif(not os.environ.get("SPECGCN_HUGE"), reason="needs 10 GB: set SPECGCN_HUGE")
def test_a_filter_whose_signal_and_result_pass_2_to_the_31_values(tmp_path):
    """The input file is all holes but for a few rows."""
    n, width = 2**21 + 8, 1024
    X = np.memmap(tmp_path / "signal", np.float32, "w+", shape=(n, width))
    (tmp_path / "signal").unlink()
    X[[5, 2**20, n - 3]] = signal((3, width))
    L, columns = sg.graphs.ring(n).laplacian(), [0, 500, width - 1]
    for call in (lambda x: sg.chebyshev_filter(L, x, [1, 2, 3, 4]), lambda x: L @ x):
        np.testing.assert_allclose(call(X)[:, columns], call(X[:, columns]), atol=1e-5)
