"""Solves, eigenpairs, long diffusion and PageRank, from a SciPy adjacency to the result."""

import bisect
import functools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import expm_multiply

import specgcn as sg
from bench import graphs, shapes
from bench.cases import Case
from bench.harness import Row, timed
from bench.peers import solvers, spectra
from bench.race import at_most, race, seconds_in_a_child, settled

pytestmark = pytest.mark.full

TOL = 1e-6
# A peer's steps are found on the first signal, so it may miss the tolerance by this on another.
SLACK = 30
# Cases with more entries times signals, or times pairs, take the peers many minutes.
MOST_WORK, MOST_PAIR_WORK = 7e7, 1e8
# A set-up that cannot be interrupted is not tried on a graph on which it took longer than this.
LONGEST_SET_UP = 15
MOST_DENSE_NODES = 4000

SOLVES = Row("`interpolate`, `denoise`, `solve`", "the fastest of six solvers", (), 3, 1)
PAIRS = Row("The lowest eigenpairs", "`eigsh`, LOBPCG or `eigh`", (), 3, 1)
HEAT = Row("Long `heat`", "PyGSP, `expm_multiply` or `splu`", (), 3, 1)
RANKS = Row("`pagerank`", "igraph or scikit-network", (), 3, 1)


@pytest.fixture
def run(benchmark, results):
    """`race`, for this test."""
    for module in ("apxchol", "approx_chol", "pyamg", "igraph", "sknetwork", "pygsp"):
        pytest.importorskip(module)
    return functools.partial(race, benchmark, results)


@pytest.fixture
def set_up_seconds(pytestconfig, shape):
    """How long a peer's set-up takes on this graph. pytest's cache keeps it."""

    def seconds(peer):
        key = f"specgcn/set-up/{shape}/{peer}"
        if (found := pytestconfig.cache.get(key, None)) is None:
            matrix = solvers.laplacian(shapes.adjacency(shape), 1e-5)
            found = seconds_in_a_child(lambda: solvers.SOLVERS[peer](matrix), LONGEST_SET_UP)
            pytestconfig.cache.set(key, found)
        return found

    return lambda peer: seconds(peer) if peer.startswith(("splu", "PyAMG")) else 0


def within(expected, allowed):
    """A check of the largest error in each column."""

    def check(result):
        excess = (abs(result - expected).max(axis=0) / allowed).max()
        assert excess <= 1, f"an error of {excess:.3g} times what is allowed"

    return check


@functools.lru_cache(maxsize=1)
def labels_of(shape):
    """The component of each node."""
    return connected_components(shapes.adjacency(shape))[1]


def problem(shape, work, y):
    """Return specgcn's call and the peers' system. Each component has a known node."""
    A, (name, _, amount) = shapes.adjacency(shape), work.partition(" ")
    if name == "solve":
        return lambda tol: sg.solve(sg.Graph(A), y, tol=tol), lambda: solvers.pseudo_inverse(A, y)
    if name == "denoise":
        s = float(amount)
        return lambda tol: sg.denoise(sg.Graph(A), y, s, tol=tol), lambda: solvers.denoising(
            A, y, s
        )
    count = len(y) // 10 if amount == "10%" else int(amount)
    known = np.random.default_rng(1).permutation(len(y)) < count
    firsts = np.unique(labels_of(shape), return_index=True)[1]
    known[np.delete(firsts, labels_of(shape)[known])] = True
    return (
        lambda tol: sg.interpolate(sg.Graph(A), y, known, tol=tol),
        lambda: solvers.interpolation(A, y, known),
    )


def scale_of(work, y, answer):
    """What `tol` is relative to."""
    return abs(answer).max(axis=0) if work == "solve" else np.ptp(y, axis=0)


#: By graph, work and peer: its steps, and the seconds of its set-up and of one signal; or None.
TRIALS = {}


