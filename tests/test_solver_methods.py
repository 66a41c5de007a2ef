"""Each method on its own, against exact elimination, and the choice among them."""

import gc
import weakref
from contextlib import nullcontext, suppress

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from networks import by_elimination, in_fractions, pseudo_inverse, reweighted
from numpy.testing import assert_allclose
from samples import LARGE, assert_same_bits, large, signal, undirected
from scipy.sparse.linalg import splu

import specgcn as sg
from specgcn import _core
from specgcn.operator.methods import Attempt, Methods

ONLY = {
    "exact": lambda self: [self._exact(self._analysis((1e12,) * 3))],
    "sampled": lambda self: [Attempt(self._sampled)],
    "plain": lambda self: self._patient(5000),
}


def with_only(method, call):
    """The plain iteration may refuse on weak edges, which gives None. No method may be wrong."""
    with pytest.MonkeyPatch.context() as patch:
        if method in ONLY:
            patch.setattr(Methods, "in_turn", lambda self, _: iter(ONLY[method](self)))
        try:
            return call()
        except ValueError as error:
            if method != "plain" or "cannot be kept" not in str(error):
                raise
    return None


each_method = pytest.mark.parametrize("method", ["chosen", *ONLY])


@st.composite
def small_problems(draw):
    """A connected graph whose weights span 1e-12 to 1, and values of very different sizes."""
    n, rng = draw(st.integers(2, 9)), np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    links = np.triu(rng.random((n, n)) < draw(st.sampled_from([0, 0.3, 1])), 1)
    links[rng.integers(np.arange(1, n)), range(1, n)] = True
    exponents = rng.uniform(0, 12, (n, n)) if draw(st.booleans()) else rng.choice([0, 12], (n, n))
    A = links * 10.0**-exponents
    return A + A.T, rng.standard_normal(n), rng


@each_method
@given(small_problems(), st.sampled_from([0, 1e5]), st.sampled_from([1e-3, 1e-6, 1e-10]))
def test_interpolate_against_fractions(method, problem, offset, tol):
    A, y, rng = problem
    y, known = y + offset, rng.permutation(len(y)) < rng.integers(1, 4)
    exact = np.array(in_fractions(A, np.where(known, np.inf, 0), y * known), float)
    x = with_only(method, lambda: sg.interpolate(sg.Graph(A), y, known, tol=tol))
    assert x is None or abs(x - exact).max() <= tol * np.ptp(y[known]) + np.spacing(offset)


@each_method
@given(small_problems(), st.sampled_from([2.0**-20, 1, 2.0**20, 2.0**45]))
def test_denoise_against_fractions(method, problem, strength):
    A, y, rng = problem
    weights = rng.choice([0, 2.0**-30, 1], len(y))
    weights[:2] = 1
    exact = np.array(in_fractions(A, weights / strength, weights / strength * y), float)
    x = with_only(method, lambda: sg.denoise(sg.Graph(A), y, strength, weights=weights))
    assert x is None or abs(x - exact).max() <= 1e-6 * np.ptp(y[weights > 0])


@each_method
@given(small_problems(), st.sampled_from([0, 1e-13, 1e-3]), st.booleans())
def test_solve_against_fractions(method, problem, shift, has_small_answer):
    A, b, _ = problem
    n, G = len(b), sg.Graph(A)
    if has_small_answer:  # The sources then cancel over each cluster, but for their last digits.
        b = G.laplacian("combinatorial") @ b
    exact = in_fractions(A, np.full(n, shift), b) if shift else pseudo_inverse(A, np.ones(n), b)
    x, exact = with_only(method, lambda: sg.solve(G, b, shift=shift)), np.array(exact, float)
    assert x is None or abs(x - exact).max() <= 1e-6 * abs(exact).max()


@given(small_problems(), st.sampled_from([1, 1.5, 4, 9]), st.booleans(), st.booleans())
def test_solve_with_masses_is_right_or_refuses(problem, power, has_masses, is_whole):
    """It may refuse once the weights and the masses together span more than 24 decades."""
    A, b, rng = problem
    A, b = A**power, b.round() if is_whole else b
    masses = 10 ** rng.uniform(-12 * power * has_masses, 0, len(b))
    L = sg.Graph(A).laplacian("combinatorial")
    exact = pseudo_inverse(A, masses, b)
    with suppress(ValueError) if power * (1 + has_masses) > 2 else nullcontext():
        x = sg.solve(sg.Operator(L, mass=masses) if has_masses else L, b)
        assert abs(x - exact).max() <= 1e-6 * abs(exact).max()


def wild(seed, least):
    """Several hundred nodes, in clusters or with each weight its own size."""
    rng = np.random.default_rng(seed)
    points = rng.random((400, 2 + seed % 3 * 2))
    G, cluster = sg.graphs.knn(points, 7), (points[:, :2] * 3).astype(int) @ [1, 3]
    if seed % 2:
        return reweighted(G, lambda i, j: least ** rng.random(len(i))), rng
    return reweighted(G, lambda i, j: np.where(cluster[i] == cluster[j], 1, least)), rng


