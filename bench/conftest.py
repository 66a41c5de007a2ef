"""The command line, the grid of cases, the fixtures and the closing report."""

import argparse
import contextlib
import itertools
from pathlib import Path

import pytest

import specgcn as sg
from bench import graphs, peers, report, shapes
from bench.cases import DEFAULT_AXES, FULL_AXES, Case
from bench.harness import Comparison, Results
from bench.peers import frameworks, kernels

RESULTS = pytest.StashKey[Results]()
# A basis or a bank runs while its whole result is within this many times the cap on a signal.
RESULT_CAPS = 2


def listed(convert=str, choices=None):
    """An argument type for comma-separated values."""

    def comma_separated(text):
        values = [convert(value) for value in text.split(",")]
        if choices and not set(values) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}, not {text}")
        return values

    return comma_separated


def positive(text):
    """An argument type for whole numbers from 1 up."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def pytest_addoption(parser):
    add = parser.getgroup("specgcn", "specgcn benchmarks (lists are comma-separated)").addoption
    add("--full", action="store_true", help="all widths, types, weights, peers and work")
    add("--work", type=listed(), help="test names without 'test_', such as filter,product")
    add("--graphs", type=listed(choices=graphs.names()), help="default: all")
    add("--shapes", type=listed(choices=shapes.names()), help="the solvers' graphs; default: all")
    add("--widths", type=listed(positive), help="default: 1,16,64")
    add("--dtypes", type=listed(choices=FULL_AXES["dtypes"]), help="default: float32")
    add("--weights", type=listed(choices=FULL_AXES["weights"]), help="default: unweighted")
    add("--peers", type=listed(choices=peers.ALL), help=f"any of {','.join(peers.ALL)}")
    add("--budget", type=float, default=0.06, help="seconds of timed calls per side and case")
    add("--max-signal-mb", type=float, default=280, help="leave out cases with larger signals")
    add("--quarter", action="store_true", help="each graph and width in one weighting and type")
    add("--max-entries", type=float, default=1e8, help="the largest graph of --work=entries")
    add("--pool", type=Path, help="a folder with a build that has no OpenMP, for --work=pool")
    add("--matrix", action="store_true", help="print every case's ratio and times")
    add("--chart", type=Path, help="write a PNG chart of the ratios to this path")


def pytest_configure(config):
    config.stash[RESULTS] = Results()
    # pytest-benchmark's own table has a line for each case, and none for the peers.
    config.option.benchmark_quiet = not config.option.benchmark_verbose
    with contextlib.suppress(OSError):  # The report says which kernels torch then has.
        kernels.unlock_here()


def chosen_peers(config):
    """The peers that the command line asks for."""
    return config.option.peers or (peers.ALL if config.option.full else peers.DEFAULT)


def axis(config, name):
    """The weights, types or widths that the command line asks for."""
    return config.getoption(name) or (FULL_AXES if config.option.full else DEFAULT_AXES)[name]


def pytest_generate_tests(metafunc):
    """`case` spans all four axes, `graph_case` graphs and weights, and `dtype` the types."""
    config = metafunc.config
    axes = [config.option.graphs or graphs.names(), *(axis(config, name) for name in FULL_AXES)]
    if metafunc.definition.get_closest_marker("float64"):
        axes[2] = ["float64"]
    for name, used in (("case", axes), ("graph_case", axes[:2])):
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, [Case(*x) for x in itertools.product(*used)], ids=str)
    if "shape" in metafunc.fixturenames:
        metafunc.parametrize("shape", config.option.shapes or shapes.names())
    if "dtype" in metafunc.fixturenames:
        metafunc.parametrize("dtype", axis(config, "dtypes"))


def case_of(item):
    """The case that a test runs on, if any."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return parameters.get("case") or parameters.get("graph_case")


def is_wanted(item, options):
    """Whether a test is of the chosen work, and within the cap on bytes."""
    if options.work:
        if item.originalname.removeprefix("test_") not in options.work:
            return False
    elif item.get_closest_marker("full") and not options.full:
        return False
    case, marker = case_of(item), item.get_closest_marker("result_signals")
    if options.quarter and case and case.width and not item.get_closest_marker("float64"):
        turn = graphs.names().index(case.graph) + sum(w < case.width for w in FULL_AXES["widths"])
        if turn % 4 != 2 * (case.weights == "weighted") + (case.dtype == "float64"):
            return False
    signals = max(1, marker.args[0] / RESULT_CAPS) if marker else 1
    return not case or signals * case.signal_bytes <= options.max_signal_mb * 1e6


def pytest_collection_modifyitems(config, items):
    known = sorted({item.originalname.removeprefix("test_") for item in items})
    if unknown := set(config.option.work or ()) - set(known):
        raise pytest.UsageError(f"--work: choose from {', '.join(known)}, not {unknown.pop()}")
    wanted = {item: is_wanted(item, config.option) for item in items}
    config.hook.pytest_deselected(items=[item for item in items if not wanted[item]])

    def order(item):
        """All the work on one case together, so that its inputs are built once."""
        case = case_of(item)
        shape = item.callspec.params.get("shape", "") if hasattr(item, "callspec") else ""
        return (not case.width, case) if case else (2, shape)

    items[:] = sorted(filter(wanted.get, items), key=order)


@pytest.fixture
def results(pytestconfig):
    """Where a benchmark puts figures that are not ratios."""
    return pytestconfig.stash[RESULTS]


@pytest.fixture
def compare(benchmark, results, pytestconfig):
    """Check and time a call against its peers; see `harness.Comparison`."""
    benchmark.skipped = True  # Or pytest-benchmark warns about each case that skips itself.
    return Comparison(benchmark, results, pytestconfig.option.budget)


@pytest.fixture
def chosen(pytestconfig):
    """`chosen(peer)`: whether a peer is asked for and can run.

    `chosen(peer, case)` is for slow peers, which `--full` times on the default cases only unless
    `--peers` names them.
    """
    options = pytestconfig.option

    def is_chosen(name, case=None):
        if case and options.full and not options.peers and not case.is_default:
            return False
        return name in chosen_peers(pytestconfig) and peers.available(name)

    return is_chosen


@pytest.fixture(scope="module")
def torch_in_this_process():
    """For work in which both sides use torch: give it our thread count, and report its kernels."""
    kernels.loaded["torch for the layers"] = frameworks.start_torch(sg.get_num_threads())


def pytest_terminal_summary(terminalreporter, config):
    found = config.stash[RESULTS]
    if found.measurements or found.tables:
        terminalreporter.write(f"\n{report.markdown(found, matrices=config.option.matrix)}\n\n")
    if found.measurements and config.option.chart:
        from bench import chart

        chart.save(found.measurements, config.option.chart)
