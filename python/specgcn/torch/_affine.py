"""``bias`` plus a sum of ``x W^T``, in the core.

It adds up the terms in one output, and skips two kinds of zeros: those of features such as a bag of
words, and the rows of a gradient that a loss on some of the nodes does not reach.
"""

from itertools import batched
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._inputs import Array
from ..operator import Pattern
from ._backend import as_array
from ._modes import is_first_order

# Features are searched for zeros from this width on, and compressed if at most this share is not 0.
_NARROWEST_SPARSE, _MOST_NONZERO = 128, 0.05
# Gathering the rows of a gradient is repaid if at most this share of them is not 0.
_MOST_REACHED = 0.5

type _Compressed = tuple[Pattern, Array] | None


def _compressed(x: Tensor, threads: int) -> _Compressed:
    if x.requires_grad or x.shape[1] < _NARROWEST_SPARSE:
        return None
    found = _core.few_nonzeros(as_array(x), _MOST_NONZERO, threads)
    return found and (Pattern(found[0]), found[1])


class _Pullback:
    """The gradients of the terms, given that of their sum, for one first derivative."""

    def __init__(self, gradient: Tensor) -> None:
        self.whole, self.threads = as_array(gradient), torch.get_num_threads()
        self.rows = _core.few_nonzero_rows(self.whole, _MOST_REACHED, self.threads)
        self.reached = self._reached(self.whole)

    def _reached(self, array: Array) -> Array:
        return array if self.rows is None else _core.take(array, self.rows, self.threads)

    def to_bias(self) -> Tensor:
        return torch.from_numpy(self.reached).sum(0)

    def to_x(self, weight: Tensor) -> Tensor:
        found = _core.matmul(self.reached, as_array(weight), threads=self.threads)
        if self.rows is None:
            return torch.from_numpy(found)
        whole = torch.from_numpy(np.empty((len(self.whole), found.shape[1]), found.dtype)).zero_()
        return whole.index_copy_(0, torch.from_numpy(self.rows).long(), torch.from_numpy(found))

    def to_weight(self, x: Tensor, compressed: _Compressed) -> Tensor:
        if compressed:
            pattern, values = compressed
            found = pattern.transposed_product(values, self.whole, threads=self.threads).T
        else:
            rows = self._reached(x.numpy(force=True))
            found = _core.matmul(self.reached.T, rows, threads=self.threads)
        return torch.from_numpy(found)


class _PullbackInTorch:
    """The same for any derivative, and for a batch of gradients."""

    def __init__(self, gradient: Tensor) -> None:
        self.gradient = gradient

    def to_bias(self) -> Tensor:
        return self.gradient.sum(0)

    def to_x(self, weight: Tensor) -> Tensor:
        return self.gradient @ weight

    def to_weight(self, x: Tensor, compressed: _Compressed) -> Tensor:
        return self.gradient.T @ x


class Affine(torch.autograd.Function):
    """It takes the bias, and then each matrix x and its W in turn."""

    @staticmethod
    def forward(ctx: Any, bias: Tensor | None, *factors: Tensor) -> Tensor:
        ctx.save_for_backward(*factors)
        (x, weight), *others = batched(factors, 2, strict=True)
        offsets, threads = None if bias is None else as_array(bias), torch.get_num_threads()
        ctx.compressed = _compressed(x, threads)
        if ctx.compressed:
            pattern, values = ctx.compressed
            out = pattern.product(values, as_array(weight.T), threads=threads)
            out = out if offsets is None else np.add(out, offsets, out=out)
        else:
            out = _core.matmul(x.numpy(force=True), as_array(weight.T), offsets, threads=threads)
        for x, weight in others:
            _core.matmul(x.numpy(force=True), as_array(weight.T), into=out, threads=threads)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        pullback = (_Pullback if is_first_order(gradient) else _PullbackInTorch)(gradient)
        wanted, compressed = iter(ctx.needs_input_grad), ctx.compressed
        gradients = [pullback.to_bias() if next(wanted) else None]
        for x, weight in batched(ctx.saved_tensors, 2, strict=True):
            gradients.append(pullback.to_x(weight) if next(wanted) else None)
            gradients.append(pullback.to_weight(x, compressed) if next(wanted) else None)
            compressed = None  # Only the first x can be.
        return tuple(gradients)
