"""Graphs with negative weights, in every filter and solver."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    KINDS,
    OPERATORS,
    assert_close,
    awkward,
    dense,
    large,
    operator,
    reference_operator,
    relative_error,
    signal,
)

import specgcn as sg
from specgcn import nn, reference

SIDES = np.sign(signal(67, seed=8))
FLIPS = np.sign(signal((67, 67), seed=9))
ADJACENCIES = {
    "balanced": SIDES[:, None] * awkward().toarray() * SIDES,
    "frustrated": awkward().toarray() * (np.triu(FLIPS, 1) + np.triu(FLIPS, 1).T - np.eye(67)),
    "units": awkward(weighted=False).toarray() * np.sign(FLIPS + FLIPS.T + 0.5),
    "loops": np.diag(SIDES * np.arange(67)),
}
every_graph = pytest.mark.parametrize("A", ADJACENCIES.values(), ids=ADJACENCIES)


def stiffness_and_mass(A, kind):
    if kind != "rw":
        return reference.laplacian(A, kind), 1
    degrees = abs(A).sum(axis=1)
    return reference.laplacian(A, "combinatorial"), np.where(degrees, degrees, 1)


@every_graph
def test_the_operators(A):
    G = pickle.loads(pickle.dumps(sg.Graph(A, signed=True)))
    assert G.signed
    assert_close(G.degrees, abs(A).sum(axis=1))
    assert_close(dense(G.laplacian("combinatorial")), np.diag(abs(A).sum(axis=1)) - A)
    for name in [*OPERATORS, "random_walk", "gradient"]:
        M = pickle.loads(pickle.dumps(operator(G, name)))
        assert_close(dense(M), reference_operator(A, name), note=name)
    assert_close(dense(G.gradient()).T @ dense(G.gradient()), dense(G.laplacian("combinatorial")))


@every_graph
@pytest.mark.parametrize("kind", KINDS)
def test_filters_and_solvers(A, kind):
    L, X = sg.Graph(A, signed=True).laplacian(kind), signal((67, 2))
    K, mass = stiffness_and_mass(A, kind)
    values = reference.fourier_basis(K, mass=mass)[0]
    assert L.bounds[0] == 0 < values[-1] <= L.bounds[1] + 1e-12
    assert_allclose(sg.lambda_max(L), values[-1], rtol=2e-6)
    assert_allclose(sg.FourierBasis(L).eigenvalues, values, atol=1e-11)
    gaps, wavelets = np.where(np.arange(67) % 4 == 2, np.nan, X[:, 0]), sg.Wavelets(L)
    for name, (actual, expected) in {
        "filter": (sg.Filter(L, np.cos) @ X, reference.spectral_filter(K, X, np.cos, mass=mass)),
        "heat": (sg.heat(L, X, 2), reference.heat(K, X, 2, mass=mass)),
        "long heat": (sg.heat(L, X, 1e9), reference.heat(K, X, 1e9, mass=mass)),
        "wavelets": (wavelets.inverse(wavelets(X)), X),
        "solve": (sg.solve(L, X), reference.solve(K, X, mass=mass)),
        "shifted": (sg.solve(L, X, shift=0.1), reference.solve(K, X, shift=0.1, mass=mass)),
        "denoise": (sg.denoise(L, X, 3), reference.denoise(dense(L), X, 3)),
    }.items():
        assert abs(actual - expected).max() <= 1e-5 * max(abs(expected).max(), 1), name
    filled = sg.interpolate(L, gaps, unreached="nan")
    free = np.isnan(gaps) & ~np.isnan(filled)
    assert free.any() or A is ADJACENCIES["loops"]
    assert_allclose((dense(L) @ np.nan_to_num(filled))[free], 0, atol=1e-4)


@every_graph
def test_the_energy_sums_over_signed_edges(A):
    X = signal((67, 2))
    for kind in "combinatorial", "sym":
        expected = np.sum(X * (reference.laplacian(A, kind) @ X), axis=0)
        assert_allclose(sg.dirichlet_energy(sg.Graph(A, signed=True).laplacian(kind), X), expected)


def test_a_balanced_graph_is_smoothest_on_its_two_camps():
    G = sg.Graph(ADJACENCIES["balanced"], signed=True)
    x = np.round(signal(67) * 64) / 64
    assert_allclose(sg.dirichlet_energy(G, x + 2.0**30 * SIDES), sg.dirichlet_energy(G, x))


@pytest.mark.parametrize("name", ["grid", "power_law"])
def test_large_balanced_graphs_act_as_their_unsigned_ones(name):
    A = large(name, weighted=True)
    sides, x = np.sign(signal(A.shape[0], seed=8)), signal(A.shape[0])
    G = sg.Graph(A * sides * sides[:, None], signed=True)
    assert relative_error(sides * sg.solve(G, sides * x), sg.solve(sg.Graph(A), x)) < 2e-6
    ours, plain = sg.FourierBasis(G, 5), sg.FourierBasis(sg.Graph(A), 5)
    assert_allclose(ours.eigenvalues, plain.eigenvalues, rtol=1e-7)
    assert_allclose(abs(ours.eigenvectors[:, 0]), abs(plain.eigenvectors[:, 0]))
    assert sg.dirichlet_energy(G, ours.eigenvectors[:, 0]) < 1e-20


def test_resistance():
    A = np.array([[0, 1, -2], [1, 0, 3], [-2, 3, 0]])
    expected = reference.resistance(A)[0]
    assert_allclose(sg.resistance(sg.Graph(A, signed=True), 0, [0, 1, 2]), expected, rtol=1e-6)
    camps = sg.Graph.from_edges([0, 1], [1, 2], [-1, -1], signed=True)
    assert_allclose(sg.resistance(camps, 0, [1, 2]), [np.inf, 2], rtol=1e-6)


def test_direction_and_signs_together():
    A = ADJACENCIES["frustrated"] * (signal((67, 67)) > -0.5) * np.sign(signal((67, 67)) + 0.3)
    G, x = sg.Graph(A, directed=True, signed=True), signal(67)
    assert_close(dense(G.to_undirected()), (A + A.T) / 2)
    L, expected = G.magnetic_laplacian(0.1), reference.magnetic_laplacian(A, 0.1)
    assert_close(dense(L), expected)
    assert_allclose(sg.heat(L, x, 3), reference.heat(expected, x, 3), atol=1e-5)
    assert_allclose(sg.solve(L, x), reference.solve(expected, x), atol=1e-4)


@pytest.mark.parametrize(
    ("weights", "duplicates", "expected"),
    [([-2, -2], "error", -2), ([-2, -3], "max", -2), ([-2, -3], "sum", -5), ([2, -2], "sum", 0)],
)
def test_repeated_signed_edges(weights, duplicates, expected):
    G = sg.Graph.from_edges(["a", "b"], ["b", "a"], weights, signed=True, duplicates=duplicates)
    assert_array_equal(dense(G), [[0, expected], [expected, 0]])
    assert G.n_edges == bool(expected)


@pytest.mark.parametrize(
    "build",
    [
        lambda w, **flags: sg.Graph([[0, w], [w, 0]], **flags),
        lambda w, **flags: sg.Graph(sp.csc_array([[0, w], [w, 0]]), **flags),
        lambda w, **flags: sg.Graph(pd.DataFrame([[0, w], [w, 0]], [0, 1], [0, 1]), **flags),
        lambda w, **flags: sg.Graph(nx.Graph([(0, 1, {"weight": w})]), **flags),
        lambda w, **flags: sg.Graph.from_edges([0], [1], [w], **flags),
    ],
)
def test_a_negative_weight_needs_the_flag(build):
    assert_array_equal(build(-1.5, signed=True).edges()[2], [-1.5])
    with pytest.raises(ValueError, match=r"edge \([01], [01]\).*signed=True"):
        build(-1.5)
    for bad in np.nan, -np.inf:
        for flags in {}, {"signed": True}:
            with pytest.raises(ValueError, match=r"edge \([01], [01]\)(?!.*signed=True)"):
                build(bad, **flags)


def test_opposite_signs_are_no_symmetry():
    with pytest.raises(ValueError, match="not symmetric"):
        sg.Graph([[0, 1], [-1, 0]], signed=True)
    with pytest.raises(ValueError, match="disagrees"):
        sg.Graph.from_edges([0, 1], [1, 0], [1, -1], signed=True)


@pytest.mark.parametrize(
    "call",
    [
        sg.pagerank,
        lambda G: sg.coarsen(G, 1),
        lambda G: nn.NodeClassifier(nn.GAT(), max_epochs=1).fit(np.eye(67), SIDES, G),
        lambda G: nn.NodeClassifier(nn.GraphSAGE(), max_epochs=1).fit(np.eye(67), SIDES, G),
    ],
)
@pytest.mark.filterwarnings("ignore::specgcn.nn.ConvergenceWarning")
def test_what_has_no_use_for_signs_refuses_them(call):
    call(sg.Graph(awkward(), signed=True))
    with pytest.raises(ValueError, match="cannot use negative weights"):
        call(sg.Graph(ADJACENCIES["balanced"], signed=True))


def test_the_advice_on_dropping_signs_keeps_the_direction():
    with pytest.raises(ValueError, match=r"G\.nodes, directed=True\)"):
        sg.pagerank(sg.Graph([[0, -1], [0, 0]], directed=True, signed=True))


def test_a_model_learns_the_camps_from_the_signs():
    G, linked = sg.Graph(ADJACENCIES["balanced"], signed=True), awkward()[[3]].indices
    X = np.eye(67)[:, [3]]  # Only the hub has a feature.
    classifier = nn.NodeClassifier(nn.SGC(), random_state=0).fit(X, SIDES, G, train=linked[:20])
    assert np.mean((classifier.predict(X, G) == SIDES)[linked[20:]]) == 1


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("n", "k"), [(25, 3), (25, 24), (1100, 4), (1030, 600)])
def test_correlations_keep_their_signs(signed, n, k):
    samples = signal((30, 4)) @ signal((4, n)) + signal((30, n), seed=1)
    G = sg.graphs.correlation(samples, k, signed=signed)
    assert_close(dense(G), reference.correlation(samples, k, signed=signed))
    assert G.signed == signed == (dense(G).min() < 0)
