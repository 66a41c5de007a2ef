"""From kernels to Chebyshev coefficients of the lowest degree that keeps a tolerance.

A kernel is sampled at the extrema of T_N, where a cosine transform turns values into coefficients
and back. So the error of any truncation is measured, not guessed from a few small coefficients,
which an even or odd kernel has everywhere.
"""

from collections.abc import Callable, Sequence
from inspect import isfunction
from math import inf
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._inputs import MAX_DEGREE, Array, Interval, as_numbers
from ..kernels import Kernel

#: A function of eigenvalues, which takes an array of them or a single one.
type AnyKernel = Callable[[Any], Any]

#: Samples that see every bump wide enough for a polynomial within the limit on the degree.
SEARCHING = 2**15
#: Samples to begin with for a kernel that hides nothing between them.
SMOOTH = 2**8
# The most samples of one kernel, and of all those that are held at once.
_MOST_SAMPLES = 2**20
# With this many samples per degree, the error between them is at most 2% above that at them.
_SAMPLES_PER_DEGREE, _BETWEEN_SAMPLES = 8, 1.02
# What the samples miss, in units of what their upper half of frequencies holds.
_ALIASING = 4
_POINTS_TO_PLOT = 2**11


class TooSteep(ValueError):
    """No polynomial within the limit on the degree follows a kernel."""


class Series(NamedTuple):
    """Approximations of some kernels. It keeps samples, since a closure would not pickle."""

    coefficients: Array  # (kernels, degree + 1)
    interval: Interval
    errors: Array  # each relative to its kernel's largest value
    eigenvalues: Array
    responses: Array  # (kernels, eigenvalues)
    #: How much an operator may magnify the errors. The default is for a series of a given degree,
    #: which has no tol, and is enough for ordinary graphs.
    gain: float = 1000

    @property
    def degree(self) -> int:
        """The degree of the polynomials."""
        return int(self.coefficients.shape[1]) - 1

    def conjugated(self) -> Series:
        """Return the series of the conjugate kernels."""
        return self._replace(coefficients=self.coefficients.conj(), responses=self.responses.conj())


def samples_for(kernels: Sequence[AnyKernel]) -> int:
    """Return the samples to begin with. Our own kernels say where their peaks are."""
    return SMOOTH if all(isinstance(kernel, Kernel) for kernel in kernels) else SEARCHING


def evaluate(kernel: AnyKernel, eigenvalues: Array) -> Array:
    """Return a kernel's finite values. It may take arrays, or only single numbers."""
    if not callable(kernel):
        raise TypeError(f"a kernel must be a function of the eigenvalue, not {kernel!r}")
    if getattr(kernel, "__module__", None) == "specgcn.kernels" and isfunction(kernel):
        raise TypeError(f"kernels.{kernel.__name__} makes a kernel; call it with its parameters")
    with np.errstate(all="ignore"):
        try:
            response = kernel(eigenvalues.copy())
        except TypeError, ValueError:
            response = [kernel(value) for value in eigenvalues.tolist()]
    values = as_numbers(response, "the kernel's result")
    if values.shape not in (eigenvalues.shape, ()):
        raise ValueError(
            f"a kernel must return one value for each eigenvalue, but for {len(eigenvalues)} it "
            f"returned shape {values.shape}; use FilterBank for several kernels"
        )
    values = np.full(eigenvalues.shape, values, complex if values.dtype.kind == "c" else float)
    if not (finite := np.isfinite(values)).all():
        at = finite.argmin()
        raise ValueError(f"the kernel is {values[at]} at the eigenvalue {eigenvalues[at]:.6g}")
    return values


def chebyshev_values(coefficients: Array, interval: Interval, eigenvalues: Array) -> Array:
    """Return the polynomial of each row of `coefficients` at the eigenvalues, a row each."""
    if coefficients.dtype.kind == "c":
        real, imaginary = (
            chebyshev_values(part, interval, eigenvalues)
            for part in (coefficients.real, coefficients.imag)
        )
        return np.asarray(real + 1j * imaginary)
    low, high = interval
    values = _core.chebyshev_values(
        coefficients, (eigenvalues - low) / ((high - low) / 2 or inf) - 1
    )
    return values.reshape(len(coefficients), *np.shape(eigenvalues))


def extrema(interval: Interval, N: int) -> Array:
    """Return the N + 1 extrema of T_N on an interval, descending."""
    low, high = interval
    return np.asarray(low + (high - low) * np.sin(np.arange(N, -1, -1) * (np.pi / 2 / N)) ** 2)


def cosine_transform(rows: Array) -> Array:
    """Return each row's DCT-I. SciPy's aborts the process if a daemon thread is in it at exit."""
    if rows.dtype.kind == "c":
        return np.asarray(cosine_transform(rows.real) + 1j * cosine_transform(rows.imag))
    return np.fft.rfft(np.concatenate([rows, rows[..., -2:0:-1]], axis=-1)).real


def jackson(degree: int) -> Array:
    """Return the factors on the coefficients that trade sharpness for no overshoot."""
    k, angle = np.arange(degree + 1), np.pi / (degree + 2)
    factors: Array = (degree + 2 - k) * np.cos(k * angle) + np.sin(k * angle) / np.tan(angle)
    return factors / (degree + 2)


