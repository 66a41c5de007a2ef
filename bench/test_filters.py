"""Polynomial work on an operator that is in use already."""

import functools
import os

import pytest

import specgcn as sg
from bench import machine
from bench.cases import DEGREE, coefficients
from bench.harness import Row
from bench.peers import frameworks, kernels, scipy_loops
from bench.peers.mkl_loops import LAYOUTS, TunedMKL

BASIS_DEGREE = 10
BANK_FILTERS = 6
# PyGSP takes many seconds a call on larger signals.
PYGSP_SIGNAL_BYTES = 40e6

FILTER = f"Degree-{DEGREE} filter"
TARGETS = {"mean": 3, "worst": 1.2}
if os.environ.get("SPECGCN_ISA") == "x86-64-v3":
    FILTER, TARGETS = f"{FILTER}, AVX2", {"mean": 2}


def on_each_kind(work):
    """Rows that show what MKL's choice of kernels is worth."""
    return [
        Row(work, f"tuned MKL, {kind} kernels only", tuple(f"{name}/{kind}" for name in LAYOUTS))
        for kind in ("generic", "own")
    ]


FILTER_ROWS = [
    Row(FILTER, "tuned MKL", LAYOUTS, **TARGETS),
    *on_each_kind(FILTER),
    Row(FILTER, "tuned MKL, row-major only", ("mkl",)),
    Row(FILTER, "tuned MKL on RCM order", tuple(f"{name}-rcm" for name in LAYOUTS)),
    Row(FILTER, "torch CSR", ("torch",)),
    Row(FILTER, "SciPy loop", ("scipy",), mean=5),
]
PYGSP = Row(f"{FILTER} in float64", "PyGSP", ("pygsp",))
BASIS = Row(f"Degree-{BASIS_DEGREE} basis", "tuned MKL", LAYOUTS, mean=2, worst=1)
BANK = Row(f"Bank of {BANK_FILTERS} degree-{DEGREE} filters", "tuned MKL", LAYOUTS, mean=2, worst=1)
PRODUCT = Row("One product `P @ X`", "tuned MKL", LAYOUTS, mean=1.3, worst=0.9)


@functools.lru_cache(maxsize=2)
def _tuned_mkl(case, build):
    return kernels.MKLPeer(build(case.adjacency))


def tuned_mkl(case, build=scipy_loops.shifted_laplacian):
    """MKL on `build(adjacency)`, with handles that all widths and all kinds of work share."""
    return _tuned_mkl(case._replace(width=0), build)


def compulsory_traffic(case, steps, passes):
    """The bytes moved if each step streams the matrix once and `passes` signals; None in cache."""
    if case.filter_bytes <= machine.cache_bytes():
        return None
    return steps * (case.matrix_bytes + passes * case.signal_bytes)


def test_filter(compare, case, chosen):
    operator, signal, terms = case.operator_in_use("laplacian"), case.signal, coefficients(DEGREE)
    peers = {}
    if chosen("mkl"):
        peers |= tuned_mkl(case).calls(TunedMKL.chebyshev_filter, signal, terms)
    if chosen("mkl-rcm", case):
        peers |= tuned_mkl(case).calls(TunedMKL.filter_on_rcm_order, signal, terms)
    if chosen("torch", case):
        matrix = scipy_loops.shifted_laplacian(case.adjacency)
        peers |= kernels.torch_peer("torch", frameworks.torch_filter, matrix, signal, terms)
    if chosen("scipy", case):
        doubled = scipy_loops.shifted_laplacian(case.adjacency, 2)
        peers["scipy"] = lambda: scipy_loops.chebyshev_filter(doubled, signal, terms)
    # A Clenshaw step reads the input and two work signals, and writes one.
    traffic = compulsory_traffic(case, steps=DEGREE, passes=4)
    ours = functools.partial(sg.chebyshev_filter, operator, signal, terms)
    compare(case, ours, peers, FILTER_ROWS, traffic=traffic)


@pytest.mark.full
@pytest.mark.float64
def test_pygsp(compare, case):
    """PyGSP computes in float64 whatever it is given."""
    pytest.importorskip("pygsp")
    if case.signal_bytes > PYGSP_SIGNAL_BYTES:
        pytest.skip("too slow for PyGSP")
    operator, signal, terms = case.operator_in_use("laplacian"), case.signal, coefficients(DEGREE)
    peers = {"pygsp": frameworks.pygsp_filter(case.adjacency, signal, terms)}
    compare(case, functools.partial(sg.chebyshev_filter, operator, signal, terms), peers, [PYGSP])


@pytest.mark.result_signals(BASIS_DEGREE + 1)
def test_basis(compare, case, chosen):
    operator, signal = case.operator_in_use("laplacian"), case.signal
    peers = (
        tuned_mkl(case).calls(TunedMKL.chebyshev_basis, signal, BASIS_DEGREE)
        if chosen("mkl")
        else {}
    )
    compare(case, lambda: sg.chebyshev_basis(operator, signal, BASIS_DEGREE), peers, [BASIS])


@pytest.mark.result_signals(BANK_FILTERS)
def test_bank(compare, case, chosen):
    operator, signal = case.operator_in_use("laplacian"), case.signal
    terms = coefficients(DEGREE, BANK_FILTERS)
    peers = tuned_mkl(case).calls(TunedMKL.chebyshev_filter, signal, terms) if chosen("mkl") else {}
    compare(case, lambda: sg.chebyshev_filter(operator, signal, terms), peers, [BANK])


def test_product(compare, case, chosen):
    operator, signal = case.operator_in_use("renormalized_adjacency"), case.signal
    build = scipy_loops.renormalized_adjacency
    peers = tuned_mkl(case, build).calls(TunedMKL.product, signal) if chosen("mkl") else {}
    traffic = compulsory_traffic(case, steps=1, passes=2)
    compare(
        case,
        lambda: operator @ signal,
        peers,
        [PRODUCT, *on_each_kind(PRODUCT.work)],
        traffic=traffic,
    )
