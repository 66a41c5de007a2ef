"""What the maximum and attention share: a core function as an op, and its higher derivatives."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._modes import is_plain


def kernel(fake: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function of tensors an op wherever one is needed. `fake` gives the results' shapes."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        op = torch.library.custom_op(f"specgcn::{function.__name__}", function, mutates_args=())
        op.register_fake(fake)
        return lambda first, *rest: (function if is_plain(first) else op)(first, *rest)

    return decorate


def pull_back_through(
    function: Callable[..., Tensor],
    inputs: Sequence[Tensor | None],
    wanted: Sequence[bool],
    gradient: Tensor,
) -> list[Tensor | None]:
    """Return gradients that are differentiable or batched, from the same `function` in torch."""
    with torch.enable_grad():
        # Fresh views get separate gradients, even if one input was computed from another.
        views = [None if tensor is None else tensor.view_as(tensor) for tensor in inputs]
        out = function(*views)
    chosen: Any = [view for view, is_wanted in zip(views, wanted, strict=True) if is_wanted]
    found = iter(torch.autograd.grad(out, chosen, gradient, create_graph=torch.is_grad_enabled()))
    return [next(found) if is_wanted else None for is_wanted in wanted]
