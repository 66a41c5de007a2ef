"""Graph from a matrix: what is accepted, what is refused, and what it owns."""

import contextlib
import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import DIRECTED_CYCLE, K2, P3, awkward, dense

import specgcn as sg
from specgcn import reference

FORMATS = [
    getattr(sp, f"{layout}_{family}")
    for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
    for family in ("array", "matrix")
]
LOOPED = np.array([[3.0, 1], [1, 0]])


def raw_csr(data, indices, indptr, index_dtype="int32"):
    """A 3 x 3 matrix that SciPy has not checked, and wrongly believes to be canonical."""
    matrix = sp.csr_array((3, 3))
    matrix.data = np.array(data, dtype=float)
    matrix.indices, matrix.indptr = np.array(indices, index_dtype), np.array(indptr, index_dtype)
    matrix.has_sorted_indices = matrix.has_canonical_format = True
    return matrix


@pytest.mark.parametrize("container", [*FORMATS, np.array, np.asfortranarray])
def test_every_container_gives_the_same_graph(container):
    G = sg.Graph(container(LOOPED))
    assert (G.n_nodes, G.n_edges, G.directed, list(G.nodes)) == (2, 2, False, [0, 1])
    assert_array_equal(G.degrees, [4, 1])
    assert_allclose(dense(G.laplacian()), [[0.25, -0.5], [-0.5, 1]])
    assert_allclose(dense(G.renormalized_adjacency()), [[0.8, 0.1**0.5], [0.1**0.5, 0.5]])


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", ">f8"])
def test_any_real_dtype(dtype):
    assert_array_equal(dense(sg.Graph(P3.astype(dtype))), P3)


@pytest.mark.parametrize("container", [np.array, sp.csr_array, sp.coo_array])
def test_small_integers_do_not_wrap(container):
    assert_array_equal(sg.Graph(container((100 * P3).astype(np.int8))).degrees, [100, 200, 100])


@pytest.mark.parametrize(
    ("values", "total"),
    [(np.int8([100, 100]), 200), (np.float32([2**24, 1]), 2**24 + 1), ([True, True], 2)],
)
def test_repeated_entries_add_in_float64(values, total):
    matrix = sp.coo_array((np.tile(values, 2), ([0, 0, 1, 1], [1, 1, 0, 0])))
    assert_array_equal(dense(sg.Graph(matrix)), total * K2)


@pytest.mark.parametrize("build", [sg.Graph, sg.Operator])
@pytest.mark.parametrize("index_dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    "arrays",
    [
        ([1, 1, 1, 1], [1, 0, 2, 1], [0, 1, 3, 4]),
        ([1, 1, 1, 1], [1, 2, 0, 1], [0, 1, 3, 4]),
        ([1, 0.25, 1, 0.75, 1], [1, 0, 2, 0, 1], [0, 1, 4, 5]),
        ([0, 1, 0, 1, 1, 1], [0, 1, 2, 0, 2, 1], [0, 3, 5, 6]),
    ],
    ids=["clean", "unsorted", "repeated", "stored zeros"],
)
def test_untidy_csr_is_read_as_clean_and_left_alone(arrays, index_dtype, build):
    matrix = raw_csr(*arrays, index_dtype)
    built = build(matrix)
    assert_array_equal(dense(built), P3)
    if build is sg.Graph:
        assert built.n_edges == 2
    assert (matrix.data.tolist(), matrix.indices.tolist(), matrix.indptr.tolist()) == arrays


@pytest.mark.parametrize("build", [sg.Graph, sg.Operator])
@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([1, 1], [1, 7], [0, 1, 2, 2]), "7"),
        (([1, 1], [1, 3], [0, 1, 2, 2]), "3"),
        (([1, 1], [1, -1], [0, 1, 2, 2]), "-1"),
        (([1, 1], [1, 2**32], [0, 1, 2, 2], "int64"), str(2**32)),
        (([1, 1], [1, 0], [0, 2, 1, 2]), "indptr"),
        (([1, 1], [1, 0], [0, 10**9, 2, 2]), "indptr"),
        (([1, 1], [1, 0], [0, 1, 2, 50]), "indptr"),
        (([1, 1], [1, 0], [-1, 1, 2, 2]), "indptr"),
        (([1, 1], [1, 0], [0, 1, 2]), "indptr"),
        (([1], [1, 0], [0, 1, 2, 2]), "data"),
    ],
)
def test_corrupt_compressed_matrix(arrays, message, layout, build):
    matrix = raw_csr(*arrays)
    if layout == "csc":
        matrix.__class__ = sp.csc_array
    with pytest.raises(ValueError, match=message):
        build(matrix)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("index", [-1, 10**9])
