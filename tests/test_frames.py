"""Responses, frame bounds, inverses, tight frames and wavelets' scales."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial.chebyshev import chebval
from numpy.testing import assert_allclose, assert_array_equal
from samples import KINDS, awkward, dense, directed, path, relative_error, signal

import specgcn as sg
from specgcn import kernels, reference

G = sg.Graph(awkward())
KERNELS = [kernels.heat(1), lambda value: 0.2 * value * np.exp(1j * value), np.cos]


@pytest.mark.parametrize("degree", [0, 1, 2, 7, 8])
def test_a_response_is_the_polynomial(degree):
    bank = sg.FilterBank(G.laplacian(), KERNELS, degree=degree)
    eigenvalues = np.linspace(0, 2, 600).reshape(2, 300)
    assert_allclose(bank.response(eigenvalues), chebval(eigenvalues - 1, bank.coefficients.T))


def test_a_response_is_what_the_filter_does():
    f, basis, x = sg.Filter(G, kernels.lowpass(2, 1)), sg.FourierBasis(G), signal(67)
    assert_allclose(basis.filter(x, f.response), f @ x, atol=1e-11)
    assert_allclose(f.response([0, 2, 4]), [1, 0.5, 0], atol=1e-6)
    assert np.shape(f.response(2)) == ()
    for outside in -1, 1000, np.nan:
        with pytest.raises(ValueError, match=f"eigenvalue {outside} is outside"):
            f.response([0, outside])


@pytest.mark.parametrize("kind", [*KINDS, "magnetic"])
def test_any_bank_has_bounds_and_a_least_squares_inverse(kind):
    if kind == "magnetic":
        L = sg.Graph(directed(67), directed=True).magnetic_laplacian()
    else:
        L = G.laplacian(kind)
    mass = np.where(G.degrees, G.degrees, 1) if kind == "rw" else np.ones(67)
    bank, X, C = sg.FilterBank(L, KERNELS), signal((67, 2)), signal((3, 67, 2), seed=1)
    assert np.linalg.norm(bank.inverse(bank(X)) - X) <= 1e-6 * np.linalg.norm(X)
    expected = reference.inverse(mass[:, None] * dense(L), C, KERNELS, mass=mass)
    assert relative_error(pickle.loads(pickle.dumps(bank)).inverse(C), expected) < 1e-4
    expected = reference.frame_bounds(KERNELS, np.linspace(0, sg.lambda_max(L), 100_000))
    assert_allclose(bank.frame_bounds, expected, rtol=5e-3)


def test_the_bounds_are_found_between_the_samples():
    dip = [lambda value: value - 2**-0.5, lambda value: 1e-3]
    assert_allclose(sg.FilterBank(sg.graphs.ring(4), dip).frame_bounds[0], 1e-6, rtol=1e-6)


def test_a_bank_need_only_cover_the_spectrum():
    ring = sg.graphs.ring(3)  # Its eigenvalues end at 3, and its proven bounds at 4.
    bank, x = sg.FilterBank(ring, [kernels.heat(2.8)]), signal(3)
    assert bank.interval[1] > 3.9
    assert_allclose(bank.frame_bounds, [np.exp(-2.8 * 3) ** 2, 1], rtol=0.03)
    assert_allclose(bank.inverse(bank(x)), x, atol=2e-6)


@pytest.mark.parametrize("tol", [1e-3, 1e-6, 1e-9])
def test_a_weak_bank_is_inverted_within_tol(tol):
    bank, x = sg.FilterBank(sg.graphs.path(200), [kernels.heat(1)], tol=tol), signal(200)
    assert np.linalg.norm(bank.inverse(bank(x)) - x) <= tol * np.linalg.norm(x)


@pytest.mark.parametrize(
    ("bank", "gap"),
    [
        ([kernels.lowpass(0.5, 0.2), kernels.highpass(1.5, 0.2)], r"[01]\."),
        ([lambda value: value - 0.7], "0.7"),
        ([lambda value: 0], ""),
    ],
)
def test_a_bank_with_a_gap_has_no_inverse(bank, gap):
    bank = sg.FilterBank(G.laplacian(), bank)
    assert bank.frame_bounds[0] < 1e-10
    with pytest.raises(ValueError, match=f"no inverse.*eigenvalues near {gap}"):
        bank.inverse(bank(signal(67)))


def test_a_table_comes_back_from_any_bank():
    bank = sg.FilterBank(sg.Graph.from_edges(["a", "b"], ["b", "c"]), [np.cos, np.sin])
    x = pd.Series({"c": 3.0, "a": 1.0, "b": 2.0})
    pd.testing.assert_series_equal(bank.inverse(bank(x)), x, atol=1e-5)


@pytest.mark.parametrize("n", [1, 2, 3, 8, 256])
def test_the_squares_of_a_tight_frame_sum_to_one(n):
    frame = pickle.loads(pickle.dumps(kernels.tight_frame(n, 7)))
    assert_allclose(reference.frame_bounds(frame, np.linspace(-1, 15, 5000)), 1, rtol=1e-14)
    assert_allclose([g(np.linspace(0, 7, n)) for g in frame], np.eye(n), atol=0.004)


def test_the_adjoint_undoes_a_tight_frame():
    bank, X = sg.FilterBank(G, kernels.tight_frame(6, sg.lambda_max(G))), signal((67, 2))
    assert_allclose(bank.frame_bounds, 1, rtol=1e-5)
    assert_allclose(bank.adjoint(bank(X)), X, atol=1e-5)


def test_chosen_scales():
    scales, L, x = [1, 10, 0.1], reference.laplacian(path(50), "combinatorial"), signal(50)
    W = sg.Wavelets(sg.graphs.path(50), scales=scales)
    assert_array_equal(W.scales, scales)
    bands = [lambda value, t=t: t * value * np.exp(1 - t * value) for t in scales]
    expected = [reference.heat(L, x, 10), *(reference.spectral_filter(L, x, g) for g in bands)]
    assert_allclose(W(x), expected, atol=1e-5)
    assert_allclose(W.inverse(W(x)), x, atol=1e-5)


def test_more_scales_reach_coarser_bands():
    banks = [sg.Wavelets(G.laplacian(), n) for n in (4, 8, 16)]
    assert_allclose([W.scales[[0, -1]] for W in banks], [[20, 0.5], [80, 0.5], [320, 0.5]])
    assert_allclose(banks[-1].inverse(banks[-1](signal(67))), signal(67), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sg.Wavelets(G, 3, scales=[1]), TypeError, "not both"),
        (lambda: sg.Wavelets(G, [1, 10]), TypeError, "pass scales="),
        (lambda: sg.Wavelets(G, scales=[]), ValueError, "at least 1"),
        (lambda: sg.Wavelets(G, scales=[1, 0]), ValueError, "positive"),
        (lambda: sg.Wavelets(G, scales=[np.nan]), ValueError, "finite"),
        (lambda: kernels.tight_frame(0, 2), ValueError, "at least 1"),
        (lambda: kernels.tight_frame(3, 0), ValueError, "positive"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
