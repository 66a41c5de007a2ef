"""PyG's GCNConv and ChebConv, with its arguments, parameters and numbers."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Graph
from ._backend import widened
from ._convolution import Convolution, glorot_linear
from ._edges import chebyshev_weights, gcn_weights, plain_weights
from ._matrix import FixedMatrix, Matrix
from ._modes import reads_edges
from ._series import NEGATED

_Given = tuple[Tensor | Graph, Tensor | None]  # edge_index and edge_weight


class GCNConv(Convolution):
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
        self.lin = glorot_linear(in_channels, out_channels)
        self.reset_parameters()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels})"

    @reads_edges  # type: ignore[untyped-decorator]
    def _prepare(self, x: Tensor, edge_index: Tensor | Graph, edge_weight: Tensor | None) -> Matrix:
        edges = self.checked_edges(x, edge_index, edge_weight)
        if self.add_self_loops and (operator := self.undirected_operator(x, edges, "renormalized")):
            return FixedMatrix(operator)
        nodes, loop = x.shape[self.node_dim], (1 + self.improved if self.add_self_loops else None)
        if self.normalize and edges.shape not in (None, (nodes, nodes)):
            raise ValueError(f"the adjacency must be square to be normalised, not {edges.shape}")

        def weigh(dtype: torch.dtype) -> Tensor:
            if self.normalize:
                return gcn_weights(edges, nodes, dtype, loop, self.receiving_end)
            return plain_weights(edges, dtype)

        return self.matrix_of_edges(x, edges, loop is not None, (loop, self.normalize), weigh)

    def forward(
        self, x: Tensor, edge_index: Tensor | Graph, edge_weight: Tensor | None = None
    ) -> Tensor:
        """`x` is ``(nodes, in_channels)``, dense or sparse, or has leading batch axes."""
        matrix = self._prepare(x, edge_index, edge_weight)
        if self.propagates_first(x):
            out = projected = self.lin(self.through_matrix(matrix, x).to(x.dtype))
        else:
            out = self.through_matrix(matrix, projected := self.through_linear(self.lin, x))
        # In PyG the weights, which take the type of x if there are none, promote the messages.
        weight = edge_weight if edge_weight is not None else x if self.normalize else projected
        return self.with_bias(out.to(torch.promote_types(projected.dtype, weight.dtype)))


class ChebConv(Convolution):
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
        self.lins = torch.nn.ModuleList(glorot_linear(in_channels, out_channels) for _ in range(K))
        self.reset_parameters()

    def __repr__(self) -> str:
        sizes = f"{self.in_channels}, {self.out_channels}, K={len(self.lins)}"
        return f"{type(self).__name__}({sizes}, normalization={self.normalization})"

    @reads_edges  # type: ignore[untyped-decorator]
    def _prepare(
        self, x: Tensor, graph: _Given, batch: Tensor | None, lambda_max: float | Tensor | None
    ) -> Matrix:
        edges = self.checked_edges(x, *graph)
        is_usual = self.normalization == "sym" and lambda_max is None
        if is_usual and (operator := self.undirected_operator(x, edges, "normalized")):
            return FixedMatrix(operator, NEGATED)
        if lambda_max is not None and not isinstance(lambda_max, Tensor):
            lambda_max = torch.tensor(lambda_max, dtype=torch.float64, device=x.device)
        batch = None if lambda_max is None else batch

        def weigh(dtype: torch.dtype) -> Tensor:
            nodes = x.shape[self.node_dim]
            return chebyshev_weights(edges, nodes, dtype, self.normalization, lambda_max, batch)

        return self.matrix_of_edges(x, edges, True, self.normalization, weigh, lambda_max, batch)

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor | Graph,
        edge_weight: Tensor | None = None,
        batch: Tensor | None = None,
        lambda_max: float | Tensor | None = None,
    ) -> Tensor:
        """`lambda_max` is a number, or with `batch` a tensor that has one for each graph."""
        matrix = self._prepare(x, (edge_index, edge_weight), batch, lambda_max)
        degree, arrange = len(self.lins) - 1, self.with_nodes_first
        if x.layout == torch.strided and x.shape[-1] <= self.out_channels:
            terms = matrix.chebyshev(arrange(widened(x)), degree, False).to(x.dtype)
            first, *rest = (
                lin(arrange(term, undo=True))
                for lin, term in zip(self.lins, terms.unbind(), strict=True)
            )
            return self.with_bias(sum(rest, first))
        terms = torch.stack([arrange(self.through_linear(lin, x)) for lin in self.lins])
        out = matrix.chebyshev(widened(terms), degree, True)
        return self.with_bias(arrange(out, undo=True).to(terms.dtype))
