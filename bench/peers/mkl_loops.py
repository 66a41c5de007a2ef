"""Tuned MKL: T_k = 2 M T_k-1 - T_k-2 as one product with alpha = 2 and beta = -1, axpy for sums.

Buffers are aligned and made once, as is a filter's result. There are two layouts. "mkl" multiplies
the row-major signal with `mm`. "mkl-columns" transposes it and takes each column through the whole
recurrence with `mv`, which wins where one column fits in cache and the signal does not.
"""

import ctypes
import functools

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bench.harness import Converted, timed
from bench.machine import wait_for_idle_pools
from bench.peers.mkl_library import Handle, aligned_copy, aligned_empty, require_success

LAYOUTS = ("mkl", "mkl-columns")
PROBE_CALLS = 3


class TunedMKL:
    """MKL's loops on one matrix. Each method returns {layout: call}."""

    def __init__(self, matrix):
        self.matrix = matrix
        self._handles = {}
        self._step_seconds = {}

    def chebyshev_filter(self, signal, coefficients):
        """The sum of c_k T_k X; two-dimensional coefficients make a bank."""
        work = {}

        def steps(handle, x, out):
            if x.shape not in work:
                work[x.shape] = aligned_copy(x), aligned_copy(x)
            previous, current = work[x.shape]
            sums = list(zip(np.atleast_2d(coefficients), out, strict=True))
            yield handle.copy(x, previous)
            yield from (handle.scale(c[0], previous, total) for c, total in sums)
            yield handle.product(1, previous, 0, current)
            yield from (handle.axpy(c[1], current, total) for c, total in sums)
            for k in range(2, coefficients.shape[-1]):
                yield handle.product(2, current, -1, previous)
                previous, current = current, previous
                yield from (handle.axpy(c[k], current, total) for c, total in sums)

        return self._layouts(signal, coefficients.shape[:-1], steps)

    def chebyshev_basis(self, signal, degree):
        """T_0 X to T_degree X."""

        def steps(handle, x, out):
            yield handle.copy(x, out[0])
            yield handle.product(1, out[0], 0, out[1])
            for k in range(2, degree + 1):
                yield handle.copy(out[k - 2], out[k])
                yield handle.product(2, out[k - 1], -1, out[k])

        return self._layouts(signal, (degree + 1,), steps)

    def product(self, signal):
        """M X, into a new array at each call."""
        x, target = aligned_copy(signal), ctypes.c_void_p()
        multiply = self._handle(_width(x)).product(1, x, 0, target)
        # Aligning costs a microsecond, and only whole rows of vectors can repay it.
        allocate = np.empty if x.ndim == 1 else aligned_empty

        def by_rows():
            out = allocate(x.shape, x.dtype)
            target.value = out.ctypes.data
            require_success(multiply())
            return out

        if not self._columns_may_win(x):
            return {"mkl": by_rows}
        handle, columns = self._handle(1), aligned_copy(x.T)
        transpose = handle.transpose(x, columns)
        products = [handle.product(1, column, 0, target) for column in columns]

        def by_columns():
            out = aligned_empty(columns.shape, x.dtype)
            transpose()
            for row, multiply_column in zip(out, products, strict=True):
                target.value = row.ctypes.data
                require_success(multiply_column())
            return out.T

        return {"mkl": by_rows, "mkl-columns": by_columns}

    def filter_on_rcm_order(self, signal, coefficients):
        """The filter for a user who keeps all data in that order: no permuting is timed."""
        order, reordered = self._rcm
        restore = functools.partial(np.take, indices=np.argsort(order), axis=0)
        calls = reordered.chebyshev_filter(signal[order], coefficients)
        return {f"{name}-rcm": Converted(call, restore) for name, call in calls.items()}

    @functools.cached_property
    def _rcm(self):
        order = reverse_cuthill_mckee(self.matrix, symmetric_mode=True)
        return order, TunedMKL(self.matrix[order][:, order].sorted_indices())

    def _handle(self, width):
        if width not in self._handles:
            self._handles[width] = Handle(self.matrix, width)
        return self._handles[width]

    def _layouts(self, signal, leading, steps):
        """Bind `steps(handle, x, out)` in each layout; the result is `(*leading, *X.shape)`.

        One signal goes into a buffer that is made once. Several go into a new array at each call.
        """
        x, count = aligned_copy(signal), leading[0] if leading else 1
        out = Result((count, *x.shape), x.dtype, renewed=bool(leading))
        by_rows = list(steps(self._handle(_width(x)), x, [out.part(i) for i in range(count)]))
        calls = {"mkl": lambda: out.filled_by(by_rows)}
        if self._columns_may_win(x):
            handle, columns = self._handle(1), aligned_copy(x.T)
            flipped = Result((count, *columns.shape), x.dtype, renewed=bool(leading))
            by_columns = [handle.transpose(x, columns)]
            for j, column in enumerate(columns):
                by_columns += steps(handle, column, [flipped.part(i, j) for i in range(count)])
            calls["mkl-columns"] = lambda: flipped.filled_by(by_columns).mT
        return calls

    def _columns_may_win(self, x):
        """Whether `mv` for each column, even with free transposes, beats one `mm`."""
        return x.ndim > 1 and _width(x) * self._step(x[:, 0]) < self._step(x)

    def _step(self, x):
        width = _width(x)
        if width not in self._step_seconds:
            x, y = aligned_copy(x), aligned_copy(x)
            call = self._handle(width).product(2, x, -1, y)
            wait_for_idle_pools()
            self._step_seconds[width] = min(timed(call)[0] for _ in range(PROBE_CALLS))
        return self._step_seconds[width]


def _width(signal):
    return signal.size // len(signal)


class Result:
    """An array that MKL's bound calls fill, through pointers that follow it if it is renewed."""

    def __init__(self, shape, dtype, renewed):
        self._array, self._renewed, self._parts = aligned_empty(shape, dtype), renewed, []
        self._shape, self._dtype = shape, dtype

    def part(self, *index):
        """A pointer to `array[index]`."""
        pointer = ctypes.c_void_p(self._array[index].ctypes.data)
        self._parts.append((pointer, pointer.value - self._array.ctypes.data))
        return pointer

    def filled_by(self, steps):
        """Run the steps. The array loses its leading axis unless it is renewed."""
        if self._renewed:
            result = aligned_empty(self._shape, self._dtype)
            start = result.ctypes.data
            for pointer, offset in self._parts:
                pointer.value = start + offset
        else:
            result = self._array[0]
        for step in steps:
            if status := step():
                require_success(status)
        return result
