"""PyG's normalisations. Each scales the weights W at both ends of an edge, and adds a diagonal."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ._weights import Scales, Weights


class Scaling(NamedTuple):
    weights: Weights
    scales: Scales = (None, None)
    diagonal: Tensor | None = None


def _inverse_power(degrees: Tensor, power: float) -> Tensor:
    """Return 0 for a degree of 0, in a way whose gradient is 0 too."""
    is_zero = degrees == 0
    return degrees.masked_fill(is_zero, 1).pow(-power).masked_fill(is_zero, 0)


def _mean(weights: Weights) -> Scaling:
    """W, divided by the number of edges that a node receives."""
    shares = weights.shares()
    return Scaling(weights, (None, shares) if weights.edges.into else (shares, None))


def _symmetric(weights: Weights) -> Scaling:
    """``D^-1/2 W D^-1/2``, where D sums what each node receives."""
    scales = _inverse_power(weights.sums(weights.edges.into), 0.5)
    return Scaling(weights, (scales, scales))


def _renormalized(loop: float, weights: Weights) -> Scaling:
    """The symmetric normalisation of ``W + loop I``.

    On an edge list a node's own loop takes the place of the added one, and without weights that is
    1 whatever `loop` is. On a sparse tensor the two add up.
    """
    edges = weights.edges
    loops: Tensor | float = 1 if edges.weights is None else loop
    if not edges.is_adjacency:
        weights, loops = weights.without_loops(float(loops))
    scales = _inverse_power(weights.sums(edges.into) + loops, 0.5)
    return Scaling(weights, (scales, scales), scales * scales * loops)


def _laplacian(
    kind: str | None, weights: Weights, lambda_max: Tensor | None, batch: Tensor | None
) -> Scaling:
    """``2 L / lambda_max - I``, without the graph's loops. The degrees are those of end 0."""
    weights = weights.without_loops(0)[0]
    degrees = weights.sums(0)
    first = (
        _inverse_power(degrees, 0.5 if kind == "sym" else 1) if kind else torch.ones_like(degrees)
    )
    second = first if kind == "sym" else None
    signed = weights.signed((first, second)) if lambda_max is None else None
    if kind and lambda_max is None and signed is None:  # The largest entry is 1, so this is L - I.
        return Scaling(weights, (-first, second))
    diagonal = torch.ones_like(degrees) if kind else degrees
    if lambda_max is None:  # twice the largest entry
        others = degrees.new_zeros(1), *([] if signed is None else [-signed])
        lambda_max = 2 * torch.cat([diagonal, *others]).max()
    lambda_max = lambda_max.to(degrees)
    if batch is not None and lambda_max.numel() > 1:
        lambda_max = lambda_max[batch]
    factor = 2 / lambda_max.masked_fill(lambda_max == 0, torch.inf)
    return Scaling(weights, (-factor * first, second), factor * diagonal - 1)


#: By name, since an op takes no functions.
RULES: dict[str, Callable[..., Scaling]] = {
    "sum": Scaling,
    "mean": _mean,
    "symmetric": _symmetric,
    "renormalized": partial(_renormalized, 1),
    "improved": partial(_renormalized, 2),
    **{f"laplacian {kind}": partial(_laplacian, kind) for kind in (None, "sym", "rw")},
}
