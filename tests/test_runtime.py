"""The library inside a process: import, instruction sets, threads, fork and Ctrl-C."""

import os
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_features__ as CPU
from threadpoolctl import threadpool_info, threadpool_limits

import specgcn as sg
from specgcn import _core

needs_openmp = pytest.mark.skipif(
    not sg.show_config(mode="dicts")["openmp"], reason="built without OpenMP"
)
PRINT_ISA = "import specgcn; print(specgcn.show_config(mode='dicts')['isa'])"


def test_show_config(isa, capsys):
    config = sg.show_config(mode="dicts")
    assert {"version", "isa", "available_isas", "openmp", "threads", "compiler"} <= set(config)
    assert (config["isa"], config["threads"]) == (isa, sg.get_num_threads())
    assert list(config["available_isas"]) == list(_core.available_isas())
    assert capsys.readouterr().out == ""
    sg.show_config()
    printed = capsys.readouterr().out
    assert isa in printed
    assert config["version"] in printed


def test_the_widest_instruction_set_is_the_default(run_python, monkeypatch):
    monkeypatch.delenv("SPECGCN_ISA", raising=False)
    assert run_python(PRINT_ISA).stdout.strip() == max(_core.available_isas())


def test_the_instruction_sets_are_those_that_numpy_finds():
    assert ("x86-64-v3" in _core.available_isas()) == CPU.get("AVX2", False)
    assert ("x86-64-v4" in _core.available_isas()) == CPU.get("AVX512_SKX", False)


def test_the_environment_picks_an_instruction_set(run_python):
    assert run_python(PRINT_ISA, SPECGCN_ISA="baseline").stdout.strip() == "baseline"


def test_a_wrong_instruction_set_lists_the_right_ones(run_python):
    result = run_python(PRINT_ISA, SPECGCN_ISA="x86-64-v9", check=False)
    assert result.returncode == 1
    assert "x86-64-v9" in result.stderr
    assert "baseline" in result.stderr


def test_use_loads_no_extras_and_changes_no_process_state(run_python):
    result = run_python("""
        import os, sys
        import numpy as np
        environment = dict(os.environ)
        import specgcn as sg

        sg.set_num_threads(3)
        L = sg.graphs.grid(200, 200).laplacian()
        sg.chebyshev_filter(L, np.ones((40_000, 4), np.float32), np.ones(20))
        extras = {"torch", "mpi4py", "matplotlib", "pooch", "networkx", "pandas"}
        print(sorted(extras & set(sys.modules)), dict(os.environ) == environment)
        print(sys.float_info.min / 4 * 4 == sys.float_info.min)  # Subnormals are not flushed.
    """)
    assert result.stdout.split() == ["[]", "True", "True"]


def test_our_thread_count_is_set_and_restored_without_touching_openmp():
    default, pools = sg.get_num_threads(), threadpool_info()
    sg.set_num_threads(default + 1)
    sg.propagate(sg.graphs.path(50_000).adjacency(), [1.0] * 50_000, 3)
    assert sg.get_num_threads() == default + 1
    assert threadpool_info() == pools
    sg.set_num_threads(None)
    assert sg.get_num_threads() == default


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", 2**40])
def test_bad_thread_counts(count):
    before = sg.get_num_threads()
    with pytest.raises((TypeError, ValueError), match="thread"):
        sg.set_num_threads(count)
    assert sg.get_num_threads() == before


@needs_openmp
def test_threadpoolctl_limits_the_default_but_not_our_own_count():
    default = sg.get_num_threads()
    with threadpool_limits(1):
        assert sg.get_num_threads() == 1
        sg.set_num_threads(2)
        assert sg.get_num_threads() == 2
        sg.set_num_threads(None)
    assert sg.get_num_threads() == default


@pytest.mark.parametrize("setting", ["1", "1,4", None])
def test_the_default_is_every_core_unless_the_environment_says_less(
    run_python, monkeypatch, setting
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    environment = {"OMP_NUM_THREADS": setting} if setting else {}
    result = run_python("import specgcn; print(specgcn.get_num_threads())", **environment)
    cores = min(os.process_cpu_count(), _core.cgroup_limits("")[0])
    assert int(result.stdout) == (1 if setting else cores)


@pytest.mark.skipif(sys.platform != "linux", reason="counts Linux's threads")
def test_a_large_call_starts_threads_and_later_calls_reuse_them(run_python):
    result = run_python("""
        import os
        import numpy as np, specgcn as sg
        sg.set_num_threads(1)
        L, X = sg.graphs.grid(200, 200).laplacian(), np.ones((40_000, 8))
        before = len(os.listdir("/proc/self/task"))
        sg.set_num_threads(2)
        for _ in range(20):
            sg.chebyshev_filter(L, X, np.ones(20))
        print(len(os.listdir("/proc/self/task")) - before)
    """)
    assert result.stdout.strip() == "1"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity mask here")
def test_the_affinity_mask_limits_the_default(run_python):
    source = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import specgcn
        print(specgcn.get_num_threads())
    """
    assert run_python(source, OMP_NUM_THREADS="8").stdout.strip() == "1"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_works_serially_after_a_parallel_call(run_python):
    result = run_python("""
        import multiprocessing
        import numpy as np
        import specgcn as sg

        def work():
            X = np.random.default_rng(0).random((40_000, 8))
            L = sg.graphs.grid(200, 200).laplacian()
            return sg.chebyshev_filter(L, X, np.ones(20)), sg.get_num_threads()

        sg.set_num_threads(2)
        expected, _ = work()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            actual, threads = pool.apply_async(work).get(60)
        print(np.array_equal(actual, expected), threads)
    """)
    assert result.stdout.split() == ["True", "1"]


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_filter_and_leaves_the_operator_usable(run_python, threads):
    """The filter would outlast the subprocess's limit, and the timer needs the GIL released."""
    result = run_python(f"""
        import signal, threading
        import numpy as np
        import specgcn as sg

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sg.set_num_threads({threads})
        L, X = sg.graphs.grid(500, 500).laplacian(), np.ones((250_000, 64), np.float32)
        before = L @ X[:, 0]
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            sg.chebyshev_filter(L, X, np.ones(100_001))
        except KeyboardInterrupt:
            print("interrupted", np.array_equal(L @ X[:, 0], before))
    """)
    assert result.stdout.split() == ["interrupted", "True"]
