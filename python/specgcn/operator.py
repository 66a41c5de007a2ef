"""Immutable sparse matrices that multiply through the C++ core."""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator

from . import _core, threads
from ._arguments import check_choice
from ._frames import operator_of_frame
from ._linear import SignalOperator
from ._matrices import (
    Array,
    Sparse,
    State,
    as_matrix,
    first_asymmetry,
    from_state,
    to_core,
    to_scipy,
    to_state,
)
from ._signals import as_signal, check_finite
from ._tables import Nodes, Order, is_table
from ._tokens import register

PRODUCT = _core.basis_table(None, [1])
_LAPLACIANS = _core.Normalization.__members__
_LOOP_WEIGHTS = {"normalized": 0.0, "renormalized": 1.0}


class Recipe(NamedTuple):
    """How an operator follows from a matrix. Pickles hold these fields, so they must stay valid."""

    kind: str = "matrix"  # or "mean" for D^-1 A, or a key of _LAPLACIANS or _LOOP_WEIGHTS
    hermitian: bool = False  # the matrix is known to be, exactly
    transposed: bool = False
    conjugated: bool = False

    @property
    def keeps_hermitian(self) -> bool:
        """Whether the operator is known to be Hermitian."""
        return self.hermitian and self.kind not in ("rw", "mean")

    def build(self, matrix: _core.Matrix) -> _core.Operator:
        if self.kind in _LAPLACIANS:
            core = _core.laplacian(matrix, _LAPLACIANS[self.kind], threads.requested)
        elif self.kind in _LOOP_WEIGHTS:
            loop = _LOOP_WEIGHTS[self.kind]
            core = _core.normalized_adjacency(matrix, loop, self.hermitian, threads.requested)
        elif self.kind == "mean":
            core = _core.mean_adjacency(matrix, threads.requested)
        else:
            core = _core.Operator(matrix)
        if self.transposed or self.conjugated:
            return core.flipped(self.transposed, self.conjugated, self.hermitian)
        return core


