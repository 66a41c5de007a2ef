"""The examples' jobs on real roads, shapes, temperatures, citations and traffic."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import relative_error, scipy_sym_laplacian, signal
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import expm_multiply

import specgcn as sg


@pytest.fixture(params=["minnesota", "bunny_points", "molene"])
def place(request, data):
    """A graph, and smooth signals on it."""
    arrays = np.load(data / f"signals/{request.param}.npz")
    coords = arrays["coords"].astype(float)
    if request.param == "molene":
        temperature = arrays["temperature"].astype(float)
        return sg.graphs.knn(coords, 4), temperature - temperature.mean()
    smooth = np.sin(2 * (coords - coords.mean(axis=0)) / coords.std(axis=0))
    if request.param == "bunny_points":
        return sg.graphs.knn(coords, 8), smooth
    return sg.Graph(
        sp.csr_array(tuple(arrays[f"adj_{name}"] for name in ("data", "indices", "indptr")))
    ), smooth


def test_denoising(place):
    G, clean = place
    noisy = clean + clean.std() * signal(clean.shape)
    denoised = sg.denoise(G.laplacian("combinatorial"), noisy, 3)
    assert relative_error(denoised, clean) < 0.5 * relative_error(noisy, clean)


def test_diffusion(place):
    G, X = place
    L = G.laplacian("combinatorial")
    assert relative_error(sg.heat(L, X, 30), expm_multiply(-30 * L.tocsr(), X), X) < 1e-6


def test_wavelets(place):
    G, X = place
    W = sg.Wavelets(G.laplacian("combinatorial"))
    C = W.transform(X)
    assert relative_error(W.inverse(C), X) < 1e-5
    assert np.linalg.norm(C[0]) > 3 * np.linalg.norm(C[-1])


def test_filling_gaps(place):
    G, X = place
    known = np.random.default_rng(0).random(G.n_nodes) < 0.4
    known[np.unique(connected_components(G.adjacency().tocsr())[1], return_index=True)[1]] = True
    filled = sg.interpolate(
        G.laplacian("combinatorial"), np.where(known[:, None], X, np.nan), known
    )
    mean = np.broadcast_to(X[known].mean(axis=0), X.shape)
    assert relative_error(filled[~known], X[~known]) < 0.9 * relative_error(mean[~known], X[~known])


def test_heat_on_cora_as_a_scipy_matrix(data):
    A = sp.load_npz(data / "graphs/cora.npz").astype(float)
    x = signal(2708)
    assert_allclose(
        sg.heat(scipy_sym_laplacian(sp.csr_array(A)), x, 10),
        sg.heat(sg.Graph(A).laplacian(), x, 10),
        atol=2e-6,
    )


def test_the_lowest_frequencies_of_cora_are_its_components(data):
    A = sp.load_npz(data / "graphs/cora.npz")
    count = connected_components(A)[0]
    values = sg.FourierBasis(sg.Graph(A).laplacian(), count + 2).eigenvalues
    assert np.count_nonzero(values < 1e-10) == count


def test_the_heat_trace_of_cora(data):
    G = sg.Graph(sp.load_npz(data / "graphs/cora.npz"))
    assert_allclose(sg.trace(G, sg.kernels.heat(100)), 78.405, rtol=1e-2)
    assert_allclose(sg.trace(G, sg.kernels.heat(100), tol=1e-4), 78.405, rtol=1e-4)


def test_gaps_in_traffic_are_filled_better_on_the_product(data):
    """These are the figures of docs/graphs.md."""
    arrays = np.load(data / "signals/los_angeles_traffic.npz")
    G = sg.Graph(arrays["adjacency"])
    G, times = G.subgraph(G.components() == 0), sg.graphs.path(2016).adjacency()
    speeds = arrays["speed"][G.nodes].astype(float)
    hidden = np.random.default_rng(0).random(speeds.shape) < 0.3
    y = np.where(hidden, np.nan, speeds)
    fills = [
        sg.interpolate(G, y),
        *(sg.interpolate(sg.graphs.product(G, c * times), y.ravel()) for c in (1, 10, 100)),
        sg.interpolate(sg.Graph(times), y.T).T,
    ]
    errors = [np.sqrt(np.mean((x.reshape(y.shape) - speeds)[hidden] ** 2)) for x in fills]
    assert_allclose(errors, [9.20, 7.32, 4.40, 3.57, 3.58], atol=0.005)
