"""Work that starts from a SciPy adjacency matrix, and work so small that overhead is all."""

import zlib

import numpy as np
import pytest

import specgcn as sg
from bench import graphs
from bench.cases import DEGREE, Case, coefficients, random_signal, warm_up
from bench.harness import Row
from bench.peers import frameworks, scipy_loops

EIGENVALUE_TOL = 1e-6
# Loosest first, in half decades. ARPACK's tolerance bounds the residual, and so the error too.
EIGSH_TOLERANCES = np.logspace(-1, -7, 13).tolist()
TINY_NODES, TINY_EDGES, TINY_DEGREE = 34, 78, 3

FIRST_CALL = Row("First call, adjacency in", "SciPy, normalisation included", ("scipy",), 7, 3)
LAMBDA_MAX = Row("`lambda_max` to 1e-6", "SciPy's Laplacian and `eigsh`", ("scipy",), 3, 1)
RENORMALIZE = "Renormalised adjacency and one product"
RENORMALIZE_ROWS = [
    Row(RENORMALIZE, "faster of SciPy and PyG", ("scipy", "pyg"), 2, 1),
    Row(RENORMALIZE, "SciPy, scaling the signal and building no matrix", ("scipy-lazy",)),
]
TINY = Row(f"Degree-{TINY_DEGREE} filter, {TINY_NODES} nodes", "SciPy loop", ("scipy",), 3)


def test_first_call(compare, case, chosen):
    if not chosen("scipy"):
        pytest.skip("SciPy is not chosen")
    adjacency = case.adjacency
    signal, terms = case.signal, coefficients(DEGREE)

    def ours():
        return sg.chebyshev_filter(sg.Graph(adjacency).laplacian(), signal, terms)

    def theirs():
        doubled = scipy_loops.shifted_laplacian(adjacency, 2)
        return scipy_loops.chebyshev_filter(doubled, signal, terms)

    compare(case, ours, {"scipy": theirs}, [FIRST_CALL])


def calibrate_eigsh(adjacency):
    """The true lambda_max, and the loosest tolerance at which `eigsh` is accurate enough."""
    if scipy_loops.has_bipartite_component(adjacency):
        exact = 2.0
    else:
        exact = float(scipy_loops.lambda_max(adjacency, EIGSH_TOLERANCES[-1]))
    for tol in EIGSH_TOLERANCES:
        if abs(scipy_loops.lambda_max(adjacency, tol) - exact) <= EIGENVALUE_TOL * exact:
            return exact, tol
    pytest.skip("eigsh misses the largest eigenvalue at every tolerance")


@pytest.mark.full  # `eigsh` is very slow on grids and road networks.
def test_lambda_max(compare, graph_case, chosen, cache):
    if not chosen("scipy"):
        pytest.skip("SciPy is not chosen")
    case = graph_case._replace(dtype="float64")  # ARPACK cannot reach 1e-6 in float32.
    adjacency = case.adjacency
    # The search takes several times as long as the benchmark, and no timing is kept from it.
    digest = zlib.crc32(adjacency.data, zlib.crc32(adjacency.indices))
    key = f"eigsh/{case}-{digest:08x}"
    exact, tol = cache.get(key, None) or calibrate_eigsh(adjacency)
    cache.set(key, [exact, tol])

    def ours():
        return sg.lambda_max(sg.Graph(adjacency).laplacian(), tol=EIGENVALUE_TOL)

    def check(*values):
        errors = [abs(value / exact - 1) for value in values]
        assert np.max(errors) <= EIGENVALUE_TOL + EIGSH_TOLERANCES[-1], f"{values}, not {exact}"

    peers = {"scipy": lambda: scipy_loops.lambda_max(adjacency, tol)}
    compare(case, ours, peers, [LAMBDA_MAX], check=check)


def test_renormalize(compare, graph_case, dtype, chosen):
    """Our operator puts off work until its first product, so every side ends with one."""
    case = graph_case._replace(dtype=dtype, width=1)
    adjacency, x, peers = case.adjacency, case.signal, {}
    if chosen("scipy"):
        peers["scipy"] = lambda: scipy_loops.renormalized_adjacency(adjacency) @ x
        peers["scipy-lazy"] = lambda: scipy_loops.renormalized_product(adjacency, x)
    if chosen("pyg"):
        peers["pyg"] = frameworks.pyg_gcn_norm(adjacency, case.weights == "weighted", x)
    compare(case, lambda: sg.Graph(adjacency).renormalized_adjacency() @ x, peers, RENORMALIZE_ROWS)


def test_tiny(compare, dtype, chosen):
    """A random graph of the size of Zachary's karate club."""
    pairs = np.column_stack(np.triu_indices(TINY_NODES, 1))
    edges = np.random.default_rng(0).choice(pairs, TINY_EDGES, replace=False)
    adjacency = graphs.from_edges(*edges.T, TINY_NODES).astype(dtype)
    operator, doubled = sg.Graph(adjacency).laplacian(), scipy_loops.shifted_laplacian(adjacency, 2)
    signal, terms = random_signal(TINY_NODES, 1, dtype), coefficients(TINY_DEGREE)
    warm_up(operator, signal)
    peers = {"scipy": lambda: scipy_loops.chebyshev_filter(doubled, signal, terms)}
    compare(
        Case("tiny", dtype=dtype, width=1),
        lambda: sg.chebyshev_filter(operator, signal, terms),
        peers if chosen("scipy") else {},
        [TINY],
    )
