"""The compiled row step against the reference, on every instruction set."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.polynomial import chebyshev
from samples import (
    BANK,
    CALLS,
    COEFFICIENTS,
    DTYPES,
    KINDS,
    LARGE,
    OPERATORS,
    assert_close,
    awkward,
    large,
    operator,
    reference_operator,
    scipy_chebyshev,
    scipy_sym_laplacian,
    signal,
    star,
)
from scipy.special import erfc

import specgcn as sg
from specgcn import reference

pytestmark = pytest.mark.usefixtures("isa")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)
real_dtypes = pytest.mark.parametrize("dtype", DTYPES[:2])
both_weightings = pytest.mark.parametrize("weighted", [False, True], ids=["pattern", "weighted"])


@each_dtype
@both_weightings
@pytest.mark.parametrize("planned", [False, True], ids=["new", "planned"])
def test_every_width(dtype, weighted, planned):
    G, X = sg.Graph(awkward(weighted)), signal((67, 130), dtype)
    matrix = reference.laplacian(awkward(weighted))
    expected = {name: call(reference, matrix, X) for name, call in CALLS.items()}
    for width in range(1, 131):
        L = (G if planned else sg.Graph(awkward(weighted))).laplacian()
        if planned:
            L._plan()
        for name, call in CALLS.items():
            actual = call(sg, L, X[:, :width].copy())
            assert actual.dtype == dtype
            assert_close(actual, expected[name][..., :width], note=f"{name}, width {width}:")


@each_dtype
@both_weightings
@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator(dtype, weighted, name):
    M = operator(sg.Graph(awkward(weighted)), name)
    matrix = reference_operator(awkward(weighted), name)
    for shape in [(67,), (67, 5), (67, 33)]:
        X = signal(shape, dtype)
        for call in ("product", "polynomial", "hops"):
            assert_close(CALLS[call](sg, M, X), CALLS[call](reference, matrix, X), note=call)
        if name in KINDS:
            top = 1.1 * reference.lambda_max(matrix)
            expected = reference.chebyshev_filter(matrix, X, BANK, lambda_max=top)
            assert_close(sg.chebyshev_filter(M, X, BANK, lambda_max=top), expected)
            assert_close(sg.chebyshev_filter(M, X, BANK[0], lambda_max=top), expected[0])
            expected = reference.chebyshev_basis(matrix, X, 4, lambda_max=top)
            assert_close(sg.chebyshev_basis(M, X, 4, lambda_max=top), expected)


@each_dtype
def test_a_complex_hermitian_matrix_at_every_width(dtype):
    half = signal((23, 23), "complex128") * (signal((23, 23), seed=5) > 1)
    matrix = half @ half.conj().T
    matrix = (matrix + matrix.conj().T) / 2
    M, X, top = (
        sg.Operator(sp.csr_array(matrix)),
        signal((23, 130), dtype),
        1.1 * abs(matrix).sum(1).max(),
    )
    expected = reference.chebyshev_filter(matrix, X, COEFFICIENTS, lambda_max=top)
    for width in range(1, 131):
        actual = sg.chebyshev_filter(M, X[:, :width], COEFFICIENTS, lambda_max=top)
        assert actual.dtype == np.result_type(dtype, "complex64")
        assert_close(actual, expected[:, :width], note=f"width {width}:")


@real_dtypes
@both_weightings
def test_every_row_length(dtype, weighted):
    """Row i has i entries, so that every tail of an unrolled loop is met."""
    matrix = np.tri(300, k=-1) * (signal((300, 300)) if weighted else 1)
    M = sg.Operator(sp.csr_array(matrix))
    for _ in range(2):
        for width in (1, 2, 7, 16, 40):
            X = signal((300, width), dtype)
            assert_close(M @ X, matrix @ X)
        M._plan()


@real_dtypes
@both_weightings
@pytest.mark.parametrize("degree", [200, 1000])
def test_sharp_filters_of_high_degree(dtype, weighted, degree):
    L, X = sg.Graph(awkward(weighted)).laplacian(), signal((67, 3), dtype)
    coefficients = chebyshev.chebinterpolate(lambda x: erfc(degree / 10 * (x + 0.1)) / 2, degree)
    values, U = np.linalg.eigh(reference.laplacian(awkward(weighted)))
    expected = U @ (chebyshev.chebval(values - 1, coefficients)[:, None] * (U.T @ X))
    assert_close(sg.chebyshev_filter(L, X, coefficients), expected, ulps=degree)
    assert_close(sg.chebyshev_filter(L, X, [coefficients] * 2)[1], expected, ulps=degree)


@both_weightings
@pytest.mark.parametrize("name", LARGE)
def test_large_graphs_agree_with_scipy(name, weighted):
    A = large(name, weighted)
    L, X = sg.Graph(A).laplacian(), signal((A.shape[0], 19), "float32")
    expected = scipy_chebyshev(scipy_sym_laplacian(A), X, COEFFICIENTS)
    L._plan()
    for dtype in DTYPES[:2]:
        for width in (1, 4, 19):
            actual = sg.chebyshev_filter(L, X[:, :width].astype(dtype), COEFFICIENTS)
            assert_close(actual, expected[:, :width], note=f"{dtype}, width {width}:")


@pytest.mark.parametrize("trailing", [(), (3,)])
def test_the_hub_of_a_million_leaves_is_summed_accurately(trailing):
    """D^1/2 1 is in the null space, and a running float32 sum of it is wrong by about 1%."""
    G = sg.Graph(star(10**6))
    x = np.multiply.outer(0.1 * G.degrees**0.5, np.ones(trailing)).astype(np.float32)
    result = sg.chebyshev_filter(G.laplacian(), x, [0] * 10 + [1])
    assert abs(result / x - 1).max() < 1e-4


@real_dtypes
@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1e12, 1e30])
@pytest.mark.parametrize("kind", ["sym", "rw"])
def test_normalised_filters_ignore_the_scale_of_the_weights(dtype, scale, kind):
    X = signal((67, 3), dtype)
    expected = reference.chebyshev_filter(reference.laplacian(awkward(), kind), X, COEFFICIENTS)
    L = sg.Graph(scale * awkward()).laplacian(kind)
    assert_close(sg.chebyshev_filter(L, X, COEFFICIENTS), expected)


@real_dtypes
@pytest.mark.parametrize("degree", [0, 1, 2, 5])
def test_a_polynomial_reaches_exactly_its_degree_in_hops(dtype, degree):
    G = sg.graphs.grid(13, 13)
    hops = abs(np.indices((13, 13)) - 6).sum(axis=0).ravel()
    impulse, coefficients = (hops == 0).astype(dtype), np.ones(degree + 1)
    for result in (
        sg.chebyshev_filter(G.laplacian(), impulse, coefficients),
        sg.chebyshev_basis(G.laplacian(), impulse, degree)[-1],
        sg.polynomial_filter(G.laplacian(), impulse, coefficients),
        sg.propagate(G.renormalized_adjacency(), impulse, degree),
    ):
        assert not result[hops > degree].any()
        assert result[hops == degree].all()
