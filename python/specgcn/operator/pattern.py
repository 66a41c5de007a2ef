"""Sparse matrices whose values change at every step, on a pattern that is prepared once."""

from .. import _core
from .._inputs import Array, Values, as_real_array
from .._inputs.matrices import to_core
from .._runtime import lazy

# Leaving out fewer than this share of the nodes does not repay making a subgraph.
_SHARE_WORTH_PRUNING = 0.2


def nodes_in_reach(matrix: _core.Matrix, rows: Array, hops: int) -> Array | None:
    """Return the nodes within `hops` of `rows`, ascending, or None if that is nearly all."""
    nodes = _core.within_reach(matrix, rows, hops)
    return nodes if len(nodes) <= (1 - _SHARE_WORTH_PRUNING) * matrix.shape[0] else None


class Pattern:
    """Where a sparse matrix is not zero. Its entries are in CSR order, with sorted columns."""

    def __init__(self, matrix: Values | _core.Matrix) -> None:
        if not isinstance(matrix, _core.Matrix):
            matrix = to_core(matrix, "a pattern", weights=False)
        self.core, self.shape = matrix, matrix.shape

    @lazy
    def flipped(self) -> tuple[_core.Matrix, Array]:
        """The transposed pattern, and the entry that each of its entries came from."""
        return self.core.transposed_pattern()

    def product(self, values: Array, x: Array, *, threads: int = 0) -> Array:
        """Return ``M @ x`` for the matrix with these values, or for one matrix to each head."""
        return _core.product(self.core, values, as_real_array(x), threads=threads)

    def transposed_product(
        self, values: Array, x: Array, *, threads: int = 0, heads_first: bool = False
    ) -> Array:
        """Return ``M.T @ x`` likewise."""
        pattern, sources = self.flipped
        moved = _core.take(values, sources, threads)
        return _core.product(
            pattern, moved, as_real_array(x), threads=threads, heads_first=heads_first
        )

    def around(self, rows: Array, hops: int) -> tuple[Pattern, Array | None]:
        """Return the part within `hops` of `rows`, and its nodes; None means all of them."""
        nodes = nodes_in_reach(self.core, rows, hops)
        return self if nodes is None else self.block(nodes, nodes), nodes

    def block(self, rows: Array, columns: Array | None = None) -> Pattern:
        return Pattern(_core.block(_core.Operator(self.core), rows, columns))
