"""Operator: products, transposes, SciPy's interface, copies and pickles."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    CALLS,
    DTYPES,
    OPERATORS,
    P3,
    POLYNOMIALS,
    assert_close,
    assert_same_bits,
    awkward,
    dense,
    operator,
    signal,
)
from scipy.sparse.linalg import LinearOperator, eigsh

import specgcn as sg


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("values", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(9, 9), (5, 40), (40, 5), (1, 1), (0, 4), (4, 0)])
def test_any_matrix_with_its_transpose_and_adjoint(isa, shape, values, dtype):
    matrix = signal(shape, values) * (signal(shape, seed=4) > -0.2)
    M = sg.Operator(sp.csr_array(matrix))
    promoted = np.result_type(dtype, "complex64" if values == "complex128" else "float32")
    for actual, expected in [(M, matrix), (M.T, matrix.T), (M.H, matrix.conj().T), (M.H.H, matrix)]:
        assert isinstance(actual, sg.Operator)
        assert_array_equal(dense(actual), expected)
        for trailing in [(), (3,), (21,)]:
            X = signal((expected.shape[1], *trailing), dtype)
            assert (actual @ X).dtype == promoted
            assert_close(actual @ X, expected @ X)


@pytest.mark.parametrize("name", OPERATORS)
def test_transposes_of_a_graphs_operators(name):
    M, X = operator(sg.Graph(awkward()), name), signal((67, 3))
    assert_close(M.T @ X, dense(M).T @ X)
    assert_close(M.H @ X, dense(M).T @ X)
    assert_close(X.T @ M, X.T @ dense(M))


@pytest.mark.parametrize("name", OPERATORS[3:])
@pytest.mark.parametrize("weighted", [False, True])
def test_products_on_a_directed_graph(name, weighted):
    M, X = operator(sg.Graph(sp.triu(awkward(weighted)), directed=True), name), signal((67, 3))
    for matrix, expected in [(M, dense(M)), (M.T, dense(M).T)]:
        assert_close(matrix @ X, expected @ X)
        assert_close(sg.propagate(matrix, X, 3), np.linalg.matrix_power(expected, 3) @ X)


def test_works_in_scipys_solvers():
    L, x = sg.Graph(awkward()).laplacian(), signal(67)
    assert isinstance(L, LinearOperator)
    assert_close(L.matvec(x), dense(L) @ x)
    assert_close(L.rmatmat(x[:, None]), dense(L).T @ x[:, None])
    assert_close((2 * L + L @ L) @ x, (2 * dense(L) + dense(L) @ dense(L)) @ x)
    assert_allclose(eigsh(L, 1, v0=x)[0], np.linalg.eigvalsh(dense(L))[-1])


@pytest.mark.parametrize("name", OPERATORS)
def test_tocsr_is_a_fresh_canonical_csr_array(name):
    M = operator(sg.Graph(awkward()), name)
    expected, matrix = dense(M), M.tocsr()
    assert type(matrix) is sp.csr_array
    assert matrix.has_canonical_format
    matrix.data[:], matrix.indices[:], matrix.indptr[:] = 7, 0, 0
    assert_array_equal(dense(M), expected)


@pytest.mark.parametrize("name", [*OPERATORS, "complex rectangle"])
@pytest.mark.parametrize("planned", [False, True])
def test_pickle_round_trip(name, planned):
    if name in OPERATORS:
        M = operator(sg.Graph(awkward()), name)
    else:
        M = sg.Operator(1j * awkward()[:20])
    if planned:
        M.backend.core.plan()
    X = signal((67, 5), "float32")
    assert_same_bits(pickle.loads(pickle.dumps(M)) @ X, M @ X)


@pytest.mark.parametrize("kind", ["sym", "rw"])
def test_an_unpickled_laplacian_is_still_a_laplacian(kind):
    L, x = sg.Graph(awkward()).laplacian(kind), signal(67)
    clone = pickle.loads(pickle.dumps(L))
    assert clone.bounds == L.bounds
    assert_same_bits(sg.chebyshev_basis(clone, x, 3), sg.chebyshev_basis(L, x, 3))


@pytest.mark.parametrize("call", POLYNOMIALS)
@pytest.mark.parametrize("combine", [lambda L: L + L @ L, lambda L: 2j * L, lambda L: L @ L])
def test_lazy_sums_and_products_are_refused(call, combine):
    with pytest.raises(TypeError, match=r"tocsr\(\)"):
        CALLS[call](sg, combine(sg.Graph(P3).laplacian()), np.ones(3))


@pytest.mark.parametrize("value", [np.nan, np.inf, complex(0, np.nan)])
def test_a_matrix_must_be_finite(value):
    with pytest.raises(ValueError, match=r"11\D+17"):
        sg.Operator(sp.coo_array(([value], ([11], [17])), shape=(20, 30)))


@pytest.mark.parametrize("shape", [(2**31, 3), (3, 2**31)])
def test_too_many_rows_or_columns(shape):
    with pytest.raises(ValueError, match=r"2147483647|2,147,483,647|2(\*\*|\^)31"):
        sg.Operator(sp.coo_array(shape))
