"""An undirected graph of which each rank holds some rows."""

from functools import partial
from typing import Any, SupportsInt

import numpy as np
import scipy.sparse as sp
from mpi4py import MPI

from .. import _core
from .._inputs import Array, Sparse, Values
from .._inputs.matrices import as_matrix, checked_coo, to_core
from ..graph import GraphOperators, as_weights, refuse_asymmetry
from ..operator import Backend, Definition, Operator, collective
from .backend import MpiBackend
from .halo import Halo
from .ranks import Ranks, ranks_of


class DistributedGraph(GraphOperators):
    """An undirected graph of which each MPI rank holds some consecutive rows.

    It or its operators go into specgcn's filters, with each rank's rows of a signal. All ranks must
    make the same calls, and an error on one is raised on all.

    Parameters
    ----------
    local_rows : sparse matrix or array_like, shape (rows, n)
        This rank's rows of a symmetric adjacency, with global column numbers and no negative
        weight. The shares follow each other in rank order, and may be empty.
    comm : mpi4py.MPI.Intracomm
        The ranks, such as `MPI.COMM_WORLD`. The graph works on a duplicate, so it may be freed.

    Examples
    --------
    >>> from mpi4py import MPI
    >>> from specgcn.distributed import DistributedGraph
    >>> G = DistributedGraph([[0, 1, 0], [1, 0, 1], [0, 1, 0]], MPI.COMM_SELF)
    >>> G.rows, G.adjacency() @ [1.0, 2.0, 4.0]
    (range(0, 3), array([2., 5., 2.]))
    """

    processes: Ranks

    def __init__(self, local_rows: Values, comm: MPI.Intracomm) -> None:
        ranks = ranks_of(comm)
        with ranks.together():
            rows, given_type = _clean(local_rows)
            n = rows.shape[1]
            ranks.meet(f"rows of a graph of {n} nodes")
            self.processes = ranks = ranks.for_new_graph()
            self._bounds = bounds = np.cumsum([0, *ranks.comm.allgather(rows.shape[0])])
            if bounds[-1] != n:
                raise ValueError(f"the ranks hold {bounds[-1]} rows in all, of {n} columns")
            as_weights(rows.data, rows.nnz, partial(self._describe, rows), signed=None)
            ghosts, matrix = self._localized(self._symmetric(rows, given_type))
            self._halo = Halo(ranks, bounds, ghosts)
        super().__init__(matrix, directed=False, labels=None)

    def __repr__(self) -> str:
        here = f"{self.rows} here, halo of {self.halo_size:,}"
        return f"<DistributedGraph: {self.n_nodes:,} nodes, {here}>"

    @property
    def n_nodes(self) -> int:
        """The number of nodes on all ranks."""
        return int(self._bounds[-1])

    @property
    def rows(self) -> range:
        """The global numbers of this rank's rows, as a `range`."""
        rank = self.processes.rank
        return range(self._bounds[rank], self._bounds[rank + 1])

    @property
    def halo_size(self) -> int:
        """How many rows this rank receives at each step. A good partition keeps it small."""
        return self._halo.size

    @property
    def degrees(self) -> Array:
        """The weighted degree of each of this rank's nodes, with shape (rows,)."""
        return super().degrees.copy()

    @collective
    def operator(self, kind: str) -> Operator:
        self.processes.meet(f"the {kind} operator")
        return super().operator(kind)

    def backend_for(self, definition: Definition) -> Backend:
        return MpiBackend(self.matrix, definition, self.processes, self._halo)

    def _edge(self, row: SupportsInt, column: SupportsInt) -> tuple[int, int]:
        return self.rows.start + int(row), int(column)

    def _describe(self, rows: Sparse, entry: int) -> str:
        return f"edge {self._edge(rows.tocoo().row[entry], rows.indices[entry])}"

    def _symmetric(self, rows: Sparse, given_type: str) -> Sparse:
        """Send each entry to the owner of its column, who compares it with its mirror image."""
        entries: Any = rows.tocoo()
        owners = np.searchsorted(self._bounds, entries.col, "right") - 1
        order = np.argsort(owners.astype(np.min_scalar_type(len(self._bounds))), kind="stable")
        counts = np.bincount(owners, minlength=len(self._bounds) - 1)
        index = np.int32 if self.n_nodes < 2**31 else np.int64
        their_rows = (entries.col - self._bounds[owners]).astype(np.int32)
        sent = entries.data, their_rows, entries.row.astype(index) + index(self.rows.start)
        del owners
        exchange = partial(self.processes.all_to_all, "entries to mirror")
        data, row, column = (exchange(array[order], counts)[0] for array in sent)
        mirror: Any = sp.csr_array((data, (row, column)), rows.shape)
        if (mirror != rows).nnz == 0:
            return rows
        advice = "a distributed graph must be undirected"
        refuse_asymmetry(rows, mirror, given_type, self._edge, advice)
        return sp.csr_array(rows / 2 + mirror / 2)

    def _localized(self, rows: Sparse) -> tuple[Array, _core.Matrix]:
        """Number the columns as a signal's rows: this rank's own, and then its ghosts."""
        own = self.rows
        outside = (rows.indices < own.start) | (rows.indices >= own.stop)
        ghosts, numbers = np.unique(rows.indices[outside], return_inverse=True)
        columns = rows.indices - np.int64(own.start)
        columns[outside] = len(own) + numbers
        local = sp.csr_array((rows.data, columns, rows.indptr), (len(own), len(own) + len(ghosts)))
        local.sort_indices()
        matrix = to_core(local, "local_rows", weights=False)
        # Ranks without weights work on scaled signals, so either all have weights or none.
        self.processes.meet("weights to agree on")
        if any(self.processes.comm.allgather(matrix.is_weighted)) and not matrix.is_weighted:
            matrix = matrix.with_values(np.ones(matrix.entries))
        return ghosts.astype(np.int64), matrix


def _clean(local_rows: Values) -> tuple[Sparse, str]:
    """Return a checked float64 copy without repeats or zeros, and the type that the rows had."""
    matrix = as_matrix(local_rows, "local_rows")
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise ValueError(f"local_rows must be a real matrix, not {matrix.dtype} {matrix.shape}")
    entries = checked_coo(matrix) if sp.issparse(matrix) else sp.coo_array(matrix)
    entries.data = entries.data.astype(float)
    rows = entries.tocsr()
    rows.eliminate_zeros()
    return rows, matrix.dtype.char
