"""The decorator of every layer. It makes the arguments arrays, in the precision that `x` sets."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np
from scipy.sparse import sparray, spmatrix

from ..._inputs import Array, as_real_array, densified, precision_of
from ..sparse import SparseRows

#: A gradient for each positional argument of a layer.
type Gradients = tuple[Any, ...]
#: The output and its pullback.
type Layer = tuple[Any, Callable[..., Gradients]]


def layer[**Arguments](function: Callable[Arguments, Layer]) -> Callable[Arguments, Layer]:
    """Convert a layer's arguments and gradient. An `x` that is typed `Array` is made dense."""
    parameters = signature(function)
    names = {name for name, p in parameters.parameters.items() if p.kind != p.KEYWORD_ONLY}
    takes_sparse = next(iter(parameters.parameters.values())).annotation != Array
    kept_sparse = (SparseRows, sparray, spmatrix) if takes_sparse else ()
    inner: Callable[..., Layer] = function

    @wraps(function)
    def gated(*arrays: Any, **options: object) -> Layer:
        if not arrays or not names.isdisjoint(options):
            bound = parameters.bind(*arrays, **options)
            arrays, options = bound.args, bound.kwargs
        x, *weights = arrays
        if type(x) is not np.ndarray and not isinstance(x, kept_sparse):
            x = as_real_array(densified(x, "x"))
        dtype = precision_of(x.dtype)
        if type(x) is np.ndarray:
            x = as_real_array(x, dtype)
        weights = [array if array is None else as_real_array(array, dtype) for array in weights]
        output, pullback = inner(x, *weights, **options)

        def gated_pullback(gradient: object, to_input: bool = True) -> Gradients:
            if type(gradient) is not SparseRows:
                gradient = as_real_array(gradient, dtype)
            return pullback(gradient, to_input)

        return output, gated_pullback

    return gated
