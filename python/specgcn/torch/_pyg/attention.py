"""PyG's `GATConv`: each head averages the neighbours by the softmax of ``leaky_relu(a_i + b_j)``.

Memory is a few values for each edge and head.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import EdgeIndex
from torch_geometric.utils import softmax

from ... import _core
from .._backend import as_array
from .._dense import affine, is_linear, plus, through
from .._handles import behind
from .._modes import is_first_order
from .._pattern import GIVEN, REPLACED, indexed, listed_ends, padded
from .._products import weighted_product
from . import versions
from .coverage import aggregation_of, read_call, require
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
            by_head = _weights_in_torch(handle, own, other, factors, ctx.slope).unbind(1)
            pairs = zip(by_head, x.tensor_split(len(by_head), 1), strict=True)
            return torch.cat(
                [weighted_product(*pair, handle, len(own), False) for pair in pairs], 1
            )

        if is_first_order(gradient):
            found = attend_pullback(handle, x, own, other, factors, ctx.slope, weights, gradient)
        else:
            found = pull_back_through(
                in_torch, (x, own, other), ctx.needs_input_grad[1:4], gradient
            )
        return None, *found, None, None, None


def _scores(x: Tensor, linear: Any, vectors: Tensor, projected: Tensor | None) -> Tensor:
    """Return ``vector . linear(x)`` for each vector and head, from the narrower of x and that."""
    apart = torch.eye(vectors.shape[1], dtype=vectors.dtype, device=vectors.device)
    blocks = (vectors[:, :, None] * apart[:, :, None]).flatten(2).flatten(0, 1)  # a row for each
    is_narrower = projected is None or x.shape[1] <= projected.shape[1]
    if is_narrower and is_linear(linear) and linear.bias is None:
        return affine([(x, blocks @ linear.weight)])
    return affine([(through([(x, linear)]) if projected is None else projected, blocks)])


def gat_conv(
    layer: Any,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
    return_attention_weights: Any = None,
) -> Any:
    require(aggregation_of(layer) == "sum", "its aggregation is not the sum")
    x, own, edges, axis = read_call(layer, x, edge_index, None, size)
    require(not axis, "x has batch axes")
    is_list = not edges.is_adjacency and type(edge_index) is not EdgeIndex
    require(
        edge_attr is None or (layer.lin_edge is None and not edges.is_adjacency),
        "it has edge features",
    )
    require(is_list or own is not None or edges.is_adjacency, "its receivers are not known")
    require(edges.into, "its flow is reversed")  # PyG then has two readings of its two vectors.
    wants_weights = return_attention_weights or (
        versions.TAKES_FALSE_FOR_TRUE and return_attention_weights is not None
    )
    if wants_weights:
        require(is_list and not torch.compiler.is_compiling(), "it returns attention weights")
    loops = REPLACED if layer.add_self_loops else GIVEN
    pattern, heads = indexed(edges, loops), layer.heads

    skip = None if own is None or layer.res is None else through([(own, layer.res)])
    sending, receiving = (layer.lin_src, layer.lin_dst) if layer.lin is None else (layer.lin,) * 2
    sent = through([(x, sending)])
    if own is x and sending is receiving:
        both = _scores(x, sending, torch.cat([layer.att_dst, layer.att_src]), sent)
        own_scores, other_scores = both.split(heads, 1)
    else:
        other_scores = _scores(x, sending, layer.att_src, sent)
        own_scores = (
            x.new_zeros(edges.shape[0], heads)
            if own is None
            else _scores(own, receiving, layer.att_dst, None)
        )

    factors = None
    if layer.training and layer.dropout > 0:  # the same random numbers as in PyG, in its order
        factors = functional.dropout(x.new_ones(pattern.entries.shape[0], heads), layer.dropout)
        is_in_order = torch.compiler.is_compiling() or (edges.is_adjacency and loops == REPLACED)
        factors = factors if is_in_order else pattern.values(factors)
    scored = own_scores, other_scores, factors, layer.negative_slope
    out = _Attention.apply(pattern.handle, sent, *scored, pattern.entries.shape[0])  # type: ignore[no-untyped-call]
    if not layer.concat and heads > 1:
        out = out.unflatten(1, (heads, -1)).mean(1)
    out = plus(out, skip, layer.bias)
    if not wants_weights:
        return out
    weights = _weights_in_torch(pattern.handle, *scored)[pattern.entries]
    return out, (edge_index if loops == GIVEN else listed_ends(edges, loops), weights)
