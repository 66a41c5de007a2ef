"""Edge lists as users have them, and real graphs through a filter."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from samples import assert_close, scipy_chebyshev, scipy_sym_laplacian, signal

import specgcn as sg


@pytest.fixture
def read(data):
    def read(name, **options):
        table = pd.read_csv(data / "edge_lists" / name, **options)
        return [table[column] for column in table]

    return read


def test_ids_with_gaps_listed_in_both_directions(read):
    sources, targets = read("ca-GrQc.txt", sep="\t", comment="#", header=None)
    G = sg.Graph.from_edges(sources, targets)
    A = G.adjacency().tocsr()
    assert (G.n_nodes, A.nnz) == (5242, 28980)
    assert (A.data == 1).all()
    assert list(G.nodes) == sorted(set(sources))


def test_each_edge_listed_once(read):
    G = sg.Graph.from_edges(*read("PTBR_edges.csv"))
    assert (G.n_nodes, G.n_edges, G.degrees.sum()) == (1912, 31299, 2 * 31299)


def test_text_and_numeric_ids_with_loops(read):
    G = sg.Graph.from_edges(*read("citeseer.cites", sep="\t", header=None))
    assert (G.n_nodes, G.n_edges) == (3327, 4552 + 124)
    assert G.adjacency().tocsr().diagonal().sum() == 124
    assert {"100157", "bradshaw97introduction"} <= set(G.nodes)


def test_negative_weights_name_the_first_such_edge(read):
    sources, targets, weights = read("bitcoin_alpha.csv", header=None)
    first = np.argmax(weights < 0)
    with pytest.raises(ValueError, match=rf"\({sources[first]}, {targets[first]}\).*negative"):
        sg.Graph.from_edges(sources, targets, weights, directed=True)


def test_a_signed_network_of_trust(read):
    sources, targets, weights = read("bitcoin_alpha.csv", header=None)
    G = sg.Graph.from_edges(sources, targets, weights, directed=True, signed=True)
    assert (G.n_nodes, G.n_edges, G.edges()[2].sum()) == (3783, 24186, weights.sum())
    A, b = G.to_undirected().adjacency().tocsr(), signal(3783)
    system = sp.diags_array(abs(A).sum(axis=1) + 0.1) - A
    x = sg.solve(G.to_undirected(), system @ b, shift=0.1)
    assert abs(x - b).max() <= 1e-6 * abs(b).max()


def test_symmetric_pattern(data):
    G = sg.Graph(scipy.io.mmread(data / "edge_lists" / "karate.mtx", spmatrix=False))
    assert (G.n_nodes, G.n_edges) == (34, 78)


def test_stored_zeros_are_not_edges(data):
    matrix = scipy.io.mmread(data / "edge_lists" / "zenios.mtx", spmatrix=False)
    G = sg.Graph(matrix)
    assert G.adjacency().tocsr().nnz == np.count_nonzero(matrix.data) < matrix.nnz
    assert G.n_edges == np.count_nonzero(sp.triu(matrix).data)


@pytest.mark.parametrize(
    "name",
    [
        "cora",
        "pubmed",
        "email_enron",
        "cit_hepph",
        "social_twitter",
        "social_fb_cornell5",
        "web_cnr2000",
        "mesh_mdual",
        "road_fla",
    ],
)
def test_filter_agrees_with_scipy(data, name):
    A = sp.csr_array(sp.load_npz(data / "graphs" / f"{name}.npz"), dtype=np.float64)
    x, coefficients = signal(A.shape[0], "float32"), 1 / np.arange(1, 22)
    expected = scipy_chebyshev(scipy_sym_laplacian(A), x, coefficients)
    assert_close(sg.chebyshev_filter(sg.Graph(A).laplacian(), x, coefficients), expected)


def test_a_laplacian_passed_as_a_matrix_is_not_held_to_gershgorin(data):
    L = sg.Graph(sp.load_npz(data / "graphs" / "cora.npz")).laplacian()
    x, coefficients = signal(2708), 1 / np.arange(1, 32)
    actual = sg.chebyshev_filter(L.tocsr(), x, coefficients, lambda_max=2)
    assert_close(actual, sg.chebyshev_filter(L, x, coefficients))
