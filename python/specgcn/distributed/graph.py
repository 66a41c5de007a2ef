"""An undirected graph of which each rank holds some rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._arguments import check_choice
from .._matrices import Array, Sparse, as_numbers, checked_coo, first_asymmetry, to_core
from .._together import collective
from ..operator import Operator, Recipe
from .halo import Halo
from .operator import DistributedOperator
from .ranks import ranks_of


class DistributedGraph:
    """Each rank of `comm` brings its consecutive rows of a symmetric adjacency, in rank order.

    `local_rows` is a sparse matrix of shape ``(rows, nodes)`` with global column numbers, and may
    have no rows. It or its operators go into specgcn's filters with each rank's rows of a signal.
    All ranks must make the same calls, and an error on one is raised on all.
    """

    def __init__(self, local_rows: Any, comm: Any) -> None:
        ranks = ranks_of(comm)
        with ranks.together():
            rows, given_type = _clean(local_rows)
            ranks.meet(f"rows of a graph of {rows.shape[1]} nodes")
            self._ranks = ranks = ranks.for_new_graph()
            self._bounds = bounds = np.cumsum([0, *ranks.comm.allgather(rows.shape[0])])
            if bounds[-1] != rows.shape[1]:
                raise ValueError(
                    f"the ranks hold {bounds[-1]} rows in all, of {rows.shape[1]} columns"
                )
            self._check_weights(rows)
            rows = self._symmetric(rows, given_type)
            ghosts, self._matrix = self._localized(rows)
            self._halo = Halo(ranks, bounds, ghosts)
        self._operators: dict[str, Operator] = {}

    def __repr__(self) -> str:
        here = f"{self.rows} here, halo of {self.halo_size:,}"
        return f"<DistributedGraph: {self.n_nodes:,} nodes, {here}>"

    @property
    def n_nodes(self) -> int:
        """The number of nodes on all ranks."""
        return int(self._bounds[-1])

    @property
    def rows(self) -> range:
        """This rank's rows."""
        rank = self._ranks.rank
        return range(self._bounds[rank], self._bounds[rank + 1])

    @property
    def halo_size(self) -> int:
        """How many rows this rank receives at each step. A good partition keeps it small."""
        return self._halo.size

    @property
    def degrees(self) -> Array:
        """The weighted degree of each of this rank's nodes."""
        return self._matrix.row_sums(self._ranks.threads)

    @collective
    def laplacian(self, kind: str = "sym") -> Operator:
        """Return the operator of `Graph.laplacian`."""
        check_choice(kind, "kind", ("sym", "combinatorial", "rw"))
        return self._operator(kind)

    def adjacency(self) -> Operator:
        """Return A."""
        return self._operator("matrix")

    def normalized_adjacency(self) -> Operator:
        """Return ``D^-1/2 A D^-1/2``."""
        return self._operator("normalized")

    def renormalized_adjacency(self) -> Operator:
        """Return GCN's propagation matrix."""
        return self._operator("renormalized")

    @collective
    def _operator(self, kind: str) -> Operator:
        self._ranks.meet(f"the {kind} operator")
        if kind not in self._operators:
            recipe = Recipe(kind, hermitian=True)
            self._operators[kind] = DistributedOperator(
                self._matrix, recipe, self._ranks, self._halo
            )
        return self._operators[kind]

    def _check_weights(self, rows: Sparse) -> None:
        if len(bad := np.flatnonzero(~np.isfinite(rows.data) | (rows.data < 0))):
            row = self.rows.start + np.searchsorted(rows.indptr, bad[0], "right") - 1
            raise ValueError(
                f"edge ({row}, {rows.indices[bad[0]]}) has weight {rows.data[bad[0]]}; "
                "weights must be finite and not negative"
            )

    def _symmetric(self, rows: Sparse, given_type: str) -> Sparse:
        """Send each entry to the owner of its column, who compares it with its mirror image."""
        first = self.rows.start
        entries: Any = rows.tocoo()
        owners = np.searchsorted(self._bounds, entries.col, "right") - 1
        order = np.argsort(owners.astype(np.min_scalar_type(len(self._bounds))), kind="stable")
        counts = np.bincount(owners, minlength=len(self._bounds) - 1)
        index = np.int32 if self.n_nodes < 2**31 else np.int64
        sent = (
            entries.data,
            (entries.col - self._bounds[owners]).astype(np.int32),
            entries.row.astype(index) + index(first),
        )
        del owners
        received: list[Any] = [
            self._ranks.all_to_all("entries to mirror", array[order], counts)[0] for array in sent
        ]
        mirror: Any = sp.csr_array((received[0], (received[1], received[2])), rows.shape)
        if (mirror != rows).nnz == 0:
            return rows
        if place := first_asymmetry(rows, mirror, entrywise=True, dtype=given_type):
            edge = first + place[0], place[1]
            raise ValueError(
                f"the adjacency is not symmetric: edge {edge} has weight {rows[place]:.9g}, and "
                f"{edge[::-1]} has {mirror[place]:.9g}; a distributed graph must be undirected"
            )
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
        self._ranks.meet("weights to agree on")
        if any(self._ranks.comm.allgather(matrix.is_weighted)) and not matrix.is_weighted:
            matrix = _core.with_values(matrix, np.ones(matrix.entries))
        return ghosts.astype(np.int64), matrix


def _clean(local_rows: Any) -> tuple[Sparse, str]:
    """Return a checked float64 copy without repeats or zeros, and the type that the rows had."""
    if not sp.issparse(local_rows):
        local_rows = sp.coo_array(as_numbers(local_rows, "local_rows"))
    if local_rows.ndim != 2 or local_rows.dtype.kind == "c":
        raise ValueError(
            f"local_rows must be a real matrix, not {local_rows.dtype} of shape {local_rows.shape}"
        )
    entries = checked_coo(local_rows)
    entries.data = entries.data.astype(float)
    rows = entries.tocsr()
    rows.eliminate_zeros()
    return rows, local_rows.dtype.char
