"""Normalisation, fused with the ReLU, the dropout and the sum that end a residual block."""

from math import prod

import numpy as np

from ... import _core
from ..._inputs import Array
from .gate import Gradients, Layer, layer

#: The variance that is as good as none.
LEAST_VARIANCE = 1e-5


def _fused(
    weighted: tuple[Array, Array, Array],
    skip: Array | None,
    columns: Array | None,
    ending: tuple[bool, float, int],
    of_batch: bool = False,
) -> Layer:
    """`columns` stacks each channel's mean and inverse deviation, or else rows have their own."""
    x, scale, shift = weighted
    if not scale.shape == shift.shape == x.shape[-1:]:
        raise ValueError(f"scale and shift must each have shape {x.shape[-1:]}")
    given = *weighted, columns, LEAST_VARIANCE, *ending

    def pullback(gradient: Array, to_input: bool) -> Gradients:
        to_x, (to_scale, to_shift) = _core.norm_pullback(*given, gradient, of_batch)
        return (to_x, to_scale, to_shift) + (gradient,) * (skip is not None)

    return _core.norm(*given, skip), pullback


@layer
def layer_norm(
    x: Array,
    scale: Array,
    shift: Array,
    skip: Array | None = None,
    *,
    relu: bool = False,
    rate: float = 0,
    seed: int = 0,
) -> Layer:
    """``scale * (x - mean) / deviation + shift``, with the mean and deviation of each row.

    The same pass can go on to apply a ReLU, then dropout, and then to add `skip`.
    """
    return _fused((x, scale, shift), skip, None, (relu, rate, seed))


@layer
def batch_norm(
    x: Array,
    scale: Array,
    shift: Array,
    skip: Array | None = None,
    *,
    statistics: Array,
    momentum: float = 0,
    relu: bool = False,
    rate: float = 0,
    seed: int = 0,
) -> Layer:
    """Like `layer_norm`, with the mean and the deviation of each channel.

    `statistics` stacks the mean and the variance. With a `momentum`, those of `x` are used instead,
    and `statistics` moves that share of the way to them.
    """
    if statistics.shape != (2, *x.shape[-1:]):
        raise ValueError(f"the mean and the variance must each have shape {x.shape[-1:]}")
    columns = statistics.astype(x.dtype)
    if momentum := momentum * bool(x.size):
        columns = _core.column_moments(x.reshape(prod(x.shape[:-1]), x.shape[-1]))
        statistics += momentum * (columns - statistics)
    columns[1] = 1 / np.sqrt(columns[1] + LEAST_VARIANCE)
    return _fused((x, scale, shift), skip, columns, (relu, rate, seed), bool(momentum))
