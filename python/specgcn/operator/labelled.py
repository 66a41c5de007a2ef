"""SciPy's `LinearOperator`, made to follow labels and to take signals of any shape."""

from collections.abc import Callable
from typing import Any, cast, overload

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from .._inputs import Array, Values, as_numbers
from .._inputs.tables import Nodes, is_table
from .together import Processes, Shareable, collective

type NodeAxes = tuple[Nodes, Nodes]
type Product = LabelledOperator | Array


class LabelledOperator(Shareable, LinearOperator):
    """All of its products pass the gate for labels, and so do those of its sums and multiples."""

    #: What its rows and its columns stand for. Where they are the same nodes, they are one object.
    axes: NodeAxes
    passes_nan = True
    #: Whether `@` reads ``(..., columns, k)`` as SciPy's batch, as all sums and multiples do.
    reads_batches = False

    @collective
    def _gated(self, product: Callable[[Any], Array], X: object, adjoint: bool = False) -> Array:
        rows, columns = self.axes[::-1] if adjoint else self.axes
        X, order = columns.gather(X, finite=not self.passes_nan)
        result = product(as_numbers(X, "X") if np.ma.isMaskedArray(X) else X)
        return order.restore(result) if rows is columns else result

    def matvec(self, x: Values) -> Array:  # type: ignore[override]
        """Return `self @ x` for a vector, as SciPy's solvers ask for it.

        Parameters
        ----------
        x : array_like, shape (..., columns)
            A vector, or with SciPy 1.18 a batch. Unlike in `@`, the nodes are on the last axis.

        Returns
        -------
        ndarray, shape (..., rows)

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Operator([[0, 2], [1, 0]]).matvec([1, 10])
        array([20.,  1.])
        """
        return self._gated(super().matvec, x)

    def matmat(self, X: Values) -> Array:  # type: ignore[override]
        """Return `self @ X` for a matrix, as SciPy's solvers ask for it.

        Parameters
        ----------
        X : array_like, shape (..., columns, k)
            A matrix, or with SciPy 1.18 a batch of them along the leading axes.

        Returns
        -------
        ndarray, shape (..., rows, k)

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Operator([[0, 2], [1, 0]]).matmat([[1, 2], [10, 20]])
        array([[20., 40.],
               [ 1.,  2.]])
        """
        return self._gated(super().matmat, X)

    def rmatvec(self, x: Values) -> Array:  # type: ignore[override]
        """Return `self.H @ x`, the adjoint's product with a vector.

        Parameters
        ----------
        x : array_like, shape (..., rows)
            A vector, or with SciPy 1.18 a batch. Unlike in `@`, the nodes are on the last axis.

        Returns
        -------
        ndarray, shape (..., columns)

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Operator([[0, 2], [1, 0]]).rmatvec([1, 10])
        array([10.,  2.])
        """
        return self._gated(super().rmatvec, x, adjoint=True)

    def rmatmat(self, X: Values) -> Array:  # type: ignore[override]
        """Return `self.H @ X`, the adjoint's product with a matrix.

        Parameters
        ----------
        X : array_like, shape (..., rows, k)
            A matrix, or with SciPy 1.18 a batch of them along the leading axes.

        Returns
        -------
        ndarray, shape (..., columns, k)

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Operator([[0, 2], [1, 0]]).rmatmat([[1, 2], [10, 20]])
        array([[10., 20.],
               [ 2.,  4.]])
        """
        return self._gated(super().rmatmat, X, adjoint=True)

    # `self @ X` for a signal that is in the nodes' order already. It is not for users.
    def apply_to_rows(self, X: object) -> Array:
        return super().dot(cast(Array, X))

    def dot(self, x: LinearOperator | Values) -> Product:  # type: ignore[override]
        """Return `self @ x`, or `self * x` for a number.

        Parameters
        ----------
        x : array_like, shape (columns, ...), LinearOperator or number
            Signals, another operator, or a factor.

        Returns
        -------
        ndarray or LinearOperator
            Signals give an array of shape `(rows, ...)`. Anything else gives a lazy product.

        Examples
        --------
        >>> import specgcn as sg
        >>> M = sg.Operator([[0, 2], [1, 0]])
        >>> (M @ M).dot([1, 10])
        array([ 2., 20.])
        """
        if isinstance(x, LinearOperator):
            return _Combination(super().dot(x), _axes_of_product(self, x))
        if np.isscalar(x):
            return _Combination(super().dot(x), self.axes)  # type: ignore[arg-type]
        shape = np.shape(cast(Array, x)) if self.reads_batches else ()
        if len(shape) > 2 and shape[-2] == self.shape[1]:
            return self.matmat(x)
        return self._gated(self.apply_to_rows, x)

    @overload  # type: ignore[override]
    def __matmul__(self, x: LinearOperator) -> LabelledOperator: ...
    @overload
    def __matmul__(self, x: Values) -> Array: ...
    def __matmul__(self, x: LinearOperator | Values) -> Product:
        if type(x) is np.ndarray and not self.processes and (x.ndim < 3 or not self.reads_batches):
            return self.apply_to_rows(x)
        is_signal = type(x) is np.ndarray or is_table(x)
        return self.dot(x) if is_signal else super().__matmul__(cast(Array, x))

    def __rmul__(self, x: LinearOperator | Values) -> Product:  # type: ignore[override]
        if np.isscalar(x):
            return self.dot(x)
        is_array = not (isinstance(x, LinearOperator) or issparse(x))
        return super().__rmul__(as_numbers(x, "X") if is_array else cast(Array, x))

    def __add__(self, other: LinearOperator) -> LabelledOperator:  # type: ignore[override]
        if not isinstance(other, LinearOperator):
            return NotImplemented
        return _Combination(super().__add__(other), axes_of_sum(self, other))

    def __neg__(self) -> LabelledOperator:  # type: ignore[override]
        return _Combination(super().dot(-1), self.axes)

    def __truediv__(self, divisor: complex) -> LabelledOperator:  # type: ignore[override]
        return _Combination(super().__truediv__(divisor), self.axes)

    def __pow__(self, exponent: int) -> LabelledOperator:  # type: ignore[override]
        power = super().__pow__(exponent)
        return power if power is NotImplemented else _Combination(power, self.axes)


