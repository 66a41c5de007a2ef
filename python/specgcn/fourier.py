"""The graph Fourier transform, and the density of its frequencies."""

import os
from math import ceil, prod
from typing import Any

import numpy as np
import scipy
from scipy.linalg import eigh

from . import _core
from ._approximation import evaluate, jackson
from ._arguments import MAX_DEGREE, as_count
from ._blas import one_pool
from ._eigenpairs import lowest_eigenpairs
from ._matrices import Array, as_numbers
from ._signals import as_signal, check_finite
from .operator import as_operator
from .spectrum import spectral_interval

# LAPACK's fast solver indexes its 2 n^2 of work space with 32 bits, beside the matrix itself.
_MOST_DENSE_NODES, _DENSE_COPIES = 32_000, 3
# Up to this many nodes, or nodes per wanted pair, the dense solver is the faster one.
_FEW_NODES, _FEW_NODES_PER_PAIR = 300, 12
_SPARSE_COPIES = 8
# Random values that a density is averaged over, and the bytes of Chebyshev terms held at once.
_PROBE_VALUES, _BASIS_BYTES = 500_000, 2**26


class FourierBasis:
    """The eigenvectors U of ``L = U diag(eigenvalues) U^H``: all, or those of the `k` lowest.

    Eigenvalues ascend, and a repeated one appears as often as it repeats. The first of each
    vector's largest entries is real and positive. With `k`, a transform keeps only those
    frequencies. A full basis takes O(n^3) time, so to filter a large graph use `Filter`.

    >>> import specgcn as sg
    >>> U = FourierBasis(sg.graphs.path(3).laplacian("combinatorial"))
    >>> U.eigenvalues.round(6), U.inverse(U.transform([1, 2, 4])).round(6)
    (array([0., 1., 3.]), array([1., 2., 4.]))
    """

    def __init__(self, L: Any, k: int | None = None) -> None:
        operator = as_operator(L)
        operator._require_hermitian("FourierBasis")
        n = operator.shape[0]
        k = n if k is None else as_count(k, "k", 1)
        if k > n:
            raise ValueError(f"k is {k}, but the operator has only {n} eigenvalues")
        dense = n <= max(_FEW_NODES, _FEW_NODES_PER_PAIR * k)
        size = (
            (_DENSE_COPIES * n if dense else _SPARSE_COPIES * k)
            * n
            * np.dtype(operator.dtype).itemsize
        )
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size > memory or (dense and n > _MOST_DENSE_NODES):
            raise ValueError(
                f"{k:,} eigenvectors of {n:,} nodes need about {size / 1e9:,.0f} GB, which is too "
                "large; pass a small k for the lowest frequencies, or use Filter, which needs none"
            )
        if dense:
            options: Any = {"subset_by_index": (0, k - 1)} if k < n / 4 else {"driver": "evd"}
            values, vectors = eigh(operator.tocsr().toarray("F"), overwrite_a=True, **options)
        else:
            with one_pool():
                values, vectors = lowest_eigenpairs(operator, k)
        # A zero that has been rounded below 0 would be NaN to a kernel such as the square root.
        rounding = np.inf if operator._is_laplacian else 1e-12 * max(map(abs, operator.bounds))
        self.eigenvalues: Array = np.where((-rounding < values) & (values < 0), 0, values)[:k]
        self.eigenvectors: Array = _with_fixed_phases(vectors[:, :k])
        self.eigenvalues.flags.writeable = self.eigenvectors.flags.writeable = False
        self._single: Array | None = None

    def __repr__(self) -> str:
        n, k = self.eigenvectors.shape
        return f"<FourierBasis: {k:,} frequencies on {n:,} nodes>"

    def transform(self, X: Any) -> Array:
        """Return ``U^H X``, with the frequencies on axis 0."""
        return self._transform(X, "X")

    def inverse(self, coefficients: Any) -> Array:
        """Return ``U @ coefficients``."""
        spectrum = as_signal(coefficients, len(self.eigenvalues), name="coefficients")
        check_finite(spectrum, "coefficients")
        return _product(self._vectors_for(spectrum), spectrum)

    def convolve(self, f: Any, h: Any) -> Array:
        """Return ``U ((U^H h) * (U^H f))``. `h` is one signal, or has the shape of `f`.

        Unlike filtering, this depends on the choice of eigenvectors.
        """
        first, second = self._transform(f, "f"), self._transform(h, "h")
        if second.ndim > 1 and second.shape != first.shape:
            raise ValueError(f"h must be one signal or have shape {np.shape(f)}, not {np.shape(h)}")
        return self.inverse((first.T * second.T).T)

    def filter(self, X: Any, response: Any) -> Array:
        """Return ``U diag(response) U^H X``, for a kernel or for a value at each eigenvalue."""
        if callable(response):
            gains = evaluate(response, self.eigenvalues)
        elif (gains := as_numbers(response, "response")).shape != self.eigenvalues.shape:
            raise ValueError(
                f"response must be a function or have shape {self.eigenvalues.shape}, "
                f"not {gains.shape}"
            )
        gains = as_signal(gains, len(gains), name="response")
        check_finite(gains, "response")
        spectrum = self._transform(X, "X")
        precision = np.result_type(spectrum, 1j if gains.dtype.kind == "c" else 1.0)
        return self.inverse((spectrum.T * gains.astype(precision)).T)

    def _transform(self, X: Any, name: str) -> Array:
        signal = as_signal(X, len(self.eigenvectors), name=name)
        check_finite(signal, name)
        return _product(self._vectors_for(signal).T, signal.conj()).conj()

    def _vectors_for(self, signal: Array) -> Array:
        if signal.real.dtype == np.float64:
            return self.eigenvectors
        if self._single is None:
            self._single = self.eigenvectors.astype(
                "F" if np.iscomplexobj(self.eigenvectors) else "f"
            )
        return self._single


