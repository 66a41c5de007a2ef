"""Spectral graph wavelets (Hammond, Vandergheynst and Gribonval, 2011), with a true inverse."""

from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebval

from . import kernels
from ._accuracy import design
from ._approximation import SMOOTH, Series
from ._arguments import as_count, as_tolerance
from ._matrices import Array
from ._together import collective
from .filters import FilterBank
from .spectrum import as_semidefinite, spectral_interval

# The coarsest band peaks this many times below the finest. A wider span costs degree.
_SPAN = 40
# Fewer bands than this could not cover the span without gaps, so they cover less of it.
_BANDS_TO_SPAN = 4
_MOST_SCALES = 256


class Wavelets(FilterBank):
    """A low-pass ``exp(-t_0 L)``, then `n_scales` bands ``g(t_j L)`` from coarse to fine.

    ``g(x) = x exp(1 - x)`` is the Mexican hat, and the `scales` t_j are log-spaced. All share one
    recurrence, and each keeps `tol`.

    >>> import specgcn as sg
    >>> W = Wavelets(sg.graphs.path(3))
    >>> C = W.transform([1, 2, 3])
    >>> C.shape, W.inverse(C).round(4)
    ((5, 3), array([1., 2., 3.]))
    """

    @collective
    def __init__(self, L: Any, n_scales: int = 4, *, tol: float = 1e-6) -> None:
        n_scales = as_count(n_scales, "n_scales", 1, _MOST_SCALES)
        self._tol = as_tolerance(tol)
        self._operator = as_semidefinite(L, distributed=True)
        largest = spectral_interval(self._operator)[1]
        ratio = _SPAN ** (1 / (max(n_scales, _BANDS_TO_SPAN) - 1))
        self.scales: Array = ratio ** np.arange(n_scales)[::-1] / (largest or 1)
        bands = [partial(_mexican_hat, scale) for scale in self.scales]
        low_pass = kernels.heat(self.scales[0])
        self._series = design(self._operator, [low_pass, *bands], self._tol, samples=SMOOTH)

    def transform(self, X: Any) -> Array:
        """Return the coefficients, with shape ``(n_scales + 1, *X.shape)``."""
        return self(X)

    def inverse(self, C: Any) -> Any:
        """Return the signal whose transform is closest to `C`, so X if C is ``transform(X)``.

        On an rw Laplacian, closeness weighs each node by its degree.
        """
        return self._sum(self._operator, C, self._duals)

    @cached_property
    def _duals(self) -> Series:
        """The least-squares inverse is a bank too: ``p_j / sum(p_i^2)``, for our polynomials p."""
        low, high = self.interval

        @cache
        def duals(samples: bytes) -> Array:
            mapped = 2 * (np.frombuffer(samples) - low) / (high - low or 1) - 1
            responses: Array = chebval(mapped, self.coefficients.T)
            responses /= np.sum(responses**2, axis=0)
            return responses

        rows = [lambda values, j=j: duals(values.tobytes())[j] for j in range(len(self))]
        tol = max(self._tol / len(self), 1e-12)  # Finer would chase chebval's rounding.
        return design(self._operator, rows, tol, samples=SMOOTH, interval=self.interval)


def _mexican_hat(scale: float, eigenvalues: Array) -> Array:
    response: Array = scale * eigenvalues * np.exp(1 - scale * eigenvalues)
    return response
