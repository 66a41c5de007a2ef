"""What the drop-in layers and the accelerated ones both compute, given their matrix M.

A dense layer commutes with M, so each propagates at whichever of its two widths is cheaper.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._backend import widened
from ._dense import is_unbiased, plus, projections, through
from ._edges import Edges, sparse_edges
from ._matrix import Matrix
from ._memory import Memory
from ._preparation import matrix_of
from ._series import SCALED


def projects_first(shape: tuple[int, int], x: Tensor, linear: Any) -> bool:
    """Whether to take x through a dense layer before propagating it, and not after."""
    receivers, senders = shape
    # Where x needs no gradient, propagating it takes no product in the backward pass.
    passes = 1 if torch.is_grad_enabled() and not x.requires_grad else 2
    # A sampled batch may have far more rows to project before than after.
    return 2 * int(linear.weight.shape[0]) * senders < passes * x.shape[-1] * receivers


def gcn_rule(edges: Edges, normalize: bool, loops: bool, improved: bool = False) -> str:
    """Return the name of the normalisation that GCN's options ask for."""
    if not normalize:
        return "sum"
    if edges.shape[0] != edges.shape[1]:
        raise ValueError(f"the adjacency must be square to be normalised, not {edges.shape}")
    return "symmetric" if not loops else "improved" if improved else "renormalized"


def _projected(x: Tensor, linear: Any, memory: Memory) -> Tensor:
    """Return ``linear(x)``. Sparse x takes our product, since torch's pullback sorts each time."""
    if x.layout == torch.strided:
        return through([(x, linear)])
    empty = linear(torch.zeros(0, x.shape[1], dtype=x.dtype, device=x.device))  # sizes a lazy one
    weight = widened(linear.weight.T)
    edges = sparse_edges(x, memory.part("x"), "x")
    out = matrix_of(edges, weight, 0, "sum").times(weight)
    return plus(out, linear.bias).to(empty.dtype)


def gcn(layer: Any, matrix: Matrix, x: Tensor, memory: Memory) -> Tensor:
    """``M X W + b``."""
    linear = layer.lin
    may_wait = x.layout == torch.strided and is_unbiased(linear, x)
    if may_wait and not projects_first(matrix.shape, x, linear):
        return through([(matrix.times(x), linear)], layer.bias)
    return plus(matrix.times(_projected(x, linear, memory)), layer.bias)


def polynomial_layer(layer: Any, matrix: Matrix, x: Tensor, family: str, memory: Memory) -> Tensor:
    """The sum of ``P_k(M) X W_k``, plus b."""
    linears: Sequence[Any] = list(layer.lins)
    if x.layout != torch.strided:
        terms: Sequence[Tensor] = [_projected(x, linear, memory) for linear in linears]
    elif all(is_unbiased(linear, x) for linear in linears) and projects_first(
        matrix.shape, x, linears[0]
    ):
        terms = projections(x, [linear.weight for linear in linears])
    else:
        basis = matrix.basis(x, family, len(linears) - 1)
        return through(list(zip(basis, linears, strict=True)), layer.bias)
    return plus(matrix.total(terms, family), layer.bias)


def chebyshev(
    layer: Any, edges: Edges, x: Tensor, batch: Tensor | None, lambda_max: float | Tensor | None
) -> Tensor:
    """The sum of ``T_k(2 L / lambda_max - I) X W_k``, plus b."""
    if lambda_max is not None and not isinstance(lambda_max, Tensor):
        lambda_max = torch.tensor(lambda_max, dtype=torch.float64, device=x.device)
    if lambda_max is None or lambda_max.numel() == 1:
        batch = None
    elif batch is None:
        raise ValueError("a lambda_max for each graph needs batch, which gives each node's graph")
    rule, axis = f"laplacian {layer.normalization}", layer.node_dim % x.ndim
    matrix = matrix_of(edges, x, axis, rule, lambda_max, batch)
    return polynomial_layer(layer, matrix, x, SCALED, edges.memory)
