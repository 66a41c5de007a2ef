"""Sums over the eigenvalues, by probes."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import KINDS, awkward, path, signal

import specgcn as sg
from specgcn import kernels, reference

KERNELS = {
    "short heat": kernels.heat(0.5),
    "long heat": kernels.heat(300),
    "band": kernels.bandpass(1, 1.2, 0.2),
    "root": np.sqrt,
    "log determinant": np.log1p,
    "complex": lambda value: np.exp(-1j * value),
}


def path_values(n):
    return 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2


@cache
def grid():
    """A graph that is too large to be decomposed, and its eigenvalues."""
    return sg.graphs.grid(70, 80), np.add.outer(path_values(70), path_values(80)).ravel()


@pytest.mark.parametrize("name", KERNELS)
def test_probes_keep_tol(name):
    (G, values), g = grid(), KERNELS[name]
    total = sg.trace(G, g)
    assert type(total) is (complex if name == "complex" else float)
    assert_allclose(total, g(values).sum(), rtol=1e-2)


@pytest.mark.parametrize("tol", [0.1, 1e-3, 1e-9])
def test_other_tolerances(tol):
    (G, values), g = grid(), kernels.heat(0.2)
    assert_allclose(sg.trace(G, g, tol=tol), g(values).sum(), rtol=tol)


def test_a_trace_that_cancels():
    assert abs(sg.trace(grid()[0].adjacency(), lambda value: value**3)) < 1e-8


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("signed", [False, True])
def test_the_null_space_is_counted_exactly(kind, signed):
    A = sp.block_diag([path(3), 5 * path(2), [[0]], np.ones((3, 3)) - np.eye(3)] * 700)
    L = sg.Graph(-A if signed else A, signed=signed).laplacian(kind)
    # A triangle of negative edges has no null vector. Probes alone would be off by about 1e-3.
    assert_allclose(sg.trace(3 * L, kernels.heat(30)), 700 * (4 - signed), rtol=1e-4)


def test_a_complex_operator_whose_null_vector_is_not_known():
    A = sp.eye_array(5200, k=1)  # The phases of a path can be turned away.
    L, g = sg.Graph(A, directed=True).magnetic_laplacian(0.1, "combinatorial"), kernels.heat(2000)
    assert_allclose(sg.trace(L, g), g(path_values(5200) / 2).sum(), rtol=1e-2)


@pytest.mark.parametrize("kernel", [*KERNELS.values(), kernels.heat(1e18), lambda value: value < 2])
def test_a_small_graph_is_decomposed(kernel):
    K, mass = reference.laplacian(awkward(), "combinatorial"), 1 + signal(67) ** 2
    expected = reference.trace(K, kernel, mass=mass)
    assert_allclose(sg.trace(sg.Operator(K, mass=mass), kernel), expected, rtol=1e-9)


def test_no_nodes_and_no_edges():
    assert sg.trace(sg.graphs.path(0), np.exp) == 0
    assert sg.trace(sg.Graph(sp.csr_array((6000, 6000))), np.exp) == 6000


def test_refusals():
    with pytest.raises(ValueError, match="has a jump"):
        sg.trace(grid()[0], kernels.lowpass(1, 0))
    with pytest.raises(ValueError, match="-inf at the eigenvalue 0"):
        sg.trace(grid()[0], np.log)
    with pytest.raises(ValueError, match="many minutes; raise tol"):
        sg.trace(sg.graphs.path(500_000), kernels.heat(1), tol=1e-9)


def test_a_sum_that_probes_cannot_resolve_is_refused():
    shifted = grid()[0].laplacian() + sp.eye_array(5600)
    assert_allclose(
        sg.trace(shifted, kernels.heat(60)) * np.exp(60),
        sg.trace(grid()[0].laplacian(), kernels.heat(60)),
        rtol=0.02,
    )
    frustrated = sg.Graph(-sp.block_diag([sp.csr_array(1 - np.eye(3))] * 1700), signed=True)
    with pytest.raises(ValueError, match="too near the rounding"):
        sg.trace(frustrated, kernels.heat(60))
    with pytest.raises(ValueError, match="may be 0"):
        sg.trace(sg.graphs.grid(300, 300).adjacency(), lambda value: value**3)


@pytest.mark.parametrize("heavy", [234, 301, 659])
def test_an_eigenvector_on_two_nodes_does_not_hide(heavy):
    sources, targets, weights = sg.graphs.ring(6000).edges()
    weights[heavy] = 1e4
    G = sg.Graph.from_edges(sources, targets, weights, 6000)
    assert_allclose(sg.trace(G, lambda value: value), 2 * weights.sum(), rtol=1e-2)


def test_the_zeros_of_a_small_graph():
    weak = sg.Graph.from_edges([0, 1, 2], [1, 2, 3], [1, 1e-17, 1])
    assert sg.trace(weak, lambda value: value == 0) == 1
    single = reference.laplacian(awkward()).astype(np.float32)
    assert_allclose(
        sg.trace(single, np.sqrt),
        reference.trace(reference.laplacian(awkward()), np.sqrt),
        rtol=1e-4,
    )
