"""The dense half of a layer: sums of ``x W^T``.

Large ones run in the core, which adds up the terms and the bias in one output, on huge pages, and
skips the zeros of features such as a bag of words.
"""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module, Parameter, functional

from .. import _core
from .._inputs import Array
from ..operator import Pattern
from . import _backend
from ._backend import as_array
from ._modes import has_hooks, is_first_order, is_plain

# With fewer multiplications than this, torch's lighter call is the faster.
_FEWEST_PRODUCTS = 2**21
# Features are searched for zeros from this width on, and compressed if at most this share is not 0.
_NARROWEST_SPARSE, _MOST_NONZERO = 128, 0.05

#: The classes that compute ``x W^T + b``. PyG's joins them when a model of its is accelerated.
LINEAR_KINDS: set[type] = {torch.nn.Linear}


def is_linear(module: object) -> bool:
    """Whether a module's weight and bias say all that a call of it does."""
    is_known = type(module) in LINEAR_KINDS and "forward" not in module.__dict__
    return is_known and not has_hooks(module) and type(module.weight) in (Parameter, Tensor)  # type: ignore[attr-defined]


def _product(a: Tensor, b: Tensor, bias: Array | None = None, into: Array | None = None) -> Array:
    factors = a.numpy(force=True), as_array(b)
    return _core.matmul(*factors, bias, into=into, threads=torch.get_num_threads())


def _compressed(x: Tensor) -> tuple[Pattern, Array] | None:
    if x.requires_grad or x.shape[1] < _NARROWEST_SPARSE:
        return None
    found = _core.few_nonzeros(as_array(x), _MOST_NONZERO, torch.get_num_threads())
    return found and (Pattern(found[0]), found[1])


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bias: Tensor | None, *factors: Tensor) -> Tensor:
        ctx.save_for_backward(*factors)
        (x, weight), *others = batched(factors, 2, strict=True)
        offsets = None if bias is None else as_array(bias)
        ctx.compressed = _compressed(x)
        if ctx.compressed:
            pattern, values = ctx.compressed
            out = pattern.product(values, as_array(weight.T), threads=torch.get_num_threads())
            out = out if offsets is None else np.add(out, offsets, out=out)
        else:
            out = _product(x, weight.T, offsets)
        for x, weight in others:
            _product(x, weight.T, into=out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        is_usual, gradient = is_first_order(gradient), gradient.contiguous()

        def product(a: Tensor, b: Tensor) -> Tensor:
            return torch.from_numpy(_product(a, b)) if is_usual else a @ b

        def to_weight(x: Tensor, is_first: bool) -> Tensor:
            if not (is_first and is_usual and ctx.compressed):
                return product(gradient.T, x)
            (pattern, values), threads = ctx.compressed, torch.get_num_threads()
            found = pattern.transposed_product(values, as_array(gradient), threads=threads)
            return torch.from_numpy(found).T

        wanted = iter(ctx.needs_input_grad)
        gradients = [gradient.sum(0) if next(wanted) else None]
        for number, (x, weight) in enumerate(batched(ctx.saved_tensors, 2, strict=True)):
            gradients.append(product(gradient, weight) if next(wanted) else None)
            gradients.append(to_weight(x, number == 0) if next(wanted) else None)
        return tuple(gradients)


_affine: Any = _Affine.apply


def _suits_the_core(terms: Sequence[tuple[Tensor, Tensor]], bias: Tensor | None) -> bool:
    x, weight = terms[0]
    if not is_plain(x) or x.numel() * len(weight) < _FEWEST_PRODUCTS:
        return False
    tensors = [tensor for term in terms for tensor in term] + ([] if bias is None else [bias])
    return (
        x.dtype in (torch.float32, torch.float64)
        and not torch.is_autocast_enabled("cpu")
        and all(type(t) in (Tensor, Parameter) and t.dtype == x.dtype for t in tensors)
        and all(map(_backend.is_native, tensors))
        and all(a.shape == (*x.shape[:-1], b.shape[1]) and len(b) == len(weight) for a, b in terms)
    )


def affine(terms: Sequence[tuple[Tensor, Tensor]], bias: Tensor | None = None) -> Tensor:
    """Return `bias` plus the sum of ``x W^T`` over the pairs (x, W), as a new tensor."""
    x, weight = terms[0]
    if _suits_the_core(terms, bias):
        out: Tensor = _affine(bias, *(f for a, b in terms for f in (a.flatten(0, -2), b)))
        return out if x.ndim == 2 else out.unflatten(0, x.shape[:-1])
    out = functional.linear(x, weight, bias)
    for x, weight in terms[1:]:
        out = out + functional.linear(x, weight)
    return out


def through(terms: Sequence[tuple[Tensor, Any]], bias: Tensor | None = None) -> Tensor:
    """Return `bias` plus the sum of ``module(x)`` over the pairs (x, module)."""
    modules: list[Module] = [module for _, module in terms]
    if all(is_linear(module) for module in modules):
        for _, module in terms:
            if module.bias is not None:
                bias = module.bias if bias is None else bias + module.bias
        return affine([(x, module.weight) for x, module in terms], bias)
    first, *rest = [module(x) for x, module in terms]
    out: Tensor = sum(rest, first)
    return out if bias is None else out + bias


def projections(x: Tensor, weights: Sequence[Tensor]) -> Sequence[Tensor]:
    """Return ``x W^T`` for each W, from one pass over x."""
    if len(weights) == 1:
        return [affine([(x, weights[0])])]
    return affine([(x, torch.cat(list(weights)))]).tensor_split(len(weights), -1)


def plus(out: Tensor, *terms: Tensor | None) -> Tensor:
    """Return a sum, in the place of a tensor that we have just made, where that is allowed."""
    for term in terms:
        if term is not None:
            out = out.add_(term) if is_plain(out) and out.dtype == term.dtype else out + term
    return out
