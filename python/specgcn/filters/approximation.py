"""The one path from a series to a filtered signal, for filters, banks, wavelets and heat."""

import numpy as np

from .. import _core
from .._inputs import Array, as_numbers, as_signals
from .._inputs.tables import restored
from .._runtime import lazy
from ..operator import Operator, signal_for
from ..operator.spectrum import harmless_margin
from .accuracy import is_steep, refuse_growth
from .polynomials import apply_series
from .series import Series, chebyshev_values


class Approximation:
    """A series of some kernels on an operator, which it applies within the series' tolerance."""

    def __init__(self, operator: Operator, series: Series) -> None:
        self.operator, self.series = operator, series

    def __reduce__(self) -> tuple[object, ...]:
        return Approximation, (self.operator, self.series)

    def adjoint(self) -> Approximation:
        return Approximation(self.operator.H, self.series.conjugated())

    @lazy
    def _is_steep(self) -> bool:
        return is_steep(self.operator, self.series)

    def _checked(self, signal: Array, node_axis: int) -> bool:
        """Refuse a signal that would blow up, and say whether it must be worked on in float64."""
        refuse_growth(self.operator, self.series, signal, node_axis)
        return signal.dtype.char in "fF" and self._is_steep

    @np.errstate(under="ignore")
    def response(self, eigenvalues: object) -> Array:
        """Return each polynomial's values. Outside the interval they would mean nothing."""
        values, (low, high) = as_numbers(eigenvalues, "eigenvalues"), self.series.interval
        if values.dtype.kind == "c":
            raise TypeError(f"eigenvalues must be real, not {values.dtype}")
        values = values.astype(float, copy=False)
        slack = (high - low) * harmless_margin(self.series.degree)
        for end in values.min(initial=low), values.max(initial=high):
            if not low - slack <= end <= high + slack:
                raise ValueError(
                    f"the eigenvalue {end:.6g} is outside [{low:.6g}, {high:.6g}], the interval on "
                    "which the polynomial follows its kernel; call the kernel itself there"
                )
        return chebyshev_values(self.series.coefficients, self.series.interval, values)

    def apply(self, X: object, stacked: bool) -> Array:
        """Return ``g_j(L) X`` for each kernel if `stacked`, or for the only one."""
        signal, order = signal_for(self.operator, X)
        coefficients = self.series.coefficients if stacked else self.series.coefficients[0]
        double = self._checked(signal, 0)
        result = apply_series(self.operator, signal, coefficients, self.series.interval, double)
        return restored(result, order, int(stacked))

    def apply_and_sum(self, C: object) -> Array:
        """Return the sum of ``g_j(L) C[j]``, in one recurrence."""
        operator, rows = self.operator, self.series.coefficients
        C, order = operator.axes[1].gather_stack(C, "C")
        signals = as_signals(C, len(rows), operator.shape[1], operator.facts.is_complex)
        double = self._checked(signals, 1)
        if rows.dtype.kind == "c":  # Steps have real factors.
            signals = np.concatenate([signals, 1j * signals])
            rows = np.vstack([rows.real, rows.imag])
        table = _core.sum_table(self.series.interval, rows)
        return restored(operator.backend.run(table, signals, (), 1, double), order)
