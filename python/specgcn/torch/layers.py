"""PyG's GCNConv and ChebConv, with its arguments, parameters and numbers."""

from typing import Any

import torch
from torch import Tensor

from ..graph import Graph
from ._convolution import Convolution, glorot_linear
from ._formulas import chebyshev, gcn, gcn_rule
from ._preparation import matrix_of


class GCNConv(Convolution):
    """The graph convolution of GCN, as `torch_geometric.nn.GCNConv` computes it.

    $$ Y = D^{-1/2} (A + I) D^{-1/2} X W + b $$

    $D$ holds the degrees of $A + I$. The arguments and the `state_dict` are PyG's, but PyG need not
    be installed.

    Parameters
    ----------
    in_channels : int
        The width of the input, or -1 to take it from the first call.
    out_channels : int
        The width of the output.
    improved : bool
        Whether the added loops weigh 2. As in PyG, it acts only on a graph with weights.
    cached : bool
        Has no effect. The prepared graph is always kept, and always checked against the next one.
    add_self_loops : bool, optional
        Whether to add I, which needs `normalize`. The default is the value of `normalize`.
    normalize : bool
        Whether to divide by the degrees. Without it, $Y = A X W + b$.
    bias : bool
        Whether to learn b.
    **kwargs : object
        The options of PyG's `MessagePassing`. `flow` and `node_dim` act as they do there, `aggr`
        must be `"add"` or `"sum"`, and `decomposed_layers` has no effect.

    Examples
    --------
    >>> from specgcn.torch import GCNConv
    >>> {name: tuple(value.shape) for name, value in GCNConv(3, 2).state_dict().items()}
    {'bias': (2,), 'lin.weight': (2, 3)}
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
        """Convolve the features of the nodes.

        Parameters
        ----------
        x : Tensor, shape (..., n, in_channels)
            The features. They may be dense with leading batch axes, or a sparse matrix.
        edge_index : Tensor or Graph
            Integers of shape (2, edges), with the sources above the targets. Or else a sparse
            adjacency with a row for each target, or a `specgcn.Graph`.
        edge_weight : Tensor, shape (edges,), optional
            The weights of an edge list, which may be learned.

        Returns
        -------
        Tensor, shape (..., n, out_channels)
            The new features.

        Examples
        --------
        >>> import torch
        >>> from specgcn.torch import GCNConv
        >>> GCNConv(3, 2)(torch.ones(4, 3), torch.tensor([[0, 1], [1, 2]])).shape
        torch.Size([4, 2])
        """
        edges = self.checked_edges(x, edge_index, edge_weight)
        rule = gcn_rule(edges, self.normalize, self.add_self_loops, self.improved)
        out = gcn(self, matrix_of(edges, x, self.node_dim % x.ndim, rule), x, edges.memory)
        # PyG's normalisation makes any missing weights in the type of x.
        weights = x if edge_weight is None and self.normalize else edge_weight
        return self.as_pyg_types(out, weights)


class ChebConv(Convolution):
    r"""The Chebyshev convolution, as `torch_geometric.nn.ChebConv` computes it.

    $$ Y = \sum_{k=0}^{K-1} T_k(2 L / \lambda_{\max} - I) X W_k + b $$

    The arguments and the `state_dict` are PyG's, but PyG need not be installed.

    Parameters
    ----------
    in_channels : int
        The width of the input, or -1 to take it from the first call.
    out_channels : int
        The width of the output.
    K : int
        The number of terms, which is the degree plus 1.
    normalization : {"sym", "rw", None}
        The Laplacian: $I - D^{-1/2} A D^{-1/2}$, $I - D^{-1} A$ or $D - A$. Loops are dropped.
    bias : bool
        Whether to learn b.
    **kwargs : object
        The options of PyG's `MessagePassing`. `flow` and `node_dim` act as they do there, `aggr`
        must be `"add"` or `"sum"`, and `decomposed_layers` has no effect.

    Examples
    --------
    >>> from specgcn.torch import ChebConv
    >>> list(ChebConv(3, 2, K=2).state_dict())
    ['bias', 'lins.0.weight', 'lins.1.weight']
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
        """Convolve the features of the nodes.

        Parameters
        ----------
        x : Tensor, shape (..., n, in_channels)
            The features. They may be dense with leading batch axes, or a sparse matrix.
        edge_index : Tensor or Graph
            Integers of shape (2, edges), with the sources above the targets. Or else a sparse
            adjacency with a row for each target, or a `specgcn.Graph`.
        edge_weight : Tensor, shape (edges,), optional
            The weights of an edge list, which may be learned.
        batch : Tensor of int, shape (n,), optional
            The graph that each node belongs to. Only a `lambda_max` for each graph needs it.
        lambda_max : float or Tensor, optional
            One number, or with `batch` one for each graph. The default is twice the largest entry
            of L. It may be learned, and is not checked against the spectrum.

        Returns
        -------
        Tensor, shape (..., n, out_channels)
            The new features.

        Examples
        --------
        >>> import torch
        >>> from specgcn.torch import ChebConv
        >>> ChebConv(3, 2, K=3)(torch.ones(4, 3), torch.tensor([[0, 1], [1, 0]])).shape
        torch.Size([4, 2])
        """
        edges = self.checked_edges(x, edge_index, edge_weight)
        if edges.shape[0] != edges.shape[1]:
            raise ValueError(f"the adjacency must be square, not {edges.shape}")
        return self.as_pyg_types(chebyshev(self, edges, x, batch, lambda_max))
