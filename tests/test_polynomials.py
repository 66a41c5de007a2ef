"""Coefficients, degrees and hops, and the smallest graphs."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.polynomial import chebyshev
from samples import (
    BANK,
    CALLS,
    COEFFICIENTS,
    DIRECTED_CYCLE,
    K2,
    KINDS,
    P3,
    POLYNOMIALS,
    assert_close,
    awkward,
    dense,
    signal,
)
from scipy.linalg import expm

import specgcn as sg
from specgcn import reference


@pytest.fixture
def L():
    return sg.Graph(awkward()).laplacian()


@pytest.mark.parametrize(
    "identity",
    [
        lambda L, x: sg.chebyshev_filter(L, x, [1]),
        lambda L, x: sg.chebyshev_filter(L, x, [1, 0]),
        lambda L, x: sg.chebyshev_basis(L, x, 0)[0],
        lambda L, x: sg.polynomial_filter(L, x, [1]),
        lambda L, x: sg.propagate(L, x, 0),
    ],
)
def test_degree_zero_copies_and_checks_the_signal(L, identity):
    x = signal(67)
    assert_close(identity(L, x), x, ulps=4)
    assert not np.shares_memory(identity(L, x), x)
    x[41] = np.nan
    with pytest.raises(ValueError, match="41"):
        identity(L, x)


@pytest.mark.parametrize("name", ["chebyshev_filter", "polynomial_filter"])
@pytest.mark.parametrize("terms", range(1, 9))
def test_every_short_recurrence(L, name, terms):
    X, coefficients = signal((67, 2)), signal(terms)
    expected = getattr(reference, name)(dense(L), X, coefficients)
    assert_close(getattr(sg, name)(L, X, coefficients), expected)


@pytest.mark.parametrize("filters", [1, 2, 6, 11])
@pytest.mark.parametrize("terms", [1, 2, 3, 6, 13])
def test_a_bank_adds_one_leading_axis(L, filters, terms):
    X, bank = signal((67, 6)), signal((filters, terms))
    result = sg.chebyshev_filter(L, X, bank)
    assert result.shape == (filters, 67, 6)
    assert_close(result, reference.chebyshev_filter(dense(L), X, bank))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("chebyshev_filter", (5,)), ("chebyshev_filter", (2, 5)), ("polynomial_filter", (5,))],
)
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_complex_coefficients_give_a_complex_result(L, name, shape, dtype):
    X, coefficients = signal((67, 3), dtype), signal(shape, "complex128")
    result = getattr(sg, name)(L, X, coefficients)
    assert result.dtype == np.result_type(dtype, "complex64")
    assert_close(result, getattr(reference, name)(dense(L), X, coefficients))


@pytest.mark.parametrize("hops", [np.int8(3), [2], (4, 0, 4, 1), range(3), np.array([5, 2])])
def test_hops_come_in_the_order_asked(L, hops):
    X = signal((67, 2))
    assert_close(sg.propagate(L, X, hops), reference.propagate(dense(L), X, hops))


def test_powers_take_any_square_scipy_matrix():
    matrix, X = signal((9, 9), "complex128") * (signal((9, 9), seed=1) > 0), signal((9, 2))
    for name in ("polynomial", "hops"):
        actual = CALLS[name](sg, sp.coo_matrix(matrix), X)
        assert_close(actual, CALLS[name](reference, matrix, X))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [0, 1, 4])
def test_without_edges_a_filter_is_its_value_at_zero(kind, n):
    L, X = sg.Graph(sp.csr_array((n, n))).laplacian(kind), signal((n, 2))
    assert sg.lambda_max(L) == 0
    for top in (0, 2):
        result = sg.chebyshev_filter(L, X, COEFFICIENTS, lambda_max=top)
        assert_close(result, chebyshev.chebval(-1, COEFFICIENTS) * X)
        assert_close(sg.chebyshev_basis(L, X, 2, lambda_max=top), [X, -X, X])
    assert sg.chebyshev_filter(L, X, BANK, lambda_max=0).shape == (3, n, 2)
    assert_close(sg.polynomial_filter(L, X, [3, 1]), 3 * X)
    assert_close(L @ X, 0 * X)


def test_long_diffusion_matches_expm_and_keeps_total_heat():
    L, x = sg.Graph(awkward()).laplacian("combinatorial"), abs(signal(67))
    top = sg.lambda_max(L)
    coefficients = chebyshev.chebinterpolate(lambda t: np.exp(-500 * (t + 1)), 200)
    result = sg.chebyshev_filter(L, x, coefficients, lambda_max=top)
    assert abs(result - expm(-1000 / top * dense(L)) @ x).max() < 1e-9
    assert result.sum() == pytest.approx(x.sum(), rel=1e-9)


def test_the_highest_degree_allowed():
    basis = sg.chebyshev_basis(sg.Graph(K2).laplacian(), [1.0, 2.0], 100_000)
    assert_close(basis[-2:], [[-2, -1], [1, 2]])


LIMIT = "100[,_]?000"


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (sg.chebyshev_basis, -1, "degree"),
        (sg.chebyshev_basis, 2.5, "degree"),
        (sg.chebyshev_basis, 100_001, LIMIT),
        (sg.chebyshev_basis, 10**30, LIMIT),
        (sg.propagate, -1, "hops"),
        (sg.propagate, [1, -1], "hops"),
        (sg.propagate, 1.5, "hops"),
        (sg.propagate, [[1, 2]], "hops"),
        (sg.propagate, 100_001, LIMIT),
        *(
            (function, coefficients, message)
            for function in (sg.chebyshev_filter, sg.polynomial_filter)
            for coefficients, message in [
                ([], "coefficient"),
                (1.0, "coefficient"),
                (["a"], "coefficient"),
                (np.ones((2, 2, 2)), "coefficient"),
                ([0] * 17 + [np.nan], r"coefficient.*17"),
                ([0] * 17 + [np.inf], r"coefficient.*17"),
                (np.ones(100_002), LIMIT),
            ]
        ),
    ],
)
def test_bad_degrees_hops_and_coefficients(L, function, argument, message):
    with pytest.raises((TypeError, ValueError), match=message):
        function(L, np.ones(67), argument)


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_a_polynomial_needs_a_square_matrix(name):
    with pytest.raises(ValueError, match=r"square|Hermitian"):
        CALLS[name](sg, sp.csr_array(np.ones((2, 3))), np.ones(3))


@pytest.mark.parametrize("matrix", [DIRECTED_CYCLE, 1j * P3, 1j * np.eye(3)])
def test_spectral_calls_need_a_hermitian_operator(matrix):
    matrix = sp.csr_array(matrix)
    with pytest.raises(ValueError, match="Hermitian"):
        sg.chebyshev_filter(matrix, np.ones(3), COEFFICIENTS, lambda_max=2)
    with pytest.raises(ValueError, match="Hermitian"):
        sg.chebyshev_basis(matrix, np.ones(3), 30, lambda_max=2)
    with pytest.raises(ValueError, match="Hermitian"):
        sg.lambda_max(matrix)
