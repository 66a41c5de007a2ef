"""Short diffusion and wavelets, each from a SciPy adjacency to its result.

Both use the combinatorial Laplacian, PyGSP's default, unless a graph's hubs would make that stiff.
"""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

import specgcn as sg
from bench.harness import Row

# PyGSP computes in float64 whatever it is given.
pytestmark = [pytest.mark.full, pytest.mark.float64]

TOL = 1e-6
TIME = 10
# The peers take many seconds a call on larger signals.
MOST_VALUES = 5e6
STIFF_DEGREE = 100

HEAT = Row(f"`heat(t={TIME})`", "faster of PyGSP and `expm_multiply`", ("pygsp", "scipy"), 8, 3)
WAVELETS = Row("Wavelet analysis", "PyGSP at the same degree", ("pygsp",), 8)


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


def close(ours, theirs):
    assert ours.dtype == theirs.dtype, f"types {ours.dtype} and {theirs.dtype}"
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    assert error < 1e-3, f"a relative difference of {error:.3g}"


def test_heat(compare, case):
    problem, X = Problem(case), case.signal
    t, filters = TIME, pytest.importorskip("pygsp").filters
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