def _product(matrix: Array, signal: Array) -> Array:
    columns = signal.reshape(len(signal), prod(signal.shape[1:]))
    if (
        signal.dtype.kind == "c" and matrix.dtype.kind == "f"
    ):  # Spares a complex copy of the matrix.
        result = (matrix @ columns.view(matrix.dtype)).view(signal.dtype)
    else:
        result = matrix @ columns
    return np.reshape(result, (len(matrix), *signal.shape[1:]))


def _with_fixed_phases(vectors: Array) -> Array:
    if vectors.size == 0:
        return vectors
    sizes = abs(vectors)
    # Symmetric graphs have exact ties, which rounding must not decide.
    leaders = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=0), axis=0)
    fixed: Array = vectors * np.sign(vectors[leaders, np.arange(len(leaders))]).conj()
    return fixed


def spectral_density(L: Any, *, degree: int = 100) -> tuple[Array, Array]:
    """Return a grid of eigenvalues and the share of the spectrum per unit there, which sums to 1.

    It needs no eigendecomposition: Chebyshev moments are estimated on fixed random signals and
    smoothed by Jackson's kernel. Features narrower than the spectrum over `degree` are blurred.

    >>> import specgcn as sg
    >>> grid, density = spectral_density(sg.graphs.grid(30, 30).laplacian())
    >>> round(np.trapezoid(grid * density, grid).item(), 2)
    1.0
    """
    operator = as_operator(L)._hermitian_twin()
    half = (as_count(degree, "degree", 1, MAX_DEGREE) + 1) // 2
    n = operator.shape[0]
    if n == 0:
        return np.zeros(0), np.zeros(0)
    low, high = spectral_interval(operator)
    if high - low <= 1e-9 * abs(high):
        low, high = low - max(1, abs(low)), high + max(1, abs(high))

    rng, count = np.random.default_rng(0), ceil(_PROBE_VALUES / n)
    probes = np.eye(n, dtype="f") if count >= n else rng.choice(np.array([-1, 1], "f"), (n, count))
    table = _core.basis_table((low, high), range(half + 1))
    moments = np.zeros(2 * half + 1)
    for batch in np.array_split(probes, ceil(probes.nbytes * half / _BASIS_BYTES), axis=1):
        terms = operator._run(table, operator._signal(batch), (half + 1,)).reshape(half + 1, -1)
        # T_2k = 2 T_k T_k - T_0 and T_2k+1 = 2 T_k T_k+1 - T_1 halve the products.
        moments[0::2] += np.vecdot(terms, terms).real
        moments[1::2] += np.vecdot(terms[:-1], terms[1:]).real
    moments = (2 * moments - np.resize(moments[:2], len(moments))) / moments[0]

    points = max(1024, 8 * degree)
    angles = np.pi * (np.arange(points) + 0.5) / points
    density = scipy.fft.dct(moments[: degree + 1] * jackson(degree), 3, points) / np.sin(angles)
    grid = low + (high - low) * np.cos(angles / 2) ** 2
    return grid[::-1], np.maximum(density[::-1], 0) * 2 / (np.pi * (high - low))
