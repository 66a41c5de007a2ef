"""From a layer's edges and its rule of normalisation to its matrix."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from . import _backend
from ._edges import Edges
from ._handles import behind, fake_handle, handle_of
from ._matrix import FixedMatrix, LearnedMatrix, Matrix
from ._modes import is_varying
from ._normalisation import RULES
from ._operator import ScaledOperator
from ._pattern import ADDED, GIVEN, indexed, pattern_of
from ._weights import FixedWeights, VaryingWeights


def matrix_of(edges: Edges, x: Tensor, axis: int, rule: str, *inputs: Tensor | None) -> Matrix:
    """Return the matrix that ``RULES[rule]`` makes of the weights and `inputs`, to multiply x."""
    varies = any(is_varying(given) for given in (edges.weights, *inputs) if given is not None)
    if varies or not _backend.is_native(x):
        dtype = torch.float64 if x.dtype == torch.float64 else torch.float32
        weights, scales, diagonal = RULES[rule](VaryingWeights.on(edges, dtype), *inputs)
        values = cast(VaryingWeights, weights).scaled(scales)
        values = values if diagonal is None else torch.cat([values, diagonal.to(dtype)])
        pattern = indexed(edges, GIVEN if diagonal is None else ADDED)
        return LearnedMatrix(pattern, values, edges.shape, axis)
    if not torch.compiler.is_compiling():
        return FixedMatrix(_operator_of(edges, rule, inputs), edges.shape, axis)
    given = edges.memory.handle, edges.ends, edges.weights, list(inputs), *edges.shape
    return FixedMatrix(_normalise(*given, edges.into, edges.is_adjacency, rule), edges.shape, axis)


def stand_in(matrix: Matrix, edges: Edges) -> None:
    """Let a fixed matrix serve for the plain sum over `edges`, whose weights are its entries."""
    if isinstance(matrix, FixedMatrix) and isinstance(matrix.source, ScaledOperator):
        _operator_of(edges, "sum", (), matrix.source)


def _operator_of(
    edges: Edges, rule: str, inputs: Sequence[Tensor | None], known: ScaledOperator | None = None
) -> ScaledOperator:
    pattern, sources = pattern_of(edges), (edges.weights, *inputs)

    def build() -> ScaledOperator:
        if known:
            return known
        weights, scales, diagonal = RULES[rule](FixedWeights.on(edges, pattern), *inputs)
        return cast(FixedWeights, weights).operator(scales, diagonal)

    if not (given := [source for source in sources if source is not None]):
        return pattern.operators.get(rule) or pattern.operators.setdefault(rule, build())
    settings = pattern, rule, edges.is_adjacency, *[source is None for source in sources]
    return edges.memory.recall("operator", settings, given, build)


@torch.library.custom_op("specgcn::normalise", mutates_args=())
def _normalise(
    memory: Tensor,
    ends: Tensor,
    weights: Tensor | None,
    inputs: list[Tensor | None],
    rows: int,
    columns: int,
    into: int,
    is_adjacency: bool,
    rule: str,
) -> Tensor:
    """Read the edges when compiled code runs, so that they break no graph."""
    edges = Edges(ends, weights, (rows, columns), into, behind(memory), is_adjacency)
    return handle_of(_operator_of(edges, rule, inputs))


_normalise.register_fake(lambda *_: fake_handle())
