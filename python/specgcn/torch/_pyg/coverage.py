"""Which layers and calls the kernels cover. For any other, these raise `NotCovered`."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import Parameter
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing, aggr

from .._edges import Edges, sparse_edges
from .._modes import has_hooks, is_recorded, is_transformed

_AGGREGATIONS = {
    aggr.SumAggregation: "sum",
    aggr.MeanAggregation: "mean",
    aggr.MaxAggregation: "max",
}
_PLAIN = Tensor, Parameter
_STEPS = ("message", "aggregate", "message_and_aggregate", "update", "edge_update", "__norm__")
# PyG writes these anew for each class, into a module that is named after them.
_GENERATED = ("propagate", "edge_updater")


class NotCovered(Exception):
    """Its message says why PyG's own code must run."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise NotCovered(reason)


def steps_of(kind: type) -> tuple[str, ...]:
    """Return the names of the methods that the kernels stand in for, besides `forward`."""
    return tuple(name for name in _STEPS + _GENERATED if hasattr(kind, name))


def _check_steps(owner: object, kind: type, steps: tuple[str, ...]) -> None:
    """A patch of a layer or of its class comes from another module, or wraps PyG's method."""
    homes = kind.__module__, MessagePassing.__module__
    for name in steps:
        method = getattr(owner, name)
        module = getattr(method, "__module__", "")
        is_pygs = module in homes or (name in _GENERATED and module.endswith(f"_{name}"))
        if not is_pygs or hasattr(method, "__wrapped__"):
            raise NotCovered(f"it has its own {name}")


def check_class(given: type, kind: type) -> None:
    """Require that the class of a layer inherits its mathematics from PyG's class `kind`."""
    _check_steps(given, kind, ("forward", *steps_of(kind)))
    for name in _STEPS:
        require(getattr(given, name, None) is getattr(kind, name, None), f"it has its own {name}")


def check_layer(layer: Any, kind: type, steps: tuple[str, ...]) -> None:
    """Require that nothing about this layer asks to see its messages."""
    require(not layer.explain, "it is being explained")
    require(
        not (
            layer._propagate_forward_pre_hooks
            or layer._propagate_forward_hooks
            or layer._message_forward_pre_hooks
            or layer._message_forward_hooks
            or layer._aggregate_forward_pre_hooks
            or layer._aggregate_forward_hooks
            or layer._message_and_aggregate_forward_pre_hooks
            or layer._message_and_aggregate_forward_hooks
            or layer._edge_update_forward_pre_hooks
            or layer._edge_update_forward_hooks
        ),
        "it has a hook on its messages",
    )
    _check_steps(layer, kind, steps)


def aggregation_of(layer: Any) -> str:
    module = layer.aggr_module
    require(type(module) in _AGGREGATIONS, "its aggregation is not sum, mean or max")
    require(not has_hooks(module), "it has a hook on its aggregation")
    return _AGGREGATIONS[type(module)]


def check_mode() -> None:
    require(not is_recorded(), "it is being traced or exported")
    require(not is_transformed(), "it is under torch.func or forward-mode derivatives")
    require(not torch.is_autocast_enabled("cpu"), "it is under autocast")


def check_tensor(tensor: Any, name: str, like: Tensor | None = None) -> None:
    """Require a plain, dense CPU tensor of floats, and of the type of `like`."""
    if type(tensor) not in _PLAIN or tensor.is_nested or tensor.layout != torch.strided:
        raise NotCovered(f"{name} is not a plain, dense tensor")
    if not tensor.is_cpu:
        raise NotCovered(f"{name} is not on the CPU")
    if tensor.dtype not in (torch.float32, torch.float64):
        raise NotCovered(f"{name} is not float32 or float64")
    if like is not None and tensor.dtype != like.dtype:
        raise NotCovered(f"{name} has another type than x")


class Call(NamedTuple):
    """The features of the nodes that send and of those that receive, with the nodes on `axis`."""

    x: Tensor
    own: Tensor | None
    edges: Edges
    axis: int

    @property
    def is_one_set(self) -> bool:
        """Whether the nodes that send are those that receive."""
        return self.own is self.x


def read_call(layer: Any, x: Any, graph: Any, weights: Any = None, size: Any = None) -> Call:
    """Return the arguments of a layer that takes features, or a pair of them."""
    into = int(layer.flow == "source_to_target")
    is_pair = isinstance(x, (tuple, list))
    require(not is_pair or (into and len(x) == 2), "x is a pair, and the flow is reversed")
    x, own = x if is_pair else (x, x)
    check_tensor(x, "x")
    axis = x.ndim - 2
    require(axis >= 0 and layer.node_dim in (-2, axis), "the nodes are not on axis -2")
    if own is not None and own is not x:
        check_tensor(own, "the second of x", x)
        require(own.ndim == x.ndim and own.shape[:-2] == x.shape[:-2], "the pair's axes differ")
    shape = None if own is None else own.shape[axis], x.shape[axis]
    edges = read_graph(layer, graph, weights, shape, size)
    require(not (edges.is_adjacency and axis), "x has batch axes, and the graph is sparse")
    if edges.weights is not None:
        check_tensor(edges.weights, "edge_weight", x)
        require(edges.weights.shape == edges.ends.shape[1:], "there is not one weight to an edge")
    return Call(x, own, edges, axis)


def read_graph(
    layer: Any, graph: Any, weights: Any, shape: tuple[int | None, int], size: Any = None
) -> Edges:
    """`shape` counts the receivers, if that is known, and the senders. `size` is the reverse."""
    into, memory = int(layer.flow == "source_to_target"), layer.specgcn_memory
    if type(graph) is EdgeIndex and not torch.compiler.is_compiling():
        graph, size = graph.as_tensor(), graph.sparse_size()
    require(type(graph) in _PLAIN, "edge_index is not a plain tensor")
    require(graph.is_cpu, "edge_index is not on the CPU")
    if graph.layout == torch.strided:
        is_list = (
            graph.ndim == 2 and graph.shape[0] == 2 and graph.dtype in (torch.int64, torch.int32)
        )
        require(is_list, "edge_index is not two rows of int64 or int32")
        return Edges(graph, weights, _agreed(shape, size), into, memory)
    is_sorted = graph.layout == torch.sparse_coo and graph.is_coalesced()
    require(is_sorted or graph.layout == torch.sparse_csr, "the adjacency is not CSR or coalesced")
    require(into and graph.ndim == 2 and not graph.dense_dim(), "the adjacency is unusual")
    edges = sparse_edges(graph, memory, "adjacency")
    _agreed(shape, edges.shape[::-1])
    return edges


def _agreed(shape: tuple[int | None, int], size: Any) -> tuple[int, int]:
    receivers, senders = shape
    if size is None:
        return senders if receivers is None else receivers, senders
    require(len(size) == 2, "size is not a pair")
    first, second = size
    if receivers is None:
        receivers = senders if second is None else second
    fits = (first is None or first == senders) and (second is None or second == receivers)
    require(fits, "the graph's size is not that of x")
    return receivers, senders
