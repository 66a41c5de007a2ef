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

    def _adopt(self, approximation: Approximation) -> Self:
        self.approximation, self.processes = approximation, approximation.operator.processes
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        (own := vars(self)).update(state)
        if "_series" in state:  # as release 0.1.0 stored it
            self.approximation = Approximation(own.pop("_operator"), own.pop("_series"))
        self._adopt(self.approximation)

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
    r"""A function of a Laplacian, as a polynomial that needs no eigenvectors. Apply it as `f @ X`.

    $$ g(L) X \approx \sum_{k=0}^{K} c_k T_k(S) X $$

    $T_k$ is a Chebyshev polynomial, and $S$ is $L$ with `interval` mapped onto $[-1, 1]$. The
    degree $K$ is the lowest at which the series is within `tol` of the kernel on the whole
    spectrum. If there is none, as for a jump, that is an error. A filter is a SciPy
    `LinearOperator`.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        A Hermitian operator or an rw Laplacian. A graph means its combinatorial Laplacian.
    kernel : callable
        The real or complex function $g$, such as one from `kernels`. It may take an array of
        eigenvalues, or a single one.
    tol : float
        The error allowed, relative to the kernel's largest value.
    degree : int, optional
        A fixed degree, up to 100,000, which overrides `tol`.
    damping : {None, "jackson"}
        With a `degree`, "jackson" stops the ringing at a jump, and blurs the jump.

    Examples
    --------
    >>> import specgcn as sg
    >>> f = sg.Filter(sg.graphs.ring(4), sg.kernels.lowpass(1, 0.8))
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
        self._adopt(_approximation(L, [kernel], tol, degree, damping))

    def _adopt(self, approximation: Approximation) -> Self:
        operator = approximation.operator
        dtype = np.result_type(operator.dtype, approximation.series.coefficients)
        SignalOperator.__init__(self, dtype, operator.shape)
        self.axes = operator.axes
        return super()._adopt(approximation)

    # What SciPy keeps on an operator differs between its versions, so it stays out of pickles.
    def __getstate__(self) -> dict[str, Approximation]:
        return {"approximation": self.approximation}

    def __repr__(self) -> str:
        return f"<Filter: {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The Chebyshev coefficients, read-only, shape (degree + 1,). The first is not halved."""
        return self.approximation.series.coefficients.reshape(-1)

    def response(self, eigenvalues: ArrayLike) -> Array:
        """Return the polynomial's values: the factor by which the filter scales each frequency.

        Parameters
        ----------
        eigenvalues : array_like
            Real numbers in `interval`. Others are refused.

        Returns
        -------
        ndarray, shape of eigenvalues
            The values, which follow the kernel's within `error`.

        Examples
        --------
        >>> import specgcn as sg
        >>> f = sg.Filter(sg.graphs.path(3), sg.kernels.tikhonov(1))
        >>> f.response([0, 1, 3]).round(4)
        array([1.  , 0.5 , 0.25])
        """
        values: Array = self.approximation.response(eigenvalues)[0]
        return values

    def apply_to_rows(self, X: object) -> Array:
        return self.approximation.apply(X, stacked=False)

    def _transpose(self) -> Filter:
        operator, series = self.approximation.operator.T, self.approximation.series
        return object.__new__(Filter)._adopt(Approximation(operator, series))

    def _adjoint(self) -> Filter:
        return object.__new__(Filter)._adopt(self.approximation.adjoint())