@each_method
@pytest.mark.parametrize("least", [1e-2, 1e-12, 1e-100])
@pytest.mark.parametrize("seed", range(6))
def test_larger_graphs_against_elimination(method, least, seed):
    A, rng = wild(seed, least)
    y, known = rng.random(400), rng.permutation(400) < 5
    x = with_only(method, lambda: sg.interpolate(sg.Graph(A), y, known))
    assert x is not None or least < 1e-2
    exact = by_elimination(A, np.where(known, np.inf, 0), y)
    assert x is None or abs(x - exact).max() <= 1e-6 * np.ptp(y[known])


@pytest.mark.parametrize("method", ONLY)
@pytest.mark.parametrize("width", [1, 2, 3, 8, 21])
def test_every_width_on_every_instruction_set(isa, method, width):
    A, b = wild(2, 0.1)[0], signal((400, width))
    x = with_only(method, lambda: sg.solve(sg.Graph(A), b, tol=1e-10))
    exact = sg.reference.solve(sg.reference.laplacian(A, "combinatorial"), b)
    assert_allclose(x, exact, rtol=0, atol=1e-10 * abs(exact).max())


@pytest.mark.parametrize("method", ONLY)
@pytest.mark.parametrize("width", [1, 16])
def test_each_method_gives_the_same_bits_on_any_threads(method, width):
    y, results = signal((22_499, width)), []
    for threads in (1, 2, 3):
        sg.set_num_threads(threads)
        results.append(with_only(method, lambda: sg.denoise(sg.Graph(large("cloud")), y, 30)))
        assert_same_bits(results[-1], results[0])


@pytest.mark.parametrize("method", ONLY)
@pytest.mark.parametrize("width", [1, 11])
def test_a_scattered_graph_with_branches_and_a_hub(isa, method, width):
    """An exact factor this large is divided, and the plain iteration renumbers these nodes."""
    A, n = large("cloud", weighted=True), 22_499
    A = A + undirected(n, np.full(700, 5), np.arange(6, n)[::32][:700])
    y, weights = signal((n, width)), np.where(np.arange(n) % 3, 1.0, 0)
    matrix = sp.csc_array(sp.diags_array(weights + 40 * A.sum(axis=1)) - 40 * A)
    exact = splu(matrix).solve(weights[:, None] * y)
    x = with_only(method, lambda: sg.denoise(sg.Graph(A), y, 40, weights=weights, tol=1e-9))
    assert_allclose(x, exact, rtol=0, atol=1e-9 * np.ptp(y[:, 0]))


@pytest.mark.parametrize("name", LARGE)
def test_earlier_calls_change_no_bits(name):
    A, b = large(name), signal((22_499, 40))
    used = sg.Graph(A)
    sg.denoise(used, b, 50), sg.solve(used, b)
    assert_same_bits(sg.denoise(used, b[:, 0], 50), sg.denoise(sg.Graph(A), b[:, 0], 50))
    assert_same_bits(sg.solve(used, b[:, 0]), sg.solve(sg.Graph(A), b[:, 0]))


@pytest.fixture
def made(monkeypatch):
    """The names of the methods that get set up."""
    names = []
    for name in ("PlainIteration", "ExactElimination", "SampledElimination"):
        make = getattr(_core, name)
        monkeypatch.setattr(_core, name, lambda *a, n=name, m=make: (names.append(n), m(*a))[1])
    return names


def cube(side):
    line, one = sg.graphs.path(side).adjacency().tocsr(), sp.eye_array(side * side)
    square = sg.graphs.grid(side, side).adjacency().tocsr()
    return sg.Graph(sp.kron(line, one) + sp.kron(sp.eye_array(side), square))


@pytest.mark.parametrize(
    ("build", "shift", "width", "expected"),
    [
        (lambda: sg.graphs.path(20_000), 0, 1, "ExactElimination"),
        (lambda: sg.graphs.grid(150, 150), 0, 8, "ExactElimination"),
        (lambda: sg.graphs.grid(150, 150), 1, 1, "PlainIteration"),
        (lambda: cube(30), 0, 16, "SampledElimination"),
    ],
)
def test_the_choice_and_that_its_set_up_is_kept(made, build, shift, width, expected):
    G = build()
    b = signal((G.n_nodes, width))
    sg.solve(G, b, shift=shift)
    assert made[-1] == expected
    made.clear()
    sg.solve(G, 2 * b + 1, shift=shift)
    assert not made


def test_the_set_up_goes_with_the_graph():
    G = sg.graphs.grid(40, 40)
    sg.solve(G, signal(1600))
    solvers = weakref.ref(G.laplacian("combinatorial").solvers)
    gc.disable()
    try:
        del G
        assert solvers() is None
    finally:
        gc.enable()


def test_long_diffusion_takes_the_same_solves_at_any_time(monkeypatch):
    counts, solve = [], _core.solve

    def counted(*arguments):
        counts[-1] += 1
        return solve(*arguments)

    monkeypatch.setattr(_core, "solve", counted)
    for t in (1e5, 1e10, 1e100):
        counts.append(0)
        sg.heat(sg.graphs.path(2000), signal(2000), t)
    assert 10 < counts[0] == counts[1] == counts[2] < 25
