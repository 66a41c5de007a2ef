"""A graph's matrices: the reference's entries, and the identities that they must satisfy."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    COEFFICIENTS,
    KINDS,
    OPERATORS,
    P3,
    assert_close,
    awkward,
    dense,
    operator,
    reference_operator,
    signal,
)
from scipy.sparse.csgraph import connected_components

import specgcn as sg


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def A(request):
    return awkward(request.param).toarray()


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("scale", [1e-12, 1, 1e6])
def test_entries_match_the_reference(A, name, scale):
    actual = dense(operator(sg.Graph(scale * A), name))
    assert_allclose(actual, reference_operator(scale * A, name), rtol=1e-13)


def test_combinatorial_sums_weighted_differences(A):
    f = signal(len(A))
    assert_close(sg.Graph(A).laplacian("combinatorial") @ f, (A * (f[:, None] - f)).sum(axis=1))


def test_combinatorial_is_a_symmetric_m_matrix(A):
    L, identity = dense(sg.Graph(A).laplacian("combinatorial")), np.eye(len(A))
    assert_array_equal(L, L.T)
    assert_allclose([L.sum(axis=0), L.sum(axis=1)], 0, atol=1e-12)
    assert (L[identity == 0] <= 0).all()
    assert np.linalg.eigvalsh(L)[0] > -1e-12
    assert np.linalg.inv(L + 0.01 * identity).min() > -1e-12


@pytest.mark.parametrize("kind", KINDS)
def test_zero_is_an_eigenvalue_once_per_component(A, kind):
    values = np.linalg.eigvals(dense(sg.Graph(A).laplacian(kind)))
    assert np.count_nonzero(abs(values) < 1e-10) == connected_components(A)[0] > 1


def test_sym_is_identity_minus_s_away_from_isolated_nodes(A):
    G = sg.Graph(A)
    total = dense(G.laplacian()) + dense(G.normalized_adjacency())
    assert_allclose(total, np.diag(G.degrees > 0), atol=1e-14)
    assert_array_equal(dense(G.laplacian()), dense(G.laplacian()).T)


def test_rw_is_similar_to_sym(A):
    G = sg.Graph(A)
    root = G.degrees**0.5
    assert_close(root[:, None] * dense(G.laplacian("rw")), dense(G.laplacian("sym")) * root)


def test_normalised_spectra(A):
    G = sg.Graph(A)
    for matrix in (dense(G.laplacian()), np.eye(len(A)) + dense(G.normalized_adjacency())):
        assert abs(np.linalg.eigvalsh(matrix) - 1).max() <= 1 + 1e-12
    values = np.linalg.eigvalsh(dense(G.renormalized_adjacency()))
    assert values[0] > -1 + 1e-6
    assert values[-1] == pytest.approx(1)


def test_inside_a_grid_it_is_minus_the_five_point_stencil():
    f = signal((6, 9))
    result = (sg.graphs.grid(6, 9).laplacian("combinatorial") @ f.ravel()).reshape(6, 9)
    stencil = f[:-2, 1:-1] + f[2:, 1:-1] + f[1:-1, :-2] + f[1:-1, 2:] - 4 * f[1:-1, 1:-1]
    assert_close(result[1:-1, 1:-1], -stencil)


def test_on_a_ring_filtering_is_the_dft():
    x, frequencies = signal(31), 1 - np.cos(2 * np.pi * np.arange(31) / 31)
    expected = np.fft.ifft(chebval(frequencies - 1, COEFFICIENTS) * np.fft.fft(x)).real
    assert_close(sg.chebyshev_filter(sg.graphs.ring(31).laplacian(), x, COEFFICIENTS), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_lone_node_has_a_zero_row_and_passes_a_low_pass(kind):
    L = sg.Graph.from_edges([0], [1], nodes=3).laplacian(kind)
    assert_array_equal(dense(L), [[1, -1, 0], [-1, 1, 0], [0, 0, 0]])
    assert_close(sg.chebyshev_filter(L, [1.0, 3.0, 7.0], [0.5, -0.5], lambda_max=2), [2, 2, 7])


@pytest.mark.parametrize("kind", KINDS)
def test_a_heavy_loop_does_not_cancel_the_diagonal(kind):
    A = np.array([[1e20, 1], [1, 0]])
    L = sg.Graph(A).laplacian(kind)
    assert_allclose(dense(L), reference_operator(A, kind), rtol=1e-13)
    assert_allclose(L @ np.array([1.0, 0.0]), reference_operator(A, kind)[:, 0], rtol=1e-13)


def test_rw_is_not_applied_transposed():
    basis = sg.chebyshev_basis(sg.Graph(P3).laplacian("rw"), np.ones(3), 1)
    assert_close(basis[1], -np.ones(3))