class FilterBank(_Approximated):
    """Several filters that share one recurrence. Apply them as `bank(X)` or `bank @ X`.

    $$ C_j = g_j(L) X $$

    The result has a leading axis over the kernels, of length `len(bank)`.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        A Hermitian operator or an rw Laplacian. A graph means its combinatorial Laplacian.
    kernels : iterable of callable
        The functions $g_j$, each as in `Filter`. There must be at least one.
    tol : float
        The error allowed in each kernel, relative to its own largest value.
    degree : int, optional
        A fixed degree, up to 100,000, which overrides `tol`.
    damping : {None, "jackson"}
        With a `degree`, "jackson" stops the ringing at a jump, and blurs the jump.

    Examples
    --------
    >>> import numpy as np
    >>> import specgcn as sg
    >>> bank = sg.FilterBank(sg.graphs.ring(8), [np.sin, np.cos, np.exp])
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
        self._adopt(_approximation(L, listed, tol, degree, damping))
        self._tol = as_tolerance(tol)

    def __len__(self) -> int:
        return len(self.coefficients)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} filters, {self._summary()}>"

    @property
    def coefficients(self) -> Array:
        """The Chebyshev coefficients, read-only, shape (len(bank), degree + 1)."""
        return self.approximation.series.coefficients

    @collective
    def __call__(self, X: Values) -> Array:
        """Return every filter's output.

        Parameters
        ----------
        X : array_like, shape (n, ...)
            The signals, with a row for each node.

        Returns
        -------
        ndarray, shape (len(bank), n, ...)
            The filtered signals, with a leading axis over the kernels.

        Examples
        --------
        >>> import specgcn as sg
        >>> bank = sg.FilterBank(sg.graphs.path(3), [sg.kernels.heat(0), sg.kernels.heat(20)])
        >>> bank([1, 2, 6]).round(3)
        array([[1., 2., 6.],
               [3., 3., 3.]])
        """
        return self.approximation.apply(X, stacked=True)

    def __matmul__(self, X: Values) -> Array:
        return self(X)

    @collective
    def adjoint(self, C: Values) -> Array:
        r"""Apply the adjoint of each filter to its part of `C` and sum them, in one recurrence.

        $$ Y = \sum_j g_j(L)^H C_j $$

        It does not undo the bank, unless the kernels are a tight frame. For that use `inverse`.

        Parameters
        ----------
        C : array_like, shape (len(bank), n, ...)
            A signal for each kernel, as `bank(X)` returns them.

        Returns
        -------
        ndarray, shape (n, ...)
            The sum.

        Examples
        --------
        >>> import specgcn as sg
        >>> bank = sg.FilterBank(sg.graphs.path(3), sg.kernels.tight_frame(3, 4))
        >>> bank.adjoint(bank([1, 2, 3])).round(3)
        array([1., 2., 3.])
        """
        return self.approximation.adjoint().apply_and_sum(C)

    @collective
    def inverse(self, C: Values) -> Array:
        r"""Return the signal whose outputs are closest to `C`: X, within `tol`, for `bank(X)`.

        $$ X = \sum_j h_j(L) C_j, \quad h_j = \frac{\bar{g}_j}{\sum_i |g_i|^2} $$

        A bank that passes nothing of some frequency has no inverse, which is an error. With a mass,
        as on an rw Laplacian, closeness weighs each node by it.

        Parameters
        ----------
        C : array_like, shape (len(bank), n, ...)
            A signal for each kernel, as `bank(X)` returns them.

        Returns
        -------
        ndarray, shape (n, ...)
            The least-squares signal.

        Examples
        --------
        >>> import numpy as np
        >>> import specgcn as sg
        >>> bank = sg.FilterBank(sg.graphs.path(3), [np.cos, lambda value: value])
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
        r"""The least and the largest factor, A and B, by which the bank scales a signal's energy.

        $$ A \|x\|^2 \le \sum_j \|g_j(L) x\|^2 \le B \|x\|^2 $$

        They are the least and the largest sum of the squared responses, from the lowest eigenvalue
        to the highest. `inverse` magnifies noise by at most $\sqrt{B / A}$.
        """
        return frame_bounds(self.approximation.operator, self.approximation.series)[:2]

    def response(self, eigenvalues: ArrayLike) -> Array:
        """Return each polynomial's values: the factors by which the bank scales each frequency.

        Parameters
        ----------
        eigenvalues : array_like
            Real numbers in `interval`. Others are refused.

        Returns
        -------
        ndarray, shape (len(bank), ...)
            The values at `eigenvalues`, with a leading axis over the kernels.

        Examples
        --------
        >>> import specgcn as sg
        >>> bank = sg.FilterBank(sg.graphs.path(3), [sg.kernels.tikhonov(1), lambda x: x + 1])
        >>> bank.response([0, 1, 3]).round(4)
        array([[1.  , 0.5 , 0.25],
               [1.  , 2.  , 4.  ]])
        """
        return self.approximation.response(eigenvalues)
