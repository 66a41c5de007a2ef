"""Filters g(L) for any kernel g, as polynomials that keep a tolerance."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import kernels as standard_kernels
from ._accuracy import design, needs_double, refuse_growth
from ._approximation import SMOOTH, AnyKernel, Series
from ._arguments import MAX_DEGREE, as_count, as_tolerance, check_choice
from ._linear import SignalOperator
from ._matrices import Array
from ._signals import as_signals
from ._tables import Nodes, restored
from ._together import collective
from .graph import as_laplacian
from .operator import Operator
from .polynomials import apply_series, in_precision, sum_series
from .spectrum import as_semidefinite, proven_bounds

_ALL = slice(None)


def _filtered(
    operator: Operator, series: Series, signal: Array, rows: int | slice, summed: bool = False
) -> Array:
    """Apply some `rows` of a series within its tolerance: to one signal, or `summed` over many."""
    refuse_growth(operator, series, signal, int(summed))
    work = partial(
        sum_series if summed else apply_series,
        operator,
        series=series.coefficients[rows],
        interval=series.interval,
    )
    double = signal.dtype.char in "fF" and needs_double(operator, series)
    return in_precision(double, signal, work, int(summed))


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
        self._operator = as_laplacian(L, distributed=True)
        self._series = design(self._operator, kernels, tol, degree, damping is not None)

    @property
    def _ranks(self) -> Any:
        """For `collective`."""
        return getattr(self._operator, "_ranks", None)

    @property
    def degree(self) -> int:
        """The polynomial's degree: the products that it takes, and the hops that it reaches."""
        return self._series.degree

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
    `L` is a Hermitian operator, an rw Laplacian, or a graph, which means its combinatorial one.

    >>> import specgcn as sg
    >>> f = Filter(sg.graphs.ring(4), sg.kernels.lowpass(1, 0.8))
    >>> (f @ [4, 0, 0, 0]).round(4)
    array([1., 1., 1., 1.])
    """

    _passes_nan = False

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
        self._adopt(self._operator, self._series)

    def _adopt(self, operator: Operator, series: Series) -> None:
        self._operator, self._series = operator, series
        self._axes: tuple[Nodes, Nodes] = operator._axes
        dtype = np.result_type(self._operator.dtype, self.coefficients)
        SignalOperator.__init__(self, dtype, self._operator.shape)  # type: ignore[call-arg]

    # What SciPy keeps on an operator differs between its versions, so it stays out of pickles.
    def __getstate__(self) -> dict[str, Any]:
        return {"_operator": self._operator, "_series": self._series}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._adopt(state["_operator"], state["_series"])

    def __repr__(self) -> str:
        return f"<Filter: {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The ``degree + 1`` Chebyshev coefficients, read-only. The first is not halved."""
        row: Array = self._series.coefficients[0]
        return row

    @collective
    def _apply(self, X: Any) -> Array:
        return _filtered(self._operator, self._series, self._operator._signal(X), 0)

    def _with(self, operator: Operator, series: Series) -> Filter:
        other: Filter = object.__new__(Filter)
        other._adopt(operator, series)
        return other

    def _transpose(self) -> Filter:
        return self._with(self._operator._transpose(), self._series)

    def _adjoint(self) -> Filter:
        return self._with(self._operator._adjoint(), self._series.conjugated())


class FilterBank(_Approximated):
    """Several filters that share one recurrence. ``bank(X)`` has a leading axis over the kernels.

    Each kernel keeps `tol` relative to its own largest value. The options are those of `Filter`.

    >>> import specgcn as sg
    >>> bank = FilterBank(sg.graphs.ring(8), [np.sin, np.cos, np.exp])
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
        signal, order = self._operator._gather(X)
        result: Array = restored(_filtered(self._operator, self._series, signal, _ALL), order, 1)
        return result

    def __matmul__(self, X: Any) -> Array:
        return self(X)

    def adjoint(self, C: Any) -> Any:
        """Return the sum of ``g_j(L)^H C[j]``, in one recurrence. It does not undo the bank."""
        return self._sum(self._operator._adjoint(), C, self._series.conjugated())

    @collective
    def _sum(self, operator: Operator, C: Any, series: Series) -> Any:
        C, order = operator._axes[1].gather_stack(C, "C")
        rows, is_complex = operator.shape[1], operator._is_complex
        signals = as_signals(C, len(self), rows, name="C", force_complex=is_complex)
        return order.restore(_filtered(operator, series, signals, _ALL, summed=True))


@collective
def heat(L: Any, X: Any, t: float | Sequence[float] | Array, *, tol: float = 1e-6) -> Any:
    """Return ``exp(-t L) X`` within `tol`, for any ``t >= 0``. A sequence adds a leading axis.

    On a graph, which means its combinatorial Laplacian, the total heat is kept but for rounding.

    >>> import specgcn as sg
    >>> heat(sg.graphs.path(3), [3, 0, 0], [0, 100]).round(4) + 0
    array([[3., 0., 0.],
           [1., 1., 1.]])
    """
    operator, tol = as_semidefinite(L, distributed=True), as_tolerance(tol)
    if len(leading := np.shape(t)) > 1:
        raise ValueError(f"t must be a number or a sequence, not of shape {leading}")
    times: Any = t if leading else [t]
    kernels = [standard_kernels.heat(time) for time in times]
    signal, order = operator._gather(X)
    if not kernels:
        return np.empty((0, *signal.shape), signal.dtype)
    bounds = proven_bounds(operator)
    try:
        interval = bounds if operator._is_laplacian else None
        series = design(operator, kernels, tol / 2, samples=SMOOTH, interval=interval)
    except ValueError:
        raise ValueError(
            f"t={max(times):g} needs a degree past the limit of {MAX_DEGREE:,} to keep "
            f"tol={tol:g}; take several shorter steps, or use FourierBasis with k"
        ) from None
    # The other half of tol goes to making the polynomial exact at the lowest frequency.
    coefficients = series.coefficients.copy()
    at_lowest = coefficients[:, ::2].sum(axis=1) - coefficients[:, 1::2].sum(axis=1)
    coefficients[:, 0] += series.responses[:, 0] - at_lowest
    series = series._replace(coefficients=coefficients)
    return restored(
        _filtered(operator, series, signal, _ALL if leading else 0), order, len(leading)
    )
