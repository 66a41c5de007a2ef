"""PyG's layers that are polynomials in a normalised adjacency M, or in a Laplacian."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from .._dense import affine, is_linear, plus, safe_to_keep, through
from .._formulas import chebyshev, gcn, gcn_rule, polynomial_layer, projects_first
from .._matrix import Matrix
from .._preparation import matrix_of, stand_in
from .._series import POWERS
from .coverage import Call, NotCovered, aggregation_of, check_tensor, read_call, require


def _read(layer: Any, x: Any, graph: Any, weights: Any) -> Call:
    require(aggregation_of(layer) == "sum", "its aggregation is not the sum")
    require(isinstance(x, Tensor), "x is not a plain tensor")
    call = read_call(layer, x, graph, weights)
    require(not call.edges.is_adjacency or layer.fuse, "it does not take a sparse adjacency whole")
    return call


def _matrix(call: Call, rule: str) -> Matrix:
    return matrix_of(call.edges, call.x, call.axis, rule)


def _normalised_by_pyg(layer: Any, x: Tensor, graph: Any, weights: Any) -> tuple[Any, Any]:
    """Return the layer's `_cached_edge_index`, which PyG fills once and then trusts."""
    found: tuple[Any, Any] | None = layer._cached_edge_index
    if found is None:
        options = getattr(layer, "improved", False), layer.add_self_loops, layer.flow, x.dtype
        found = gcn_norm(graph, weights, x.shape[layer.node_dim], *options)
        if layer.cached:
            layer._cached_edge_index = found
    return found


def _gcn_matrix(layer: Any, x: Any, graph: Any, weights: Any) -> Matrix:
    """Return M for a layer with the options `normalize`, `add_self_loops` and `cached`."""
    uses_cache = layer.normalize and isinstance(graph, Tensor)
    if uses_cache and layer._cached_edge_index is not None:
        return _matrix(_read(layer, x, *layer._cached_edge_index), "sum")
    call, improved = _read(layer, x, graph, weights), getattr(layer, "improved", False)
    matrix = _matrix(call, gcn_rule(call.edges, layer.normalize, layer.add_self_loops, improved))
    if not (uses_cache and layer.cached):
        return matrix
    # Fill the cache, which PyG's code may need later. Ours keeps this matrix, and so its rounding.
    cached = _read(layer, x, *_normalised_by_pyg(layer, x, graph, weights))
    stand_in(matrix, cached.edges)
    return _matrix(cached, "sum")


