"""What the two drop-in layers share: the options of PyG's MessagePassing, and its tools."""

import sys
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.modules.lazy import LazyModuleMixin
from torch.nn.parameter import UninitializedParameter, is_lazy

from .._inputs import check_choice
from ..graph import Graph
from ._dense import LINEAR_KINDS
from ._edges import Edges, read_edges
from ._memory import Memory
from ._modes import refuse_tracing

_STEPS = ("message", "aggregate", "message_and_aggregate", "update", "propagate")
_INSTEAD = "use PyG's own layer, and specgcn.torch.accelerate(model)"


class _Glorot(torch.nn.Module):
    """PyG's dense layer. Like that, it is no `torch.nn.Linear`, which initialisers look for."""

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        self.weight = torch.nn.Parameter(torch.empty(out_features, max(in_features, 0)))
        self.register_parameter("bias", None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if not is_lazy(self.weight) and self.weight.numel():
            torch.nn.init.xavier_uniform_(self.weight)

    def extra_repr(self) -> str:
        return ", ".join(map(str, (-1,) if is_lazy(self.weight) else self.weight.shape[::-1]))

    def forward(self, x: Tensor) -> Tensor:
        return torch.nn.functional.linear(x, self.weight)


class _LazyGlorot(LazyModuleMixin, _Glorot):
    cls_to_become = _Glorot

    def __init__(self, out_features: int) -> None:
        super().__init__(-1, out_features)
        self.weight = UninitializedParameter()  # type: ignore[assignment]

    def initialize_parameters(self, x: Tensor) -> None:
        if isinstance(self.weight, UninitializedParameter):
            self.weight.materialize((self.out_features, x.shape[-1]))
            self.reset_parameters()
        self.in_features = self.weight.shape[1]


LINEAR_KINDS.add(_Glorot)


def glorot_linear(inputs: int, outputs: int) -> torch.nn.Module:
    """Return a dense layer, which finds its input size if that is given as -1."""
    return _Glorot(inputs, outputs) if inputs > 0 else _LazyGlorot(outputs)


@cache
def _as_pyg_sees(kind: type, message_passing: type) -> type:
    return type(kind.__name__, (message_passing,), {"__module__": kind.__module__})


class Convolution(torch.nn.Module):
    """A layer whose messages are summed, so that passing them is a sparse product."""

    _explain: bool | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if steps := [name for name in _STEPS if hasattr(cls, name)]:
            raise TypeError(
                f"{cls.__name__}.{steps[0]} would never be called, since specgcn's layers make no "
                f"messages; {_INSTEAD}"
            )

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        bias: bool,
        *,
        aggr: str = "add",
        aggr_kwargs: None = None,
        flow: str = "source_to_target",
        node_dim: int = -2,
        decomposed_layers: int = 1,
    ) -> None:
        super().__init__()
        check_choice(flow, "flow", ("source_to_target", "target_to_source"))
        if aggr not in ("add", "sum") or aggr_kwargs:
            raise ValueError(f"a sparse product sums, so aggr must be 'add', not {aggr!r}")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.aggr, self.flow, self.node_dim = aggr, flow, node_dim
        self.decomposed_layers = decomposed_layers  # No effect: no message is ever stored.
        self.bias = torch.nn.Parameter(torch.zeros(out_channels)) if bias else None
        self._memory = Memory()

    @property
    def __class__(self) -> type:
        """PyG's tools skip, silently, what `isinstance` does not take for a `MessagePassing`.

        We never import PyG, so the class cannot be one. Instead it says so when PyG's code asks.
        """
        asker = sys._getframe(1).f_globals.get("__name__", "")
        pyg = (
            sys.modules.get("torch_geometric.nn") if asker.startswith("torch_geometric.") else None
        )
        return type(self) if pyg is None else _as_pyg_sees(type(self), pyg.MessagePassing)  # type: ignore[arg-type]

    @__class__.setter
    def __class__(self, kind: type) -> None:
        vars(object)["__class__"].__set__(self, kind)

    @property
    def explain(self) -> bool | None:
        """Whether an explainer masks the messages. There are none, so True is refused."""
        return self._explain

    @explain.setter
    def explain(self, explain: bool | None) -> None:
        if explain:
            raise NotImplementedError(f"{type(self).__name__} has no messages to mask; {_INSTEAD}")
        self._explain = explain

    def reset_parameters(self) -> None:
        """Draw new weights, and set the bias to 0.

        Examples
        --------
        >>> from specgcn.torch import GCNConv
        >>> conv = GCNConv(3, 2)
        >>> conv.bias.data += 1
        >>> conv.reset_parameters()
        >>> conv.bias.tolist()
        [0.0, 0.0]
        """
        for module in self.modules():
            if isinstance(module, _Glorot | torch.nn.Linear):
                module.reset_parameters()
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)

    def checked_edges(self, x: Tensor, graph: Tensor | Graph, weights: Tensor | None) -> Edges:
        refuse_tracing()
        if isinstance(x, tuple | list):
            raise ValueError(f"{type(self).__name__} does not support bipartite message passing")
        into = int(self.flow == "source_to_target")
        return read_edges(graph, weights, x, x.shape[self.node_dim], into, self._memory)

    def as_pyg_types(self, out: Tensor, *factors: Tensor | None) -> Tensor:
        """Under autocast, the bias and any weights of the messages widen PyG's result."""
        for factor in (self.bias, *factors):
            if factor is not None and factor.dtype != out.dtype:
                out = out.to(torch.promote_types(out.dtype, factor.dtype))
        return out
