"""The back end of an operator of which each rank holds some rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from .. import _core
from .._inputs import Array, Interval
from .._inputs.matrices import entries_of
from ..operator import Backend, Definition, Query
from ..operator.components import Components
from .halo import Halo
from .ranks import Ranks


class MpiBackend(Backend):
    """The native back end, which meets the other ranks before each job and trades ghosts in it.

    It acts on this rank's rows of a signal, so `shape` is that of its diagonal block.
    """

    processes: Ranks

    def __init__(
        self, matrix: _core.Matrix, definition: Definition, ranks: Ranks, halo: Halo
    ) -> None:
        if definition.transposed:
            raise TypeError("a distributed rw Laplacian has no transpose; use the sym one")
        super().__init__(matrix, definition)
        self.shape, self._given_halo = (matrix.shape[0], matrix.shape[0]), halo
        self.processes = ranks.for_operator(definition.kind)
        self.halo, self.first_row = halo.following(self.core.plan(ranks.threads)), halo.first_row
        if self.any_process(len(divisors := self.core.column_divisors())):
            self.core = self.core.with_column_divisors(halo.extended(divisors))

    def for_definition(self, definition: Definition) -> Backend:
        return MpiBackend(self.matrix, definition, self.processes, self._given_halo)

    def from_all_processes(self, values: ArrayLike) -> Array:
        self.processes.meet("figures to share")
        return np.array(self.processes.comm.allgather(values))

    def any_process(self, condition: object) -> bool:
        return bool(self.from_all_processes(bool(condition)).any())

    def meet(self, subject: str) -> None:
        self.processes.meet(subject)

    def extended(self, values: Array) -> Array:
        return self._given_halo.extended(values)

    @property
    def threads(self) -> int:
        return self.processes.threads

    def components(self, matrix: _core.Matrix) -> Components:
        """Each rank finds its own pieces, and all then join those that have edges between them."""
        rows, first_nodes = matrix.shape[0], _core.components(matrix)
        pieces = self.extended(first_nodes.astype(np.int64) + self.first_row)
        crossing: Any = entries_of(matrix)[:, rows:].tocoo()
        joins = np.unique([pieces[crossing.row], pieces[rows + crossing.col]], axis=1)
        self.meet("pieces to join")
        joined, ends = np.unique(
            np.hstack(self.processes.comm.allgather(joins)), return_inverse=True
        )
        ends = ends.reshape(2, -1)
        links = sp.coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(joined), len(joined)))
        shared, parts = connected_components(links, directed=False)
        is_joined, labels = np.isin(pieces[:rows], joined), np.empty(rows, np.int32)
        labels[is_joined] = parts[np.searchsorted(joined, pieces[:rows][is_joined])]
        own, labels[~is_joined] = np.unique(first_nodes[~is_joined], return_inverse=True)
        labels[~is_joined] += shared
        return Components(labels, shared + len(own), shared, self.from_all_processes)

    def run(
        self,
        table: _core.Table,
        signal: Array,
        leading: tuple[int, ...] = (),
        node_axis: int = 0,
        double: bool | None = None,
        threads: int = 0,
    ) -> Array:
        rows = f"{signal.dtype} rows of shape {signal.shape[node_axis + 1 :]}"
        self.meet(f"{rows}, in steps {table.fingerprint:x}, times {self.definition.factor:.6g}")
        return super().run(table, signal, leading, node_axis, double, self.threads)

    def lanczos(self, bounds: Interval, query: Query, threads: int = 0) -> float:
        self.meet(f"the eigenvalue query {(bounds, *query)}")
        return super().lanczos(bounds, query, self.threads)
