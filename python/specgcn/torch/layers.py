"""PyG's GCNConv and ChebConv, with its arguments, parameters and numbers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ._edges import (
    Edges,
    chebyshev_weights,
    gcn_weights,
    plain_weights,
    read_edges,
    sparse_edges,
    with_loops,
)
from ._handles import handle_of
from ._memory import Memory
from ._runner import run_steps
from ._series import PRODUCT, SCALED, series, table_for
from ._structure import Structure, weighted_product
from .functional import widened


class _Glorot(torch.nn.Linear):
    def reset_parameters(self) -> None:
        if not torch.nn.parameter.is_lazy(self.weight) and self.weight.numel():
            torch.nn.init.xavier_uniform_(self.weight)


class _LazyGlorot(torch.nn.LazyLinear, _Glorot):
    cls_to_become = _Glorot


def _linear(inputs: int, outputs: int) -> torch.nn.Linear:
    return _Glorot(inputs, outputs, bias=False) if inputs > 0 else _LazyGlorot(outputs, bias=False)


class _Matrix:
    """A layer's matrix for one call: an operator, or values that ask for a gradient."""

    def __init__(self, owner: Any, values: Tensor | None = None) -> None:
        self.handle, self.values, self.rows = handle_of(owner), values, owner.shape[0]

    def times(self, x: Tensor) -> Tensor:
        if self.values is None:
            return self._series(x, PRODUCT, 1, False).squeeze(0)
        y: Tensor = weighted_product(self.values.to(x.dtype), x, self.handle, self.rows, False)
        return y

    def chebyshev(self, x: Tensor, degree: int, summed: bool) -> Tensor:
        """Return every ``T_k x``, or with `summed` the sum of ``T_k x[k]``."""
        if self.values is None:
            return self._series(x, SCALED, degree, summed)
        y = run_steps(
            table_for((-1, 1), degree, None, summed), x if summed else x[None], self.times
        )
        return y[0] if summed else y

    def _series(self, x: Tensor, kind: str, degree: int, summed: bool) -> Tensor:
        y: Tensor = series(x, None, self.handle, kind, degree, None, self.rows, summed, False)
        return y


