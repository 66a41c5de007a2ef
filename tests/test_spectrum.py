"""bounds, lambda_max, and which values of lambda_max a Chebyshev call accepts."""

import numpy as np
import pytest
import scipy.sparse as sp
from samples import (
    K2,
    KINDS,
    OPERATORS,
    P3,
    assert_close,
    awkward,
    dense,
    operator,
    path,
    signal,
    star,
)

import specgcn as sg
from specgcn import reference

CYCLE = np.roll(np.eye(4), 1, axis=0) + np.roll(np.eye(4), -1, axis=0)
HIDDEN_EDGE = sp.block_diag([path(2000), 2.03 * K2])

# Adjacency, kind of Laplacian, largest eigenvalue.
KNOWN = {
    "K2": (K2, "combinatorial", 2),
    "P3": (P3, "combinatorial", 3),
    "P3 sym": (P3, "sym", 2),
    "P3 rw": (P3, "rw", 2),
    "one loop": (np.ones((1, 1)), "sym", 0),
    "heavy cycle": (1e6 * CYCLE, "combinatorial", 4e6),
    "light cycle": (1e-12 * CYCLE, "combinatorial", 4e-12),
    "squares overflow": (1e200 * CYCLE, "combinatorial", 4e200),
    "squares underflow": (1e-200 * CYCLE, "combinatorial", 4e-200),
    "hidden edge": (HIDDEN_EDGE, "combinatorial", 4.06),
    "long path": (path(2000), "combinatorial", 2 + 2 * np.cos(np.pi / 2000)),
    "long path sym": (path(2000), "sym", 2),
    "repeated paths": (sp.block_diag([sp.csr_array(P3)] * 6), "combinatorial", 3),
    "complete": (1 - np.eye(30), "sym", 30 / 29),
    "star": (star(5000), "combinatorial", 5001),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_spectra(isa, name):
    A, kind, expected = KNOWN[name]
    L = sg.Graph(A).laplacian(kind)
    assert sg.lambda_max(L) == pytest.approx(expected, rel=1e-6, abs=0)
    low, high = L.bounds
    assert low <= 0 <= expected <= high


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("degree", [1, 30, 3000])
def test_its_own_estimate_is_always_accepted(name, degree):
    A, kind, _ = KNOWN[name]
    L = sg.Graph(A).laplacian(kind)
    x = signal(L.shape[0])
    result = sg.chebyshev_filter(L, x, [0] * degree + [1], lambda_max=sg.lambda_max(L))
    assert np.linalg.norm(result) <= 2 * np.linalg.norm(x)


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_operator_of_a_graph(name, weighted):
    M = operator(sg.Graph(awkward(weighted)), name)
    values = np.linalg.eigvals(dense(M)).real
    assert M.bounds[0] - 1e-12 <= values.min() <= values.max() <= M.bounds[1] + 1e-12
    assert sg.lambda_max(M) == pytest.approx(values.max(), rel=1e-6)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shift", [-100, 0, 100])
def test_any_hermitian_matrix(dtype, shift):
    half = signal((40, 40), dtype) * (signal((40, 40), seed=1) > 1)
    matrix = half + half.conj().T + shift * np.eye(40)
    values = np.linalg.eigvalsh(matrix)
    low, high = sg.Operator(sp.csr_array(matrix)).bounds
    assert low <= values[0] <= values[-1] <= high
    assert sg.lambda_max(sp.csr_array(matrix)) == pytest.approx(values[-1], rel=1e-6)


def test_tol_is_kept_after_a_looser_call():
    L = sg.graphs.grid(40, 50).laplacian("combinatorial")
    expected = 4 + 2 * np.cos(np.pi / 40) + 2 * np.cos(np.pi / 50)
    for tol in (1e-2, 1e-6, 1e-10):
        assert sg.lambda_max(L, tol=tol) == pytest.approx(expected, rel=tol)


@pytest.mark.parametrize("tol", [0, -1, np.nan])
def test_bad_tol(tol):
    with pytest.raises(ValueError, match="tol"):
        sg.lambda_max(sg.Graph(P3).laplacian(), tol=tol)


@pytest.mark.parametrize("kind", ["sym", "rw"])
def test_the_default_is_2_on_normalised_laplacians(kind):
    L, x = sg.Graph(awkward()).laplacian(kind), signal(67)
    assert_close(sg.chebyshev_basis(L, x, 3), reference.chebyshev_basis(dense(L), x, 3))


@pytest.mark.parametrize(
    "build",
    [lambda G: G.laplacian("combinatorial"), lambda G: G.laplacian().tocsr()],
    ids=["combinatorial", "plain matrix"],
)
def test_there_is_no_default_elsewhere(build):
    with pytest.raises(ValueError, match=r"lambda_max\(L\)"):
        sg.chebyshev_filter(build(sg.Graph(P3)), np.ones(3), [1, 1])


@pytest.mark.parametrize("top", [2, 0, -1, np.nan, np.inf])
def test_a_wrong_lambda_max_is_refused(top):
    L = sg.Graph(P3).laplacian("combinatorial")
    with pytest.raises(ValueError, match="lambda_max"):
        sg.chebyshev_filter(L, np.ones(3), np.ones(31), lambda_max=top)
    with pytest.raises(ValueError, match="lambda_max"):
        sg.chebyshev_basis(L, np.ones(3), 30, lambda_max=top)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("degree", [1, 4, 30])
def test_the_line_is_where_the_last_polynomial_passes_2(kind, degree):
    L, x = sg.Graph(awkward()).laplacian(kind), signal(67)

    def reaching(peak):
        return 2 * reference.lambda_max(dense(L)) / (1 + np.cosh(np.arccosh(peak) / degree))

    expected = reference.chebyshev_basis(dense(L), x, degree, lambda_max=reaching(1.9))
    assert_close(sg.chebyshev_basis(L, x, degree, lambda_max=reaching(1.9)), expected, ulps=1000)
    with pytest.raises(ValueError, match="lambda_max"):
        sg.chebyshev_basis(L, x, degree, lambda_max=reaching(2.1))


def test_an_eigenvalue_hidden_in_a_small_component_is_not_missed():
    L = sg.Graph(HIDDEN_EDGE).laplacian("combinatorial")
    with pytest.raises(ValueError, match="lambda_max"):
        sg.chebyshev_filter(L, np.ones(2002), np.ones(101), lambda_max=4.04)


@pytest.mark.parametrize("name", OPERATORS[3:])
@pytest.mark.parametrize("scale", [1e-12, 1])
def test_an_adjacency_is_not_taken_for_a_laplacian(name, scale):
    matrix = scale * operator(sg.Graph(awkward()), name).tocsr()
    with pytest.raises(ValueError, match="negative"):
        sg.chebyshev_filter(matrix, np.ones(67), [1, 1, 1], lambda_max=sg.lambda_max(matrix))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_in_a_laplacian_is_not_a_negative_eigenvalue(dtype):
    matrix, x = reference.laplacian(awkward()), signal(67, "float32")
    actual = sg.chebyshev_basis(sp.csr_array(matrix.astype(dtype)), x, 5, lambda_max=2)
    assert_close(actual, reference.chebyshev_basis(matrix, x, 5))


@pytest.mark.parametrize(
    "call",
    [
        lambda L: sg.lambda_max(L, 1e-6),
        lambda L: sg.chebyshev_basis(L, np.ones(3), 2, 2.0),
        lambda L: sg.chebyshev_filter(L, np.ones(3), [1], 2.0),
        lambda _: sg.Graph(P3, True),
    ],
)
def test_options_are_keyword_only(call):
    with pytest.raises(TypeError, match="positional"):
        call(sg.Graph(P3).laplacian())
