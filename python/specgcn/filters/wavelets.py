"""Spectral graph wavelets (Hammond, Vandergheynst and Gribonval, 2011), with a true inverse."""

from functools import cache, partial

import numpy as np

from .. import kernels
from .._inputs import Array, Values, as_count, as_tolerance
from .._runtime import lazy
from ..graph import LaplacianLike, as_semidefinite
from ..operator import collective, spectral_interval
from .approximation import Approximation
from .design import design
from .filter import FilterBank
from .series import SMOOTH, Series, chebyshev_values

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
    def __init__(self, L: LaplacianLike, n_scales: int = 4, *, tol: float = 1e-6) -> None:
        n_scales = as_count(n_scales, "n_scales", 1, _MOST_SCALES)
        self._tol = as_tolerance(tol)
        operator = as_semidefinite(L, shared=True)
        largest = spectral_interval(operator)[1]
        ratio = _SPAN ** (1 / (max(n_scales, _BANDS_TO_SPAN) - 1))
        self.scales: Array = ratio ** np.arange(n_scales)[::-1] / (largest or 1)
        bands = [partial(_mexican_hat, scale) for scale in self.scales]
        low_pass = kernels.heat(self.scales[0])
        series = design(operator, [low_pass, *bands], self._tol, samples=SMOOTH)
        self.adopt(Approximation(operator, series))

    def transform(self, X: Values) -> Array:
        """Return the coefficients, with shape ``(n_scales + 1, *X.shape)``."""
        return self(X)

    @collective
    def inverse(self, C: Values) -> Array:
        """Return the signal whose transform is closest to `C`, so X if C is ``transform(X)``.

        On an rw Laplacian, closeness weighs each node by its degree.
        """
        return Approximation(self.approximation.operator, self._duals).apply_and_sum(C)

    @lazy
    def _duals(self) -> Series:
        """The least-squares inverse is a bank too: ``p_j / sum(p_i^2)``, for our polynomials p."""
        operator = self.approximation.operator

        @cache
        def duals(samples: bytes) -> Array:
            responses = chebyshev_values(self.coefficients, self.interval, np.frombuffer(samples))
            responses /= np.sum(responses**2, axis=0)
            return responses

        rows = [lambda values, j=j: duals(values.tobytes())[j] for j in range(len(self))]
        tol = max(self._tol / len(self), 1e-12)  # Finer would chase chebval's rounding.
        return design(operator, rows, tol, samples=SMOOTH, interval=self.interval)


def _mexican_hat(scale: float, eigenvalues: Array) -> Array:
    response: Array = scale * eigenvalues * np.exp(1 - scale * eigenvalues)
    return response