def trial(shape, work, peer, y, limit):
    """Run a peer on the first signal until its error keeps the tolerance."""
    ours, system = problem(shape, work, y[:, :1].copy())
    expected = ours(TOL / 1000)
    allowed = TOL * scale_of(work, y[:, :1], expected)[0]
    with at_most(2 * limit):
        matrix, right, finish = system()
        set_up, (precondition, solve) = settled(lambda: solvers.SOLVERS[peer](matrix))
        if precondition is None:
            return 0, set_up, timed(lambda: solve(right, 0))[0] / 3  # Columns share its passes.

        def is_done(u):
            return abs(finish(u[:, None]) - expected).max() <= allowed

        with np.errstate(all="ignore"):
            _, steps = solvers.conjugate_gradients(
                matrix, right[:, 0], precondition, 10**6, is_done
            )
        return steps, set_up, timed(lambda: solve(right, steps))[0] / (3 if peer == "Jacobi" else 1)
    return None


@pytest.mark.parametrize("width", [1, 8, 64])
@pytest.mark.parametrize(
    "work",
    ["interpolate 20", "interpolate 10%", "denoise 1", "denoise 300", "denoise 1e5", "solve"],
)
def test_solves(run, set_up_seconds, shape, work, width):
    A = shapes.adjacency(shape)
    if A.nnz * width > MOST_WORK:
        pytest.skip("too slow for the peers")
    y = np.random.default_rng(0).standard_normal((width, A.shape[0])).T.copy()
    ours, system = problem(shape, work, y)
    expected = ours(TOL / 1000)

    def call(peer, steps):
        matrix, right, finish = system()
        return finish(solvers.SOLVERS[peer](matrix)[1](right, steps))

    def peers(limit):
        found = {}
        for peer in solvers.SOLVERS:
            if (shape, work, peer) not in TRIALS:
                patience = min([limit(), *(4 * sum(known[1:]) for known in found.values())])
                is_hopeless = set_up_seconds(peer) > 2 * patience + 0.1
                TRIALS[shape, work, peer] = (
                    None if is_hopeless else trial(shape, work, peer, y, patience)
                )
            if TRIALS[shape, work, peer]:
                found[peer] = TRIALS[shape, work, peer]
        expect = {peer: set_up + width * each for peer, (_, set_up, each) in found.items()}
        for rank, peer in enumerate(sorted(expect, key=expect.get)):
            if rank == 0 or expect[peer] < limit():
                yield peer, functools.partial(call, peer, found[peer][0])

    check = within(expected, SLACK * TOL * scale_of(work, y, expected))
    run(SOLVES, Case(shape, work, "float64", width), lambda: ours(TOL), peers, check)


@pytest.mark.parametrize("k", [16, 100])
@pytest.mark.parametrize("kind", ["combinatorial", "sym"])
def test_eigenpairs(run, set_up_seconds, shape, kind, k):
    """On the largest component, since the peers would lose the repeated zeros of several."""
    A, labels = shapes.adjacency(shape), labels_of(shape)
    has_hubs = np.diff(A.indptr).max() > 100
    if (A.nnz + 6 * A.shape[0]) * k > MOST_PAIR_WORK or (kind == "sym" and not has_hubs):
        pytest.skip("too slow for the peers, or much the same as the combinatorial one")
    largest = labels == np.bincount(labels).argmax()
    A, seen = A[largest][:, largest], []

    def check(values):
        # A peer may lose copies of a repeated eigenvalue, but must not find a lower one.
        seen.append(np.sort(values))
        assert np.allclose(seen[-1][:2], seen[0][:2], rtol=1e-4, atol=1e-9)
        assert (seen[-1] >= seen[0] * (1 - 1e-6) - 1e-9).all()

    def peers(limit):
        chosen = [spectra.shift_invert] * (set_up_seconds("splu") < limit() + 0.1)
        chosen += [spectra.plain_lanczos]
        chosen += [spectra.multigrid_lobpcg] * (set_up_seconds("PyAMG") < limit() + 0.1)
        chosen += [spectra.dense] * (A.shape[0] <= MOST_DENSE_NODES)
        for peer in chosen:
            yield peer.__name__, lambda peer=peer: peer(*spectra.stiffness(A, kind == "sym"), k)

    ours = lambda: sg.FourierBasis(sg.Graph(A).laplacian(kind), k).eigenvalues  # noqa: E731
    run(PAIRS, Case(shape, kind, "float64", k), ours, peers, check)