class _Convolution(torch.nn.Module):
    """The options of PyG's MessagePassing, and the keeping of a graph."""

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
        if flow not in ("source_to_target", "target_to_source"):
            raise ValueError(f"flow must be 'source_to_target' or 'target_to_source', not {flow!r}")
        if aggr not in ("add", "sum") or aggr_kwargs:
            raise ValueError(
                f"these layers are sparse products, so aggr must be 'add', not {aggr!r}"
            )
        self.in_channels, self.out_channels = in_channels, out_channels
        self.aggr, self.flow, self.node_dim = aggr, flow, node_dim
        self.decomposed_layers = (
            decomposed_layers  # It saves memory for messages, and we have none.
        )
        self.bias = torch.nn.Parameter(torch.zeros(out_channels)) if bias else None
        self._memory = Memory()

    def reset_parameters(self) -> None:
        """Draw new weights, and set the bias to 0."""
        for module in self.modules():
            if isinstance(module, torch.nn.Linear):
                module.reset_parameters()
        if self.bias is not None:
            torch.nn.init.zeros_(self.bias)

    @property
    def _into(self) -> int:
        """The end of an edge that receives its message."""
        return int(self.flow == "source_to_target")

    def _edges(self, x: Any, edge_index: Any, edge_weight: Tensor | None) -> Edges:
        if isinstance(x, tuple | list):
            raise ValueError(f"{type(self).__name__} does not support bipartite message passing")
        edges = read_edges(edge_index, edge_weight, self._memory, x, x.shape[self.node_dim])
        if edges.shape and not self._into:
            raise ValueError(
                "flow='target_to_source' is invalid for a sparse adjacency; transpose it"
            )
        return edges

    def _matrix(
        self,
        x: Tensor,
        edges: Edges,
        loops: bool,
        settings: Any,
        sources: list[Tensor | None],
        weigh: Callable[[torch.dtype], Tensor],
    ) -> _Matrix:
        """Return the matrix whose edges weigh `weigh(dtype)`, which depends on `sources`."""
        nodes, into = x.shape[self.node_dim], self._into
        shape = edges.shape or (nodes, nodes)
        if loops and shape[0] != nodes:
            raise ValueError(f"the adjacency must be square, not {shape}")

        def build() -> Structure:
            ends = with_loops(edges, nodes) if loops else edges.ends
            return Structure(ends[into], ends[1 - into], shape)

        structure = self._memory.recall("structure", (shape, loops, into), [edges.ends], build)
        dtype = torch.float64 if x.dtype == torch.float64 else torch.float32
        given = [source for source in sources if source is not None]
        if torch.is_grad_enabled() and any(source.requires_grad for source in given):
            return _Matrix(structure, structure.values(weigh(dtype)))
        key = structure, dtype, settings, edges.shape, *(source is None for source in sources)
        return _Matrix(
            self._memory.recall(
                "operator", key, given, lambda: structure.operator(structure.values(weigh(dtype)))
            )
        )

    def _project(self, linear: Any, x: Tensor) -> Tensor:
        y: Tensor = linear(x) if x.layout == torch.strided else self._project_sparse(linear, x)
        return y

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _project_sparse(self, linear: Any, x: Tensor) -> Tensor:
        """Torch's own pullback would sort the entries anew at every step."""
        edges, shape = sparse_edges(x, self._memory, "x"), (x.shape[0], x.shape[1])
        ends, values = edges.ends, plain_weights(edges, torch.promote_types(x.dtype, torch.float32))
        dtype = linear(
            values.new_zeros(0, shape[1], dtype=x.dtype)
        ).dtype  # It also sizes a lazy layer.
        structure = self._memory.recall(
            "x", shape, [ends], lambda: Structure(ends[1], ends[0], shape)
        )
        return (
            _Matrix(structure, structure.values(values)).times(widened(linear.weight.T)).to(dtype)
        )

    def _on_nodes(self, apply: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        return apply(widened(x).movedim(self.node_dim, 0)).movedim(0, self.node_dim)

    def _is_narrower(self, x: Tensor) -> bool:
        """Whether to propagate before the dense layer, and not after it."""
        return x.layout == torch.strided and x.shape[-1] < self.out_channels

    def _finish(self, out: Tensor) -> Tensor:
        return (out if self.bias is None else out + self.bias).contiguous()


class GCNConv(_Convolution):
    """``D^-1/2 (A + I) D^-1/2 X W + b``, as `torch_geometric.nn.GCNConv` computes it.

    `edge_index` may also be a sparse tensor or a `specgcn.Graph`. The prepared graph is always kept
    and always checked against the next one, so `cached` changes nothing.

    >>> GCNConv(3, 2)(torch.ones(4, 3), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([4, 2])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, bias, **kwargs)
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        if self.add_self_loops and not normalize:
            raise ValueError("GCNConv does not support adding self-loops without normalization")
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.lin = _linear(in_channels, out_channels)
        self.reset_parameters()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels})"

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _prepare(self, x: Tensor, edge_index: Any, edge_weight: Tensor | None) -> _Matrix:
        edges = self._edges(x, edge_index, edge_weight)
        nodes, loop = x.shape[self.node_dim], (1 + self.improved if self.add_self_loops else None)
        if self.normalize and edges.shape not in (None, (nodes, nodes)):
            raise ValueError(f"the adjacency must be square to be normalised, not {edges.shape}")

        def weigh(dtype: torch.dtype) -> Tensor:
            if self.normalize:
                return gcn_weights(edges, nodes, dtype, loop, self._into)
            return plain_weights(edges, dtype)

        return self._matrix(
            x, edges, loop is not None, (loop, self.normalize), [edges.weights], weigh
        )

    def forward(self, x: Tensor, edge_index: Any, edge_weight: Tensor | None = None) -> Tensor:
        """`x` is ``(nodes, in_channels)``, dense or sparse, or has leading batch axes."""
        matrix = self._prepare(x, edge_index, edge_weight)
        if self._is_narrower(x):
            out = projected = self.lin(self._on_nodes(matrix.times, x).to(x.dtype))
        else:
            out = self._on_nodes(matrix.times, projected := self._project(self.lin, x))
        # In PyG the weights, which take the type of x if there are none, promote the messages.
        weight = edge_weight if edge_weight is not None else x if self.normalize else projected
        return self._finish(out.to(torch.promote_types(projected.dtype, weight.dtype)))


class ChebConv(_Convolution):
    """The sum of ``T_k(2 L / lambda_max - I) X W_k``, as `torch_geometric.nn.ChebConv` computes it.

    `K` counts terms, so it is the degree plus 1. `edge_index` may also be a sparse tensor or a
    `specgcn.Graph`.

    >>> ChebConv(3, 2, K=3)
    ChebConv(3, 2, K=3, normalization=sym)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        K: int,
        normalization: str | None = "sym",
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, out_channels, bias, **kwargs)
        if K < 1 or normalization not in (None, "sym", "rw"):
            raise AssertionError(  # PyG's type of error
                f"K must be positive and normalization None, 'sym' or 'rw': {K}, {normalization}"
            )
        self.normalization = normalization
        self.lins = torch.nn.ModuleList(_linear(in_channels, out_channels) for _ in range(K))
        self.reset_parameters()

    def __repr__(self) -> str:
        sizes = f"{self.in_channels}, {self.out_channels}, K={len(self.lins)}"
        return f"{type(self).__name__}({sizes}, normalization={self.normalization})"

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _prepare(
        self,
        x: Tensor,
        edge_index: Any,
        edge_weight: Tensor | None,
        batch: Tensor | None,
        lambda_max: Any,
    ) -> _Matrix:
        edges = self._edges(x, edge_index, edge_weight)
        if lambda_max is not None and not isinstance(lambda_max, Tensor):
            lambda_max = torch.tensor(lambda_max, dtype=torch.float64, device=x.device)
        batch = None if lambda_max is None else batch

        def weigh(dtype: torch.dtype) -> Tensor:
            nodes = x.shape[self.node_dim]
            return chebyshev_weights(edges, nodes, dtype, self.normalization, lambda_max, batch)

        return self._matrix(
            x, edges, True, self.normalization, [edges.weights, lambda_max, batch], weigh
        )

    def forward(
        self,
        x: Tensor,
        edge_index: Any,
        edge_weight: Tensor | None = None,
        batch: Tensor | None = None,
        lambda_max: Any = None,
    ) -> Tensor:
        """`lambda_max` is a number, or with `batch` a tensor that has one for each graph."""
        matrix = self._prepare(x, edge_index, edge_weight, batch, lambda_max)
        degree, axis = len(self.lins) - 1, self.node_dim
        if x.layout == torch.strided and x.shape[-1] <= self.out_channels:
            terms = matrix.chebyshev(widened(x).movedim(axis, 0), degree, False).to(x.dtype)
            first, *rest = (
                lin(term.movedim(0, axis))
                for lin, term in zip(self.lins, terms.unbind(), strict=True)
            )
            return self._finish(sum(rest, first))
        terms = torch.stack([self._project(lin, x).movedim(axis, 0) for lin in self.lins])
        return self._finish(
            matrix.chebyshev(widened(terms), degree, True).movedim(0, axis).to(terms.dtype)
        )