def test_corrupt_coo(axis, index):
    matrix = sp.coo_array(P3)
    matrix.coords[axis][1] = index
    with pytest.raises(ValueError, match=str(index)):
        sg.Graph(matrix)


@pytest.mark.parametrize("container", [np.array, sp.csr_array, sp.csc_array, sp.coo_array])
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, -np.inf])
def test_a_bad_weight_names_its_edge(container, weight):
    A = np.zeros((20, 20))
    A[11, 17] = weight
    with pytest.raises(ValueError, match=r"11\D+17"):
        sg.Graph(container(A), directed=True)
    with pytest.raises(ValueError, match=r"11\D+17|17\D+11"):
        sg.Graph(container(A + A.T))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square"),
        (sp.csr_array((2, 3)), "square"),
        (np.ones(3), r"\(3,\)|dimension|2-D"),
        (np.ones((2, 2, 2)), r"\(2, 2, 2\)|dimension|2-D"),
        (sp.coo_array(np.ones(3)), r"\(3,\)|dimension|2-D"),
        (1j * K2, "complex|real"),
        (K2.astype(str), "dtype|number|numeric"),
        (None, "None|object"),
        (sp.coo_array((2**31, 2**31)), r"2147483647|2,147,483,647|2(\*\*|\^)31"),
    ],
)
def test_not_an_adjacency(matrix, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sg.Graph(matrix)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("A", [DIRECTED_CYCLE, np.array([[0, 1], [1 + 1e-4, 0]])])
def test_direction_is_never_dropped_silently(A, scale):
    with pytest.raises(ValueError, match="directed=True"):
        sg.Graph(scale * A)


@pytest.mark.parametrize("weights", [(0.1 + 0.2, 0.3), (1e12, 1e12 * (1 + 1e-7))])
def test_rounding_is_not_direction(weights):
    A = dense(sg.Graph(np.array([[0, weights[0]], [weights[1], 0]])))
    assert A[0, 1] == A[1, 0] == pytest.approx(weights[0], rel=1e-6)


def test_directed_graph():
    A = np.triu(awkward().toarray())
    G = sg.Graph(A, directed=True)
    assert (G.directed, G.n_edges) == (True, np.count_nonzero(A))
    assert_array_equal(dense(G), A)
    assert_allclose(G.degrees, A.sum(axis=1))
    assert_allclose(dense(G.normalized_adjacency()), reference.normalized_adjacency(A))
    assert_allclose(dense(G.renormalized_adjacency()), reference.renormalized_adjacency(A))
    with pytest.raises(ValueError, match=r"(?s)(?=.*magnetic_laplacian\(\)).*to_undirected\(\)"):
        G.laplacian()


def test_to_undirected_keeps_edges_and_labels():
    G = sg.Graph.from_edges(["a", "c"], ["b", "b"], directed=True).to_undirected()
    assert (G.directed, G.n_edges, list(G.nodes)) == (False, 2, ["a", "b", "c"])
    assert_array_equal(dense(G), dense(G).T)
    assert_array_equal(dense(sg.Graph(LOOPED).to_undirected()), LOOPED)


def test_unknown_laplacian_lists_the_kinds():
    with pytest.raises(ValueError, match="combinatorial"):
        sg.Graph(P3).laplacian("normalised")


@pytest.mark.parametrize("build", [sg.Graph, sg.Operator])
def test_later_edits_by_the_caller_change_nothing(build):
    matrix = sp.csr_array(2 * P3)
    built = build(matrix)
    matrix.data[:], matrix.indices[:], matrix.indptr[:] = 7, 0, 0
    assert_array_equal(dense(built), 2 * P3)


@pytest.mark.parametrize("name", ["n_nodes", "n_edges", "nodes", "degrees", "directed"])
def test_attributes_cannot_be_set(name):
    with pytest.raises(AttributeError):
        setattr(sg.Graph(P3), name, 1)


@pytest.mark.parametrize(
    "clone", [lambda G: G, copy.deepcopy, lambda G: pickle.loads(pickle.dumps(G))]
)
@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_and_its_copies_are_alike_and_immutable(clone, directed):
    original = sg.Graph.from_edges(["a", "b"], ["b", "c"], [2, 3], directed=directed)
    expected = dense(original.renormalized_adjacency()), original.degrees.copy()
    G = clone(original)
    for array in (G.nodes, G.degrees):
        with contextlib.suppress(ValueError, TypeError):
            array[0] = 99
    assert (list(G.nodes), G.directed, G.n_edges) == (["a", "b", "c"], directed, 2)
    assert_array_equal(dense(G.renormalized_adjacency()), expected[0])
    assert_array_equal(G.degrees, expected[1])