class SignalOperator(LabelledOperator):
    """An operator whose `apply_to_rows` takes signals of shape ``(columns, ...)``.

    SciPy's own methods take batches, with the nodes on the last axis or the one before.
    """

    def _batched(self, X: Array, node_axis: int) -> Array:
        return np.moveaxis(self.apply_to_rows(np.moveaxis(X, node_axis, 0)), 0, node_axis)

    def _matvec(self, x: Array) -> Array:
        is_one = x.shape in ((self.shape[1],), (self.shape[1], 1))
        return self.apply_to_rows(x) if is_one else self._batched(x, -1)

    def _matmat(self, X: Array) -> Array:
        return self.apply_to_rows(X) if X.ndim == 2 else self._batched(X, -2)


class _Combination(LabelledOperator):
    """One of SciPy's lazy sums, products, multiples and powers, with the labels of its parts."""

    def __init__(self, lazy: Any, axes: NodeAxes) -> None:
        super().__init__(lazy.dtype, lazy.shape)
        self._lazy, self.axes, self.processes = lazy, axes, _processes_within(lazy)

    def _matvec(self, x: Array) -> Array:
        return cast(Array, self._lazy.matvec(x))

    def _matmat(self, X: Array) -> Array:
        return cast(Array, self._lazy.matmat(X))

    def _transpose(self) -> _Combination:
        return _Combination(self._lazy.T, self.axes[::-1])

    def _adjoint(self) -> _Combination:
        return _Combination(self._lazy.H, self.axes[::-1])


def _processes_within(lazy: object) -> Processes | None:
    """Return the processes of the first shared operator in a lazy expression, or None."""
    found = (_processes_within(part) for part in getattr(lazy, "args", ()))
    return lazy.processes if isinstance(lazy, Shareable) else next(filter(None, found), None)


def _axes_of(operator: LinearOperator) -> NodeAxes:
    return operator.axes if isinstance(operator, LabelledOperator) else (Nodes(), Nodes())


def _common(first: Nodes, second: Nodes) -> Nodes:
    if not first.agrees_with(second):
        raise ValueError(
            "the two operators' graphs have other labels, or the same in another order; "
            "build both with the same nodes="
        )
    return second if first.labels is None else first


def _joined(rows: Nodes, columns: Nodes, is_square: bool) -> NodeAxes:
    """Make the two axes one object if they can be the same nodes."""
    if is_square and rows.agrees_with(columns):
        rows = columns = _common(rows, columns)
    return rows, columns


def axes_of_sum(left: LabelledOperator, right: LinearOperator) -> NodeAxes:
    rows, columns = map(_common, left.axes, _axes_of(right), strict=True)
    return _joined(rows, columns, left.shape[0] == left.shape[1])


def _axes_of_product(left: LabelledOperator, right: LinearOperator) -> NodeAxes:
    (rows, first), (second, columns) = left.axes, _axes_of(right)
    inner = _common(first, second)
    rows, columns = inner if rows is first else rows, inner if columns is second else columns
    return _joined(rows, columns, left.shape[0] == right.shape[1])
