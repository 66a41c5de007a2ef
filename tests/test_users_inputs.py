"""Input as people have it gives the result of clean input, or an error that names the cause."""

import io
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pygsp
import pytest
import scipy
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import P3, assert_close, assert_same_bits, awkward, dense, signal

import specgcn as sg
from specgcn import nn

G = sg.Graph(awkward())
L = G.laplacian("combinatorial")
X = signal((67, 2))


@pytest.mark.parametrize(
    "call",
    [
        lambda L: sg.Filter(L, np.cos) @ X,
        lambda L: sg.FilterBank(L, [np.cos, np.sin])(X),
        lambda L: sg.Wavelets(L).transform(X),
        lambda L: sg.heat(L, X, 2),
        lambda L: sg.denoise(L, X, 2),
        lambda L: sg.interpolate(L, X, [0, 1, 5, 33, 66]),
        lambda L: sg.dirichlet_energy(L, X),
        lambda L: sg.FourierBasis(L).eigenvectors,
        lambda L: sg.spectral_density(L)[1],
        lambda L: sg.chebyshev_filter(L, X, [1, 2], lambda_max=sg.lambda_max(L)),
        lambda L: sg.chebyshev_basis(L, X, 2, lambda_max=sg.lambda_max(L)),
        lambda L: nn.Polynomials.chebyshev(L, 2, lambda_max=sg.lambda_max(L)).expand(X),
    ],
)
def test_a_graph_means_its_combinatorial_laplacian(call):
    assert_same_bits(call(G), call(L))
    assert_same_bits(call(nx.from_scipy_sparse_array(awkward())), call(L))
    with pytest.raises(ValueError, match="magnetic_laplacian"):
        call(sg.Graph(awkward(), directed=True))


def test_a_graph_is_not_any_matrix():
    with pytest.raises(TypeError, match=r"G.adjacency\(\)"):
        sg.propagate(G, X, 2)


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("1,2\n2,3\n3,hub", "2 and '2'"),
        ("a, b\nb, c\nc, a", "'b' and ' b'"),
        ("007,x\n8,007", "7 and '007'"),
        ("1.0,x\n2.5,1", "1.0 and '1'"),
    ],
)
def test_labels_that_a_reader_has_split_in_two(text, pair):
    table = pd.read_csv(io.StringIO(text), header=None)
    with pytest.raises(ValueError, match=f"{pair} differ only in type or surrounding space"):
        sg.Graph.from_edges(table[0], table[1])
    with pytest.raises(ValueError, match="relabel_nodes"):
        sg.Graph(nx.from_pandas_edgelist(table, 0, 1))
    both = list({*table[0], *table[1]})
    assert sg.Graph.from_edges(table[0], table[1], nodes=both).n_nodes == len(both)


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, np.array])
def test_the_cell_that_spoiled_a_column_is_named(column):
    cells = column(["1.5", "2", "#DIV/0!"])
    with pytest.raises(TypeError, match="#DIV/0!"):
        sg.Graph.from_edges([0, 1, 2], [1, 2, 0], cells)
    with pytest.raises(TypeError, match="#DIV/0!"):
        nn.NodeRegressor(nn.GCN()).fit(np.eye(3), cells, sg.Graph(P3))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_column_of_text_is_named(library):
    frame = library.DataFrame({"size": [1.0, 2, 3], "price": ["1.5", "n/a", "3"]})
    calls = (
        lambda: sg.heat(sg.Graph(P3).laplacian(), frame, 1),
        lambda: sg.graphs.knn(frame, 1),
        lambda: sg.graphs.correlation(frame, 1),
        lambda: nn.NodeClassifier(nn.GCN()).fit(frame, [0, 1, 0], sg.Graph(P3)),
    )
    for call in calls:
        with pytest.raises(TypeError, match=r"column 'price' .* row 1 is 'n/a'"):
            call()


def test_polars_columns_of_mixed_numbers_dates_and_gaps():
    frame = pl.DataFrame({"a": [1, 2, 3], "b": [True, False, True], "c": [0.5, 1, 2]}, strict=False)
    A = sg.Graph(P3).adjacency()
    assert_array_equal(A @ frame, P3 @ [[1, 1, 0.5], [2, 0, 1], [3, 1, 2]])
    with pytest.raises(TypeError, match="column 'a'"):
        A @ frame.cast({"a": pl.Date})
    with pytest.raises(ValueError, match="nan"):
        sg.heat(sg.Graph(P3), pl.Series([True, None, False]), 1)


MASKED = np.ma.masked_greater(X, 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sg.graphs.knn(MASKED, 3),
        lambda: MASKED.T @ L,
        lambda: MASKED.T @ sg.Filter(L, np.cos),
        lambda: (2 * L) @ MASKED,
        lambda: L.matvec(MASKED[:, 0]),
        lambda: L.rmatmat(MASKED),
        lambda: sg.FilterBank(L, [np.cos]).adjoint([MASKED]),
        lambda: sg.interpolate(L, X, np.ma.array(np.ones(67, bool), mask=MASKED.mask[:, 0])),
    ],
)
def test_a_masked_value_is_never_used(call):
    with pytest.raises(ValueError, match="masked"):
        call()


