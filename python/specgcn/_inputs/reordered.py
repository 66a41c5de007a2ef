"""Results that cannot be tables, but that must remember the row order of one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .types import Array

if TYPE_CHECKING:
    from .tables import Order

# NumPy's functions, other than ufuncs, that leave each value in its place.
_IN_PLACE = {
    *(np.where, np.copy, np.nan_to_num, np.round, np.around, np.clip, np.real, np.imag, np.astype),
    *(np.zeros_like, np.ones_like, np.empty_like, np.full_like),
}


class Reordered(np.ndarray[Any, Any]):
    """A stack of results in a table's row order, or a spectrum, which remembers that order.

    A plain array would be read in the nodes' order when it comes back, as wavelet coefficients do.
    The order outlasts whatever is known to leave the nodes in their places.
    """

    order: Order | None = None
    node_axis: int | None = 0  # None in a spectrum

    @classmethod
    def of(cls, array: Array, order: Order | None, node_axis: int | None) -> Reordered:
        """Return a view of `array` that remembers `order`."""
        view = array.view(cls)
        view.order, view.node_axis = order, node_axis
        return view

    def _passing_on(self, result: Any, others: Iterable[object] = ()) -> Any:
        """Return `result` with this order if it has this shape. `others` went into it too."""
        if not isinstance(result, np.ndarray):
            return result
        if result.shape != self.shape:
            return np.asarray(result)
        self._refuse_other_orders(others)
        return Reordered.of(result, self.order, self.node_axis)

    def _refuse_other_orders(self, others: Iterable[object]) -> None:
        if self.order is None or self.node_axis is None:
            return
        for other in others:
            theirs = other.order if type(other) is Reordered else None
            if theirs and not self.order.is_same(theirs):
                raise ValueError(
                    "these results come from tables whose rows are in different orders; "
                    "give the tables one order first, as y.loc[x.index] does"
                )

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        others = context[1] if context else ()
        return array[()] if return_scalar else self._passing_on(array, others)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(function, types, args, kwargs)
        if function in _IN_PLACE:
            return self._passing_on(result, args)
        if function in (np.stack, np.concatenate) and self.node_axis is not None:
            is_leading = kwargs.get("axis", args[1] if len(args) > 1 else 0) == 0
            if is_leading and (node_axis := self.node_axis + (function is np.stack)):
                self._refuse_other_orders(args[0])
                return Reordered.of(result, self.order, node_axis)
        return result

    def copy(self, order: Any = "C") -> Any:
        return self._passing_on(super().copy(order))

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        return self._passing_on(np.asarray(self).astype(*args, **kwargs))

    def round(self, *args: Any, **kwargs: Any) -> Any:
        return self._passing_on(np.asarray(self).round(*args, **kwargs))

    @property  # type: ignore[misc]
    def real(self) -> Any:
        return self._passing_on(np.asarray(self).real)

    @property  # type: ignore[misc]
    def imag(self) -> Any:
        return self._passing_on(np.asarray(self).imag)

    def __reduce__(self) -> tuple[object, ...]:
        return Reordered.of, (np.asarray(self), self.order, self.node_axis)

    def __deepcopy__(self, memo: object = None) -> Any:
        return self.copy()

    __copy__ = __deepcopy__

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if self.node_axis is None or not isinstance(part, np.ndarray):
            return part
        # Index an array that takes no memory, and whose only stride is that of the nodes.
        keys = key if isinstance(key, tuple) else (key,)
        if all(k is None or k is ... or type(k) is slice or _is_integer(k) for k in keys):
            strides = [int(axis == self.node_axis) for axis in range(self.ndim)]
            nodes = self.shape[self.node_axis]
            probe = np.ndarray(self.shape, np.int8, np.empty(nodes, np.int8), 0, strides)[key]
            axes = list(zip(probe.shape, probe.strides, strict=True))
            if (nodes, 1) in axes:
                return Reordered.of(part, self.order, axes.index((nodes, 1)))
        elif self.node_axis and len(keys) == np.ndim(keys[0]) == 1:  # Some of the stack.
            return Reordered.of(part, self.order, self.node_axis)
        return part


def _is_integer(key: object) -> bool:
    return isinstance(key, int | np.integer) and not isinstance(key, bool)
