"""Same call, same bits: at any thread count, before and after an operator plans."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import scipy.sparse as sp
from samples import (
    CALLS,
    COEFFICIENTS,
    DTYPES,
    LARGE,
    OPERATORS,
    assert_close,
    assert_same_bits,
    awkward,
    large,
    operator,
    signal,
)

import specgcn as sg

each_graph = pytest.mark.parametrize("name", LARGE)
both_weightings = pytest.mark.parametrize("weighted", [False, True], ids=["pattern", "weighted"])
N = large("grid").shape[0]
VALUES = signal(N * 140)


def columns(width, dtype):
    values = VALUES.view(np.complex128) if np.dtype(dtype).kind == "c" else VALUES
    return values[: N * width].astype(dtype).reshape(N, width)


def assert_reproducible(build, computations):
    """Compare a serial first call with first calls on more threads, and with a planned operator."""
    planned = build()
    planned.backend.core.plan()
    for note, compute in computations:
        sg.set_num_threads(1)
        expected = compute(build())
        for threads in (1, 2, 3):
            sg.set_num_threads(threads)
            assert_same_bits(compute(planned), expected, f"{note}, planned, {threads} threads:")
            if threads > 1:
                assert_same_bits(compute(build()), expected, f"{note}, new, {threads} threads:")


def applying(call, width, dtype):
    X = columns(width, dtype)
    return f"{call}, width {width}, {dtype}", lambda L: CALLS[call](sg, L, X)


def fresh_laplacians(A):
    """A graph may keep its operators, so each new one comes from a new graph."""
    return lambda: sg.Graph(A).laplacian()


@each_graph
@both_weightings
def test_filters_on_every_instruction_set(isa, name, weighted):
    cases = [(1, "float32"), (1, "float64"), (3, "complex64"), (7, "float64"), (35, "float32")]
    computations = (applying("filter", *case) for case in cases)
    assert_reproducible(fresh_laplacians(large(name, weighted)), computations)


@each_graph
@both_weightings
def test_every_call(name, weighted):
    cases = [(1, "float32"), (5, "complex128")]
    computations = (applying(call, *case) for call in CALLS for case in cases)
    assert_reproducible(fresh_laplacians(large(name, weighted)), computations)


@each_graph
def test_widths_that_are_split_into_panels(name):
    cases = [(16, "float32"), (47, "float64"), (64, "float32"), (130, "float32")]
    computations = (applying("filter", *case) for case in cases)
    assert_reproducible(fresh_laplacians(large(name)), computations)


@pytest.mark.parametrize("dtype", DTYPES)
@both_weightings
def test_a_plan_changes_no_bit_at_any_width(isa, dtype, weighted):
    """A plan is used from 256 rows on. This graph has slices, rows left over by them, and a hub.

    A new operator slices its rows in its first call if that is work enough, as a filter is. Lone
    products stay on plain rows the longest.
    """
    sg.set_num_threads(1)
    build, X = fresh_laplacians(awkward(weighted, 261)), signal((261, 130), dtype)
    planned = build()
    planned.backend.core.plan()
    for call in ("filter", "propagate", "product"):
        for width in range(1, 131):
            actual, expected = (CALLS[call](sg, L, X[:, :width]) for L in (planned, build()))
            assert_same_bits(actual, expected, f"{call}, width {width}:")


@pytest.mark.parametrize("kind", OPERATORS)
@both_weightings
def test_every_operator_and_its_construction(kind, weighted):
    computations = [
        applying("polynomial", 1, "float32"),
        applying("product", 4, "float64"),
        ("entries", lambda M: M.tocsr().data),
        ("bounds", lambda M: np.array(M.bounds)),
    ]
    A = large("power_law", weighted)
    assert_reproducible(lambda: operator(sg.Graph(A), kind), computations)


def test_a_complex_rectangle():
    matrix = (0.6 + 0.8j) * large("power_law", True)[:15_000]
    computations = [applying("product", width, "complex64") for width in (1, 9)]
    assert_reproducible(lambda: sg.Operator(matrix), computations)


@pytest.mark.parametrize("name", ["cloud", "power_law"])
def test_lambda_max(name):
    computations = [("lambda_max", lambda L: np.array(sg.lambda_max(L)))]
    assert_reproducible(
        lambda: sg.Graph(large(name, True)).laplacian("combinatorial"), computations
    )


def test_lambda_max_does_not_depend_on_earlier_calls():
    used, new = (sg.graphs.grid(30, 31).laplacian("combinatorial") for _ in range(2))
    sg.lambda_max(used, tol=1e-11)
    assert sg.lambda_max(used, tol=1e-3) == sg.lambda_max(new, tol=1e-3)


def test_the_first_call_and_the_hundredth():
    L, x = sg.Graph(large("cloud")).laplacian(), columns(1, "float32")
    expected = sg.chebyshev_filter(L, x, COEFFICIENTS)
    for call in range(2, 101):
        assert_same_bits(sg.chebyshev_filter(L, x, COEFFICIENTS), expected, f"call {call}:")


@each_graph
@pytest.mark.parametrize(("call", "width"), [("product", 24), ("basis", 17), ("filter", 40)])
def test_calls_that_try_one_strategy_after_another(name, call, width):
    L, X = sg.Graph(large(name)).laplacian(), columns(width, "float32")
    expected = CALLS[call](sg, L, X)
    L.backend.core.plan()
    for number in range(2, 20):
        assert_same_bits(CALLS[call](sg, L, X), expected, f"call {number}:")


def test_the_plan_brings_shuffled_communities_together():
    rng, n, size = np.random.default_rng(0), 30_000, 300
    sources = rng.integers(n, size=8 * n)
    targets = sources // size * size + rng.integers(size, size=8 * n)
    targets[:n] = rng.integers(n, size=n)
    shuffle = rng.permutation(n)
    G = sg.Graph.from_edges(shuffle[sources], shuffle[targets], nodes=n)
    places = np.argsort(G.laplacian().backend.core.plan())[shuffle]
    assert np.mean(abs(places[sources] - places[targets]) < 2048) > 0.8


def test_python_threads_share_a_new_operator_while_it_plans():
    build, coefficients = fresh_laplacians(large("cloud", True)), np.ones(40)
    signals = [columns(*case) for case in zip((1, 8, 2, 1), DTYPES, strict=True)]
    expected = [sg.chebyshev_filter(build(), X, coefficients) for X in signals]
    shared, start = build(), Barrier(len(signals))

    def work(X):
        start.wait()
        first = sg.chebyshev_filter(shared, X, coefficients)
        shared.backend.core.plan()
        return first, sg.chebyshev_filter(shared, X, coefficients)

    with ThreadPoolExecutor(len(signals)) as pool:
        for results, wanted in zip(pool.map(work, signals), expected, strict=True):
            for result in results:
                assert_same_bits(result, wanted)


@pytest.mark.parametrize("shape", [(200_000, 1000), (200_000, 300_000)])
def test_a_large_rectangle_in_constant_use(shape):
    matrix = sp.random_array(shape, density=3 / shape[1], format="csr", rng=0)
    M, X = sg.Operator(matrix), signal((shape[1], 8))
    expected = M @ X
    assert_close(expected, matrix @ X)
    for number in range(2, 16):
        assert_same_bits(M @ X, expected, f"call {number}:")
