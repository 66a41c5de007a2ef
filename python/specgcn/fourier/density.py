"""The density of an operator's eigenvalues, by the kernel polynomial method."""

from math import ceil

import numpy as np

from .. import _core
from .._inputs import MAX_DEGREE, MOST_SINGLE_DEGREE, Array, Interval, as_count
from ..filters.series import cosine_transform, jackson
from ..graph import LaplacianLike, as_laplacian
from ..operator import Operator, hermitian_twin, proven_bounds, signal_for, spectral_interval

# Random values that a density is averaged over. Chebyshev terms are made in blocks of these bytes,
# or of the fewest terms that repay a call.
_PROBE_VALUES, _BLOCK_BYTES, _LEAST_BLOCK = 500_000, 2**24, 3
# A moment that passes 1 by more than this shows an eigenvalue outside the interval.
_MOMENT_ROUNDING = 0.01


def spectral_density(L: LaplacianLike, *, degree: int = 100) -> tuple[Array, Array]:
    r"""Estimate how the eigenvalues are spread, with no eigendecomposition.

    $$ \rho(\lambda) \approx \frac{1}{n} \sum_i \delta(\lambda - \lambda_i) $$

    Chebyshev moments are estimated on fixed random signals and smoothed by Jackson's kernel.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        A Hermitian operator or an rw Laplacian. A graph means its combinatorial Laplacian.
    degree : int
        The highest moment. Features narrower than the spectrum over `degree` are blurred.

    Returns
    -------
    grid : ndarray, shape (m,)
        Ascending points across the spectrum, unevenly spaced.
    density : ndarray, shape (m,)
        The share of the eigenvalues per unit at each point. Its integral is 1.

    Examples
    --------
    >>> import numpy as np
    >>> import specgcn as sg
    >>> grid, density = sg.spectral_density(sg.graphs.grid(10, 10).laplacian("sym"))
    >>> round(np.trapezoid(grid * density, grid).item(), 2)  # the mean eigenvalue
    1.0
    """
    operator = hermitian_twin(as_laplacian(L))
    half = (as_count(degree, "degree", 1, MAX_DEGREE) + 1) // 2
    n = operator.shape[0]
    if n == 0:
        return np.zeros(0), np.zeros(0)
    for low, high in (spectral_interval(operator), proven_bounds(operator)):
        if high - low <= 1e-9 * abs(high):
            low, high = low - max(1, abs(low)), high + max(1, abs(high))
        moments = _moments(operator, (low, high), half)
        if abs(moments).max() <= 1 + _MOMENT_ROUNDING:
            break

    points = max(1024, 8 * degree)
    angles = np.pi * (np.arange(points) + 0.5) / points
    series = np.pad(moments[: degree + 1] * jackson(degree), (0, 2 * points - degree))
    density = cosine_transform(series)[1::2] / np.sin(angles)
    grid = low + (high - low) * np.cos(angles / 2) ** 2
    return grid[::-1], np.maximum(density[::-1], 0) * 2 / (np.pi * (high - low))


@np.errstate(all="ignore")
def _moments(operator: Operator, interval: Interval, half: int) -> Array:
    """Return the mean of T_k over the spectrum, for k up to twice `half`."""
    # A density needs fewer digits than a filter, so it stays in float32 for twice the degree.
    n, dtype = operator.shape[0], "f" if half <= 2 * MOST_SINGLE_DEGREE else "d"
    rng, count = np.random.default_rng(0), ceil(_PROBE_VALUES / n)
    signs = np.array([-1, 1], dtype)
    probes = np.eye(n, dtype=dtype) if count >= n else rng.choice(signs, (n, count))
    probes = signal_for(operator, probes)[0]
    # The terms come in blocks, by T_k+j = 2 T_j T_k - T_k-j.
    block = min(half, max(_LEAST_BLOCK, _BLOCK_BYTES // probes.nbytes))
    table = _core.basis_table(interval, range(block + 1))
    moments = np.zeros(2 * (half + block) + 1)
    terms = probes.reshape(1, -1)
    for k in range(0, half, block):
        before, last = terms, terms[-1].reshape(probes.shape)
        terms = operator.backend.run(table, last, (block + 1,), double=False)
        terms = terms.reshape(block + 1, -1)
        if k:
            terms *= 2
            terms -= before[::-1]
        # T_2k = 2 T_k T_k - T_0 and T_2k+1 = 2 T_k T_k+1 - T_1 halve the products.
        parts = terms.view(dtype)
        moments[2 * k : 2 * (k + block) + 1 : 2] = np.einsum("ij,ij->i", parts, parts)
        moments[2 * k + 1 : 2 * (k + block) : 2] = np.einsum("ij,ij->i", parts[:-1], parts[1:])
        del before, last
    moments = moments[: 2 * half + 1]
    doubled: Array = 2 * moments - np.resize(moments[:2], len(moments))
    return np.asarray(doubled / moments[0])
