"""Common kernels: functions of the eigenvalue, for `Filter` and `FourierBasis.filter`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ._inputs import Array, as_count, as_real

__all__ = [
    "bandpass",
    "frame_band",
    "heat",
    "highpass",
    "lowpass",
    "mexican_hat",
    "tight_frame",
    "tikhonov",
]

_MOST_BANDS = 256


@dataclass(frozen=True, repr=False)
class Kernel:
    """A function of eigenvalues that prints, compares and pickles as the call that made it."""

    maker: Callable[..., Kernel]
    arguments: tuple[float, ...]
    formula: Callable[[Array], Array] = field(compare=False)
    #: Eigenvalues at which it is large, however narrow it may be.
    peaks: tuple[float, ...] = ()

    @np.errstate(under="ignore")
    def __call__(self, eigenvalues: ArrayLike) -> Array:
        return self.formula(np.asarray(eigenvalues, float))

    def __reduce__(self) -> tuple[object, ...]:
        return self.maker, self.arguments

    def __repr__(self) -> str:
        return f"{self.maker.__name__}({', '.join(f'{value:g}' for value in self.arguments)})"


def heat(t: float) -> Kernel:
    r"""Return the kernel of diffusion for a time `t`.

    $$ g(\lambda) = e^{-t \lambda} $$

    Parameters
    ----------
    t : float
        The time, at least 0.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.heat(2)([0, 1]).round(3)
    array([1.   , 0.135])
    """
    t = as_real(t, "t", least=0)
    return Kernel(heat, (t,), lambda values: np.exp(-t * values))


def tikhonov(strength: float) -> Kernel:
    r"""Return the kernel of the filter that `denoise` applies.

    $$ g(\lambda) = \frac{1}{1 + s \lambda} $$

    Parameters
    ----------
    strength : float
        The $s$ above, at least 0. A larger one smooths more.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.tikhonov(3)([0, 1])
    array([1.  , 0.25])
    """
    strength = as_real(strength, "strength", least=0)
    return Kernel(tikhonov, (strength,), lambda values: 1 / (1 + strength * values))


def lowpass(cutoff: float, width: float) -> Kernel:
    r"""Return a smooth step that keeps the eigenvalues below `cutoff`.

    $$ g(\lambda) = \frac{1}{2} \mathrm{erfc} \frac{4 (\lambda - c)}{w} $$

    It falls from 0.998 to 0.002 over `width`. A filter's degree grows as the width shrinks. A width
    of 0 is the ideal step, which `Filter` takes only with a `degree`.

    Parameters
    ----------
    cutoff : float
        The eigenvalue $c$ at which the kernel is 1/2.
    width : float
        The width $w$ of the transition, at least 0.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.lowpass(1, 0.2)([0.9, 1, 1.1]).round(3)
    array([0.998, 0.5  , 0.002])
    """
    cutoff, width = as_real(cutoff, "cutoff"), as_real(width, "width", least=0)
    return Kernel(lowpass, (cutoff, width), lambda values: _falling(values - cutoff, width))


def highpass(cutoff: float, width: float) -> Kernel:
    r"""Return a smooth step that keeps the eigenvalues above `cutoff`: 1 minus `lowpass`.

    $$ g(\lambda) = \frac{1}{2} \mathrm{erfc} \frac{4 (c - \lambda)}{w} $$

    Parameters
    ----------
    cutoff : float
        The eigenvalue $c$ at which the kernel is 1/2.
    width : float
        The width $w$ of the transition, as in `lowpass`.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.highpass(1, 0.2)([0.9, 1, 1.1]).round(3)
    array([0.002, 0.5  , 0.998])
    """
    cutoff, width = as_real(cutoff, "cutoff"), as_real(width, "width", least=0)
    return Kernel(highpass, (cutoff, width), lambda values: _falling(cutoff - values, width))


def bandpass(low: float, high: float, width: float) -> Kernel:
    """Return a kernel that keeps the eigenvalues between `low` and `high`.

    It is `lowpass(high, width)` minus `lowpass(low, width)`.

    Parameters
    ----------
    low, high : float
        The ends of the band. `low` must be below `high`.
    width : float
        The width of the transition at each end, as in `lowpass`.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.bandpass(0.5, 1.5, 0.2)([0, 0.5, 1, 2]).round(3)
    array([0. , 0.5, 1. , 0. ])
    """
    low, high, width = as_real(low, "low"), as_real(high, "high"), as_real(width, "width", least=0)
    if low >= high:
        raise ValueError(f"low must be below high, but the band is ({low}, {high})")
    centre, half = (low + high) / 2, (high - low) / 2

    def formula(values: Array) -> Array:
        distance = abs(values - centre)  # By symmetry; two values near 1 would cancel.
        return _falling(distance - half, width) - _falling(distance + half, width)

    return Kernel(bandpass, (low, high, width), formula, peaks=(centre,))


def mexican_hat(scale: float) -> Kernel:
    r"""Return a band of `Wavelets`, which peaks with the value 1 at `1 / scale`.

    $$ g(\lambda) = s \lambda e^{1 - s \lambda} $$

    Parameters
    ----------
    scale : float
        The $s$ above, at least 0. A larger one picks out smoother signals.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.mexican_hat(2)([0, 0.5, 4]).round(3)
    array([0.   , 1.   , 0.007])
    """
    scale = as_real(scale, "scale", least=0)

    def formula(values: Array) -> Array:
        return np.asarray(scale * values * np.exp(1 - scale * values))

    return Kernel(mexican_hat, (scale,), formula, peaks=(1 / scale,) if scale else ())


def tight_frame(n: int, lambda_max: float) -> list[Kernel]:
    r"""Return `n` kernels whose squares sum to 1, with their peaks spread from 0 to `lambda_max`.

    $$ \sum_{j=0}^{n-1} g_j(\lambda)^2 = 1 $$

    A bank of them keeps a signal's energy, and its `adjoint` undoes it. From each peak to the next,
    an angle rises from 0 to $\pi / 2$ as `highpass` does; one kernel is its cosine and the next its
    sine. The last stays at 1, so the sum holds beyond `lambda_max` too.

    Parameters
    ----------
    n : int
        The number of kernels, from 1 to 256.
    lambda_max : float
        Where the last kernel peaks. It must be positive.

    Returns
    -------
    list of callable
        The kernels, from low frequencies to high, for a `FilterBank`.

    Examples
    --------
    >>> import numpy as np
    >>> import specgcn as sg
    >>> np.round([g([0, 0.5, 1, 2]) for g in sg.kernels.tight_frame(3, 2)], 2)
    array([[1.  , 0.71, 0.  , 0.  ],
           [0.  , 0.71, 1.  , 0.  ],
           [0.  , 0.  , 0.  , 1.  ]])
    """
    return [frame_band(j, n, lambda_max) for j in range(as_count(n, "n", 1, _MOST_BANDS))]


def frame_band(j: int, n: int, lambda_max: float) -> Kernel:
    r"""Return kernel `j` of a `tight_frame`.

    $$ g_j = \sin a_1 \cdots \sin a_j \cos a_{j+1} $$

    The angle $a_i$ rises from 0 to $\pi / 2$ between peaks $i - 1$ and $i$. The last kernel has no
    cosine.

    Parameters
    ----------
    j : int
        Which kernel, from 0 to `n - 1`.
    n : int
        The number of kernels in the frame, from 1 to 256.
    lambda_max : float
        Where the last kernel peaks. It must be positive.

    Returns
    -------
    callable
        The kernel, which takes an array of eigenvalues.

    Examples
    --------
    >>> import specgcn as sg
    >>> sg.kernels.frame_band(1, 3, 2)([0, 1, 2]).round(2)
    array([0., 1., 0.])
    """
    n, lambda_max = as_count(n, "n", 1, _MOST_BANDS), as_real(lambda_max, "lambda_max")
    j = as_count(j, "j", most=n - 1)
    if lambda_max <= 0:
        raise ValueError(f"lambda_max must be positive, not {lambda_max}")
    spacing = lambda_max / max(n - 1, 1)

    def formula(values: Array) -> Array:
        response = np.ones_like(values)
        # All earlier sines are 1 wherever this kernel is not 0, to float64's precision.
        for i in range(max(j - 1, 1), min(j + 2, n)):
            offsets = values - (i - 0.5) * spacing
            response *= np.sin(np.pi / 2 * _falling(offsets if i > j else -offsets, spacing))
        return response

    return Kernel(frame_band, (j, n, lambda_max), formula, peaks=(j * spacing,))


def _falling(offsets: Array, width: float) -> Array:
    return scipy.special.erfc(4 * offsets / width) / 2 if width else np.heaviside(-offsets, 0.5)
