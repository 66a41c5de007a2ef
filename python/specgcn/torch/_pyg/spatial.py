"""PyG's layers that join a node's own features to the sum, mean or maximum of its neighbours'."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Sequential, functional
from torch_geometric import EdgeIndex
from torch_geometric.nn import MLP

from .._dense import affine, is_large, is_linear, plus, projections, safe_to_keep, through
from .._formulas import projects_first
from .._modes import has_hooks, is_plain
from .._preparation import matrix_of
from .coverage import Call, aggregation_of, check_tensor, read_call, require
from .maximum import maximum


def _read(layer: Any, x: Any, graph: Any, weights: Any, size: Any) -> tuple[Call, str]:
    aggregation, call = aggregation_of(layer), read_call(layer, x, graph, weights, size)
    is_sorted = type(graph) is EdgeIndex and graph.is_sorted_by_col
    if call.edges.is_adjacency or (is_sorted and layer.SUPPORTS_FUSED_EDGE_INDEX):
        # PyG then calls torch's sparse product, whose maximum gives a tie's gradient to one side.
        require(layer.fuse and aggregation != "max", "torch's own sparse product reduces it")
    return call, aggregation


def _aggregated(call: Call, aggregation: str, x: Tensor) -> Tensor:
    if aggregation == "max":
        return maximum(call.edges, safe_to_keep(x), call.axis)
    return matrix_of(call.edges, x, call.axis, aggregation).times(x)


def _with_root(call: Call, aggregation: str, linear: Any, root: Any) -> Tensor:
    """``linear(aggregated x) + root(own)``."""
    x, own = call.x, call.own
    roots = [] if own is None or root is None else [(own, root)]
    commutes = aggregation != "max" and is_linear(linear, x)
    if not (commutes and projects_first(call.edges.shape, x, linear)):
        return through([(_aggregated(call, aggregation, x), linear), *roots])
    if call.is_one_set and is_linear(root, x):
        sent, kept = projections(x, [linear.weight, root.weight])
        return plus(_aggregated(call, aggregation, sent), kept, linear.bias, root.bias)
    out = _aggregated(call, aggregation, affine([(safe_to_keep(x), linear.weight)]))
    return plus(out, through(roots, linear.bias) if roots else linear.bias)


def sage_conv(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor:
    call, aggregation = _read(layer, x, edge_index, None, size)
    if layer.project and hasattr(layer, "lin"):
        call = call._replace(x=through([(call.x, layer.lin)]).relu())
    out = _with_root(call, aggregation, layer.lin_l, layer.lin_r if layer.root_weight else None)
    return functional.normalize(out, dim=-1) if layer.normalize else out


def graph_conv(
    layer: Any, x: Any, edge_index: Any, edge_weight: Any = None, size: Any = None
) -> Tensor:
    call, aggregation = _read(layer, x, edge_index, edge_weight, size)
    return _with_root(call, aggregation, layer.lin_rel, layer.lin_root)


class _WithLinears:
    """PyG's `MLP` as its `forward` sees it, with other `lins`."""

    def __init__(self, network: MLP, lins: list[Any]) -> None:
        self.network, self.lins = network, lins

    def __getattr__(self, name: str) -> Any:
        return getattr(self.network, name)


def _stages(network: Any) -> list[Any]:
    """Return the modules that GIN's network begins with, as far as they can be known."""
    if (
        type(network) not in (Sequential, MLP)
        or has_hooks(network)
        or "forward" in network.__dict__
    ):
        return [network]
    return list(network if type(network) is Sequential else network.lins) or [network]


def _stage(module: Any, x: Tensor) -> Tensor:
    y: Tensor = through([(x, module)]) if is_linear(module, x) else module(x)
    return y


def _run(network: Any, x: Tensor, first_is_done: bool) -> Any:
    stages = _stages(network)
    calls: list[Any] = [partial(_stage, stage) for stage in stages]
    if first_is_done:
        calls[0] = lambda x: x
    if type(network) is MLP and stages[0] is not network:
        return MLP.forward(_WithLinears(network, calls), x)
    for call in calls:
        x = call(x)
    return x


def gin_conv(layer: Any, x: Any, edge_index: Any, size: Any = None) -> Any:
    """``nn((1 + eps) own + aggregated x)``."""
    call, aggregation = _read(layer, x, edge_index, None, size)
    x, own, eps, first = call.x, call.own, layer.eps, _stages(layer.nn)[0]
    check_tensor(eps, "eps", x)
    require(eps.shape == (1,), "eps is not one number")
    require(own is None or own.shape[-1] == x.shape[-1], "the pair's widths differ")
    is_linear_first = aggregation != "max" and is_linear(first, x)
    if commutes := is_linear_first and projects_first(call.edges.shape, x, first):
        x = affine([(safe_to_keep(x), first.weight)])
        if own is not None:
            own = x if call.is_one_set else affine([(safe_to_keep(own), first.weight)])
    if call.is_one_set and aggregation != "max" and not eps.requires_grad and is_plain(eps):
        matrix = matrix_of(call.edges, x, call.axis, aggregation)
        out = matrix.polynomial(x, (1 + eps.item(), 1.0))
    else:
        out = _aggregated(call, aggregation, x)
        out = out if own is None else torch.addcmul(out, own, 1 + eps)
    if commutes:
        return _run(layer.nn, plus(out, first.bias), first_is_done=True)
    # Taking the network apart is only repaid where its products are large.
    is_worth_it = is_linear_first and is_large(out, first.weight)
    return _run(layer.nn, out, first_is_done=False) if is_worth_it else layer.nn(out)
