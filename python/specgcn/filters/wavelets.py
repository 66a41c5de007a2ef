"""Spectral graph wavelets (Hammond, Vandergheynst and Gribonval, 2011): one bank of filters."""

from collections.abc import Sequence

import numpy as np

from .. import kernels
from .._inputs import Array, Values, as_count, as_real
from .._inputs.scalars import as_listed
from ..graph import LaplacianLike, as_semidefinite
from ..operator import collective, spectral_interval
from .filter import FilterBank

# With the usual number of bands, the coarsest peaks this many times below the finest.
_USUAL_SCALES, _USUAL_SPAN = 4, 40
_MOST_SCALES = 256


class Wavelets(FilterBank):
    r"""Spectral graph wavelets: a bank of one low-pass filter, then a band for each scale.

    $$ g_0(\lambda) = e^{-t \lambda}, \quad g_j(\lambda) = t_j \lambda e^{1 - t_j \lambda} $$

    $t$ is the largest of the scales $t_j$. Band $j$ is the Mexican hat that peaks at the eigenvalue
    $1 / t_j$. All share one recurrence.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        It must have no negative eigenvalue. A graph means its combinatorial Laplacian.
    n_scales : int, optional
        The number of log-spaced scales, from coarse to fine, up to 256. The finest peaks near the
        largest eigenvalue. Four, the default, reach 40 times lower, and each doubling of their
        number reaches 4 times further.
    scales : array_like, shape (m,), optional
        Positive scales of your own, in place of `n_scales`.
    tol : float
        The error allowed in each kernel, relative to its own largest value.

    Attributes
    ----------
    scales : ndarray, shape (m,)
        The scale of each band.

    Examples
    --------
    >>> import specgcn as sg
    >>> W = sg.Wavelets(sg.graphs.path(3))
    >>> C = W.transform([1, 2, 3])
    >>> C.shape, W.inverse(C).round(4)
    ((5, 3), array([1., 2., 3.]))
    """

    @collective
    def __init__(
        self,
        L: LaplacianLike,
        n_scales: int | None = None,
        *,
        scales: Sequence[float] | Array | None = None,
        tol: float = 1e-6,
    ) -> None:
        if scales is not None and n_scales is not None:
            raise TypeError("pass n_scales or scales, not both")
        if np.ndim(n_scales):  # type: ignore[arg-type]
            raise TypeError("n_scales is a count; to choose the scales, pass scales=")
        operator = as_semidefinite(L, shared=True)
        if scales is None:
            count = _USUAL_SCALES if n_scales is None else n_scales
            spaced = _spaced(as_count(count, "n_scales", 1, _MOST_SCALES))
            self.scales: Array = spaced / (spectral_interval(operator)[1] or 1)
        else:
            self.scales = _as_scales(scales)
        bands = map(kernels.mexican_hat, self.scales)
        super().__init__(operator, [kernels.heat(self.scales.max()), *bands], tol=tol)

    def transform(self, X: Values) -> Array:
        """Return the wavelet coefficients of signals, as calling the bank does.

        Parameters
        ----------
        X : array_like, shape (n, ...)
            The signals, with a row for each node.

        Returns
        -------
        ndarray, shape (len(scales) + 1, n, ...)
            The low-pass part, then a band for each scale.

        Examples
        --------
        A constant signal lies in the low-pass part alone.

        >>> import specgcn as sg
        >>> W = sg.Wavelets(sg.graphs.path(3), scales=[1])
        >>> W.transform([2, 2, 2]).round(3) + 0
        array([[2., 2., 2.],
               [0., 0., 0.]])
        """
        return self(X)


def _spaced(count: int) -> Array:
    """Return scales that fall to 1. The degree goes with the root of their span, so with `count`.

    Fewer than the usual number could not cover its span without gaps, so they cover less of it.
    """
    enough = max(count, _USUAL_SCALES)
    ratio = (_USUAL_SPAN * (enough / _USUAL_SCALES) ** 2) ** (1 / (enough - 1))
    return np.asarray(ratio ** np.arange(count)[::-1])


def _as_scales(scales: object) -> Array:
    listed = as_listed(scales, "scales")[0]
    as_count(len(listed), "the number of scales", 1, _MOST_SCALES)
    checked = np.array([as_real(scale, "a scale") for scale in listed])
    if checked.min() <= 0:
        raise ValueError(f"scales must be positive, not {checked.min()}")
    return checked
