"""The dense half of a layer, given as weights or as modules. Large products go to `Affine`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, UninitializedParameter, functional

from . import _backend
from ._affine import Affine
from ._modes import has_hooks, is_plain

# With fewer multiplications than this, torch's lighter call is the faster.
_FEWEST_PRODUCTS = 2**21

#: The classes that compute ``x W^T + b``. PyG's joins them when a model of its is accelerated.
LINEAR_KINDS: set[type] = {torch.nn.Linear}


def is_linear(module: Any, x: Tensor | None = None) -> bool:
    """Whether a module's weight and bias say all that a call of it does.

    A lazy one is first sized for `x`, so that its first call takes the steps of all later ones.
    """
    if type(module) in LINEAR_KINDS and "forward" not in module.__dict__ and not has_hooks(module):
        return True
    if x is None or not isinstance(getattr(module, "weight", None), UninitializedParameter):
        return False
    with torch.no_grad():
        module(torch.zeros(0, x.shape[-1], dtype=x.dtype, device=x.device))
    return is_linear(module)


def is_unbiased(module: Any, x: Tensor) -> bool:
    """Whether a call of the module is just ``x W^T``, and so can change places with a product."""
    return is_linear(module, x) and module.bias is None


def safe_to_keep(x: Tensor) -> Tensor:
    """Copy x if our pullback keeps it where PyG's does not, lest ``x += layer(x)`` change it."""
    is_at_risk = x.requires_grad or (not torch.compiler.is_compiling() and x.is_inference())
    return x.clone() if is_at_risk and torch.is_grad_enabled() else x


_affine: Any = Affine.apply


def is_large(x: Tensor, weight: Tensor) -> bool:
    """Whether ``x W^T`` is enough work for `Affine`. Compiled code has its own products."""
    return not torch.compiler.is_compiling() and x.numel() * weight.shape[0] >= _FEWEST_PRODUCTS


def _suits_affine(terms: Sequence[tuple[Tensor, Tensor]], bias: Tensor | None) -> bool:
    x, weight = terms[0]
    if not is_large(x, weight):
        return False
    tensors = [tensor for term in terms for tensor in term] + ([] if bias is None else [bias])
    return (
        is_plain(x)
        and x.dtype in (torch.float32, torch.float64)
        and not torch.is_autocast_enabled("cpu")
        and all(type(t) in (Tensor, Parameter) and t.dtype == x.dtype for t in tensors)
        and all(map(_backend.is_native, tensors))
        and all(a.shape == (*x.shape[:-1], b.shape[1]) and len(b) == len(weight) for a, b in terms)
    )


def affine(terms: Sequence[tuple[Tensor, Tensor]], bias: Tensor | None = None) -> Tensor:
    """Return `bias` plus the sum of ``x W^T`` over the pairs (x, W), as a new tensor."""
    x, weight = terms[0]
    if _suits_affine(terms, bias):
        out: Tensor = _affine(bias, *(f for a, b in terms for f in (a.flatten(0, -2), b)))
        return out if x.ndim == 2 else out.view(*x.shape[:-1], -1)
    out = functional.linear(x, weight, bias)
    for x, weight in terms[1:]:
        is_flat = x.ndim == out.ndim == 2
        out = torch.addmm(out, x, weight.T) if is_flat else out + functional.linear(x, weight)
    return out


def through(terms: Sequence[tuple[Tensor, Any]], bias: Tensor | None = None) -> Tensor:
    """Return `bias` plus the sum of ``module(x)`` over the pairs (x, module)."""
    if all(is_linear(module, x) for x, module in terms):
        for _, module in terms:
            if (own := module.bias) is not None:
                bias = own if bias is None else bias + own
        return affine([(x, module.weight) for x, module in terms], bias)
    first, *rest = [module(x) for x, module in terms]
    out: Tensor = sum(rest, first)
    return out if bias is None else out + bias


def projections(x: Tensor, weights: Sequence[Tensor]) -> Sequence[Tensor]:
    """Return ``x W^T`` for each W, from one pass over x."""
    return affine([(x, torch.cat(list(weights)))]).tensor_split(len(weights), -1)


def plus(out: Tensor, *terms: Tensor | None) -> Tensor:
    """Add the terms to `out`, in place where torch allows it. `out` must be a new tensor."""
    for term in terms:
        if term is not None:
            out = out.add_(term) if is_plain(out) and out.dtype == term.dtype else out + term
    return out
