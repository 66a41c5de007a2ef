"""Scoring a large graph in pieces of rows, so that few arrays ever have a row for each node.

Most layers treat each row alone. A run of them waits until its result is read, and then takes one
piece after another from end to end. Only what a product with the graph reads is held whole. No row
is computed twice, as it would be in mini-batches, whose neighbourhoods overlap.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from .._inputs import Array
from . import layers as L
from .layers.gate import Layer
from .sparse import Features, SparseRows, rows_of
from .stacks import Polynomials
from .tape import Tape, Value

# Up to this many rows, whole arrays take little memory, and products on the whole graph are faster.
MOST_WHOLE_ROWS = 2**17
# Smaller pieces stay in cache, and larger ones cost fewer calls.
PIECE_ROWS = 2**13

# The layers that treat each row alone, and which of their arguments have a row for each node.
_BY_ROW: dict[object, tuple[int, ...]] = {
    **dict.fromkeys([L.add_bias, L.dense, L.elu, L.relu, L.unit_length], (0,)),
    **dict.fromkeys([L.batch_norm, L.layer_norm], (0, 3)),
    L.mix: (0, 1),
}


class _Deferred:
    """An array of `count` rows, of which ``piece(begin, end)`` computes some."""

    def __init__(self, count: int, piece: Callable[[int, int], Array]) -> None:
        first = piece(0, min(count, 1))
        self.shape, self.dtype, self.piece = (count, *first.shape[1:]), first.dtype, piece
        self.has_reader = False
        self._whole: Array | None = None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self._whole is None:
            whole = self._whole = np.empty(self.shape, self.dtype)
            for begin in range(0, len(whole), PIECE_ROWS):
                end = min(begin + PIECE_ROWS, len(whole))
                whole[begin:end] = self.piece(begin, end)
            self.piece = lambda begin, end: whole[begin:end]  # This frees the inputs.
        return np.array(self._whole, dtype, copy=copy)


def _whole(value: Any) -> Any:
    return np.asarray(value) if type(value) is _Deferred else value


def _reader(value: Any) -> Callable[[int, int], Features]:
    """Return a function that gives pieces of `value`. A second reader has it computed whole."""
    if type(value) is _Deferred and not value.has_reader:
        value.has_reader = True
        return lambda begin, end: value.piece(begin, end)
    if type(whole := _whole(value)) is SparseRows:
        return lambda begin, end: whole[np.arange(begin, end)]
    return lambda begin, end: whole[begin:end]


class Piecewise(Tape):
    """A tape for prediction, which defers large outputs. `np.asarray` computes them."""

    def __call__(self, layer: Callable[..., Layer], *inputs: Any, **options: Any) -> Value:
        shape: tuple[int, ...] = getattr(inputs[0], "shape", ()) if inputs else ()
        is_large = len(shape) == 2 and shape[0] > MOST_WHOLE_ROWS and not options.get("rate")
        # What depends on no weight is an array in training too, and a model may use it as one.
        may_wait = is_large and any(type(x) is _Deferred or self._is_weight(x) for x in inputs)
        if may_wait and (result := self._deferred(layer, inputs, options)) is not None:
            return cast(Value, result)
        return cast(Value, layer(*map(_whole, inputs), **options)[0])

    def _is_weight(self, value: object) -> bool:
        return any(value is array for array in self.weights.values())

    def _deferred(
        self, layer: Callable[..., Layer], inputs: tuple[Any, ...], options: dict[str, Any]
    ) -> object:
        """Return the layer's output, not yet computed, or None if it has to run whole."""
        x, stack = inputs[0], options.get("stack")
        if layer is L.dropout or (layer is L.first_rows and options["count"] == x.shape[0]):
            return x
        if layer in _BY_ROW and all(len(getattr(each, "shape", ())) <= 2 for each in inputs):
            return _by_row(layer, inputs, **options)
        if layer is L.take_rows:
            rows, x = options["rows"], _whole(x)
            if type(x) is np.ndarray:
                return _Deferred(len(rows), lambda a, b: np.asarray(rows_of(x, rows[a:b])))
        if layer is L.max_pool:
            return _by_block(layer, "pattern", options["pattern"], x)
        if type(stack) is Polynomials and stack.interval is None and stack.degree <= 1:
            if layer is L.propagate and stack.is_product:
                return _by_block(layer, "stack", stack, x)
            if layer is L.graph_convolution and options.keys() == {"stack"}:
                return _convolved(stack, *inputs)
        return None


def _convolved(stack: Polynomials, x: Any, weights: Array, bias: Any = None) -> _Deferred:
    """Up to degree 1, a convolution is ``x V + M x W + bias``."""
    own, *others = np.einsum("kd,kio->dio", stack.coefficients.astype(x.dtype), weights)
    if not others:
        return _by_row(L.dense, (x, own, bias))
    product = partial(_by_block, L.propagate, "stack", Polynomials(stack.operator))
    if type(x) is not SparseRows and own.shape[0] <= own.shape[1]:
        result = _by_row(L.dense, (product(x), others[0], bias))
    else:
        result = product(_by_row(L.dense, (x, others[0])))
        result = result if bias is None else _by_row(L.add_bias, (result, bias))
    has_own = stack.coefficients[:, 0].any()
    return _by_row(L.mix, (_by_row(L.dense, (x, own)), result)) if has_own else result


def _by_row(layer: Callable[..., Layer], inputs: tuple[Any, ...], **options: Any) -> _Deferred:
    readers = {i: _reader(x) for i, x in enumerate(inputs) if i in _BY_ROW[layer] and x is not None}
    fixed = [None if i in readers else _whole(x) for i, x in enumerate(inputs)]

    def piece(begin: int, end: int) -> Array:
        given = [readers[i](begin, end) if i in readers else x for i, x in enumerate(fixed)]
        return np.asarray(layer(*given, **options)[0])

    return _Deferred(inputs[0].shape[0], piece)


def _by_block(layer: Callable[..., Layer], option: str, matrix: Any, value: Any) -> _Deferred:
    x = np.asarray(value)

    def piece(begin: int, end: int) -> Array:
        return np.asarray(layer(x, **{option: matrix.block(np.arange(begin, end))})[0])

    return _Deferred(matrix.shape[0], piece)


class Watching(Piecewise):
    """A `Piecewise` that keeps the input of the last layer that took a matrix of weights."""

    last_input: Value | None = None

    def __call__(self, layer: Callable[..., Layer], *inputs: Any, **options: Any) -> Value:
        is_linear = layer in (L.dense, L.graph_convolution) and len(inputs) > 1
        if is_linear and self._is_weight(inputs[1]):
            self.last_input = inputs[0]
        return super().__call__(layer, *inputs, **options)
