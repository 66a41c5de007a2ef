"""Filters g(L) for any kernel g, as polynomials that keep a tolerance."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod, sqrt
from typing import Any

import numpy as np

from . import kernels as standard_kernels
from ._approximation import SMOOTH, AnyKernel, Series, approximate
from ._arguments import MAX_DEGREE, as_count, as_tolerance, check_choice
from ._matrices import Array
from ._signals import as_signals
from ._together import collective
from .operator import Operator, SignalOperator, as_operator
from .polynomials import apply_series, sum_series
from .spectrum import as_semidefinite, spectral_interval

# Columns times the root of t lambda_max, from which Lanczos saves more products than it takes.
_PRODUCTS_TO_TIGHTEN = 60


class _Approximated:
    """What a filter and a bank have in common: an operator and a series on its spectrum."""

    _operator: Operator
    _series: Series

    @collective
    def _design(
        self, L: Any, kernels: Sequence[AnyKernel], tol: Any, degree: Any, damping: Any
    ) -> None:
        tol = as_tolerance(tol)
        degree = None if degree is None else as_count(degree, "degree", most=MAX_DEGREE)
        if damping is not None:
            check_choice(damping, "damping", ("jackson",))
            if degree is None:
                raise ValueError("damping gives up tol, so it needs a degree")
        self._operator = as_operator(L, distributed=True)
        interval = spectral_interval(self._operator)
        self._series = approximate(kernels, interval, tol, degree, damping is not None)

    @property
    def _ranks(self) -> Any:
        """For `collective`."""
        return getattr(self._operator, "_ranks", None)

    @property
    def degree(self) -> int:
        """The polynomial's degree: the products that it takes, and the hops that it reaches."""
        return int(self._series.coefficients.shape[1]) - 1

    @property
    def interval(self) -> tuple[float, float]:
        """The interval that holds the spectrum, and to which the coefficients belong."""
        return self._series.interval

    @property
    def error(self) -> float:
        """The largest error on the interval, relative to the kernel's largest value there."""
        return float(self._series.errors.max())

    def _summary(self) -> str:
        low, high = self.interval
        return f"degree {self.degree} on [{low:.6g}, {high:.6g}], error {self.error:.2g}"


class Filter(_Approximated, SignalOperator):
    """``g(L)`` for a real or complex function g of the eigenvalues; apply it with ``f @ X``.

    The degree is the lowest at which the Chebyshev series is within `tol` of the kernel on the
    whole spectrum, relative to the kernel's largest value. If there is none, as for a jump, that is
    an error. A given `degree` overrides `tol`, and ``damping="jackson"`` then stops the ringing.

    >>> import specgcn as sg
    >>> f = Filter(sg.graphs.ring(4).laplacian(), sg.kernels.lowpass(0.5, 0.4))
    >>> (f @ [4, 0, 0, 0]).round(4)
    array([1., 1., 1., 1.])
    """

    def __init__(
        self,
        L: Any,
        kernel: AnyKernel,
        *,
        tol: float = 1e-6,
        degree: int | None = None,
        damping: str | None = None,
    ) -> None:
        self._design(L, [kernel], tol, degree, damping)
        dtype = np.result_type(self._operator.dtype, self.coefficients)
        SignalOperator.__init__(self, dtype, self._operator.shape)  # type: ignore[call-arg]

    def __repr__(self) -> str:
        return f"<Filter: {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The ``degree + 1`` Chebyshev coefficients, read-only. The first is not halved."""
        row: Array = self._series.coefficients[0]
        return row

    @collective
    def _matmat(self, X: Any) -> Array:
        operator = self._operator
        return apply_series(operator, operator._signal(X), self.coefficients, self.interval)

    def _with(self, operator: Operator, series: Series) -> Filter:
        other: Filter = object.__new__(Filter)
        vars(other).update(vars(self), _operator=operator, _series=series)
        return other

    def _transpose(self) -> Filter:
        return self._with(self._operator._transpose(), self._series)

    def _adjoint(self) -> Filter:
        series = self._series
        conjugates = {name: getattr(series, name).conj() for name in ("coefficients", "responses")}
        return self._with(self._operator._adjoint(), series._replace(**conjugates))


