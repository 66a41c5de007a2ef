"""The back end of an operator of which each rank holds some rows."""

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._inputs import Array, Interval
from ..operator import Backend, Definition, Query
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
        self.halo = halo.following(self.core.plan(ranks.threads))
        if self.from_all_processes(len(divisors := self.core.column_divisors())).any():
            self.core = self.core.with_column_divisors(halo.extended(divisors))

    def for_definition(self, definition: Definition) -> Backend:
        return MpiBackend(self.matrix, definition, self.processes, self._given_halo)

    def from_all_processes(self, values: ArrayLike) -> Array:
        self.processes.meet("figures to share")
        return np.array(self.processes.comm.allgather(values))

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
        self.processes.meet(f"{rows}, in steps {table.fingerprint:x}")
        return super().run(table, signal, leading, node_axis, double, self.processes.threads)

    def lanczos(self, bounds: Interval, query: Query, threads: int = 0) -> float:
        self.processes.meet(f"the eigenvalue query {(bounds, *query)}")
        return super().lanczos(bounds, query, self.processes.threads)
