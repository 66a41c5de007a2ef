"""PyG's GCNConv and ChebConv, with its arguments, parameters and numbers."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Graph
from ._convolution import Convolution, glorot_linear
from ._formulas import chebyshev, gcn, gcn_rule
from ._preparation import matrix_of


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

    def forward(
        self, x: Tensor, edge_index: Tensor | Graph, edge_weight: Tensor | None = None
    ) -> Tensor:
        """`x` is ``(nodes, in_channels)``, dense or sparse, or has leading batch axes."""
        edges = self.checked_edges(x, edge_index, edge_weight)
        rule = gcn_rule(edges, self.normalize, self.add_self_loops, self.improved)
        out = gcn(self, matrix_of(edges, x, self.node_dim % x.ndim, rule), x, edges.memory)
        return self.as_pyg_types(out, x if edge_weight is None and self.normalize else edge_weight)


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

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor | Graph,
        edge_weight: Tensor | None = None,
        batch: Tensor | None = None,
        lambda_max: float | Tensor | None = None,
    ) -> Tensor:
        """`lambda_max` is a number, or with `batch` a tensor that has one for each graph."""
        edges = self.checked_edges(x, edge_index, edge_weight)
        if edges.shape[0] != edges.shape[1]:
            raise ValueError(f"the adjacency must be square, not {edges.shape}")
        return self.as_pyg_types(chebyshev(self, edges, x, batch, lambda_max))
