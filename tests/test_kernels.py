"""The compiled row step against the reference, on every instruction set."""

from functools import cache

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
# Under 256 rows, signals stay in place and a plan is never used. From there on they go into
# panels, on plain rows at first, and on slices once there is a plan. `awkward` then has a hub too
# long for a slice, and rows that are left over by whole slices.
ROWS = {"in_place": 67, "plain": 261, "planned": 261}


@pytest.fixture(params=ROWS)
def layout(request):
    """Each layout, on one thread: thousands of tiny threaded calls crawl on a busy machine."""
    sg.set_num_threads(1)
    return request.param


def operators(build, layout):
    """A source of operators in this layout. A plain one serves one call, or it would plan."""
    if layout == "plain":
        return build
    kept = build()
    kept.backend.core.plan()
    return lambda: kept


def in_type(values, dtype):
    """A real matrix acts on the real parts alone, so one complex reference serves every type."""
    return values if np.dtype(dtype).kind == "c" else values.real


@cache
def wide_reference(weighted, n):
    X, matrix = signal((n, 130), "complex128"), reference.laplacian(awkward(weighted, n))
    return X, {name: call(reference, matrix, X) for name, call in CALLS.items()}


@each_dtype
@both_weightings
def test_every_width(dtype, weighted, layout):
    """The calls that panels leave out here move signals as one of the others does."""
    A, (X, expected) = awkward(weighted, ROWS[layout]), wide_reference(weighted, ROWS[layout])
    L, X = operators(lambda: sg.Graph(A).laplacian(), layout), in_type(X, dtype).astype(dtype)
    for name in CALLS if layout == "in_place" else ("basis", "filter", "bank", "propagate"):
        wanted = in_type(expected[name], dtype).copy()
        for width in range(1, 131):
            actual = CALLS[name](sg, L(), X[:, :width].copy())
            assert actual.dtype == dtype
            assert_close(actual, wanted[..., :width], note=f"{name}, width {width}:")


@cache
def operator_reference(weighted, n, name):
    """A signal, the calls that this operator takes, and the reference's results."""
    X, matrix = signal((n, 33), "complex128"), reference_operator(awkward(weighted, n), name)
    calls = {call: CALLS[call] for call in ("product", "polynomial", "hops")}
    if name in KINDS:
        top = {"lambda_max": 1.1 * reference.lambda_max(matrix)}
        calls["bank"] = lambda library, L, X: library.chebyshev_filter(L, X, BANK, **top)
        calls["filter"] = lambda library, L, X: library.chebyshev_filter(L, X, BANK[0], **top)
        calls["basis"] = lambda library, L, X: library.chebyshev_basis(L, X, 4, **top)
    return X, calls, {note: call(reference, matrix, X) for note, call in calls.items()}


@each_dtype
@both_weightings
@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator(dtype, weighted, layout, name):
    X, calls, expected = operator_reference(weighted, n := ROWS[layout], name)
    M = operators(lambda: operator(sg.Graph(awkward(weighted, n)), name), layout)
    for columns in (0, slice(5), slice(33)):
        for note, call in calls.items():
            actual = call(sg, M(), in_type(X[:, columns], dtype).astype(dtype))
            assert_close(actual, in_type(expected[note][..., columns], dtype), note=note)


@cache
def hermitian_reference(n):
    half = awkward(True, n).toarray() * signal((n, n), "complex128")
    matrix = half + half.conj().T
    matrix += np.diag(abs(matrix).sum(1))
    X, top = signal((n, 130), "complex128"), 1.1 * abs(matrix).sum(1).max()
    signals = {"c": X, "f": X.real}
    results = {
        kind: (x, reference.chebyshev_filter(matrix, x, COEFFICIENTS, lambda_max=top))
        for kind, x in signals.items()
    }
    return sp.csr_array(matrix), top, results


@each_dtype
def test_a_complex_hermitian_matrix_at_every_width(dtype, layout):
    matrix, top, results = hermitian_reference(ROWS[layout])
    X, expected = results[np.dtype(dtype).kind]
    M, X = operators(lambda: sg.Operator(matrix), layout), X.astype(dtype)
    for width in range(1, 131):
        actual = sg.chebyshev_filter(M(), X[:, :width], COEFFICIENTS, lambda_max=top)
        assert actual.dtype == np.result_type(dtype, "complex64")
        assert_close(actual, expected[:, :width], note=f"width {width}:")


@real_dtypes
@both_weightings
@pytest.mark.parametrize("layout", ["plain", "planned"], indirect=True)
def test_every_row_length(dtype, weighted, layout):
    """Row i has i entries, so that every tail of an unrolled loop is met.

    Rows this long also take a lone product into panels, at up to 64 bytes a row.
    """
    matrix = sp.csr_array(np.tri(300, k=-1) * (signal((300, 300)) if weighted else 1))
    M = operators(lambda: sg.Operator(matrix), layout)
    for width in (*range(1, 18), 40):
        X = signal((300, width), dtype)
        assert_close(M() @ X, matrix @ X, note=f"width {width}:")


@cache
def eigenpairs(weighted, n):
    return np.linalg.eigh(reference.laplacian(awkward(weighted, n)))


@real_dtypes
@both_weightings
@pytest.mark.parametrize("degree", [200, 1000])
@pytest.mark.parametrize("layout", ["in_place", "planned"], indirect=True)
def test_sharp_filters_of_high_degree(dtype, weighted, degree, layout):
    """So many products plan at once, so there is no plain case."""
    A = awkward(weighted, ROWS[layout])
    L, X = sg.Graph(A).laplacian(), signal((ROWS[layout], 3), dtype)
    coefficients = chebyshev.chebinterpolate(lambda x: erfc(degree / 10 * (x + 0.1)) / 2, degree)
    values, U = eigenpairs(weighted, ROWS[layout])
    expected = U @ (chebyshev.chebval(values - 1, coefficients)[:, None] * (U.T @ X))
    assert_close(sg.chebyshev_filter(L, X, coefficients), expected, ulps=degree)
    assert_close(sg.chebyshev_filter(L, X, [coefficients] * 2)[1], expected, ulps=degree)


@both_weightings
@pytest.mark.parametrize("name", LARGE)
def test_large_graphs_agree_with_scipy(name, weighted):
    A = large(name, weighted)
    L, X = sg.Graph(A).laplacian(), signal((A.shape[0], 19), "float32")
    expected = scipy_chebyshev(scipy_sym_laplacian(A), X, COEFFICIENTS)
    L.backend.core.plan()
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


@cache
def laplacian(n, kind):
    return reference.laplacian(awkward(True, n), kind)


@real_dtypes
@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1e12, 1e30])
@pytest.mark.parametrize("kind", ["sym", "rw"])
def test_normalised_filters_ignore_the_scale_of_the_weights(dtype, scale, kind, layout):
    A, X = awkward(True, ROWS[layout]), signal((ROWS[layout], 3), dtype)
    expected = scipy_chebyshev(sp.csr_array(laplacian(ROWS[layout], kind)), X, COEFFICIENTS)
    L = operators(lambda: sg.Graph(scale * A).laplacian(kind), layout)
    assert_close(sg.chebyshev_filter(L(), X, COEFFICIENTS), expected)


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
