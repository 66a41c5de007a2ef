"""The steps of a normalisation that touch every edge, in the core and in torch.

`FixedWeights` serves constant weights on the CPU, and `VaryingWeights`, which is differentiable,
all others. An `end` is a row of the edge list, and scales are given for each end.
"""

from typing import Self

import torch
from torch import Tensor

from .. import _core
from ._backend import as_array, widened
from ._edges import Edges
from ._modes import to_numpy
from ._operator import ScaledOperator
from ._pattern import EdgePattern

type Scales = tuple[Tensor | None, Tensor | None]


class FixedWeights:
    def __init__(self, edges: Edges, matrix: _core.Matrix) -> None:
        self.edges, self.matrix, self.threads = edges, matrix, torch.get_num_threads()

    @classmethod
    def on(cls, edges: Edges, pattern: EdgePattern) -> Self:
        if edges.weights is None:
            return cls(edges, pattern.core)
        given = pattern.core, pattern.places, as_array(widened(edges.weights))
        return cls(edges, _core.with_edge_weights(*given, torch.get_num_threads()))

    def sums(self, end: int) -> Tensor:
        """Return the sum of the weights at each node."""
        by_column = end != self.edges.into
        return torch.from_numpy(_core.signed_sums(self.matrix, by_column, self.threads))

    def shares(self) -> Tensor:
        """Return 1 over the number of edges that each node receives, or 1 if there are none."""
        return torch.from_numpy(_core.row_shares(self.matrix))

    def without_loops(self, absent: float) -> tuple[FixedWeights, Tensor]:
        """Return the other edges, and the weight of each node's last loop, or else `absent`."""
        matrix, loops = _core.split_loops(self.matrix, absent, self.threads)
        return FixedWeights(self.edges, matrix), torch.from_numpy(loops)

    def signed(self, scales: Scales) -> Tensor | None:
        """Return the scaled weights, unless it is certain that none is negative."""
        if not self.matrix.is_weighted or not (self.matrix.values() < 0).any():
            return None
        return torch.from_numpy(self.operator(scales, None).backend.core.to_arrays()[0])

    def operator(self, scales: Scales, diagonal: Tensor | None) -> ScaledOperator:
        vectors = scales[self.edges.into], scales[1 - self.edges.into], diagonal
        arrays = [None if vector is None else to_numpy(vector) for vector in vectors]
        return ScaledOperator(_core.scaled_weights(self.matrix, *arrays))


class VaryingWeights:
    def __init__(self, edges: Edges, values: Tensor) -> None:
        self.edges, self.values, self.ends = edges, values, edges.ends.long()

    @classmethod
    def on(cls, edges: Edges, dtype: torch.dtype) -> Self:
        if edges.weights is None:
            return cls(edges, edges.ends.new_ones(edges.ends.shape[1], dtype=dtype))
        return cls(edges, widened(edges.weights).to(dtype))

    def sums(self, end: int) -> Tensor:
        nodes = self.edges.shape[int(end != self.edges.into)]
        return self.values.new_zeros(nodes).index_add(0, self.ends[end], self.values)

    def shares(self) -> Tensor:
        counts = VaryingWeights(self.edges, torch.ones_like(self.values)).sums(self.edges.into)
        return counts.clamp(min=1).reciprocal()

    def without_loops(self, absent: float) -> tuple[VaryingWeights, Tensor]:
        # The other edges write to a spare place, so that no shape depends on the data.
        nodes, is_loop = self.edges.shape[0], self.ends[0] == self.ends[1]
        places = self.ends[0].masked_fill(~is_loop, nodes)
        loops = self.values.new_full((nodes + 1,), absent).index_put((places,), self.values)
        return VaryingWeights(self.edges, self.values.masked_fill(is_loop, 0)), loops[:nodes]

    def signed(self, scales: Scales) -> Tensor:
        return self.scaled(scales)

    def scaled(self, scales: Scales) -> Tensor:
        values = self.values
        for end, scale in enumerate(scales):
            if scale is not None:
                values = values * scale.index_select(0, self.ends[end])
        return values


type Weights = FixedWeights | VaryingWeights
