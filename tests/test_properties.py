"""Properties that hold on any small graph, found by Hypothesis from a fixed seed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import DTYPES, KINDS, OPERATORS, dense, operator, reference_operator, signal

import specgcn as sg
from specgcn import reference

seeds = st.integers(0, 2**32 - 1)
coefficient_lists = st.lists(st.integers(-8, 8).map(lambda c: c / 8), min_size=1, max_size=12)


@st.composite
def adjacencies(draw):
    n = draw(st.integers(1, 20))
    node = st.integers(0, n - 1)
    weight = st.floats(0.01, 100) if draw(st.booleans()) else st.just(1.0)
    A = np.zeros((n, n))
    for i, j, value in draw(st.lists(st.tuples(node, node, weight), max_size=50)):
        A[i, j] = A[j, i] = value
    return A


@given(adjacencies(), st.sampled_from(OPERATORS))
def test_entries_bounds_and_lambda_max(A, name):
    M, matrix = operator(sg.Graph(A), name), reference_operator(A, name)
    assert_allclose(dense(M), matrix, rtol=1e-13)
    values = np.linalg.eigvals(matrix).real
    rounding = 1e-12 * abs(values).max()
    assert M.bounds[0] - rounding <= values.min() <= values.max() <= M.bounds[1] + rounding
    assert sg.lambda_max(M) == pytest.approx(values.max(), rel=1e-6)


@given(
    adjacencies(),
    st.sampled_from(KINDS),
    coefficient_lists,
    st.sampled_from(DTYPES),
    st.integers(1, 40),
)
def test_filters_match_the_reference(A, kind, coefficients, dtype, width):
    L, X = sg.Graph(A).laplacian(kind), signal((len(A), width), dtype)
    top = sg.lambda_max(L)
    expected = reference.chebyshev_filter(
        reference.laplacian(A, kind), X, coefficients, lambda_max=top
    )
    # At the ends of the interval T_k has slope k^2, which multiplies the matrix's own rounding.
    allowed = 20 * len(coefficients) ** 2 * np.finfo(dtype).eps * abs(X).max()
    actual = sg.chebyshev_filter(L, X, coefficients, lambda_max=top)
    assert_allclose(actual, expected, rtol=0, atol=allowed)


@given(adjacencies(), coefficient_lists, seeds)
def test_renumbering_the_nodes_renumbers_the_result(A, coefficients, seed):
    order, x = np.random.default_rng(seed).permutation(len(A)), signal(len(A), seed=seed)
    result = sg.chebyshev_filter(sg.Graph(A).laplacian(), x, coefficients)
    shuffled = sg.chebyshev_filter(sg.Graph(A[order][:, order]).laplacian(), x[order], coefficients)
    assert_allclose(shuffled, result[order], atol=1e-11)


@given(adjacencies(), coefficient_lists, seeds)
def test_a_filter_is_self_adjoint_and_a_sum_over_the_basis(A, coefficients, seed):
    L, (x, y) = sg.Graph(A).laplacian(), signal((2, len(A)), seed=seed)
    result = sg.chebyshev_filter(L, x, coefficients)
    assert_allclose(y @ result, x @ sg.chebyshev_filter(L, y, coefficients), atol=1e-11)
    basis = sg.chebyshev_basis(L, x, len(coefficients) - 1)
    assert_allclose(result, coefficients @ basis, atol=1e-11)


labels = st.sampled_from([-3, 0, 1, 2**40, 0.5, "", "2", "a", (1, 2), (1, "a")])


@given(
    st.lists(st.tuples(labels, labels, st.integers(0, 5)), max_size=30),
    st.booleans(),
    st.sampled_from(["sum", "max"]),
)
def test_from_edges_matches_a_loop(edges, directed, duplicates):
    columns = [[edge[field] for edge in edges] for field in range(3)]
    G = sg.Graph.from_edges(*columns, directed=directed, duplicates=duplicates)
    row = {label: index for index, label in enumerate(G.nodes)}
    assert set(row) == {*columns[0], *columns[1]}
    combine = sum if duplicates == "sum" else max
    expected = np.zeros((G.n_nodes, G.n_nodes))
    for source, target, weight in edges:
        i, j = row[source], row[target]
        for place in {(i, j)} if directed else {(i, j), (j, i)}:
            expected[place] = combine([expected[place], weight])
    assert_array_equal(dense(G), expected)


@given(adjacencies())
def test_edges_listed_once_or_both_ways_give_the_same_graph(A):
    for listed in (A, np.triu(A), np.tril(A)):
        G = sg.Graph.from_edges(*listed.nonzero(), listed[listed != 0], nodes=len(A))
        assert_array_equal(dense(G), A)
