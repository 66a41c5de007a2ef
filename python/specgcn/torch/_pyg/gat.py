"""PyG's `GATConv`."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import EdgeIndex

from .._dense import affine, is_unbiased, plus, through
from .._pattern import GIVEN, MERGED, REPLACED, Indexed, indexed, listed_ends
from . import versions
from .attention import attention, attention_with_weights
from .coverage import Call, aggregation_of, read_call, require


def _scores(x: Tensor, linear: Any, vectors: Tensor, projected: Tensor | None) -> Tensor:
    """Return ``vector . linear(x)`` for each vector and head, from x or `projected` if narrower."""
    apart = torch.eye(vectors.shape[1], dtype=vectors.dtype, device=vectors.device)
    blocks = (vectors[:, :, None] * apart[:, :, None]).flatten(2).flatten(0, 1)  # a row for each
    is_narrower = projected is None or x.shape[1] <= projected.shape[1]
    if is_narrower and is_unbiased(linear, x):
        return affine([(x, blocks @ linear.weight)])
    return affine([(through([(x, linear)]) if projected is None else projected, blocks)])


def _projected(layer: Any, call: Call) -> tuple[Tensor, ...]:
    """Return what the nodes send, the receivers' scores, and the senders'."""
    x, own = call.x, call.own
    sending, receiving = (layer.lin_src, layer.lin_dst) if layer.lin is None else (layer.lin,) * 2
    sent = through([(x, sending)])
    if call.is_one_set and sending is receiving:
        both = _scores(x, sending, torch.cat([layer.att_dst, layer.att_src]), sent)
        return sent, *both.chunk(2, 1)
    of_senders = _scores(x, sending, layer.att_src, sent)
    if own is None:
        return sent, x.new_zeros(call.edges.shape[0], layer.heads), of_senders
    return sent, _scores(own, receiving, layer.att_dst, None), of_senders


def _dropout(layer: Any, call: Call, pattern: Indexed) -> Tensor | None:
    """Return each entry's factors, from the random numbers that PyG would draw for its edge."""
    if not (layer.training and layer.dropout > 0):
        return None
    ones = call.x.new_ones(pattern.entries.shape[0], layer.heads)
    factors = functional.dropout(ones, layer.dropout)
    # PyG sorts an adjacency once it has added the loops, and compiled code has its own numbers.
    if torch.compiler.is_compiling() or (call.edges.is_adjacency and layer.add_self_loops):
        return factors
    return ones.index_copy_(0, pattern.entries, factors)


def gat_conv(
    layer: Any,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
    return_attention_weights: Any = None,
) -> Any:
    require(aggregation_of(layer) == "sum", "its aggregation is not the sum")
    call = read_call(layer, x, edge_index, None, size)
    edges, has_sizes = call.edges, type(edge_index) is EdgeIndex
    require(not call.axis, "x has batch axes")
    require(edges.into, "its flow is reversed")  # PyG then has two readings of its two vectors.
    require(call.own is not None or not has_sizes, "its receivers have no features")
    ignores_features = layer.lin_edge is None and not edges.is_adjacency
    require(edge_attr is None or ignores_features, "it has edge features")
    is_asked = versions.TAKES_FALSE_FOR_TRUE and return_attention_weights is not None
    if returns_weights := return_attention_weights or is_asked:
        is_usual = not (edges.is_adjacency or has_sizes or torch.compiler.is_compiling())
        require(is_usual, "it returns attention weights")

    loops = GIVEN if not layer.add_self_loops else MERGED if edges.is_adjacency else REPLACED
    pattern = indexed(edges, loops)
    skip = None if call.own is None or layer.res is None else through([(call.own, layer.res)])
    sent, *scores = _projected(layer, call)
    given: Any = pattern, sent, *scores, _dropout(layer, call, pattern), layer.negative_slope
    out, weights = attention_with_weights(*given) if returns_weights else (attention(*given), None)
    if not layer.concat and layer.heads > 1:
        out = out.view(out.shape[0], layer.heads, layer.out_channels).mean(1)
    out = plus(out, skip, layer.bias)
    if not returns_weights:
        return out
    return out, (edge_index if loops == GIVEN else listed_ends(edges, loops), weights)
