"""Filters and banks keep their tolerance, at the lowest degree, for any kernel."""

import math
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.polynomial import Chebyshev
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    DTYPES,
    LAPLACIANS,
    assert_close,
    assert_same_bits,
    awkward,
    laplacian_and_exact,
    large,
    path,
    relative_error,
    signal,
)
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import erfc

import specgcn as sg
from specgcn import kernels, reference

each_laplacian = pytest.mark.parametrize("name", LAPLACIANS)
RING = sg.graphs.ring(64).laplacian()
KERNELS = {
    "heat": kernels.heat(5),
    "tikhonov": kernels.tikhonov(20),
    "lowpass": kernels.lowpass(0.7, 0.1),
    "highpass": kernels.highpass(1.2, 0.3),
    "bandpass": kernels.bandpass(0.4, 0.9, 0.2),
    "even": lambda x: np.cos(30 * (x - 1)),
    "odd": lambda x: np.sin(30 * (x - 1)),
    "narrow": lambda x: np.exp(-(((x - 0.613) / 1e-3) ** 2)),
    "hidden": lambda x: 1 + 1e-3 * np.exp(-(((x - 0.613) / 2e-3) ** 2)),
    "lacunary": lambda x: 1 + Chebyshev.basis(128, (0, 2))(x),
    "complex": lambda x: np.exp(-7j * x),
    "tiny": lambda x: 1e-200 * np.exp(-x),
    "float32": lambda x: np.exp(-x).astype(np.float32),
}


def true_error(coefficients, interval, kernel):
    grid = np.r_[interval, np.random.default_rng(0).uniform(*interval, 20_000), 0.613, 0.7]
    values = kernel(grid)
    return abs(Chebyshev(coefficients, interval)(grid) - values).max() / abs(values).max()


@pytest.mark.parametrize("tol", [1e-2, 1e-6])
@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_the_tolerance_is_kept_with_no_degree_to_spare(kernel, tol):
    f = sg.Filter(RING, kernel, tol=tol)
    assert true_error(f.coefficients, f.interval, kernel) <= f.error + 1e-13
    assert f.error <= tol
    assert len(f.coefficients) == f.degree + 1
    if f.degree:
        assert sg.Filter(RING, kernel, degree=f.degree - 1).error > tol


@pytest.mark.parametrize("kernel", [lambda x: abs(x - 0.7), np.sqrt], ids=["kink", "root"])
def test_a_continuous_kernel_that_is_not_smooth(kernel):
    f = sg.Filter(RING, kernel, tol=1e-3)
    assert true_error(f.coefficients, f.interval, kernel) <= 1e-3


def test_the_finest_tolerance():
    f = sg.Filter(RING, kernels.heat(3), tol=1e-14)
    assert true_error(f.coefficients, f.interval, kernels.heat(3)) <= 1e-14


@each_laplacian
@pytest.mark.parametrize("kernel", ["heat", "lowpass", "complex"])
def test_against_the_exact_spectrum(name, kernel):
    L, exact = laplacian_and_exact(name)
    X = signal((L.shape[0], 2, 3))
    actual = sg.Filter(L, KERNELS[kernel], tol=1e-9) @ X
    assert relative_error(actual, exact(X, KERNELS[kernel]), X) < 2e-9


@each_laplacian
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_signal_sets_the_precision(name, dtype):
    L, exact = laplacian_and_exact(name)
    X = signal(L.shape[0], dtype)
    for kernel in ("heat", "complex"):
        actual = sg.Filter(L, KERNELS[kernel]) @ X
        is_complex = kernel == "complex" or name.startswith("magnetic")
        assert actual.dtype == np.result_type(dtype, 1j if is_complex else 1.0)
        assert relative_error(actual, exact(X, KERNELS[kernel]), X) < 2e-5


def test_a_ring_filters_like_the_dft():
    x, kernel = signal(64), KERNELS["bandpass"]
    expected = np.fft.ifft(kernel(1 - np.cos(2 * np.pi * np.arange(64) / 64)) * np.fft.fft(x))
    assert relative_error(sg.Filter(RING, kernel) @ x, expected.real, x) < 1e-6


