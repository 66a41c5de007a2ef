"""An operator of which each rank holds some rows. It supplies the exchange and the reductions."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .. import _core
from .._matrices import Array
from .._tables import Nodes
from .._together import collective
from ..operator import Operator, Recipe
from .halo import Halo
from .ranks import Ranks


class DistributedOperator(Operator):
    """It acts on this rank's rows of a signal, so `shape` is that of its diagonal block."""

    _is_distributed = True

    def __init__(self, matrix: _core.Matrix, recipe: Recipe, ranks: Ranks, halo: Halo) -> None:
        self._adopt(matrix, recipe, (Nodes(),) * 2)
        self.shape = (matrix.shape[0],) * 2  # type: ignore[misc]
        self._graph_ranks, self._ranks, self._halo = ranks, ranks.for_operator(recipe.kind), halo
        self._exchange = halo.following(self._core.plan(ranks.threads))
        if recipe.kind in ("sym", "normalized", "renormalized"):
            self._core = self._core.with_column_divisors(
                halo.extended(self._core.column_divisors())
            )

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a distributed operator cannot be pickled; build it from its rows again")

    def tocsr(self) -> Any:
        raise TypeError("no rank holds all entries of a distributed operator")

    def _from_all_ranks(self, values: Any) -> Array:
        self._ranks.meet("figures to share")
        return np.array(self._ranks.comm.allgather(values))

    def _find_bounds(self) -> tuple[float, float]:
        has_links = self._matrix.entries > self._matrix.diagonal_entries(self._ranks.threads)
        own = self._matrix.row_sums(self._ranks.threads).max(initial=0), has_links
        degree, linked = self._from_all_ranks(own).max(axis=0).tolist()
        if self._is_laplacian:
            return 0.0, linked * (2.0 if self._is_normalized_laplacian else 2 * degree)
        return (-degree, degree) if self._recipe.kind == "matrix" else (-1.0, 1.0)

    def _like(self, recipe: Recipe) -> Operator:
        if recipe.transposed:
            raise TypeError("a distributed rw Laplacian has no transpose; use the sym one")
        return DistributedOperator(self._matrix, recipe, self._graph_ranks, self._halo)

    def _run(
        self,
        table: _core.Table,
        signal: Array,
        leading: tuple[int, ...] = (),
        node_axis: int = 0,
        count: int = 0,
    ) -> Array:
        trailing = signal.shape[node_axis + 1 :]
        self._ranks.meet(f"{signal.dtype} rows of shape {trailing}, in steps {table.fingerprint:x}")
        shape, threads = (*leading, self.shape[0], *trailing), self._ranks.threads
        return _core.run(self._core, table, signal, shape, prod(trailing), threads, self._exchange)

    def _lanczos(self, relative: float, absolute: float, smallest: bool) -> float:
        query = self.bounds, relative, absolute, smallest
        self._ranks.meet(f"the eigenvalue query {query}")
        return _core.extreme_eigenvalue(self._core, *query, self._ranks.threads, self._exchange)

    @collective
    def _apply(self, X: Any) -> Array:
        return super()._apply(X)
