"""``bias`` plus a sum of ``x W^T``, for large x.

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
# Thin products are faster in the core. From this length of every axis on, torch's BLAS is as fast.
_SHORTEST_FOR_BLAS = 192

type _Compressed = tuple[Pattern, Array] | None


def _compressed(x: Tensor, threads: int) -> _Compressed:
    if x.requires_grad or x.shape[1] < _NARROWEST_SPARSE:
        return None
    found = _core.few_nonzeros(as_array(x), _MOST_NONZERO, threads)
    return None if found is None else (Pattern(found[0]), found[1])


def _empty(rows: int, columns: int, like: Tensor) -> Tensor:
    """NumPy asks for huge pages, which fault in several times faster than torch's."""
    return torch.from_numpy(np.empty((rows, columns), f"f{like.itemsize}"))


def _product(
    a: Tensor, b: Tensor, bias: Tensor | None = None, into: Tensor | None = None
) -> Tensor:
    """Return ``a @ b + bias``, or add the product to `into`."""
    # Without OpenMP the core's threads are not torch's, which would spin beside them.
    if min(*a.shape, b.shape[1]) >= _SHORTEST_FOR_BLAS or not _core.openmp:
        if into is not None:
            return into.addmm_(a, b)
        out = _empty(a.shape[0], b.shape[1], a)
        return torch.mm(a, b, out=out) if bias is None else torch.addmm(bias, a, b, out=out)
    added, target = (None if given is None else as_array(given) for given in (bias, into))
    factors, threads = (a.numpy(force=True), as_array(b)), torch.get_num_threads()
    return torch.from_numpy(_core.matmul(*factors, added, into=target, threads=threads))


class _Pullback:
    """The gradients of the terms, from the `rows` of that of their sum that are not zeros."""

    def __init__(self, gradient: Tensor) -> None:
        self.whole, self.threads = gradient.contiguous(), torch.get_num_threads()
        self.rows = _core.few_nonzero_rows(as_array(self.whole), _MOST_REACHED, self.threads)
        self.gradient = self._in_rows(self.whole)

    def _in_rows(self, x: Tensor) -> Tensor:
        if self.rows is None:
            return x
        return torch.from_numpy(_core.take(as_array(x), self.rows, self.threads))

    def to_bias(self) -> Tensor:
        return self.gradient.sum(0)

    def to_x(self, weight: Tensor) -> Tensor:
        found = _product(self.gradient, weight)
        if self.rows is None:
            return found
        whole = _empty(len(self.whole), found.shape[1], found).zero_()
        return whole.index_copy_(0, torch.from_numpy(self.rows).long(), found)

    def to_weight(self, x: Tensor, compressed: _Compressed) -> Tensor:
        if not compressed:
            return _product(self.gradient.T, self._in_rows(x))
        pattern, values = compressed
        found = pattern.transposed_product(values, as_array(self.whole), threads=self.threads)
        return torch.from_numpy(found).T.contiguous()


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
        # Each factor is only needed for the gradient of the other, as in torch.
        wanted = ctx.needs_input_grad[1:]
        ctx.save_for_backward(*(f if wanted[i ^ 1] else None for i, f in enumerate(factors)))
        (x, weight), *others = batched(factors, 2, strict=True)
        ctx.compressed = _compressed(x, threads := torch.get_num_threads())
        if ctx.compressed:
            pattern, values = ctx.compressed
            out = torch.from_numpy(pattern.product(values, as_array(weight.T), threads=threads))
            out = out if bias is None else out.add_(bias)
        else:
            out = _product(x, weight.T, bias)
        for x, weight in others:
            _product(x, weight.T, into=out)
        return out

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