def test_the_standard_kernels_are_the_stated_formulas():
    x = np.linspace(0, 2, 41)
    low = lambda cutoff: erfc(4 * (x - cutoff) / 0.3) / 2  # noqa: E731
    assert_allclose(kernels.lowpass(0.5, 0.3)(x), low(0.5))
    assert_allclose(kernels.highpass(0.5, 0.3)(x), 1 - low(0.5), atol=1e-15)
    assert_allclose(kernels.bandpass(0.5, 1.2, 0.3)(x), low(1.2) - low(0.5), atol=1e-15)
    assert repr(kernels.bandpass(0.5, 1.2, 0.3)) == "bandpass(0.5, 1.2, 0.3)"


def test_polynomials_constants_and_functions_of_one_number():
    assert sg.Filter(RING, lambda x: x**3 - x).degree == 3
    assert_allclose(sg.Filter(RING, lambda x: 2.5).coefficients, [2.5])
    assert_array_equal(sg.Filter(RING, lambda x: 0 * x) @ np.ones(64), 0)
    expected = sg.Filter(RING, np.exp).coefficients
    assert_allclose(sg.Filter(RING, math.exp).coefficients, expected, atol=1e-14)
    branching = sg.Filter(RING, lambda x: math.sin(x) / x if x > 0 else 1)
    assert true_error(branching.coefficients, (0, 2), lambda x: np.sinc(x / np.pi)) < 1e-6


@pytest.mark.parametrize(
    "kernel",
    [lambda x: x < 0.5, kernels.lowpass(1, 0), kernels.bandpass(0.6, 0.6 + 1e-8, 1e-9)],
    ids=["step", "no width", "between the samples"],
)
def test_a_jump_is_refused_with_the_two_ways_out(kernel):
    with pytest.raises(ValueError, match=r"transition width.*degree.*jackson"):
        sg.Filter(RING, kernel)


def test_jackson_damping_stops_the_ringing():
    grid = np.linspace(0, 2, 2001)
    plain, damped = (
        Chebyshev(sg.Filter(RING, lambda x: x < 1, degree=50, damping=how).coefficients, (0, 2))(
            grid
        )
        for how in (None, "jackson")
    )
    assert plain.max() > 1.05
    assert -1e-12 < damped.min() < 1e-3
    assert 1 - 1e-3 < damped.max() < 1 + 1e-12


@pytest.mark.parametrize("kind", ["sym", "combinatorial", "rw"])
def test_the_coefficients_reproduce_the_filter(kind):
    L = sg.Graph(large("power_law", True)).laplacian(kind)
    X = signal(L.shape[0])
    f = sg.Filter(L, kernels.heat(0.3))
    assert f.interval[0] == 0
    assert_same_bits(sg.chebyshev_filter(L, X, f.coefficients, lambda_max=f.interval[1]), f @ X)


def test_another_matrix_gets_a_tight_interval():
    A = awkward()
    low, high = np.linalg.eigvalsh(A.toarray())[[0, -1]]
    f, x = sg.Filter(A, np.exp), signal(A.shape[0])
    assert 0 <= low - f.interval[0] < 2e-3 * (high - low)
    assert 0 <= f.interval[1] - high < 2e-3 * (high - low)
    assert relative_error(f @ x, reference.spectral_filter(A, x, np.exp), np.exp(high) * x) < 2e-6


def test_a_sharp_filter_next_to_a_lone_high_eigenvalue():
    A = sp.block_diag([path(2000), [[0, 2.03], [2.03, 0]]])
    x = np.r_[np.zeros(2000), 1, 0]
    y = sg.Filter(sg.Graph(A).laplacian("combinatorial"), kernels.lowpass(1, 0.02)) @ x
    assert_allclose(y[-2:], 0.5, atol=1e-6)


@pytest.mark.parametrize("kind", ["sym", "combinatorial", "rw"])
@pytest.mark.parametrize("n", [0, 1, 4])
def test_without_edges_a_filter_is_its_value_at_zero(kind, n):
    L, x = sg.Graph(np.zeros((n, n))).laplacian(kind), np.arange(1.0, n + 1)
    assert_allclose(sg.Filter(L, lambda value: 3 + value) @ x, 3 * x)
    assert_allclose(sg.heat(L, x, 5), x)
    assert_allclose(sg.denoise(L, x, 5), x)
    assert_allclose(sg.Wavelets(L).inverse(sg.Wavelets(L).transform(x)), x)