@pytest.mark.parametrize("span", [1e3, 1e5, 1e10])
def test_long_heat(run, set_up_seconds, shape, span):
    import pygsp

    A, coefficients = shapes.adjacency(shape), spectra.heat_series()
    x = np.random.default_rng(0).standard_normal(A.shape[0])
    top = sg.lambda_max(sg.Graph(A), tol=1e-2)
    t, ours = span / top, lambda: sg.heat(sg.Graph(A), x, span / top, tol=TOL)

    def chebyshev(degree):
        graph = pygsp.graphs.Graph(sparse.csr_matrix(A))
        graph.estimate_lmax("bounds")
        return pygsp.filters.Filter(graph, lambda value: np.exp(-t * value)).filter(x, order=degree)

    def peers(limit):
        if span <= 1e7:
            degree = sg.Filter(sg.Graph(A), sg.kernels.heat(t), tol=TOL).degree
            yield "PyGSP", functools.partial(chebyshev, degree)
        if set_up_seconds("splu") < limit() + 0.1:
            yield "splu", lambda: spectra.rational_heat(A, x, t, coefficients)
        if span <= 1e3:  # Its products grow with t, and not with the root.
            yield "expm_multiply", lambda: expm_multiply(-t * solvers.laplacian(A), x)

    check = within(ours(), SLACK * TOL * abs(x).max())
    run(HEAT, Case(shape, f"t lambda_max {span:.0e}", "float64", 1), ours, peers, check)


@pytest.mark.parametrize("width", [1, 32])
@pytest.mark.parametrize("direction", ["undirected", "directed"])
def test_pagerank(run, shape, direction, width):
    """The directed graph keeps two thirds of the entries, and so has dead ends."""
    A, rng, directed = shapes.adjacency(shape), np.random.default_rng(0), direction == "directed"
    if A.nnz * width > MOST_WORK / 2:
        pytest.skip("too slow for the peers")
    if directed:
        A = A.copy()
        A.data *= rng.random(A.nnz) < 2 / 3
        A.eliminate_zeros()
    jumps = rng.random((A.shape[0], width))
    expected = sg.pagerank(sg.Graph(A, directed=directed), jumps, tol=TOL / 1000)

    def keeps_tol(settings):
        found = spectra.sknetwork_ranks(A, jumps[:, :1], settings)
        return abs(found - expected[:, :1]).max() <= TOL * expected[:, 0].max()

    def peers(_):
        for name, choices in spectra.sknetwork_settings().items():
            if (key := (shape, direction, name)) not in TRIALS:
                # Its other rule for dead ends makes some solvers miss at any setting.
                is_right = keeps_tol(choices[-1])
                TRIALS[key] = is_right and choices[bisect.bisect(choices, False, key=keeps_tol)]
            if TRIALS[key]:
                yield name, functools.partial(spectra.sknetwork_ranks, A, jumps, TRIALS[key])
        yield "igraph", lambda: spectra.igraph_ranks(A, jumps, directed)

    ours = lambda: sg.pagerank(sg.Graph(A, directed=directed), jumps, tol=TOL)  # noqa: E731
    check = within(expected, SLACK * TOL * expected.max(axis=0))
    run(RANKS, Case(shape, direction, "float64", width), ours, peers, check)


def test_road_growth(results):
    """A road network, and the tenth of it around one node."""
    if "road_fla" not in graphs.stored():
        pytest.skip("it needs road_fla")
    whole = shapes.adjacency("road_fla")
    calls = {
        "`interpolate`": lambda G, y: sg.interpolate(G, y, range(0, len(y), len(y) // 20)),
        "`solve`": sg.solve,
        "`heat`": lambda G, y: sg.heat(G, y, 1e6),
        "16 eigenpairs": lambda G, _: sg.FourierBasis(G, 16),
    }
    for name, call in calls.items():
        seconds = []
        for A in (shapes.part_of(whole, whole.shape[0] // 10), whole):
            y = np.random.default_rng(0).standard_normal((A.shape[0], 8))
            seconds.append(min(timed(lambda: call(sg.Graph(A), y))[0] for _ in range(3)))  # noqa: B023
        cells = {"Tenth": f"{seconds[0]:.3f} s", "Whole": f"{seconds[1]:.3f} s"}
        results.add_row(
            "Ten times the road nodes",
            {"Work": name, **cells, "Ratio": f"{seconds[1] / seconds[0]:.1f}"},
        )
