"""The heat equation and the wavelets that are built on it."""

import pickle

import numpy as np
import pygsp
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import (
    DTYPES,
    LAPLACIANS,
    LARGE,
    assert_same_bits,
    awkward,
    laplacian_and_exact,
    large,
    relative_error,
    signal,
)
from scipy.linalg import expm

import specgcn as sg

each_laplacian = pytest.mark.parametrize("name", LAPLACIANS)
PATH = sg.graphs.path(5)


@each_laplacian
@pytest.mark.parametrize("span", [0, 1, 1000, 100_000])
def test_heat_agrees_with_expm(name, span):
    L = laplacian_and_exact(name)[0]
    t, X = span / sg.lambda_max(L), signal((L.shape[0], 3))
    assert relative_error(sg.heat(L, X, t), expm(-t * L.tocsr().toarray()) @ X, X) < 1e-6


def test_the_total_heat_is_kept():
    L, x = laplacian_and_exact("combinatorial")[0], signal(67) ** 2
    assert_allclose(sg.heat(L, x, [0.1, 3, 50], tol=1e-3).sum(axis=1), x.sum(), rtol=1e-11)


def test_a_sequence_of_times_adds_an_axis():
    L, exact = laplacian_and_exact("sym")
    X, times = signal((67, 2), "float32"), np.array([4, 0, 0.5])
    Y = sg.heat(L, X, times)
    assert Y.dtype == np.float32
    assert_allclose(Y, [exact(X, sg.kernels.heat(t)) for t in times], atol=1e-5)
    assert sg.heat(L, X, [1]).shape == (1, 67, 2)
    assert sg.heat(L, X, []).shape == (0, 67, 2)


def test_a_laplacian_rounded_to_float32_is_no_negative_matrix():
    L, exact = laplacian_and_exact("scipy")
    x = signal(67)
    assert_allclose(sg.heat(L.astype("f"), x, 10), exact(x, sg.kernels.heat(10)), atol=1e-5)


@pytest.mark.parametrize(("kind", "theirs"), [("sym", "normalized"), ("combinatorial",) * 2])
def test_agreement_with_pygsp(kind, theirs):
    A = sg.graphs.knn(signal((80, 2)), 5).adjacency().tocsr()
    graph, L, x = (
        pygsp.graphs.Graph(sp.csr_matrix(A), lap_type=theirs),
        sg.Graph(A).laplacian(kind),
        signal(80),
    )
    graph.compute_fourier_basis()
    assert_allclose(sg.FourierBasis(L).eigenvalues, graph.e, atol=1e-12)
    assert_allclose(sg.dirichlet_energy(L, x), graph.dirichlet_energy(x))
    expected = pygsp.filters.Heat(graph, 7).filter(x, method="exact")
    assert_allclose(sg.heat(L, x, 7 / graph.lmax), expected, atol=3e-6)
    hat = pygsp.filters.MexicanHat(graph, 3)
    bank = sg.FilterBank(L, [lambda values, j=j: hat.evaluate(values)[j] for j in range(3)])
    assert_allclose(bank(x), hat.filter(x, method="exact").T, atol=3e-6)


@each_laplacian
def test_the_wavelets_are_the_stated_kernels(name):
    L, exact = laplacian_and_exact(name)
    W, x = sg.Wavelets(L), signal(L.shape[0])
    assert_allclose(np.diff(np.log(W.scales)), -np.log(40) / 3)
    bands = [exact(x, lambda v, t=t: t * v * np.exp(1 - t * v)) for t in W.scales]
    assert_allclose(W.transform(x), [exact(x, sg.kernels.heat(W.scales[0])), *bands], atol=1e-5)


@each_laplacian
@pytest.mark.parametrize("n_scales", [1, 2, 4, 12])
@pytest.mark.parametrize("dtype", DTYPES)
def test_wavelets_there_and_back(name, n_scales, dtype):
    L = laplacian_and_exact(name)[0]
    W, X = sg.Wavelets(L, n_scales), signal((L.shape[0], n_scales + 1), dtype)
    back = W.inverse(W.transform(X))
    assert back.real.dtype == X.real.dtype
    assert relative_error(back, X) < 1e-5


@pytest.mark.parametrize("name", ["sym", "combinatorial", "magnetic"])
def test_the_inverse_is_the_least_squares_one(name):
    L = laplacian_and_exact(name)[0]
    W, n = sg.Wavelets(L), L.shape[0]
    frame, C = W.transform(np.eye(n)).reshape(-1, n), signal((5, n))
    assert relative_error(W.inverse(C), np.linalg.lstsq(frame, C.ravel())[0]) < 1e-5
    assert relative_error(W.adjoint(C), frame.conj().T @ C.ravel()) < 1e-12
    assert_same_bits(pickle.loads(pickle.dumps(W)).inverse(C), W.inverse(C))


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("width", [1, 20])
def test_the_inverse_on_many_threads_and_a_plan(name, width):
    X, results = signal((large(name).shape[0], width), "float32"), []
    for threads in (1, 3):
        sg.set_num_threads(threads)
        W = sg.Wavelets(sg.Graph(large(name)).laplacian())
        results.append(W.inverse(W.transform(X)))
    assert_same_bits(*results)
    assert relative_error(results[0], X) < 1e-5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.heat(PATH.laplacian(), np.ones(5), -1), "t must be at least 0"),
        (lambda: sg.heat(PATH.laplacian(), np.ones(5), [[1]]), "sequence"),
        (lambda: sg.heat(PATH.adjacency(), np.ones(5), 1), "negative eigenvalue"),
        (lambda: sg.Wavelets(awkward()), "negative eigenvalue"),
        (lambda: sg.Wavelets(PATH.laplacian(), 0), "n_scales"),
        (lambda: sg.Wavelets(PATH.laplacian(), 2).inverse(np.ones((5, 3))), r"\(3, 5, "),
        (lambda: sg.Wavelets(PATH.laplacian()).inverse(np.full((5, 5), np.inf)), r"C\[0, 0\]"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
