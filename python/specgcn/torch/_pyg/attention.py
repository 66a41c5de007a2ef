"""Each head averages a node's neighbours by the softmax of ``leaky_relu(own_i + other_j)``.

A row of x holds one head after another. Memory is a few values for each edge and head.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import softmax

from ... import _core
from .._backend import as_array
from .._handles import behind
from .._modes import is_first_order
from .._pattern import Indexed, padded
from .._products import weighted_product
from .kernels import kernel, pull_back_through


def _core_call(
    handle: Tensor, x: Tensor, own: Tensor, other: Tensor, factors: Tensor | None, slope: float
) -> _core.Attention:
    pattern, heads = behind(handle).core, own.shape[1]
    return _core.Attention(
        pattern,
        as_array(x).reshape(len(x), heads, x.shape[1] // heads),
        as_array(own),
        as_array(other),
        slope=slope,
        factors=None if factors is None else as_array(factors)[: pattern.entries],
        heads_first=True,
        threads=torch.get_num_threads(),
    )


def _fake_attend(handle: Tensor, x: Tensor, own: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return x.new_empty(own.shape[0], x.shape[1]), x.new_empty(rest[-1], own.shape[1])


@kernel(_fake_attend)
def attend(
    handle: Tensor,
    x: Tensor,
    own: Tensor,
    other: Tensor,
    factors: Tensor | None,
    slope: float,
    places: int,
) -> tuple[Tensor, Tensor]:
    """Return the output, and the weights before the dropout's `factors`."""
    out, weights, _ = _core_call(handle, x, own, other, factors, slope).attend()
    rows = out.reshape(len(own), x.shape[1])
    return torch.from_numpy(rows), padded(torch.from_numpy(weights), places)


@kernel(lambda handle, *given: tuple(tensor.new_empty(tensor.shape) for tensor in given[:3]))
def attend_pullback(
    handle: Tensor,
    x: Tensor,
    own: Tensor,
    other: Tensor,
    factors: Tensor | None,
    slope: float,
    weights: Tensor,
    gradient: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    pattern, heads, threads = behind(handle), own.shape[1], torch.get_num_threads()
    by_head = as_array(gradient).reshape(len(own), heads, x.shape[1] // heads)
    call, used = _core_call(handle, x, own, other, factors, slope), slice(pattern.core.entries)
    to_own, to_other = call.pull_back(as_array(weights)[used], by_head)
    kept = as_array(weights if factors is None else weights * factors)[used]
    to_x = pattern.transposed_product(kept, by_head, threads=threads, heads_first=True)
    return (
        torch.from_numpy(to_x.reshape(x.shape)),
        torch.from_numpy(to_own),
        torch.from_numpy(to_other),
    )


def _weights_in_torch(
    handle: Tensor, own: Tensor, other: Tensor, factors: Tensor | None, slope: float
) -> Tensor:
    """Return the weights of the entries by PyG's own softmax, which has every derivative."""
    rows, columns = behind(handle).coordinates()
    scores = functional.leaky_relu(own[rows] + other[columns], slope)
    weights: Tensor = softmax(scores, rows, num_nodes=len(own))
    return weights if factors is None else weights * factors


def _averages(handle: Tensor, weights: Tensor, x: Tensor, rows: int) -> Tensor:
    pairs = zip(weights.unbind(1), x.tensor_split(weights.shape[1], 1), strict=True)
    return torch.cat([weighted_product(*pair, handle, rows, False) for pair in pairs], 1)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        handle: Tensor,
        x: Tensor,
        own: Tensor,
        other: Tensor,
        factors: Tensor | None,
        slope: float,
        places: int,
    ) -> Any:
        out, weights = attend(handle, x, own, other, factors, slope, places)
        ctx.save_for_backward(handle, x, own, other, factors, weights)
        ctx.slope = slope
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        handle, x, own, other, factors, weights = ctx.saved_tensors

        def in_torch(x: Tensor, own: Tensor, other: Tensor) -> Tensor:
            found = _weights_in_torch(handle, own, other, factors, ctx.slope)
            return _averages(handle, found, x, len(own))

        if is_first_order(gradient):
            found = attend_pullback(handle, x, own, other, factors, ctx.slope, weights, gradient)
        else:
            found = pull_back_through(
                in_torch, (x, own, other), ctx.needs_input_grad[1:4], gradient
            )
        return None, *found, None, None, None


def attention(
    pattern: Indexed, x: Tensor, own: Tensor, other: Tensor, factors: Tensor | None, slope: float
) -> Tensor:
    """Return the averages. A dropout's `factors` multiply the weights, entry by entry."""
    places = pattern.entries.shape[0]
    out: Tensor = _Attention.apply(pattern.handle, x, own, other, factors, slope, places)
    return out


def attention_with_weights(pattern: Indexed, x: Tensor, *scored: Any) -> tuple[Tensor, Tensor]:
    """Return the same averages, and the weight of each edge, through which their gradient runs."""
    with torch.no_grad():
        out = attention(pattern, x, *scored)
    weights = _weights_in_torch(pattern.handle, *scored)[pattern.entries]
    if torch.is_grad_enabled():
        again = _averages(pattern.handle, pattern.values(weights), x, len(out))
        out = out + (again - again.detach())
    return out, weights
