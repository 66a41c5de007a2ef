"""Filters g(L) for any kernel g, as polynomials that keep a tolerance."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import MAX_DEGREE, Array, Interval, Values, as_count, as_tolerance, check_choice
from .._runtime import lazy
from ..graph import LaplacianLike, as_laplacian
from ..operator import Shareable, collective
from ..operator.labelled import SignalOperator
from .approximation import Approximation
from .design import design
from .frames import dual_series, frame_bounds
from .series import SEARCHING, AnyKernel, Series, samples_for


@collective
def _approximation(
    L: LaplacianLike, kernels: list[AnyKernel], tol: float, degree: int | None, damping: str | None
) -> Approximation:
    tol = as_tolerance(tol)
    degree = None if degree is None else as_count(degree, "degree", most=MAX_DEGREE)
    if damping is not None:
        check_choice(damping, "damping", ("jackson",))
        if degree is None:
            raise ValueError("damping gives up tol, so it needs a degree")
    operator = as_laplacian(L, shared=True)
    samples = samples_for(kernels) if degree is None else SEARCHING
    series = design(operator, kernels, tol, degree, damping is not None, samples)
    return Approximation(operator, series)


class _Approximated(Shareable):
    """What a filter and a bank have in common."""

    def adopt(self, approximation: Approximation) -> Self:
        self.approximation, self.processes = approximation, approximation.operator.processes
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        (own := vars(self)).update(state)
        if "_series" in state:  # as release 0.1.0 stored it
            self.approximation = Approximation(own.pop("_operator"), own.pop("_series"))
        self.adopt(self.approximation)

    @property
    def degree(self) -> int:
        """The polynomial's degree: the products that it takes, and the hops that it reaches."""
        return self.approximation.series.degree

    @property
    def interval(self) -> Interval:
        """The interval that holds the spectrum, and to which the coefficients belong."""
        return self.approximation.series.interval

    @property
    def error(self) -> float:
        """The largest error on the interval, relative to the kernel's largest value there."""
        return float(self.approximation.series.errors.max())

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

    passes_nan = False

    def __init__(
        self,
        L: LaplacianLike,
        kernel: AnyKernel,
        *,
        tol: float = 1e-6,
        degree: int | None = None,
        damping: str | None = None,
    ) -> None:
        self.adopt(_approximation(L, [kernel], tol, degree, damping))

    def adopt(self, approximation: Approximation) -> Self:
        operator = approximation.operator
        dtype = np.result_type(operator.dtype, approximation.series.coefficients)
        SignalOperator.__init__(self, dtype, operator.shape)
        self.axes = operator.axes
        return super().adopt(approximation)

    # What SciPy keeps on an operator differs between its versions, so it stays out of pickles.
    def __getstate__(self) -> dict[str, Approximation]:
        return {"approximation": self.approximation}

    def __repr__(self) -> str:
        return f"<Filter: {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The ``degree + 1`` Chebyshev coefficients, read-only. The first is not halved."""
        return self.approximation.series.coefficients.reshape(-1)

    def response(self, eigenvalues: ArrayLike) -> Array:
        """Return the polynomial's value at each of the `eigenvalues`, which lie in `interval`."""
        values: Array = self.approximation.response(eigenvalues)[0]
        return values

    def apply_to_rows(self, X: object) -> Array:
        return self.approximation.apply(X, stacked=False)

    def _transpose(self) -> Filter:
        operator, series = self.approximation.operator.T, self.approximation.series
        return object.__new__(Filter).adopt(Approximation(operator, series))

    def _adjoint(self) -> Filter:
        return object.__new__(Filter).adopt(self.approximation.adjoint())


class FilterBank(_Approximated):
    """Several filters that share one recurrence. ``bank(X)`` has a leading axis over the kernels.

    Each kernel keeps `tol` relative to its own largest value. The options are those of `Filter`.

    >>> import specgcn as sg
    >>> bank = FilterBank(sg.graphs.ring(8), [np.sin, np.cos, np.exp])
    >>> bank(np.ones((8, 5))).shape
    (3, 8, 5)
    """

    _tol = 1e-6  # for pickles that do not hold it

    @collective
    def __init__(
        self,
        L: LaplacianLike,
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
        self.adopt(_approximation(L, listed, tol, degree, damping))
        self._tol = as_tolerance(tol)

    def __len__(self) -> int:
        return len(self.coefficients)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} filters, {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The Chebyshev coefficients, read-only, with a row for each kernel."""
        return self.approximation.series.coefficients

    @collective
    def __call__(self, X: Values) -> Array:
        """Return every filter's output, with shape ``(len(bank), *X.shape)``."""
        return self.approximation.apply(X, stacked=True)

    def __matmul__(self, X: Values) -> Array:
        return self(X)

    @collective
    def adjoint(self, C: Values) -> Array:
        """Return the sum of ``g_j(L)^H C[j]``, in one recurrence. It does not undo the bank."""
        return self.approximation.adjoint().apply_and_sum(C)

    @collective
    def inverse(self, C: Values) -> Array:
        """Return the signal whose outputs are closest to `C`: X, within `tol`, for ``bank(X)``.

        It is the sum of ``g_j(L)^H C[j]``, divided by that of ``|g_j|^2``. A bank that passes
        nothing of some frequency has none, which is an error. With a mass, as on an rw Laplacian,
        closeness weighs each node by it.

        >>> import specgcn as sg
        >>> bank = FilterBank(sg.graphs.path(3), [np.cos, lambda value: value])
        >>> bank.inverse(bank([1, 2, 3])).round(4)
        array([1., 2., 3.])
        """
        return Approximation(self.approximation.operator, self._duals).apply_and_sum(C)

    @lazy
    def _duals(self) -> Series:
        return dual_series(self.approximation.operator, self.approximation.series, self._tol)

    @property
    @collective
    def frame_bounds(self) -> Interval:
        """The A and B for which ``A |x|^2 <= |bank(x)|^2 <= B |x|^2`` holds for every signal.

        They are the least and the largest sum of the squared responses, from the lowest eigenvalue
        to the highest. `inverse` magnifies noise by at most the root of B / A.
        """
        return frame_bounds(self.approximation.operator, self.approximation.series)[:2]

    def response(self, eigenvalues: ArrayLike) -> Array:
        """Return each polynomial's values at `eigenvalues` in `interval`, along a leading axis."""
        return self.approximation.response(eigenvalues)
