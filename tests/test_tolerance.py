"""`tol` is what the user gets: whatever Lanczos finds, in float32, and on the rw Laplacian."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.polynomial import Chebyshev
from numpy.testing import assert_allclose
from samples import (
    K2,
    assert_same_bits,
    awkward,
    dense,
    directed,
    path,
    relative_error,
    signal,
    star,
)
from scipy.linalg import expm
from scipy.sparse.linalg import expm_multiply

import specgcn as sg
from specgcn import kernels
from specgcn.operator import Backend


def ring_with_a_heavy_edge():
    """Its largest eigenvalue, 16/3, has a vector that Lanczos's start all but misses."""
    A = sg.graphs.ring(20_000).adjacency().tocsr()
    A[17_583, 17_584] = A[17_584, 17_583] = 2
    return sg.Graph(A).laplacian("combinatorial")


@pytest.fixture(params=["lanczos as it is", "lanczos misses"])
def lanczos(request, monkeypatch):
    """The second stands for the rare start that no number of steps can mend."""
    if request.param == "lanczos misses":
        monkeypatch.setattr(Backend, "lanczos", lambda _, __, query: 0 if query.smallest else 4.2)


@pytest.mark.usefixtures("lanczos")
def test_filters_on_a_graph_rest_on_no_estimate():
    L, x = ring_with_a_heavy_edge(), signal(20_000)
    for t in (3, 30, 1000):
        expected = expm_multiply(-t * L.tocsr(), x)
        assert_allclose(sg.heat(L, x, t), expected, atol=5e-6)
        assert_allclose(sg.Filter(L, kernels.heat(t)) @ x, expected, atol=5e-6)
    W = sg.Wavelets(L)
    assert_allclose(W.inverse(W.transform(x)), x, atol=2e-5)
    grid, density = sg.spectral_density(L)
    assert np.trapezoid(grid * density, grid) == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize("tol", [0.1, 1e-3, 1e-6])
def test_lambda_max_finds_a_nearly_hidden_eigenvalue(tol):
    assert 0 <= sg.lambda_max(ring_with_a_heavy_edge(), tol=tol) / (16 / 3) - 1 + 1e-12 <= tol


def test_a_filter_sees_a_nearly_hidden_eigenvalue():
    x = np.eye(1, 20_000, 17_583)[0]
    top = sg.Filter(ring_with_a_heavy_edge(), kernels.highpass(5, 0.2)) @ x
    assert top[17_583] == pytest.approx(4 / 9, abs=1e-5)


def test_growth_on_an_estimated_interval_is_refused(monkeypatch):
    monkeypatch.setattr(Backend, "lanczos", lambda _, __, query: 1 if query.smallest else 5.2)
    M, x = ring_with_a_heavy_edge().tocsr() + sp.eye_array(20_000), signal((20_000, 3))
    bank = sg.FilterBank(M, [kernels.heat(30)])
    for call in (lambda: sg.heat(M, x, 30), lambda: bank(x), lambda: bank.adjoint([x])):
        with pytest.raises(ValueError, match="eigenvalue outside"):
            call()


def test_a_kernel_that_grows_keeps_tol_relative_to_the_spectrum():
    G, x = sg.Graph(1 - np.eye(12)), signal(12)
    assert relative_error(sg.Filter(G, np.exp) @ x, expm(12 * np.eye(12) - 1) @ x) < 1e-5


SINGLE = {
    "heat": lambda L, x: sg.heat(L, x, 300 / sg.lambda_max(L)),
    "long heat": lambda L, x: sg.heat(L, x, np.array([1, 1e5]) / sg.lambda_max(L)),
    "brief heat": lambda L, x: sg.heat(L, x, 18 / sg.lambda_max(L)),
    "tikhonov": lambda L, x: sg.Filter(L, kernels.tikhonov(1e4 / sg.lambda_max(L))) @ x,
    "wavelets": lambda L, x: (W := sg.Wavelets(L)).inverse(W.transform(x)),
    "stack": lambda L, x: sg.nn.Polynomials.chebyshev(L, 301, lambda_max=L.bounds[1]).expand(x),
    "learned filter": lambda L, x: sg.nn.layers.learned_filter(
        x, np.eye(302)[-1], stack=sg.nn.Polynomials.chebyshev(L, 301, lambda_max=L.bounds[1])
    )[0],
    "coefficients": lambda L, x: sg.chebyshev_filter(
        L, x, Chebyshev.basis(301).coef, lambda_max=L.bounds[1]
    ),
}


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("kind", ["combinatorial", "sym", "rw"])
@pytest.mark.parametrize(
    "A", [star(300), 0.1 - np.eye(128) / 10, path(300)], ids=["star", "dense", "path"]
)
def test_float32_adds_at_most_1e_5(A, kind, name):
    L, n = sg.Graph(A).laplacian(kind), A.shape[0]
    x = np.column_stack([np.full(n, 20), 20 + signal(n)]).astype(np.float32)
    single, double = SINGLE[name](L, x), SINGLE[name](L, x.astype(float))
    assert single.dtype == np.float32
    assert abs(single - double).max() <= 1e-5 * max(20, abs(double).max())


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize("shape", [(50,), (50, 70), (50, 2, 33)], ids=str)
def test_float64_work_on_a_signal_of_any_shape(name, shape):
    L, x = sg.Graph(path(50)).laplacian(), signal(shape, "float32")
    assert_allclose(SINGLE[name](L, x), SINGLE[name](L, x.astype(float)), atol=2e-5)