def test_a_low_pass_leaves_a_lone_node_alone():
    L = sg.Graph([[0, 1, 0], [1, 0, 0], [0, 0, 0]]).laplacian()
    assert_allclose(sg.Filter(L, kernels.lowpass(1, 0.5)) @ [2, 0, 7], [1, 1, 7], atol=1e-5)


@each_laplacian
def test_a_filter_is_a_linear_operator(name):
    f = sg.Filter(laplacian_and_exact(name)[0], KERNELS["complex"])
    identity = np.eye(f.shape[0])
    matrix = f @ identity
    assert isinstance(f, LinearOperator)
    assert_close(f.T @ identity, matrix.T, ulps=1e4)
    assert_close(f.H @ identity, matrix.conj().T, ulps=1e4)
    assert_close((2 * f + f @ f) @ identity, 2 * matrix + matrix @ matrix, ulps=1e4)


def test_scipy_solves_with_a_filter():
    f, x = sg.Filter(RING, kernels.tikhonov(2)), signal(64)
    assert_allclose(cg(f, f @ x, rtol=1e-10)[0], x, atol=1e-7)


@each_laplacian
def test_a_bank_and_its_adjoint(name):
    L, exact = laplacian_and_exact(name)
    listed = [KERNELS[key] for key in ("heat", "tikhonov", "lowpass", "complex", "tiny", "odd")]
    bank, X = sg.FilterBank(L, listed, tol=1e-9), signal((L.shape[0], 6))
    Y = bank(X)
    assert Y.shape == (6, L.shape[0], 6)
    for y, kernel, scale in zip(Y, listed, [1, 1, 1, 1, 1e-200, 1], strict=True):
        assert relative_error(y / scale, exact(X, kernel) / scale, X) < 2e-9
    C = signal(Y.shape, "complex128", seed=5)
    assert_allclose(np.vdot(bank.adjoint(C), X), np.vdot(C, Y), rtol=1e-10)


def test_a_filter_of_a_closure_pickles():
    x = signal(64)
    f, bank = sg.Filter(RING, lambda value: np.cos(value)), sg.FilterBank(RING, KERNELS.values())
    assert_same_bits(pickle.loads(pickle.dumps(f)) @ x, f @ x)
    assert_same_bits(pickle.loads(pickle.dumps(bank))(x), bank(x))
    assert_array_equal(pickle.loads(pickle.dumps(KERNELS["bandpass"]))(x), KERNELS["bandpass"](x))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: sg.Filter(RING, [1, 2]), TypeError, "function of the eigenvalue"),
        (lambda: sg.Filter(RING, lambda x: 1 / x), ValueError, "inf at the eigenvalue 0"),
        (lambda: sg.Filter(RING, lambda x: [x, x]), ValueError, "FilterBank"),
        (lambda: sg.Filter(RING, np.exp, tol=0), ValueError, "tol"),
        (lambda: sg.Filter(RING, np.exp, degree=100_001), ValueError, "limit"),
        (lambda: sg.Filter(RING, np.exp, damping="jackson"), ValueError, "needs a degree"),
        (lambda: sg.Filter(RING, np.exp, degree=3, damping="x"), ValueError, "damping"),
        (lambda: sg.Filter([[0, 1], [0, 0]], np.exp), ValueError, "Hermitian"),
        (lambda: sg.Filter(RING, np.exp) @ np.full(64, np.nan), ValueError, r"X\[0\] is nan"),
        (lambda: sg.FilterBank(RING, []), ValueError, "at least one"),
        (lambda: sg.FilterBank(RING, np.exp), TypeError, "use Filter"),
        (lambda: sg.FilterBank(RING, [np.exp]).adjoint(np.ones(64)), ValueError, r"\(1, 64, "),
        (lambda: kernels.heat(-1), ValueError, "t must"),
        (lambda: kernels.lowpass(1, -1), ValueError, "width"),
        (lambda: kernels.bandpass(1, 1, 0.1), ValueError, "below high"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("seed", range(4))
def test_a_root_of_a_laplacian_that_is_passed_as_a_matrix(seed):
    L, x = sg.graphs.knn(signal((100, 2), seed=seed), 6).laplacian().tocsr(), signal(100)
    assert_allclose(
        sg.Filter(L, np.sqrt, tol=1e-3) @ x, sg.FourierBasis(L).filter(x, np.sqrt), atol=0.01
    )
