"""Parts of graphs, signed graphs, products, sums, frames and traces, each beside its usual tool.

A method starts from each side's own container, and a spectral call from the adjacency.
"""

import functools
from importlib import import_module

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval
from scipy import sparse
from scipy.linalg import eigvalsh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg, expm_multiply

import specgcn as sg
from bench import graphs
from bench.cases import Case
from bench.harness import Converted, Row
from bench.peers import scipy_loops
from bench.peers.solvers import solve_directly
from specgcn.graph import graph_of

pytestmark = pytest.mark.full
PATTERNS = {
    "tiny": lambda: graphs.grid(400),
    "mesh": lambda: graphs.grid(400_000),
    "hubs": lambda: graphs.rmat(400_000),
}


@functools.lru_cache(maxsize=1)
def inputs(name):
    """A weighted adjacency, and a signal."""
    rng = np.random.default_rng(0)
    A = graphs.with_weights(PATTERNS[name](), rng)
    return A, rng.standard_normal(A.shape[0])


def with_signs(A):
    """A tenth of the edges become negative."""
    signed = A.copy()
    signed.data[A.data < 0.6] *= -1
    return signed


def laplacian(A, shift=0):
    return sparse.diags_array(abs(A).sum(axis=1) + shift, format="csr") - A


def as_graphs(x, ours, **peers):
    """Calls that return a graph or a matrix, compared by its product with x."""

    def product(result):
        matrix = result.adjacency() if isinstance(result, sg.Graph) else result
        return matrix @ np.resize(x, matrix.shape[1])

    return Converted(ours, product), {name: Converted(f, product) for name, f in peers.items()}


def components(A, x, directed=False):
    G = sg.Graph(A := sparse.triu(A, format="csr") if directed else A, directed=directed)

    def search(**options):
        return Converted(lambda: connected_components(A, **options)[1], sizes)

    def sizes(labels):
        return np.bincount(labels)[labels]

    # On a symmetric matrix the strong components are the same, and need no transpose.
    peers = {"weak": search(directed=False)}
    peers |= {} if directed else {"strong": search(connection="strong")}
    return Converted(G.components, sizes), peers


def weak_components(A, x):
    return components(A, x, directed=True)


def subgraph_of_a_mask(A, x):
    G, mask = sg.Graph(A), x > -0.5
    return as_graphs(x, lambda: G.subgraph(mask), scipy=lambda: A[mask][:, mask])


