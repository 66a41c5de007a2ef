"""Diffusion, wavelets, the two solvers and eigenpairs, each from a SciPy adjacency to its result.

All use the combinatorial Laplacian, PyGSP's default, unless a graph's hubs would make that stiff.
"""

import functools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg, expm_multiply

import specgcn as sg
from bench import graphs
from bench.cases import Case
from bench.harness import Row

# PyGSP computes in float64 whatever it is given, and SciPy's CG needs it to reach the tolerance.
pytestmark = [pytest.mark.full, pytest.mark.float64]

TOL = 1e-6
# The time of diffusion and the strength of denoising, times lambda_max.
SPAN = 40
KNOWN_SHARE = 0.1
EIGENPAIRS = 16
# The peers take many seconds a call on larger signals.
MOST_VALUES = 5e6
STIFF_DEGREE = 100

HEAT = Row("`heat`", "faster of PyGSP and `expm_multiply`", ("pygsp", "scipy"), 8, 3)
WAVELETS = Row("Wavelet analysis", "PyGSP at the same degree", ("pygsp",), 8)
DENOISE = Row("`denoise`", "SciPy's CG, with or without Jacobi", ("plain", "jacobi"), 3)
INTERPOLATE = Row("`interpolate`", "SciPy's CG, with or without Jacobi", ("plain", "jacobi"), 3)
PAIRS = Row(f"{EIGENPAIRS} lowest eigenpairs", "PyGSP", ("pygsp",), worst=1)


class Problem:
    """A case's Laplacian, as each library builds it."""

    def __init__(self, case):
        if case.adjacency.shape[0] * case.width > MOST_VALUES:
            pytest.skip("too slow for the peers")
        self.adjacency = case.adjacency
        self.normalized = np.diff(self.adjacency.indptr).max() > STIFF_DEGREE

    def ours(self):
        return sg.Graph(self.adjacency).laplacian("sym" if self.normalized else "combinatorial")

    def scipy(self):
        degrees = self.adjacency @ np.ones(self.adjacency.shape[0], self.adjacency.dtype)
        matrix = sparse.diags_array(degrees, format="csr") - self.adjacency
        if self.normalized:
            scale = 1 / np.sqrt(np.maximum(degrees, 1e-30))
            matrix.data *= np.repeat(scale, np.diff(matrix.indptr)) * scale[matrix.indices]
        return matrix

    def pygsp(self):
        """With the free bound where it is tight, and PyGSP's Lanczos estimate elsewhere."""
        graph = pytest.importorskip("pygsp").graphs.Graph(
            sparse.csr_matrix(self.adjacency),
            lap_type="normalized" if self.normalized else "combinatorial",
        )
        graph.estimate_lmax("bounds" if self.normalized else "lanczos")
        return graph

    @functools.cached_property
    def top(self):
        return sg.Filter(self.ours(), np.cos, degree=0).interval[1]


def close(ours, theirs, limit=1e-3):
    assert ours.dtype == theirs.dtype, f"types {ours.dtype} and {theirs.dtype}"
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    assert error < limit, f"a relative difference of {error:.3g}"


def test_heat(compare, case):
    problem, X = Problem(case), case.signal
    t, filters = SPAN / problem.top, pytest.importorskip("pygsp").filters
    degree = sg.Filter(problem.ours(), sg.kernels.heat(t), tol=TOL).degree

    def pygsp():
        return filters.Filter(problem.pygsp(), lambda x: np.exp(-t * x)).filter(X, order=degree)

    peers = {"pygsp": pygsp, "scipy": lambda: expm_multiply(-t * problem.scipy(), X)}
    compare(case, lambda: sg.heat(problem.ours(), X, t, tol=TOL), peers, [HEAT], check=close)


def test_wavelets(compare, case):
    problem, X, filters = Problem(case), case.signal, pytest.importorskip("pygsp").filters
    W = sg.Wavelets(problem.ours())
    kernels = [lambda x: np.exp(-W.scales[0] * x)]
    kernels += [lambda x, t=t: t * x * np.exp(1 - t * x) for t in W.scales]

    def pygsp():
        return np.moveaxis(
            filters.Filter(problem.pygsp(), kernels).filter(X, order=W.degree), -1, 0
        )

    compare(
        case,
        lambda: sg.Wavelets(problem.ours()).transform(X),
        {"pygsp": pygsp},
        [WAVELETS],
        check=close,
    )


def scipy_cg(matrix, right, jacobi):
    """SciPy's CG takes one column at a time."""
    M = sparse.diags_array(1 / matrix.diagonal()) if jacobi else None
    columns = np.array(right.reshape(len(right), -1).T, float, order="C")
    return np.transpose([cg(matrix, b, rtol=TOL, M=M)[0] for b in columns]).reshape(right.shape)


def both_ways(solve):
    return {"plain": functools.partial(solve, False), "jacobi": functools.partial(solve, True)}


def test_denoise(compare, case):
    problem, y = Problem(case), case.signal
    strength = SPAN / problem.top

    def solve(jacobi):
        return scipy_cg(
            sparse.eye_array(len(y), format="csr") + strength * problem.scipy(), y, jacobi
        )

    ours = lambda: sg.denoise(problem.ours(), y, strength, tol=TOL)  # noqa: E731
    compare(case, ours, both_ways(solve), [DENOISE], check=close)


def test_interpolate(compare, case):
    problem, y = Problem(case), case.signal
    known = np.random.default_rng(0).random(len(y)) < KNOWN_SHARE
    known[np.unique(connected_components(problem.adjacency)[1], return_index=True)[1]] = True

    def solve(jacobi):
        rows, x = problem.scipy()[~known], (y.T * known).T
        x[~known] = scipy_cg(rows[:, ~known], -(rows @ x), jacobi)
        return x

    ours = lambda: sg.interpolate(problem.ours(), y, known, tol=TOL)  # noqa: E731
    compare(case, ours, both_ways(solve), [INTERPOLATE], check=close)


@pytest.mark.parametrize("nodes", [200, 2_000, 20_000])
@pytest.mark.parametrize("family", ["knn", "rmat"])
def test_eigenpairs(compare, family, nodes):
    """On one component, since PyGSP would lose the repeated zeros of several."""
    adjacency = graphs.GENERATORS[family](12 * nodes if family == "knn" else 32 * nodes).astype(
        float
    )
    component = connected_components(adjacency)[1]
    largest = component == np.bincount(component).argmax()
    adjacency, pygsp = adjacency[largest][:, largest], pytest.importorskip("pygsp")

    def theirs():
        graph = pygsp.graphs.Graph(sparse.csr_matrix(adjacency), lap_type="normalized")
        graph.compute_fourier_basis(EIGENPAIRS)
        return graph.e

    def ours():
        return sg.FourierBasis(sg.Graph(adjacency).laplacian(), EIGENPAIRS).eigenvalues

    compare(Case(f"{family}{nodes}", dtype="float64"), ours, {"pygsp": theirs}, [PAIRS])
