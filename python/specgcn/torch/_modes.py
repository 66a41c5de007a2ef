"""What PyTorch is doing with a call, other than running it: tracing it or transforming it.

Torch has no public way to ask most of this, so the private ones are kept together here.
"""

from typing import Any, cast

import torch
from torch import Tensor
from torch._C import _functorch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from .._inputs import Array

_in_torch_func = torch._C._are_functorch_transforms_active
_NO_EXPORT = (
    "torch.export and torch.jit.trace would freeze in a reference to a specgcn graph, which lives "
    "only in this process; use torch.compile, and save the state_dict and the graph"
)


def reads_edges[Function](function: Function) -> Function:
    """Keep a function out of compiled code. A strict export shows the reason."""
    disable: Any = torch.compiler.disable
    return cast(Function, disable(function, reason=f"it reads the edges, and {_NO_EXPORT}"))


def is_transformed() -> bool:
    """Whether tensors may carry tangents, or be wrapped by `torch.func`."""
    return forward_ad._current_level >= 0 or _in_torch_func()


def is_only_functionalized() -> bool:
    """Whether `torch.func.functionalize`, which takes no `autograd.Function`, is all there is."""
    kinds = {transform.key() for transform in _functorch.get_interpreter_stack() or ()}
    return kinds == {_functorch.TransformType.Functionalize} and forward_ad._current_level < 0


def is_plain(x: Tensor) -> bool:
    """Whether a call on `x` just runs, so that nothing needs to see it as an op."""
    return not (
        torch.compiler.is_compiling()
        or is_transformed()
        or is_in_torch_dispatch_mode()
        or _functorch.is_legacy_batchedtensor(x)  # as from is_grads_batched
    )


def is_first_order(gradient: Tensor) -> bool:
    """Whether a pullback's result is only wanted as numbers, and for one gradient."""
    return torch.compiler.is_compiling() or not (
        torch.is_grad_enabled() or is_transformed() or _functorch.is_legacy_batchedtensor(gradient)
    )


def has_hooks(module: Any) -> bool:
    """Whether a call of the module runs anything but its `forward`."""
    every = torch.nn.modules.module
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or every._global_forward_hooks
        or every._global_forward_pre_hooks
        or every._global_backward_hooks
        or every._global_backward_pre_hooks
    )


def is_varying(x: Tensor) -> bool:
    """Whether a derivative of any kind, or a batch of `vmap`, may depend on `x`."""
    if x.requires_grad and torch.is_grad_enabled():
        return True
    return is_transformed() and (
        _functorch.is_functorch_wrapped_tensor(x) or split_dual(x)[1] is not None
    )


def split_dual(x: Tensor) -> Any:
    """Return `x` without its tangent, and that tangent or None."""
    # There is only one level, and compiled code enters it without telling forward_ad.
    return forward_ad.unpack_dual(x, level=0)  # type: ignore[no-untyped-call]


def refuse_tangents(*inputs: Tensor | None) -> None:
    """Raise in an op that compiled code has handed dual tensors, whose tangents it would drop."""
    if forward_ad._current_level < 0:
        return
    # Compiled code turns off the views that this takes.
    with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ADInplaceOrView, False):
        tangents = [split_dual(x)[1] for x in inputs if x is not None]
    if any(tangent is not None for tangent in tangents):
        raise RuntimeError(
            "compiled code cannot carry the tangent of a dual tensor that is passed into it; "
            "call torch.func.jvp or make_dual inside the compiled function"
        )


def unwrapped(indices: Tensor) -> Tensor:
    """Return a constant tensor without the wrappers of `torch.func`, to be read or kept."""
    while _functorch.is_functorch_wrapped_tensor(indices):
        if _functorch.is_batchedtensor(indices):
            raise RuntimeError(
                "vmap cannot run over edge_index, since a layer prepares one graph; "
                "join the graphs into one, as PyG's Batch does"
            )
        if _functorch.is_functionaltensor(indices):
            torch._sync(indices)  # type: ignore[attr-defined, no-untyped-call]
        indices = _functorch.get_unwrapped(indices)
    return indices


def to_numpy(x: Tensor) -> Array:
    """Return a constant tensor's values, without a copy if they are on the CPU."""
    if not _in_torch_func():
        return x.numpy(force=True)
    x = unwrapped(x)
    with torch._C._DisableFuncTorch():
        return x.numpy(force=True)


def _leaves_the_process() -> bool:
    return bool(torch.compiler.is_exporting() or torch._C._get_tracing_state())


def refuse_export() -> None:
    """Raise while a program is being recorded for use elsewhere."""
    if _leaves_the_process():
        raise RuntimeError(_NO_EXPORT)


def is_recorded() -> bool:
    """Whether a tracer other than `torch.compile` is recording, which sees no edges being read."""
    if torch.compiler.is_dynamo_compiling():
        return torch.compiler.is_exporting()
    return bool(_leaves_the_process() or (is_in_torch_dispatch_mode() and get_proxy_mode()))


def refuse_tracing() -> None:
    """Raise if a layer `is_recorded`."""
    if is_recorded():
        _refuse_recording()


@reads_edges
def _refuse_recording() -> None:
    refuse_export()
    raise RuntimeError(
        "make_fx, which torch.func.linearize uses, would freeze this layer's edges in; "
        "use torch.compile or torch.func.jvp"
    )
