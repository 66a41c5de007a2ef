"""``Operator(K, mass=m)``, on a mesh with negative cotangent weights."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from networks import bumpy_mesh, cotangent
from numpy.testing import assert_allclose, assert_array_equal
from samples import awkward, dense, directed, relative_error, signal
from scipy.linalg import expm
from scipy.sparse.linalg import eigsh

import specgcn as sg
from specgcn import reference

K, MASS = bumpy_mesh()
L, X = sg.Operator(K, mass=MASS), signal((700, 3))


def test_the_entries_and_a_pickle():
    assert sp.triu(K, 1).max() > 0
    assert_allclose(dense(L), K.toarray() / MASS[:, None])
    assert_allclose(dense(L.T), dense(L).T)
    for same in (
        pickle.loads(pickle.dumps(L)),
        sg.Operator(L),
        sg.Operator(K, mass=sp.diags(MASS)),
    ):
        assert_array_equal(same @ X, L @ X)
        assert_array_equal(sg.solve(same, X), sg.solve(L, X))


def test_filters():
    top = reference.fourier_basis(K, mass=MASS)[0][-1]
    assert sg.lambda_max(L) == pytest.approx(top, rel=2e-6)
    kernel = sg.kernels.lowpass(top / 50, top / 50)
    expected = reference.spectral_filter(K, X, kernel, mass=MASS)
    assert relative_error(sg.Filter(L, kernel) @ X, expected, X) < 1e-6
    W = sg.Wavelets(L)
    assert relative_error(W.inverse(W.transform(X)), X) < 3e-6


@pytest.mark.parametrize("t", [1e-7, 1e-3, 1, 1e9])
def test_heat_keeps_tol_and_the_total(t):
    warm = sg.heat(L, X, t)
    assert relative_error(warm, reference.heat(K, X, t, mass=MASS), X) < 1e-6
    assert_allclose(MASS @ warm, MASS @ X, atol=1e-11)


def test_solvers():
    for shift in (0, 10):
        expected = reference.solve(K, X, shift=shift, mass=MASS)
        assert_allclose(sg.solve(L, X, shift=shift), expected, atol=1e-6 * abs(expected).max())
    y = np.where(signal(X.shape, seed=1) > 1, X, np.nan)
    assert_allclose(sg.interpolate(L, y + 1e4) - 1e4, reference.interpolate(K, y), atol=5e-6)
    assert_allclose(sg.denoise(L, y, 0.01), reference.denoise(dense(L), y, 0.01), atol=5e-6)


OPERATORS = {
    "mesh": lambda: (L, MASS),
    "transposed": lambda: (L.T, 1 / MASS),
    "rw": lambda: (
        (G := sg.Graph(awkward(True, 500))).laplacian("rw"),
        np.where(G.degrees, G.degrees, 1),
    ),
    "complex": lambda: (
        sg.Operator(reference.magnetic_laplacian(directed()), mass=MASS[:40]).T,
        1 / MASS[:40],
    ),
}


@pytest.mark.parametrize("build", OPERATORS.values(), ids=OPERATORS)
@pytest.mark.parametrize("k", [None, 12])
def test_the_basis_is_orthonormal_in_the_mass(build, k):
    M, mass = build()
    basis = sg.FourierBasis(M, k)
    U, values = basis.eigenvectors, np.sort(np.linalg.eigvals(dense(M)).real)
    assert_allclose(basis.eigenvalues, values[:k], atol=1e-11 * values[-1])
    assert_allclose(U.conj().T * mass @ U, np.eye(U.shape[1]), atol=1e-10)
    assert_allclose(M @ U, U * basis.eigenvalues, atol=1e-9 * values[-1] * abs(U).max())
    x = U @ signal((U.shape[1], 2))
    restored = pickle.loads(pickle.dumps(basis))
    assert_allclose(restored.inverse(restored.transform(x)), x, atol=1e-9 * abs(x).max())
    t = 3 / values[-1]
    assert relative_error(basis.filter(x, sg.kernels.heat(t)), expm(-t * dense(M)) @ x) < 1e-8
    assert basis.transform(x.real.astype("f")).real.dtype == "f"


def test_rw_is_the_case_of_the_degrees_and_labels_travel():
    G = sg.Graph.from_edges(list("abc"), list("bcd"), [1, 2, 3])
    degrees, x = pd.Series(G.degrees, G.nodes)[::-1], pd.Series([1, 5, 2, 0], list("badc"))
    M = sg.Operator(G.laplacian("combinatorial"), mass=degrees)
    pd.testing.assert_series_equal(sg.solve(M, x), sg.solve(G.laplacian("rw"), x))


def test_the_bunny(data):
    mesh = np.load(data / "meshes/bunny.npz")
    stiffness, mass = cotangent(mesh["vertices"].astype(float), mesh["faces"])
    with pytest.raises(ValueError, match="in no face"):
        sg.Operator(stiffness, mass=mass)
    stiffness, mass = stiffness[mass > 0][:, mass > 0], mass[mass > 0]
    expected = np.sort(
        eigsh(stiffness, 10, sp.diags_array(mass), sigma=-1, v0=np.cos(np.arange(len(mass))))[0]
    )
    found = sg.FourierBasis(sg.Operator(stiffness, mass=mass), 10).eigenvalues
    assert_allclose(found, expected, rtol=1e-8, atol=1e-6)


@pytest.mark.parametrize(
    ("matrix", "mass", "message"),
    [
        (np.eye(2), [1, 0], "node 1 is 0.0"),
        (np.eye(2), [-1, 1], "node 0 is -1.0"),
        (np.eye(2), [1, np.nan], "node 1 is nan"),
        (np.eye(2), [1, 2, 3], "each of the 2 rows"),
        (np.eye(2), sp.csr_array(np.ones((2, 2))), "lump"),
        (np.tri(2), [1, 1], "symmetric"),
        (np.ones((2, 3)), [1, 1], "square"),
    ],
)
def test_refusals(matrix, mass, message):
    with pytest.raises(ValueError, match=message):
        sg.Operator(matrix, mass=mass)


@pytest.mark.parametrize("has_mass", [False, True])
def test_short_heat_on_a_laplacian_matrix_needs_no_search_for_eigenvalues(has_mass, monkeypatch):
    K, m = sg.graphs.grid(9, 8).laplacian("combinatorial").tocsr(), np.linspace(1, 2, 72)
    monkeypatch.delattr(sg._core, "extreme_eigenvalue")
    L, x = sg.Operator(K, mass=m if has_mass else None), np.sin(np.arange(72))
    expected = sg.reference.heat(K.toarray(), x, 2, mass=m if has_mass else 1)
    assert abs(sg.heat(L, x, 2) - expected).max() < 1e-6