class FilterBank(_Approximated):
    """Several filters that share one recurrence. ``bank(X)`` has a leading axis over the kernels.

    Each kernel keeps `tol` relative to its own largest value. The options are those of `Filter`.

    >>> import specgcn as sg
    >>> bank = FilterBank(sg.graphs.ring(8).laplacian(), [np.sin, np.cos, np.exp])
    >>> bank(np.ones((8, 5))).shape
    (3, 8, 5)
    """

    @collective
    def __init__(
        self,
        L: Any,
        kernels: Iterable[AnyKernel],
        *,
        tol: float = 1e-6,
        degree: int | None = None,
        damping: str | None = None,
    ) -> None:
        if callable(kernels):
            raise TypeError("kernels must be a sequence of functions; for one, use Filter")
        if not (listed := list(kernels)):
            raise ValueError("a bank needs at least one kernel")
        self._design(L, listed, tol, degree, damping)

    def __len__(self) -> int:
        return len(self.coefficients)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} filters, {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The Chebyshev coefficients, read-only, with a row for each kernel."""
        return self._series.coefficients

    @collective
    def __call__(self, X: Any) -> Array:
        """Return every filter's output, with shape ``(len(bank), *X.shape)``."""
        operator = self._operator
        return apply_series(operator, operator._signal(X), self.coefficients, self.interval)

    def __matmul__(self, X: Any) -> Array:
        return self(X)

    def adjoint(self, C: Any) -> Array:
        """Return the sum of ``g_j(L)^H C[j]``, in one recurrence. It does not undo the bank."""
        return self._sum(self._operator._adjoint(), C, self.coefficients.conj())

    @collective
    def _sum(self, operator: Operator, C: Any, coefficients: Array) -> Array:
        rows, is_complex = operator.shape[1], operator._is_complex
        signals = as_signals(C, len(self), rows, name="C", force_complex=is_complex)
        return sum_series(operator, signals, coefficients, self.interval)


@collective
def heat(L: Any, X: Any, t: float | Sequence[float] | Array, *, tol: float = 1e-6) -> Array:
    """Return ``exp(-t L) X`` within `tol`, for any ``t >= 0``. A sequence adds a leading axis.

    On a combinatorial Laplacian the total heat is kept, but for rounding.

    >>> import specgcn as sg
    >>> heat(sg.graphs.path(3).laplacian("combinatorial"), [3, 0, 0], [0, 100]).round(4) + 0
    array([[3., 0., 0.],
           [1., 1., 1.]])
    """
    operator, tol = as_semidefinite(L, distributed=True), as_tolerance(tol)
    if len(leading := np.shape(t)) > 1:
        raise ValueError(f"t must be a number or a sequence, not of shape {leading}")
    times: Any = t if leading else [t]
    kernels = [standard_kernels.heat(time) for time in times]
    signal = operator._signal(X)
    if not kernels:
        return np.empty((0, *signal.shape), signal.dtype)
    # The degree grows only like a square root, so a short job cannot repay a tight interval.
    products = prod(signal.shape[1:]) * sqrt(max(times) * abs(operator.bounds[1]))
    brief = operator._is_laplacian and products < _PRODUCTS_TO_TIGHTEN
    interval = operator.bounds if brief else spectral_interval(operator)
    try:
        series = approximate(kernels, interval, tol / 2, samples=SMOOTH)
    except ValueError:
        raise ValueError(
            f"t={max(times):g} needs a degree past the limit of {MAX_DEGREE:,} to keep "
            f"tol={tol:g}; take several shorter steps, or use FourierBasis with k"
        ) from None
    # The other half of tol goes to making the polynomial exact at the lowest frequency.
    coefficients = series.coefficients.copy()
    at_lowest = coefficients[:, ::2].sum(axis=1) - coefficients[:, 1::2].sum(axis=1)
    coefficients[:, 0] += series.responses[:, 0] - at_lowest
    return apply_series(operator, signal, coefficients if leading else coefficients[0], interval)