def subgraph_of_a_list(A, x):
    G, rows = sg.Graph(A), np.argsort(x)[: len(x) // 2]
    return as_graphs(x, lambda: G.subgraph(rows), scipy=lambda: A[rows][:, rows])


def subgraph_of_names(A, x):
    pandas, (sources, targets) = pytest.importorskip("pandas"), A.tocoo().coords
    names = pandas.Index([f"node{i}" for i in range(len(x))])
    G = sg.Graph.from_edges(names[sources], names[targets], A.data, names)
    chosen = names[x > 0].tolist()

    def theirs():
        rows = names.get_indexer(chosen)
        return A[rows][:, rows], names[rows]

    return as_graphs(x, lambda: G.subgraph(chosen), scipy=lambda: theirs()[0])


def edges(A, x):
    def theirs():
        rows = np.repeat(np.arange(len(x), dtype=np.int32), np.diff(A.indptr))
        upper = np.flatnonzero(rows <= A.indices)
        return rows[upper], A.indices[upper], A.data[upper]

    return Converted(sg.Graph(A).edges, np.array), {"numpy": Converted(theirs, np.array)}


def directed_edges(A, x):
    theirs = Converted(A.tocoo, lambda entries: np.array([*entries.coords, entries.data]))
    return Converted(sg.Graph(A, directed=True).edges, np.array), {"scipy": theirs}


def to_networkx(A, x):
    nx = pytest.importorskip("networkx")

    def degrees(network):
        return np.array([degree for _, degree in network.degree(weight="weight")])

    theirs = Converted(lambda: nx.from_scipy_sparse_array(A), degrees)
    return Converted(sg.Graph(A).to_networkx, degrees), {"networkx": theirs}


def weight_attribute(A, x):
    nx = pytest.importorskip("networkx")
    network = nx.from_scipy_sparse_array(A, edge_attribute="flow")
    return as_graphs(
        x,
        lambda: sg.Graph(network, weight="flow"),
        networkx=lambda: nx.to_scipy_sparse_array(network, weight="flow"),
    )


def random_walk(A, x):
    def theirs():
        degrees = A @ np.ones(len(x))
        data = A.data / np.repeat(degrees, np.diff(A.indptr))
        return sparse.csr_array((data, A.indices, A.indptr), A.shape) @ x

    checked = sg.Graph(A).matrix  # A graph keeps its operators, so each call gets a new one.
    return lambda: graph_of(checked, False, None).random_walk() @ x, {"scipy": theirs}


def signed_edge_list(A, x):
    upper = sparse.triu(with_signs(A))
    order = np.random.default_rng(0).permutation(upper.nnz)
    sources, targets, weights = (part[order] for part in (*upper.coords, upper.data))

    def theirs():
        half = sparse.csr_array((weights, (sources, targets)), A.shape)
        return half + half.T

    def ours():
        return sg.Graph.from_edges(sources, targets, weights, len(x), signed=True)

    return as_graphs(x, ours, scipy=theirs)


def signed_heat(A, x):
    A = with_signs(A)
    t = 40 / abs(A).sum(axis=1).max()
    theirs = {"scipy": lambda: expm_multiply(-t * laplacian(A), x)}
    return lambda: sg.heat(sg.Graph(A, signed=True), x, t), theirs


def signed_solve(A, x):
    A = with_signs(A)

    def iterated():
        system = laplacian(A, 0.01)
        return cg(system, x, rtol=1e-7, M=sparse.diags_array(1 / system.diagonal()))[0]

    peers = {"cg": iterated}
    if np.diff(A.indptr).max() < 10:  # Around hubs, a factor fills in.
        peers["splu"] = lambda: solve_directly(laplacian(A, 0.01), x)
    return lambda: sg.solve(sg.Graph(A, signed=True), x, shift=0.01), peers


def product(A, x):
    G, H = sg.Graph(A), sg.graphs.path(10)
    B = H.adjacency().tocsr()
    return as_graphs(x, lambda: sg.graphs.product(G, H), scipy=lambda: sparse.kronsum(B, A, "csr"))


def sum_of_laplacians(A, x, kind="combinatorial"):
    L, M = sg.Graph(A).laplacian(kind), sg.graphs.ring(len(x)).laplacian(kind)
    first, second = L.tocsr(), M.tocsr()
    return lambda: (2 * L + M) @ x, {"scipy": lambda: (2 * first + second) @ x}


def sum_of_operators(A, x):
    return sum_of_laplacians(A, x, "sym")


def multiple(A, x):
    L = sg.Graph(A).laplacian()
    matrix = L.tocsr()
    return lambda: (2 * L) @ x, {"scipy": lambda: (2 * matrix) @ x}


def pygsp_bank(A, kernels):
    """On the sym Laplacian, whose bound of 2 costs PyGSP nothing."""
    pytest.importorskip("pygsp")
    graph = import_module("pygsp.graphs").Graph(sparse.csr_matrix(A), lap_type="normalized")
    graph.estimate_lmax("bounds")
    return import_module("pygsp.filters").Filter(graph, kernels)


def chosen_scales(A, x):
    scales = [1, 10, 100]
    kernels = [sg.kernels.heat(100), *map(sg.kernels.mexican_hat, scales)]

    def ours():
        return sg.Wavelets(sg.Graph(A).laplacian(), scales=scales)

    degree = ours().degree
    return lambda: ours()(x), {"pygsp": lambda: pygsp_bank(A, kernels).filter(x, order=degree).T}


def tight_frame(A, x):
    kernels = sg.kernels.tight_frame(6, 2)

    def ours():
        return sg.FilterBank(sg.Graph(A).laplacian(), kernels)

    degree = ours().degree
    return lambda: ours()(x), {"pygsp": lambda: pygsp_bank(A, kernels).filter(x, order=degree).T}


BANK = [sg.kernels.heat(8), sg.kernels.mexican_hat(3), sg.kernels.mexican_hat(0.7)]


def inverse(A, x):
    """PyGSP gets the lowest order at which it gives x back within our tol."""
    C = sg.FilterBank(sg.Graph(A).laplacian(), BANK)(x)

    def theirs(order):
        return pygsp_bank(A, BANK).inverse().synthesize(C.T, order=order)

    orders = (k for k in range(10, 200, 2) if np.linalg.norm(theirs(k) - x) < 1e-6 * len(x) ** 0.5)
    peer = functools.partial(theirs, next(orders, 30))
    return lambda: sg.FilterBank(sg.Graph(A).laplacian(), BANK).inverse(C), {"pygsp": peer}


def frame_bounds(A, x):
    """Both sides search for the end of the spectrum."""

    def theirs():
        bank = pygsp_bank(A, BANK)
        bank.G.estimate_lmax("lanczos")
        return bank.estimate_frame_bounds()[1]

    return lambda: sg.FilterBank(sg.Graph(A).laplacian(), BANK).frame_bounds[1], {"pygsp": theirs}


def response(A, x):
    f, values = sg.Filter(sg.Graph(A).laplacian(), sg.kernels.heat(8)), abs(x) % 2
    return lambda: f.response(values), {"numpy": lambda: chebval(values - 1, f.coefficients)}


def trace(A, x):
    """The probes are told our degree, and take the 16 signals that are the fewest of ours."""
    g, n = sg.kernels.heat(5), len(x)
    terms = sg.Filter(sg.Graph(A).laplacian(), g, tol=1e-4).coefficients

    def probes():
        signs = np.random.default_rng(1).choice([-1.0, 1.0], (n, 16))
        images = scipy_loops.chebyshev_filter(scipy_loops.shifted_laplacian(A, 2), signs, terms)
        return np.vdot(signs, images) / 16

    def decomposed():
        return g(1 + eigvalsh(scipy_loops.shifted_laplacian(A).toarray())).sum()

    return lambda: sg.trace(sg.Graph(A).laplacian(), g), {
        "scipy": probes if n > 999 else decomposed
    }


CALLS = [
    *(components, weak_components, subgraph_of_a_mask, subgraph_of_a_list, subgraph_of_names),
    *(edges, directed_edges, to_networkx, weight_attribute, random_walk),
    *(signed_edge_list, signed_heat, signed_solve),
    *(product, sum_of_laplacians, sum_of_operators, multiple),
    *(chosen_scales, tight_frame, inverse, frame_bounds, response, trace),
]


@pytest.mark.parametrize("make", CALLS, ids=lambda make: make.__name__)
@pytest.mark.parametrize("size", PATTERNS)
def test_graph_work(compare, size, make):
    def close(ours, theirs):
        assert abs(ours - theirs).max() <= (0.02 if make is trace else 1e-4) * abs(theirs).max()

    ours, peers = make(*inputs(size))
    row = Row(f"{make.__name__.replace('_', ' ')}, {size}", " or ".join(peers), (*peers,), worst=1)
    compare(Case(size), ours, peers, [row], check=close)