def test_a_wide_signal_is_not_copied_whole_for_float64():
    L, x = sg.graphs.path(2000).laplacian(), signal((2000, 1024), "float32")
    tracemalloc.start()
    sg.heat(L, x, 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * x.nbytes


def test_low_degrees_stay_in_float32():
    L, x = sg.Graph(star(300)).laplacian(), signal(301, "float32")
    for f in (sg.Filter(L, kernels.heat(10)), sg.Filter(L, kernels.lowpass(1, 0.5), degree=20)):
        assert_same_bits(f @ x, sg.chebyshev_filter(L, x, f.coefficients))
        assert not np.array_equal(f @ x, (f @ x.astype(float)).astype("f"))


def test_a_constant_stays_on_enron_in_float32(data):
    L = sg.Graph(sp.load_npz(data / "graphs/email_enron.npz")).laplacian("combinatorial")
    assert_allclose(sg.heat(L, np.full(L.shape[0], 20, "f"), 100), 20, rtol=1e-5)


def rising_path(base, n=100):
    return sg.Graph.from_edges(range(n - 1), range(1, n), base ** np.arange(n - 1.0))


@pytest.mark.parametrize("base", [1.1, 1.3, 2])
@pytest.mark.parametrize("t", [1, 10, 100, 1000])
@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("transposed", [False, True])
def test_heat_on_rw_keeps_tol_in_the_plain_norm_or_refuses(base, t, dtype, transposed):
    L, x = rising_path(base).laplacian("rw"), np.random.default_rng(0).random(100).astype(dtype)
    L = L.T if transposed else L
    if base == 2 and t == 100:
        with pytest.raises(ValueError, match="degrees span"):
            sg.heat(L, x, t)
    else:
        assert relative_error(sg.heat(L, x, t), expm(-t * dense(L)) @ x, x) < 1e-6


@pytest.mark.parametrize("base", [1.1, 1.2])
def test_wavelets_on_rw_come_back(base):
    W, x = sg.Wavelets(rising_path(base).laplacian("rw")), np.random.default_rng(0).random(100)
    assert relative_error(pickle.loads(pickle.dumps(W)).inverse(W.transform(x)), x) < 3e-6


def test_wavelets_on_rw_refuse_what_they_cannot_undo():
    W, x = sg.Wavelets(rising_path(2).laplacian("rw")), np.random.default_rng(0).random(100)
    with pytest.raises(ValueError, match="degrees span"):
        W.inverse(W.transform(x))


def test_no_column_hides_anothers_growth_on_rw():
    X = np.column_stack([np.full(100, 1e9), np.random.default_rng(0).random(100)])
    with pytest.raises(ValueError, match="degrees span"):
        sg.Filter(rising_path(2).laplacian("rw"), kernels.heat(1000)) @ X


def test_a_fixed_degree_does_not_excuse_growth_on_rw():
    f = sg.Filter(rising_path(2).laplacian("rw"), kernels.heat(1000), degree=170)
    with pytest.raises(ValueError, match="degrees span"):
        f @ np.random.default_rng(0).random(100)


def test_growth_that_starts_after_the_last_term_is_seen():
    weights = np.r_[np.ones(120), 0.1 ** np.arange(1, 40)]
    L = sg.Graph.from_edges(range(159), range(1, 160), weights).laplacian("rw")
    with pytest.raises(ValueError, match="degrees span"):
        sg.Filter(L, lambda value: 1 / (1 + 16 * (value - 1) ** 2)) @ np.eye(160)[0]


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("form", [lambda L: L, lambda L: L.tocsr()], ids=["operator", "matrix"])
def test_a_kink_beyond_the_spectrum_costs_nothing(form, power):
    L = sg.graphs.knn(signal((300, 2)), 8).laplacian("combinatorial")
    end = 1.15 * sg.lambda_max(L)
    assert end < L.bounds[1]
    f = sg.Filter(form(L), lambda value: np.maximum(1 - value / end, 0) ** power)
    assert f.degree == power


def test_an_outlier_is_no_reason_to_refuse_rw():
    L, x = sg.graphs.knn([*range(100), 10**6], 2).laplacian("rw"), signal(101)
    assert relative_error(sg.heat(L, x, 50), expm(-50 * dense(L)) @ x, x) < 1e-6


def test_denoise_on_rw_is_the_minimiser_that_it_names():
    G, y = sg.Graph(awkward()[1:5, 1:5].toarray() + path(4)), signal(4)
    x, D = sg.denoise(G.laplacian("rw"), y, 3, tol=1e-12), np.diag(G.degrees)
    assert_allclose(D @ (x - y) + 3 * (D - dense(G)) @ x, 0, atol=1e-10)
    assert "d_i |x_i - y_i|^2" in sg.denoise.__doc__


@pytest.mark.parametrize("form", [lambda L: L, lambda L: L.tocsr()], ids=["graph", "matrix"])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_energy_ignores_each_components_offset(form, dtype):
    A = sp.block_diag([awkward(), awkward()], "coo")
    x = signal((134, 3), dtype) + np.repeat([1.7e9, -4e8], 67)[:, None]
    expected = A.data @ abs(x[A.row] - x[A.col]) ** 2 / 2
    L = form(sg.Graph(A).laplacian("combinatorial"))
    assert_allclose(sg.dirichlet_energy(L, x), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "M",
    [
        sg.Graph(directed(), directed=True).magnetic_laplacian(0.1),
        sg.Operator(sg.Graph(directed(), directed=True).magnetic_laplacian(0.1).tocsr()),
        sg.Graph(awkward()).renormalized_adjacency(),
        sg.Operator(awkward()),
    ],
)
def test_the_energy_of_any_hermitian_operator(M):
    for dtype in ("float64", "complex128"):
        X = signal((M.shape[0], 23), dtype)
        expected = np.sum(X.conj() * (dense(M) @ X), axis=0).real
        assert_allclose(sg.dirichlet_energy(M, X), expected, rtol=1e-11)


def test_temperatures_in_kelvin_are_filled_in_on_a_graph(data):
    arrays = np.load(data / "signals/molene.npz")
    G, kelvin = sg.graphs.knn(arrays["coords"], 4), arrays["temperature"].astype(float)
    kelvin += 273.15 * (kelvin.mean() < 100)
    laplacian = dense(G.laplacian("combinatorial"))
    exact = np.linalg.solve(laplacian[1::2, 1::2], -laplacian[1::2, ::2] @ kelvin[::2])
    assert abs(sg.interpolate(G, kelvin, range(0, 32, 2))[1::2] - exact).max() < 0.01


def test_weights_at_the_limits_of_float64_are_refused_at_once(run_python):
    run_python("""
        import numpy as np, pytest, specgcn as sg
        for weights in ([1e308, 1, 1], [1e-315] * 3):
            L = sg.Graph.from_edges([0, 1, 2], [1, 2, 3], weights).laplacian("combinatorial")
            for M in (L, L.tocsr()):
                for call in (sg.lambda_max, sg.Wavelets, lambda M: sg.heat(M, np.ones(4), 1)):
                    with pytest.raises(ValueError, match="limits of float64"):
                        call(M)
    """)
    assert sg.lambda_max(sg.Graph(1e300 * K2)) == pytest.approx(2e300)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_many_times_are_answered_in_little_memory():
    L, x, times = sg.graphs.path(100).laplacian(), signal(100), np.logspace(0, 12, 50)
    assert peak_bytes(lambda: sg.heat(L, x, times)) < 2e7
    for t, result in zip(times, sg.heat(L, x, times), strict=True):
        assert relative_error(result, sg.reference.heat(dense(L), x, t), x) < 1e-6


def test_a_bank_too_large_to_sample_at_once():
    L, x, times = sg.Graph(awkward()).laplacian(), signal(67), np.logspace(-1, 3, 40)
    bank = sg.FilterBank(L, map(kernels.heat, times))
    assert_allclose(bank(x), sg.heat(L, x, times, tol=1e-10), atol=5e-6)


def test_a_density_of_high_degree_holds_a_few_signals():
    L = sg.graphs.ring(500_000).laplacian()
    found = []
    assert peak_bytes(lambda: found.extend(sg.spectral_density(L, degree=300))) < 12 * 8 * 500_000
    grid, density = found
    inner = abs(grid - 1) < 0.9
    assert_allclose(density[inner], 1 / np.pi / np.sqrt(1 - (grid[inner] - 1) ** 2), rtol=0.1)
