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
    """Where a sparse matrix is not zero, prepared once for values that change at every step.

    Its entries are in CSR order: row by row, with sorted columns.

    Parameters
    ----------
    matrix : sparse matrix or array_like, shape (rows, columns)
        Only the places of its entries count. A stored zero is no entry.

    Attributes
    ----------
    shape : tuple of int
        The numbers of rows and of columns.

    Examples
    --------
    >>> import numpy as np
    >>> from specgcn import nn
    >>> pattern = nn.Pattern([[0, 1, 1], [1, 0, 0]])
    >>> pattern.product(np.ones(3), np.array([1.0, 10, 100]))
    array([110.,   1.])
    """

    def __init__(self, matrix: Values | _core.Matrix) -> None:
        if not isinstance(matrix, _core.Matrix):
            matrix = to_core(matrix, "a pattern", weights=False)
        self.core, self.shape = matrix, matrix.shape

    @lazy
    def flipped(self) -> tuple[_core.Matrix, Array]:
        """The transposed pattern, and the entry that each of its entries came from."""
        return self.core.transposed_pattern()

    def product(self, values: Array, x: Array, *, threads: int = 0) -> Array:
        """Return `M @ x` for the matrix with these values, or for one matrix to each head.

        Parameters
        ----------
        values : ndarray, shape (entries,) or (entries, heads)
            M's entries, in the pattern's order.
        x : ndarray, shape (columns, ...)
            Real signals, which set the precision. Any heads are on the last axis.
        threads : int
            How many threads to use, or 0 for the default.

        Returns
        -------
        ndarray, shape (rows, ...)

        Examples
        --------
        >>> import numpy as np
        >>> from specgcn import nn
        >>> pattern = nn.Pattern([[0, 1, 1], [1, 0, 0]])
        >>> pattern.product(np.array([2.0, 3, 4]), np.array([1.0, 10, 100]))
        array([320.,   4.])
        """
        return _core.product(self.core, as_real_array(values), as_real_array(x), threads=threads)

    def transposed_product(
        self, values: Array, x: Array, *, threads: int = 0, heads_first: bool = False
    ) -> Array:
        """Return `M.T @ x` for the matrix with these values, or for one matrix to each head.

        Parameters
        ----------
        values : ndarray, shape (entries,) or (entries, heads)
            The entries of M, not of its transpose, in the pattern's order.
        x : ndarray, shape (rows, ...)
            Real signals, which set the precision.
        threads : int
            How many threads to use, or 0 for the default.
        heads_first : bool
            The heads are on axis 1 of `x`, and not on the last.

        Returns
        -------
        ndarray, shape (columns, ...)

        Examples
        --------
        >>> import numpy as np
        >>> from specgcn import nn
        >>> pattern = nn.Pattern([[0, 1, 1], [1, 0, 0]])
        >>> pattern.transposed_product(np.array([2.0, 3, 4]), np.array([1.0, 10]))
        array([40.,  2.,  3.])
        """
        pattern, sources = self.flipped
        moved = _core.take(as_real_array(values), sources, threads)
        return _core.product(
            pattern, moved, as_real_array(x), threads=threads, heads_first=heads_first
        )

    def around(self, rows: Array, hops: int) -> tuple[Pattern, Array | None]:
        """Return the part of a square pattern that is within `hops` of `rows`.

        Parameters
        ----------
        rows : ndarray of int
            The nodes to start from.
        hops : int
            The most steps, each from a row to the column of one of its entries.

        Returns
        -------
        part : Pattern
            The entries among the nodes that are reached.
        nodes : ndarray or None
            Those nodes, ascending. If they are over 80% of all, it is None and `part` is the
            whole pattern.

        Examples
        --------
        >>> import numpy as np
        >>> from specgcn import graphs, nn
        >>> pattern = nn.Pattern(graphs.path(10).adjacency().tocsr())
        >>> part, nodes = pattern.around(np.array([5]), 1)
        >>> part.shape, nodes.tolist()
        ((3, 3), [4, 5, 6])
        """
        nodes = nodes_in_reach(self.core, rows, hops)
        return self if nodes is None else self.block(nodes, nodes), nodes

    def block(self, rows: Array, columns: Array | None = None) -> Pattern:
        return Pattern(_core.block(_core.Operator(self.core), rows, columns))
