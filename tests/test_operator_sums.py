"""Sums and real multiples of operators are operators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_close, awkward, dense, directed, large, path, relative_error, signal
from scipy.linalg import expm

import specgcn as sg
from specgcn import reference

G, H = sg.Graph(awkward()), sg.Graph(path(67))
MASS, POTENTIAL = 1 + signal(67) ** 2, sp.diags_array(signal(67, seed=1) ** 2)
PARTS = {
    "L": G.laplacian("combinatorial"),
    "M": H.laplacian("combinatorial"),
    "sym": G.laplacian(),
    "units": H.laplacian(),
    "rw": G.laplacian("rw"),
    "walk": G.random_walk(),
    "signed": sg.Graph(-path(67) - sp.eye_array(67), signed=True).laplacian("combinatorial"),
    "magnetic": sg.Graph(directed(67), directed=True).magnetic_laplacian(),
    "mesh": sg.Operator(-dense(H.laplacian("combinatorial")), mass=MASS),
    "C": sg.Operator(-dense(H.laplacian("combinatorial"))),
    "V": POTENTIAL,
    "I": sp.eye_array(67),
}
# Each is semidefinite.
EXPRESSIONS = [
    *(f"2.5 * {name}" for name in ["L", "M", "sym", "units", "rw", "signed", "magnetic", "rw.T"]),
    *["L * 3", "sym / 4", "-(-sym)", "-C", "-3 * mesh", "0 * L", "np.float32(2) * L", "L - L"],
    *["2 * L + M", "3 * L - L", "sum([L, M, M])", "M + signed", "sym + units", "L + magnetic"],
    *["L + V", "V + L", "I - walk", "rw + 0.5 * rw", "rw + V", "V - mesh", "rw.T + I", "M - 2 * C"],
]


def evaluated(expression):
    """The operator, and the same expression on dense matrices."""
    matrices = {name: part.tocsr().toarray() for name, part in PARTS.items()}
    return (eval(expression, {"np": np} | parts) for parts in (PARTS, matrices))


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_combination_goes_into_every_spectral_call(expression):
    combined, matrix = evaluated(expression)
    M, X = pickle.loads(pickle.dumps(combined)), signal((67, 2))
    assert type(M) is sg.Operator
    assert_close(dense(M), matrix)
    assert_close(M.H @ X, matrix.conj().T @ X)
    assert_close(M @ X.astype(np.float32), matrix @ X)
    values = np.sort(np.linalg.eigvals(matrix).real)
    assert M.bounds[0] - 1e-12 <= values[0] <= values[-1] <= M.bounds[1] + 1e-12
    assert_allclose(sg.FourierBasis(M).eigenvalues, values, atol=1e-10)
    assert_allclose(sg.lambda_max(M), values[-1], rtol=2e-6, atol=1e-12)
    assert_allclose(sg.trace(M, np.cos), np.cos(values).sum())
    top, wavelets = sg.lambda_max(M) or 1, sg.Wavelets(M)
    for name, (actual, expected) in {
        "heat": (sg.heat(M, X, 0.7), expm(-0.7 * matrix) @ X),
        "long heat": (sg.heat(M, X, 1e5), expm(-1e5 * matrix) @ X),
        "filter": (sg.Filter(M, lambda value: np.exp(1j * value)) @ X, expm(1j * matrix) @ X),
        "chebyshev": (sg.chebyshev_filter(M, X, [1, 1], lambda_max=top), 2 / top * matrix @ X),
        "wavelets": (wavelets.inverse(wavelets(X)), X),
        "solve": (sg.solve(M, X, shift=0.3), np.linalg.solve(matrix + 0.3 * np.eye(67), X)),
        "singular": (matrix @ sg.solve(M, matrix @ X), matrix @ X),
        "denoise": (sg.denoise(M, X, 2), reference.denoise(matrix, X, 2)),
    }.items():
        assert abs(actual - expected).max() <= 3e-5 * max(abs(expected).max(), 1), name


@pytest.mark.parametrize("expression", ["3 * L", "-sym", "L - 2 * M", "-2 * magnetic"])
def test_the_energy_of_a_combination(expression):
    (M, matrix), x = evaluated(expression), signal(67)
    assert_allclose(sg.dirichlet_energy(M, x), (x @ matrix @ x).real)


def test_a_negative_multiple_is_no_laplacian():
    M, x = -PARTS["sym"], signal(67)
    assert M.bounds == (-2, 0)
    assert relative_error(sg.Filter(M, np.exp) @ x, sg.heat(PARTS["sym"], x, 1)) < 1e-5
    with pytest.raises(ValueError, match="pass -L"):
        sg.heat(M, x, 1)


def test_a_sum_of_laplacians_loses_no_light_edge():
    heavy, light = (sg.Graph.from_edges([i], [i + 1], nodes=3) for i in (0, 1))
    L = heavy.laplacian("combinatorial") + 1e-30 * light.laplacian("combinatorial")
    assert_allclose(sg.interpolate(L, [np.nan, np.nan, 7]), 7)


@pytest.mark.parametrize("name", ["cloud", "power_law"])
def test_a_sum_of_large_laplacians_acts_as_that_of_the_summed_weights(name):
    A, B = large(name, weighted=True), large("grid", weighted=True)
    total = 0.3 * sg.Graph(A).laplacian("combinatorial") + sg.Graph(B).laplacian("combinatorial")
    x = signal(A.shape[0]) + 20
    for call in sg.solve, lambda L, x: sg.heat(L, x, 1e15):
        assert relative_error(call(total, x), call(sg.Graph(0.3 * A + B), x)) < 2e-6


@pytest.mark.parametrize("factor", [1e-60, 3, 1e60])
def test_multiples_of_a_large_graph_in_float32(factor):
    L, x = sg.Graph(large("cloud")).laplacian(), signal((149 * 151, 2), "float32")
    assert relative_error(sg.heat(factor * L, x, 2 / factor), sg.heat(L, x, 2)) < 1e-5
    x = x.astype(float)
    assert relative_error(sg.solve(factor * L, x) * factor, sg.solve(L, x)) < 2e-6


def test_labels_travel_with_a_sum():
    L = sg.Graph.from_edges(["a", "b"], ["b", "c"]).laplacian("combinatorial")
    x = pd.Series({"c": 0, "a": 1, "b": 0})
    assert_allclose(sg.heat(0 * sp.eye_array(3) + L + L, x, 1), sg.heat(L, x, 2), atol=1e-5)
    with pytest.raises(ValueError, match="other labels"):
        L + sg.Graph.from_edges(["a", "b"], ["b", "d"]).laplacian()


@pytest.mark.parametrize("dtype", [np.uint8, bool])
@pytest.mark.parametrize("container", [np.array, sp.csr_array, pd.DataFrame])
def test_a_matrix_of_any_type_can_be_subtracted(container, dtype):
    A = path(3).toarray()
    assert_array_equal(dense(sg.Operator(np.eye(3)) - container(A.astype(dtype))), np.eye(3) - A)


def test_a_signal_with_three_axes():
    X = signal((67, 2, 3))
    assert_array_equal((2 * PARTS["L"]) @ X, 2 * (PARTS["L"] @ X))


@pytest.mark.parametrize(
    ("expression", "error", "message"),
    [
        ("L + np.eye(3)", ValueError, r"shapes \(67, 67\) and \(3, 3\)"),
        ("L + 1", TypeError, "unsupported operand"),
        ("np.nan * L", ValueError, "must be finite"),
        ("1e308 * units + 1e308 * units", ValueError, "more than float64 holds"),
        ("sg.lambda_max(rw + units)", ValueError, "symmetric or Hermitian"),
    ],
)
def test_refusals(expression, error, message):
    with pytest.raises(error, match=message):
        eval(expression, {"np": np, "sg": sg} | PARTS)
