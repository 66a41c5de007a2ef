"""A call past a stated limit is refused in words, before it allocates much.

The inputs that are too large are views of one value, so large that a copy would fail at once.
"""

import tracemalloc
from functools import cache

import numpy as np
import pytest

import specgcn as sg
from specgcn import graphs, kernels, nn

# tracemalloc sees NumPy's arrays, and not those of the core.
MOST_BYTES = 20_000_000
RING, X = graphs.ring(6), np.arange(6.0)
NODES = r"2\*\*31 - 1"


@cache
def path(n):
    return graphs.path(n)


def ones(*shape):
    return np.broadcast_to(1.0, shape)


def assert_refused(message, call, *arguments, **options):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call(*arguments, **options)
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()


SIZES = {
    "knn's nodes": (NODES, lambda: (graphs.knn, ones(2**31, 2**20), 1)),
    "radius's nodes": (NODES, lambda: (graphs.radius, ones(2**31, 2**20), 1)),
    "correlation's nodes": (NODES, lambda: (graphs.correlation, ones(2**20, 2**31), 1)),
    "a dense basis": ("too large", lambda: (sg.FourierBasis, path(32_001))),
    "a nearly dense basis": ("too large", lambda: (sg.FourierBasis, path(32_001), 32_000)),
    "a partial basis": (
        "too large",
        lambda: (sg.FourierBasis, path(2**19).laplacian("combinatorial"), 70_000),
    ),
    "a count of scales": ("limit of 256", lambda: (sg.Wavelets, RING, 257)),
    "a list of scales": ("limit of 256", lambda: (lambda: sg.Wavelets(RING, scales=ones(257)),)),
    "a tight frame": ("limit of 256", lambda: (kernels.tight_frame, 257, 2)),
    "a frame's band": ("limit of 256", lambda: (kernels.frame_band, 0, 257, 2)),
    "a bank's degree": (
        "limit of 100,000",
        lambda: (lambda: sg.FilterBank(RING, kernels.tight_frame(2, 4), degree=100_001),),
    ),
}


@pytest.mark.parametrize("name", SIZES)
def test_sizes(name):
    message, prepare = SIZES[name]
    assert_refused(message, *prepare())


WITH_TOL = {
    "solve": lambda L, **tol: sg.solve(L, X, **tol),
    "interpolate": lambda L, **tol: sg.interpolate(L, X, [0], **tol),
    "denoise": lambda L, **tol: sg.denoise(L, X, 1, **tol),
    "pagerank": sg.pagerank,
    "resistance": lambda L, **tol: sg.resistance(L, 0, 1, **tol),
    "trace": lambda L, **tol: sg.trace(L, np.cos, **tol),
    "wavelets": lambda L, **tol: sg.Wavelets(L, scales=[1], **tol),
}


@pytest.mark.parametrize("tol", [np.nextafter(1e-14, 0), 1])
@pytest.mark.parametrize("name", WITH_TOL)
def test_tol(name, tol):
    assert_refused("tol must be at least 1e-14 and below 1", WITH_TOL[name], RING, tol=tol)


SPECTRAL = {
    "trace": lambda L: sg.trace(L, np.ones_like),
    "basis": lambda L: sg.FourierBasis(L, 2),
    "wavelets": lambda L: sg.Wavelets(L, scales=[1]),
    "frame": lambda L: sg.FilterBank(L, kernels.tight_frame(2, 1)),
}


@pytest.mark.parametrize("size", [1e-307, 1e307])
@pytest.mark.parametrize("n", [6, 6000])
@pytest.mark.parametrize("name", SPECTRAL)
def test_the_size_of_a_spectrum(name, n, size):
    assert_refused("limits of float64", SPECTRAL[name], size * path(n).laplacian("combinatorial"))


@pytest.mark.parametrize(
    ("model", "field", "limit"),
    [
        *(
            (kind, "layers", 10_000)
            for kind in (nn.ResidualGCN, nn.GCN, nn.GCNII, nn.GAT, nn.MagNet)
        ),
        *((kind, "degree", 1000) for kind in (nn.GCN, nn.ChebNet, nn.ChebNetII, nn.MagNet)),
        *((kind, "steps", 1000) for kind in (nn.APPNP, nn.RandomWalkCNN)),
        (nn.SGC, "hops", 1000),
    ],
)
def test_a_models_fields(model, field, limit):
    assert_refused(
        f"{field} is {limit + 1}, past the limit of {limit:,}", model, **{field: limit + 1}
    )


def test_the_steps_of_a_directed_walk():
    G = sg.Graph(np.eye(3, k=1), directed=True)
    assert_refused("more than 1,000,000 steps", sg.pagerank, G, damping=1 - 1e-6)