@np.errstate(under="ignore")
def approximate(
    kernels: Sequence[AnyKernel],
    interval: Interval,
    tol: float,
    degree: int | None = None,
    damped: bool = False,
    samples: int = SEARCHING,
) -> Series:
    """Return the series of the given `degree`, or else of the lowest that keeps `tol`."""
    while samples <= _MOST_SAMPLES:
        if len(kernels) * samples > _MOST_SAMPLES:
            # In halves, so that memory stays bounded and a refusal comes from one kernel's work.
            halves = kernels[len(kernels) // 2 :], kernels[: len(kernels) // 2]
            parts = [approximate(half, interval, tol, degree, damped, samples) for half in halves]
            return _stacked(parts[::-1], kernels)
        if (degree or 0) * _SAMPLES_PER_DEGREE <= samples:
            sampled = _Sampled(kernels, interval, samples)
            if (chosen := sampled.lowest_degree(tol) if degree is None else degree) is not None:
                return sampled.series(chosen, damped)
        samples *= 2
    raise TooSteep(
        f"no polynomial up to degree {MAX_DEGREE:,} keeps tol={tol:g} on [{interval[0]:.6g}, "
        f"{interval[1]:.6g}]: the kernel has a jump, or is too steep. Give it a transition width, "
        'as kernels.lowpass does, or pass a degree, with damping="jackson" against ringing'
    )


def _stacked(parts: list[Series], kernels: Sequence[AnyKernel]) -> Series:
    """Join series, with zeros after the shorter ones."""
    longest = max(parts, key=lambda part: part.degree)
    rows = [np.pad(p.coefficients, ((0, 0), (0, longest.degree - p.degree))) for p in parts]
    coefficients = np.vstack(rows)
    coefficients.flags.writeable = False
    responses = np.array([evaluate(kernel, longest.eigenvalues) for kernel in kernels])
    errors = np.concatenate([part.errors for part in parts])
    return longest._replace(coefficients=coefficients, errors=errors, responses=responses)


class _Sampled:
    """Kernels at the N + 1 extrema of T_N, each scaled to a largest value of 1."""

    def __init__(self, kernels: Sequence[AnyKernel], interval: Interval, N: int) -> None:
        low, high = self.interval = interval
        self.N = N
        self.eigenvalues = extrema(interval, N)
        self.responses = np.array([evaluate(kernel, self.eigenvalues) for kernel in kernels])
        self.scales = abs(self.responses).max(axis=1)
        self.sees_peaks = all(
            abs(kernel(peak)) <= 2 * scale
            for kernel, scale in zip(kernels, self.scales, strict=True)
            for peak in getattr(kernel, "peaks", ())
            if low <= peak <= high
        )
        self.scales[self.scales == 0] = 1
        # All but the first and the last of these are half a coefficient.
        self.halves = cosine_transform(self.responses / self.scales[:, None]) / (2 * N)
        self.unseen = _ALIASING * self._size_beyond(N // 2)

    def _size_beyond(self, degree: int, factors: Array | int = 1) -> Array:
        rest = self.halves.copy()
        rest[:, : degree + 1] *= 1 - factors
        return np.asarray(abs(cosine_transform(rest)).max(axis=1))

    def errors(self, degree: int, factors: Array | int = 1) -> Array:
        return np.asarray(_BETWEEN_SAMPLES * self._size_beyond(degree, factors) + self.unseen)

    def lowest_degree(self, tol: float) -> int | None:
        """Return the lowest degree that keeps `tol`, or None if it takes more samples to tell."""
        room = tol - self.unseen[:, None]
        if room.min() <= 0 or not self.sees_peaks:
            return None
        # The error lies between the root mean square of the tail and the sum of its sizes.
        tail = abs(self.halves[:, :0:-1])
        low = int(np.count_nonzero(2 * np.cumsum(tail**2, axis=1) > tol**2, axis=1).max())
        sums = 2 * _BETWEEN_SAMPLES * np.cumsum(tail, axis=1)
        high = int(np.count_nonzero(sums > room, axis=1).max())
        if high > (most := min(self.N // _SAMPLES_PER_DEGREE, MAX_DEGREE)):
            if low > most or self.errors(most).max() > tol:
                return None
            high = most
        trial = high - 1  # The upper bound is often exact.
        while low < high:
            low, high = (low, trial) if self.errors(trial).max() <= tol else (trial + 1, high)
            trial = (low + high) // 2
        return high

    def series(self, degree: int, damped: bool) -> Series:
        factors = jackson(degree) if damped else 1
        coefficients = self.halves[:, : degree + 1] * factors * self.scales[:, None]
        coefficients[:, 1:] *= 2
        coefficients.flags.writeable = False
        step = max(1, self.N // max(_POINTS_TO_PLOT, 4 * degree))
        shown = self.eigenvalues[::-step].copy(), self.responses[:, ::-step].copy()
        return Series(coefficients, self.interval, self.errors(degree, factors), *shown)
