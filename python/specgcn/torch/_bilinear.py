"""Every kind of derivative for a custom op that is linear in each of its first two arguments.

Torch registers only a pullback for an op: it drops tangents without a word, and `torch.func` needs
an `autograd.Function`. That is slower to call, so it is used only under those transforms.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._modes import is_only_functionalized, is_transformed, split_dual


def differentiable(
    op: Any, remember: Callable[..., None], pull_back: Callable[..., Any], signal: int | None
) -> Callable[..., Tensor]:
    """Return a function that calls ``op(first, second, handle, *options)``.

    `signal` is the argument, if any, whose trailing axes pass through to the result.
    """
    op.register_autograd(pull_back, setup_context=remember)

    class Transformable(torch.autograd.Function):
        @staticmethod
        def forward(*arguments: Any) -> Any:
            return op(*arguments)

        @staticmethod
        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
            remember(ctx, inputs, output)
            ctx.save_for_forward(*inputs[:3])
            ctx.options = inputs[3:]
            ctx.set_materialize_grads(False)

        @staticmethod
        def backward(ctx: Any, gradient: Tensor | None) -> Any:
            nothing = (None,) * (3 + len(ctx.options))
            return nothing if gradient is None else pull_back(ctx, gradient)

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            # Torch has turned tangents off, which would hide this sum from an enclosing jvp.
            with forward_ad._set_fwd_grad_enabled(True):
                *factors, handle = ctx.saved_tensors
                first, second = (None if a is None else split_dual(a)[0] for a in factors)
                rest = handle, *ctx.options
                terms = [] if tangents[0] is None else [call(tangents[0], second, *rest)]
                terms += [] if tangents[1] is None else [call(first, tangents[1], *rest)]
                return sum(terms[1:], terms[0])

        @staticmethod
        def vmap(info: Any, axes: tuple[int | None, ...], *arguments: Any) -> tuple[Tensor, int]:
            pairs = zip(arguments, axes, strict=True)
            moved = [a if axis is None else a.movedim(axis, -1) for a, axis in pairs]
            batched = [i for i, axis in enumerate(axes) if axis is not None]
            if batched == [signal]:  # The batch is just more columns.
                y = call(*moved)
                return y, y.ndim - 1
            if info.batch_size == 0:  # A sum over no samples gives one of the right shape.
                sums = (a.sum(-1) if i in batched else a for i, a in enumerate(moved))
                return call(*sums)[None][:0], 0
            samples = (
                [a[..., sample] if i in batched else a for i, a in enumerate(moved)]
                for sample in range(info.batch_size)
            )
            return torch.stack([call(*sample) for sample in samples]), 0

    @torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
    def transformed(*arguments: Any) -> Any:
        function: Any = op if is_only_functionalized() else Transformable.apply
        return function(*arguments)

    def call(*arguments: Any) -> Tensor:
        y: Tensor = transformed(*arguments) if is_transformed() else op(*arguments)
        return y

    return call