def gcn_conv(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    like = x
    if type(x) is Tensor and x.layout in (torch.sparse_coo, torch.sparse_csr):
        require(x.ndim == 2 and is_linear(layer.lin), "x is sparse, and lin is not a plain Linear")
        like = torch.empty(len(x), 0, dtype=x.dtype, device=x.device)
    return gcn(layer, _gcn_matrix(layer, like, edge_index, edge_weight), x, layer.specgcn_memory)


def _check_linears(layer: Any) -> None:
    # PyG runs the hooks of only some of `lins`, so a layer with any is left to it.
    require(all(is_linear(linear) for linear in layer.lins), "one of lins is not a plain Linear")


def cheb_conv(
    layer: Any,
    x: Any,
    edge_index: Any,
    edge_weight: Any = None,
    batch: Any = None,
    lambda_max: Any = None,
) -> Tensor:
    edges = _read(layer, x, edge_index, edge_weight).edges
    _check_linears(layer)
    if isinstance(lambda_max, Tensor):
        check_tensor(lambda_max, "lambda_max", x if lambda_max.ndim else None)
        has_batch = type(batch) is Tensor and batch.is_cpu and batch.shape == (edges.shape[0],)
        is_usual = lambda_max.ndim <= 1 and (lambda_max.numel() == 1 or has_batch)
        require(is_usual, "lambda_max is neither one number nor one for each graph")
    return chebyshev(layer, edges, x, batch, lambda_max)


def tag_conv(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    """The sum of ``M^k X W_k``, plus b."""
    call = _read(layer, x, edge_index, edge_weight)
    _check_linears(layer)
    matrix = _matrix(call, gcn_rule(call.edges, layer.normalize, loops=False))
    return polynomial_layer(layer, matrix, x, POWERS, call.edges.memory)


def sg_conv(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    """``M^K X W + b``. With `cached`, PyG keeps ``M^K X``."""
    linear = layer.lin
    if layer._cached_x is not None:
        check_tensor(layer._cached_x, "x")
        return through([(layer._cached_x.detach(), linear)])
    call = _read(layer, x, edge_index, edge_weight)
    require(layer.K > 0, "K is 0")
    matrix = _matrix(call, gcn_rule(call.edges, True, layer.add_self_loops))
    power = (0.0,) * layer.K + (1.0,)
    commutes = not layer.cached and is_linear(linear, x)
    if commutes and projects_first(matrix.shape, x, linear):
        projected = affine([(safe_to_keep(x), linear.weight)])
        return plus(matrix.polynomial(projected, power), linear.bias)
    x = matrix.polynomial(x, power)
    if layer.cached:
        layer._cached_x = x
    return through([(x, linear)])


def _check_alpha(alpha: object) -> None:
    # At 1 no product would run, and edge weights would get no gradient where PyG gives zeros.
    require(isinstance(alpha, (int, float)) and alpha != 1, "alpha is 1, or not a number")


def appnp(layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    """K steps of ``H = (1 - alpha) M H + alpha X``, from ``H = X``."""
    alpha, steps = layer.alpha, layer.K
    _check_alpha(alpha)
    require(steps > 0, "K is 0")
    if not (layer.dropout > 0 and layer.training):
        terms = [alpha * (1.0 - alpha) ** k for k in range(steps)] + [(1.0 - alpha) ** steps]
        return _gcn_matrix(layer, x, edge_index, edge_weight).polynomial(x, tuple(terms))
    call = _read(layer, x, edge_index, edge_weight)
    if layer.normalize:
        call = _read(layer, x, *_normalised_by_pyg(layer, x, edge_index, edge_weight))
    out, weights = call.x, call.edges.weights
    if weights is None:
        raise NotCovered("it has dropout, and no weights")
    for _ in range(steps):  # As in PyG, each dropout falls on what the last one left.
        weights = functional.dropout(weights, layer.dropout)
        matrix = _matrix(call._replace(edges=call.edges._replace(weights=weights)), "sum")
        out = matrix.polynomial(out, (0.0, 1.0 - alpha)) + alpha * call.x
    return out


def gcn2_conv(layer: Any, x: Any, x_0: Any, edge_index: Any, edge_weight: Any = None) -> Tensor:
    """``(1 - alpha) M X V_1 + alpha X_0 V_2``, where ``V = (1 - beta) I + beta W``."""
    alpha, beta = layer.alpha, layer.beta
    check_tensor(x, "x")
    check_tensor(x_0, "x_0", x)
    require(x.ndim == 2 and x_0[: len(x)].shape == x.shape, "x and x_0 are not matrices alike")
    _check_alpha(alpha)
    x = _gcn_matrix(layer, x, edge_index, edge_weight).polynomial(x, (0.0, 1.0 - alpha))
    x_0 = x_0[: len(x)]

    def mapping(weight: Tensor) -> Tensor:
        # Through a flat view, the weight's gradient comes back in the weight's own layout.
        eye = torch.eye(len(weight), dtype=x.dtype, device=x.device)
        return eye.flatten().lerp(weight.flatten(), beta).view_as(eye).T

    if layer.weight2 is None:
        return affine([(x.add_(x_0, alpha=alpha), mapping(layer.weight1))])
    return affine([(x, mapping(layer.weight1)), (x_0, alpha * mapping(layer.weight2))])
