"""The choice of an interval, and so of the degree, for some kernels on an operator."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._inputs import Interval
from ..operator import Operator
from ..operator.spectrum import holds_spectrum, proven_bounds, spectral_interval
from .series import SEARCHING, AnyKernel, Series, approximate, evaluate

# Uneven node degrees magnify errors, so a series is made finer than `tol`, but never finer than
# this, where rounding takes over.
_FINEST = 1e-12
# Where a kernel is sampled on an interval, as shares of its length, crowded at the ends.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 129)) ** 2
# Up to this degree, a series on the proven bounds is not worth Lanczos's search for a shorter one.
_SHORT_DEGREE = 64


def design(
    operator: Operator,
    kernels: Sequence[AnyKernel],
    tol: float,
    degree: int | None = None,
    damped: bool = False,
    samples: int = SEARCHING,
    interval: Interval | None = None,
) -> Series:
    """Return a series whose error on this operator is within `tol`, or else one of `degree`."""

    def on(interval: Interval) -> Series:
        if degree is not None:
            return approximate(kernels, interval, tol, degree, damped, samples)
        gain = min(operator.facts.magnification, max(tol / _FINEST, 1))
        try:
            return approximate(kernels, interval, tol / gain, samples=samples)._replace(gain=gain)
        except ValueError as error:
            if gain > 1:
                error.add_note(f"Here the degrees or masses magnify errors {gain:.3g} times.")
            raise

    if interval or operator.facts.is_normalized:
        return on(interval or proven_bounds(operator))
    proven = None
    if bounds := _proven_interval(operator, kernels):
        with suppress(ValueError):  # The kernel may have a kink that no eigenvalue reaches.
            proven = on(bounds)
    if proven and proven.errors.max() <= tol and (degree or proven.degree <= _SHORT_DEGREE):
        return proven
    # An estimated interval must be checked at each call, so it has to be twice as good.
    close = on(spectral_interval(operator))
    if proven is None or 2 * close.degree < proven.degree:
        return close
    return close if proven.errors.max() > max(tol, 2 * close.errors.max()) else proven


def _proven_interval(operator: Operator, kernels: Sequence[AnyKernel]) -> Interval | None:
    """Return the proven bounds of a Laplacian, unless a kernel is larger past the spectrum.

    That would loosen `tol`, which is relative to the kernel's largest value.
    """
    high = proven_bounds(operator)[1]
    # A Laplacian's largest eigenvalue is at least its largest degree, so half of its bound.
    if _acts_as_laplacian(operator) and _stay_small(kernels, high / 2, high):
        return 0.0, high
    start, end = spectral_interval(operator)
    is_laplacian = start == 0 and high <= 2 * end and holds_spectrum(operator, (0, high))
    return (0.0, high) if is_laplacian and _stay_small(kernels, end, high) else None


def _acts_as_laplacian(operator: Operator) -> bool:
    """Whether it is one, or a diagonally dominant matrix whose rows sum to 0."""
    if operator.facts.is_semidefinite:
        return True
    high = operator.facts.bounds[1]
    if operator.processes or not (high > 0 and holds_spectrum(operator, (0, high))):
        return False
    sums = operator.apply_to_rows(
        np.ones(operator.shape[0], complex if operator.facts.is_complex else float)
    )
    return bool(abs(sums).max() <= _FINEST * high)


def _stay_small(kernels: Sequence[AnyKernel], end: float, bound: float) -> bool:
    """Whether each kernel is about as large on [0, end] as it gets on [end, bound]."""
    eigenvalues = np.concatenate([end * _SHARES, end + (bound - end) * _SHARES])
    try:
        sizes = [abs(evaluate(g, eigenvalues)).reshape(2, -1).max(axis=1) for g in kernels]
    except ValueError, ArithmeticError:  # It is not defined out there.
        return False
    return all(outside <= 1.01 * inside for inside, outside in sizes)