def test_harmless_underflow_is_no_error_for_a_strict_caller():
    x = np.arange(101.0)
    with np.errstate(all="raise"):
        graph = sg.graphs.knn([*range(100), 10**6], 2)
        for kind in ("combinatorial", "sym"):
            M = graph.laplacian(kind)
            assert sg.Filter(M, sg.kernels.lowpass(1, 0.1))(x).shape == (101,)
            assert sg.Wavelets(M).inverse(sg.Wavelets(M).transform(x.astype("f"))).shape == (101,)
            assert sg.FourierBasis(M).filter(x.astype("f"), sg.kernels.heat(1e3)).shape == (101,)
            assert sg.heat(M, x.astype("f"), 1000).shape == sg.denoise(M, x, 1).shape
            assert sg.interpolate(M, x, [0, 99]).shape == (101,)
            assert sg.spectral_density(M)[1].min() >= 0 < sg.dirichlet_energy(M, x)
            assert sg.FourierBasis(M).convolve(x, x).shape == (101,)
            assert sg.dirichlet_energy(M, np.full(101, 1e-30, "f")) == 0
        assert sg.Filter(graph.adjacency(), np.exp)(np.full(101, 1e-310)).shape == (101,)
        assert graph.magnetic_laplacian().shape == (101, 101)
        clf = nn.NodeClassifier(nn.GCN(), max_epochs=1).fit(x[:, None] / 50, x > 50, graph)
        assert clf.predict_proba(1e6 * x[:, None], graph).min() == 0


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, pd.DataFrame])
def test_rounding_in_float32_is_no_direction(form):
    points = signal((40, 3))
    exact = np.exp(-10 * np.sum((points[:, None] - points) ** 2, axis=2))  # down to subnormals
    noisy = (exact * (1 + 5e-6 * signal(exact.shape, seed=1))).astype(np.float32)
    assert_allclose(dense(sg.Graph(form(noisy))), exact, 3e-5, 1e-44)
    assert not sg.Graph(form(noisy), directed=True).magnetic_laplacian().tocsr().imag.data.any()
    assert sg.lambda_max(form(noisy)) == pytest.approx(np.linalg.eigvalsh(exact)[-1], rel=1e-4)
    assert sg.Graph.from_edges(*noisy.nonzero(), noisy[noisy > 0]).n_nodes == 40
    for asymmetric in (noisy.astype(float), noisy + np.eye(40, k=1, dtype="f") / 1000):
        with pytest.raises(ValueError, match="not symmetric"):
            sg.Graph(form(asymmetric))


def test_other_libraries_graphs_are_told_the_call():
    igraph = type("Graph", (), {"__module__": "igraph", "laplacian": None})()
    for graph, call in ((pygsp.graphs.Ring(5), r"Graph\(g.W\)"), (igraph, "get_adjacency_sparse")):
        for use in (sg.Graph, sg.Operator, lambda graph: sg.heat(graph, np.ones(5), 1)):
            with pytest.raises(TypeError, match=call):
                use(graph)


def test_a_laplacian_of_the_opposite_sign_is_told_so():
    flipped = -L.tocsr()
    calls = (
        lambda: sg.heat(flipped, X, 1),
        lambda: sg.denoise(flipped, X, 1),
        lambda: sg.Wavelets(flipped),
        lambda: sg.chebyshev_filter(flipped, X, [1, 1], lambda_max=2),
        lambda: sg.Graph(flipped),
    )
    for call in calls:
        with pytest.raises(ValueError, match="-L"):
            call()


@pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.18.0", reason="SciPy has no batches"
)
@pytest.mark.parametrize("batch", [2, 67])
@pytest.mark.parametrize("operator", [G.laplacian("rw"), sg.Filter(L, np.cos), G.gradient().T])
def test_scipys_batches_keep_scipys_meaning(operator, batch):
    matrix = operator @ np.eye(operator.shape[1])
    rows, stack = signal((batch, matrix.shape[1])), signal((batch, matrix.shape[1], 3))
    assert_close(operator.matvec(rows), rows @ matrix.T, ulps=1e4)
    assert_close(operator.matmat(stack), matrix @ stack, ulps=1e4)
    assert_close((2 * operator) @ stack, 2 * matrix @ stack, ulps=1e4)
    assert_close(operator.rmatvec(rows @ matrix.T), rows @ matrix.T @ matrix, ulps=1e4)
    assert_close(operator.rmatmat(matrix @ stack), matrix.T @ matrix @ stack, ulps=1e4)


@pytest.mark.parametrize("thing", [G, L, G.adjacency(), G.renormalized_adjacency()], ids=type)
@pytest.mark.parametrize(("bit", "message"), [(63, "not negative"), (40, "damaged")])
def test_a_pickle_with_a_flipped_bit_is_refused(thing, bit, message):
    weight = np.float64(awkward().data[0])
    flipped = (weight.view(np.uint64) ^ np.uint64(1 << bit)).tobytes()
    with pytest.raises(ValueError, match=message):
        pickle.loads(pickle.dumps(thing).replace(weight.tobytes(), flipped, 1))


def test_a_pickled_index_does_not_wrap_into_range():
    restore, ((data, indices, indptr, shape), *rest) = G.__reduce__()
    for state in (
        (data, indices + np.int64(2**32), indptr, shape),
        (data, indices, indptr + 2**32 * (indptr == indptr[9]), shape),
    ):
        with pytest.raises(ValueError, match=r"out of range|decreases"):
            restore(state, *rest)


def test_tuples_that_differ_only_in_the_type_of_a_part():
    with pytest.raises(ValueError, match="differ only in type"):
        sg.Graph.from_edges([("user", 1)], [("user", "1")])


def test_a_pickle_whose_labels_repeat_is_refused():
    data = pickle.dumps(sg.Graph.from_edges(["node b"], ["node c"]))
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(data.replace(b"node c", b"node b"))
