"""How a filter scales: with threads, with entries, in memory, and down to AVX2."""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import specgcn as sg
from bench import graphs, machine
from bench.cases import DEGREE, Case, coefficients, random_signal, warm_up
from bench.harness import Measurement, Row
from bench.peers import kernels, scipy_loops
from bench.peers.mkl_loops import TunedMKL
from bench.worker import ROOT

pytestmark = pytest.mark.full

THREADS = Row(f"Degree-{DEGREE} filter in cache, two threads", "one thread", ("serial",), mean=1.7)
# (power of ten of the entries, width). The largest graphs take one signal, to save minutes.
SIZES = [(5, 1), (5, 16), (6, 1), (6, 16), (7, 1), (7, 16), (8, 1)]
MOST_WORK_SIGNALS = 3


@pytest.fixture
def two_threads():
    """Skip on one core, and put the thread count back afterwards."""
    threads = sg.get_num_threads()
    if threads < 2:
        pytest.skip("specgcn has one thread here")
    yield
    sg.set_num_threads(threads)


@pytest.mark.usefixtures("two_threads")
def test_threads(compare, case):
    if case.filter_bytes > machine.cache_bytes():
        pytest.skip("does not fit in cache")
    operator, signal, terms = case.operator_in_use("laplacian"), case.signal, coefficients(DEGREE)

    def run(threads):
        sg.set_num_threads(threads)
        return sg.chebyshev_filter(operator, signal, terms)

    def check(parallel, serial):
        assert (parallel == serial).all(), "the bits depend on the thread count"

    compare(case, lambda: run(2), {"serial": lambda: run(1)}, [THREADS], check=check)


@functools.lru_cache(maxsize=1)
def _generated(family, power):
    adjacency = graphs.GENERATORS[family](10**power)
    return adjacency, sg.Graph(adjacency).laplacian()


@pytest.mark.parametrize(("power", "width"), SIZES)
@pytest.mark.parametrize("family", ["grid", "rmat"])
def test_entries(compare, results, chosen, pytestconfig, family, power, width):
    if 10**power > pytestconfig.option.max_entries:
        pytest.skip("over --max-entries")
    adjacency, operator = _generated(family, power)
    signal, terms = random_signal(adjacency.shape[0], width, "float32"), coefficients(DEGREE)
    warm_up(operator, signal)
    if chosen("mkl"):
        name = "tuned MKL"
        mkl = kernels.MKLPeer(scipy_loops.shifted_laplacian(adjacency))
        peers = mkl.calls(TunedMKL.chebyshev_filter, signal, terms)
    else:
        name, doubled = "SciPy", scipy_loops.shifted_laplacian(adjacency, 2)
        peers = {"scipy": lambda: scipy_loops.chebyshev_filter(doubled, signal, terms)}
    ours = functools.partial(sg.chebyshev_filter, operator, signal, terms)
    seconds = compare(Case(family, width=width), ours, peers, [])
    times = {"specgcn": seconds.pop("ours"), name: min(seconds.values())}
    unit = 1e9 / (adjacency.nnz * DEGREE * width)
    results.add_row(
        "Nanoseconds per entry, step and column (float32, unweighted)",
        {"Graph": family, "Entries": f"{adjacency.nnz:,}", "Width": width}
        | {side: f"{value * unit:.3f}" for side, value in times.items()},
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("width", "degree", "source"),
    [(1, 20, "array"), (16, 5, "array"), (16, 100, "array"), (64, 20, "array"), (64, 20, "memmap")],
)
def test_memory(results, tmp_path, width, degree, source):
    command = [sys.executable, "-m", "bench.work_space", str(width), str(degree)]
    if source == "memmap":
        command.append(str(tmp_path / "signal.npy"))
    # With a fixed threshold glibc returns freed blocks at once, so reusing one cannot hide a peak.
    signals = float(_run(command, MALLOC_MMAP_THRESHOLD_="65536"))
    verdict = "met" if round(signals, 1) <= MOST_WORK_SIGNALS else "**missed**"
    results.add_row(
        "Peak work space of a filter, beyond its result",
        {"Width": width, "Degree": degree, "Input": source, "Signals": f"{signals:.2f}"}
        | {"Target": f"{MOST_WORK_SIGNALS}: {verdict}"},
    )


def test_avx2(results, chosen, pytestconfig, tmp_path):
    """Both libraries choose their instructions as they load, so this takes a new process."""
    if "x86-64-v3" not in sg.show_config(mode="dicts")["available_isas"] or not chosen("mkl"):
        pytest.skip("needs AVX2 and MKL")
    if os.environ.get("SPECGCN_ISA") == "x86-64-v3":
        pytest.skip("the whole run is held to AVX2")
    output = tmp_path / "avx2.json"
    command = [sys.executable, "-m", "pytest", "bench", "--work=filter", "--peers=mkl"]
    command.append(f"--benchmark-json={output}")
    for name in ("graphs", "widths", "dtypes", "weights", "budget", "max_signal_mb"):
        if value := pytestconfig.getoption(name):
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            command.append(f"--{name.replace('_', '-')}={text}")
    report = _run(command, SPECGCN_ISA="x86-64-v3")
    assert re.search(r"^- specgcn .*x86-64-v3", report, re.MULTILINE), report
    loaded = dict(re.findall(r"^- Kernels of (\S+): (.*)", report, re.MULTILINE))
    assert loaded["mkl/own"].endswith("threads, libmkl_avx2"), loaded
    for name, text in loaded.items():
        results.add_row("Kernels in the AVX2 run", {"Peer": name, "Loaded": text})
    for benchmark in json.loads(output.read_text())["benchmarks"]:
        (work, against, peers, *targets), case, *times = benchmark["extra_info"]["measurements"][0]
        row = Row(work, against, tuple(peers), *targets)
        results.measurements.append(Measurement(row, Case(*case), *times))


def _run(command, **variables):
    if data := os.environ.get("SPECGCN_DATA"):
        variables["SPECGCN_DATA"] = str(Path(data).resolve())
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