class Operator(SignalOperator):
    """A finite sparse matrix, checked once and ready for fast products.

    It takes any SciPy sparse format or a dense array, real or complex, square or not, and keeps its
    own copy. `Graph` returns its Laplacians and adjacencies as operators too. An operator that is
    used often reorders itself for speed, which never changes a result.

    In ``M @ X``, `X` has shape ``(columns, ...)`` and sets the precision. NaN and infinity pass
    through. The operators of a labelled graph or frame match a Series or frame by its index.

    >>> Operator([[0, 2], [1, 0]]) @ [1, 10]
    array([20.,  1.])
    """

    _is_distributed = False
    #: The type in which the entries came, which says how much asymmetry is rounding.
    _given_type = "d"

    def __init__(self, matrix: Any) -> None:
        if isinstance(matrix, Operator):
            if matrix._is_distributed:
                raise TypeError("this call needs the whole operator, and each rank holds only part")
            self._adopt(matrix._matrix, matrix._recipe, matrix._axes)
            self._given_type = matrix._given_type
            return
        if is_graph(matrix) or hasattr(matrix, "is_multigraph"):
            raise TypeError(
                "a graph has several matrices; pass G.adjacency(), G.renormalized_adjacency() or "
                "G.laplacian(), for a specgcn Graph G"
            )
        if isinstance(matrix, LinearOperator):
            raise TypeError(
                "a lazy sum or product has no entries to work on; "
                "combine the operators' tocsr() matrices instead"
            )
        axes = None
        if is_table(matrix) and matrix.ndim == 2:
            matrix, axes = operator_of_frame(matrix)
        matrix = as_matrix(matrix, "the matrix")
        self._adopt(to_core(matrix, "the matrix", weights=False), Recipe(), axes)
        self._given_type = matrix.dtype.char

    @classmethod
    def _from_recipe(
        cls, matrix: _core.Matrix, recipe: Recipe, axes: tuple[Nodes, Nodes] | None = None
    ) -> Operator:
        operator: Operator = object.__new__(cls)
        operator._adopt(matrix, recipe, axes)
        return operator

    def _adopt(
        self, matrix: _core.Matrix, recipe: Recipe, axes: tuple[Nodes, Nodes] | None = None
    ) -> None:
        shape = matrix.shape[::-1] if recipe.transposed else matrix.shape
        self._axes = axes or (nodes := Nodes(), nodes if shape[0] == shape[1] else Nodes())
        dtype: Any = complex if matrix.is_complex else float
        super().__init__(dtype, shape)  # type: ignore[call-arg]
        self._matrix = matrix
        self._recipe = recipe
        self._core = recipe.build(matrix)
        self._is_complex = matrix.is_complex
        self._is_laplacian = recipe.kind in _LAPLACIANS
        self._is_normalized_laplacian = recipe.kind in ("sym", "rw")
        self._token = register(self)
        # What has been worked out since. Threads that race store equal values.
        self._known: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        rest = {"_axes": self._axes, "_given_type": self._given_type}
        return _restore, (to_state(self._matrix), *self._recipe), rest

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def tocsr(self) -> Sparse:
        """Return the entries as a fresh ``csr_array`` of float64 or complex128."""
        return to_scipy(self._core, self.shape, self._is_complex)

    @property
    def bounds(self) -> tuple[float, float]:
        """An interval ``(lo, hi)`` that is proven to hold the spectrum, or its real part."""
        if "bounds" not in self._known:
            self._known["bounds"] = self._find_bounds()
        bounds: tuple[float, float] = self._known["bounds"]
        return bounds

    def _find_bounds(self) -> tuple[float, float]:
        self._require_square("bounds")
        if self._matrix.entries > self._matrix.diagonal_entries(threads.requested):
            if self._is_normalized_laplacian:
                return 0.0, 2.0
            if self._recipe.kind in _LOOP_WEIGHTS:
                return -1.0, 1.0
        low, high = self._core.gershgorin_bounds(threads.requested)
        return 0.0 if self._is_laplacian else low, high

    def _require_square(self, purpose: str) -> None:
        if self.shape[0] != self.shape[1]:
            raise ValueError(f"{purpose} needs a square matrix, not one of shape {self.shape}")

    def _hermitian_twin(self) -> Operator:
        """Return a Hermitian operator with this spectrum: itself, or the sym twin of rw."""
        if self._recipe.kind == "rw":
            return self._variant(Recipe("sym", hermitian=True))
        if not self._recipe.hermitian and "hermitian" not in self._known:
            self._require_square("a spectral call")
            exact = self._matrix.is_hermitian(threads.requested)
            if not exact and (
                place := first_asymmetry(self.tocsr(), entrywise=False, dtype=self._given_type)
            ):
                raise ValueError(
                    f"a spectral call needs a symmetric or Hermitian matrix, but entries {place} "
                    f"and {place[::-1]} disagree; use a graph's laplacian() or "
                    "magnetic_laplacian(), or polynomial_filter and propagate, which take any"
                )
            self._known["hermitian"] = True
        return self

    def _require_hermitian(self, purpose: str) -> None:
        if self._hermitian_twin() is not self:
            raise ValueError(f'{purpose} needs a Hermitian operator; use laplacian("sym"), not rw')

    def _like(self, recipe: Recipe) -> Operator:
        is_flipped = recipe.transposed != self._recipe.transposed
        other = Operator._from_recipe(
            self._matrix, recipe, self._axes[::-1] if is_flipped else self._axes
        )
        other._given_type = self._given_type
        return other

    def _variant(self, recipe: Recipe) -> Operator:
        if recipe not in self._known:
            self._known[recipe] = self._like(recipe)
        variant: Operator = self._known[recipe]
        return variant

    def _flipped(self, conjugate: bool) -> Operator:
        recipe = self._recipe
        conjugate = conjugate and self._is_complex
        if recipe.keeps_hermitian and conjugate == self._is_complex:
            return self
        return self._variant(
            recipe._replace(
                transposed=not recipe.transposed, conjugated=recipe.conjugated != conjugate
            )
        )

    def _transpose(self) -> Operator:
        return self._flipped(conjugate=False)

    def _adjoint(self) -> Operator:
        return self._flipped(conjugate=True)

    def _signal(self, X: Any, name: str = "X") -> Array:
        """Return `X` as a finite signal that this operator can act on."""
        signal = as_signal(X, self.shape[1], name=name, force_complex=self._is_complex)
        check_finite(signal, name)
        return signal

    def _gather(self, X: Any, name: str = "X") -> tuple[Array, Order | None]:
        """Return `_signal` of a caller's `X`, and its order unless that is the nodes' own."""
        if type(X) is np.ndarray:
            return self._signal(X, name), None
        X, order = self._axes[1].gather(X, name)
        return self._signal(X, name), order

    def _from_all_ranks(self, values: Any) -> Array:
        """Return each process's `values` along a leading axis. Here there is only one."""
        return np.array([values])

    def _run(
        self,
        table: _core.Table,
        signal: Array,
        leading: tuple[int, ...] = (),
        node_axis: int = 0,
        count: int = 0,
    ) -> Array:
        """Run a table of steps. Its inputs lie before `node_axis`, its outputs fill `leading`.

        `count` overrides the number of threads.
        """
        trailing = signal.shape[node_axis + 1 :]
        shape = (*leading, self.shape[0], *trailing)
        return _core.run(
            self._core, table, signal, shape, prod(trailing), count or threads.requested, None
        )

    def _lanczos(self, relative: float, absolute: float, smallest: bool) -> float:
        query = self.bounds, relative, absolute, smallest
        return _core.extreme_eigenvalue(self._core, *query, threads.requested, None)

    def _plan(self) -> None:
        """Reorder now, rather than once the work has repaid it."""
        if self.shape[0] == self.shape[1]:
            self._core.plan(threads.requested)

    def _apply(self, X: Any) -> Array:
        return self._run(PRODUCT, as_signal(X, self.shape[1], force_complex=self._is_complex))


def _restore(state: State, *fields: Any) -> Operator:
    recipe = Recipe(*fields)
    check_choice(recipe.kind, "a pickled kind", ("matrix", "mean", *_LAPLACIANS, *_LOOP_WEIGHTS))
    is_graphs = recipe.kind != "matrix" or recipe.hermitian
    weights = is_graphs and not np.iscomplexobj(state[0])  # type: ignore[arg-type]
    matrix = from_state(state, weights=weights, hermitian=recipe.hermitian)
    return Operator._from_recipe(matrix, recipe)


def is_graph(thing: Any) -> bool:
    """Whether `thing` is one of our graphs, whole or distributed."""
    return hasattr(thing, "renormalized_adjacency")


def as_operator(matrix: Any, *, distributed: bool = False) -> Operator:
    """Return `matrix` if it is an operator already, or else an operator of it.

    A caller that only runs tables and asks for eigenvalues can take a `distributed` one.
    """
    if isinstance(matrix, Operator) and (distributed or not matrix._is_distributed):
        return matrix
    return Operator(matrix)
