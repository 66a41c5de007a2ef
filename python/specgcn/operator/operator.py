"""Immutable sparse matrices that multiply through the C++ core."""

from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from .. import _core
from .._inputs import (
    Array,
    Interval,
    Sparse,
    Values,
    as_finite_signal,
    as_real,
    as_signal,
    check_choice,
)
from .._inputs.frames import operator_of_frame
from .._inputs.matrices import StoredMatrix, as_matrix, from_stored, has_signs, to_core, to_stored
from .._inputs.tables import Nodes, Order, is_table
from .._runtime import lazy
from .._runtime.tokens import register
from .backend import PRODUCT, Backend
from .definition import KINDS, Definition
from .facts import Facts
from .labelled import LabelledOperator, NodeAxes, Product, SignalOperator, axes_of_sum
from .mass import as_masses, backend_with_mass
from .network import Network
from .solver import Solvers
from .sums import Term, backend_of_sum, given_type_of_sum


class Operator(SignalOperator):
    r"""A finite sparse matrix, checked once and ready for fast products.

    It is a SciPy `LinearOperator`, and `Graph` returns its Laplacians and adjacencies as operators
    too. One that is used often reorders itself for speed, which never changes a result.

    In `M @ X`, `X` has shape `(columns, ...)` and sets the precision. NaN and infinity pass
    through. The operators of a labelled graph or frame match a Series or frame by its index.

    `M.T`, the adjoint `M.H`, a real multiple, and a sum with an operator or a matrix are operators
    too. A sum or a multiple reads an `X` of shape `(..., columns, k)` as a batch, as SciPy does.

    Parameters
    ----------
    matrix : sparse matrix, array_like, DataFrame or Operator, shape (rows, columns)
        Real or complex, square or not, in any of SciPy's formats. The operator keeps its own copy.
    mass : array_like, shape (rows,), or sparse diagonal matrix, optional
        A positive $m_i$ for each row. `matrix` must then be a symmetric or Hermitian K, such as the
        cotangent matrix of a mesh, and the operator is $\mathrm{diag}(m)^{-1} K$. That has a real
        spectrum, so every filter and solver takes it. The rw Laplacian is the case in which the
        masses are the degrees.

    Examples
    --------
    >>> import specgcn as sg
    >>> M = sg.Operator([[0, 2], [1, 0]])
    >>> M @ [1, 10], (2 * M - M.T) @ [1, 10]
    (array([20.,  1.]), array([30.,  0.]))
    >>> sg.Operator([[1, -1], [-1, 1]], mass=[1, 4]) @ [0, 8]
    array([-8.,  2.])
    """

    def __init__(self, matrix: MatrixLike, *, mass: Values | None = None) -> None:
        if mass is not None:
            stiffness = Operator(matrix)
            backend = backend_with_mass(stiffness.backend, stiffness.facts, stiffness.axes[0], mass)
            self._adopt(backend, stiffness.axes, stiffness.facts.given_type)
            return
        if isinstance(matrix, Operator):
            if matrix.processes:
                raise TypeError("this call needs the whole operator, and each rank holds only part")
            self._adopt(matrix.backend, matrix.axes, matrix.facts.given_type)
            return
        if hasattr(matrix, "renormalized_adjacency") or hasattr(matrix, "is_multigraph"):
            raise TypeError(
                "a graph has several matrices; pass G.adjacency(), G.renormalized_adjacency() or "
                "G.laplacian(), for a specgcn Graph G"
            )
        if isinstance(matrix, LinearOperator):
            raise TypeError(
                "a lazy product, filter or other LinearOperator has no entries to work on; only "
                "sums and real multiples of whole operators do. Combine their tocsr() matrices"
            )
        is_frame = is_table(matrix) and matrix.ndim == 2
        values, axes = operator_of_frame(matrix) if is_frame else (matrix, None)
        entries = as_matrix(values, "the matrix")
        backend = Backend(to_core(entries, "the matrix", weights=False), Definition())
        self._adopt(backend, axes, entries.dtype.char)

    def _adopt(self, backend: Backend, axes: NodeAxes | None, given_type: str) -> Operator:
        self.backend, self.facts, shape = backend, Facts(backend, given_type), backend.shape
        self.axes = axes or (nodes := Nodes(), nodes if shape[0] == shape[1] else Nodes())
        self.processes, self.token = backend.processes, register(self)
        self._variants: dict[Definition, Operator] = {}
        super().__init__(complex if self.facts.is_complex else float, shape)
        return self

    def __reduce__(self) -> tuple[object, ...]:
        if self.processes:
            raise TypeError("a distributed operator cannot be pickled; build it from its rows")
        stored, definition = to_stored(self.backend.matrix), self.backend.definition
        restorer = partial(restore, axes=self.axes, given_type=self.facts.given_type)
        if self.backend.masses is not None:
            restorer = partial(restorer, masses=self.backend.masses)
        if self.reads_batches:
            restorer = partial(restorer, reads_batches=True)
        if has_signs(self.backend.matrix):
            restorer = partial(restorer, signed=True)
        return restorer, (stored, *definition)

    def tocsr(self) -> Sparse:
        """Return a fresh copy of the entries.

        A distributed operator refuses, since no rank holds them all.

        Returns
        -------
        scipy.sparse.csr_array, shape (rows, columns)
            It is of float64 or complex128.

        Examples
        --------
        >>> import specgcn as sg
        >>> sg.Operator([[0, 2], [1, 0]]).T.tocsr().toarray()
        array([[0., 1.],
               [2., 0.]])
        """
        if self.processes:
            raise TypeError("no rank holds all entries of a distributed operator")
        return self.backend.entries()

    @property
    def bounds(self) -> Interval:
        """An interval `(lo, hi)` that is proven to hold the spectrum, or its real part."""
        self.facts.require_square("bounds")
        return self.facts.bounds

    @lazy
    def solvers(self) -> Solvers:
        self.facts.require_real_spectrum()
        return Solvers(Network(self.backend, self.facts.rounding))

    def apply_to_rows(self, X: object) -> Array:
        signal = as_signal(X, self.shape[1], force_complex=self.facts.is_complex)
        return self.backend.run(PRODUCT, signal, (), 0, False)

    def variant(self, definition: Definition) -> Operator:
        if definition not in self._variants:
            is_flipped = definition.transposed != self.backend.definition.transposed
            axes = self.axes[::-1] if is_flipped else self.axes
            backend = self.backend.for_definition(definition)
            self._variants[definition] = operator_on(
                backend, axes, self.facts.given_type, self.reads_batches
            )
        return self._variants[definition]

    if TYPE_CHECKING:
        T: Operator  # type: ignore[assignment]
        H: Operator

    def _flipped(self, conjugate: bool) -> Operator:
        conjugate = conjugate and self.facts.is_complex
        if self.facts.is_hermitian and conjugate == self.facts.is_complex:
            return self
        own = self.backend.definition
        conjugated = own.conjugated != conjugate
        return self.variant(own._replace(transposed=not own.transposed, conjugated=conjugated))

    def _transpose(self) -> Operator:
        return self._flipped(conjugate=False)

    def _adjoint(self) -> Operator:
        return self._flipped(conjugate=True)

    def _times(self, number: float) -> Operator:
        factor = as_real(self.backend.definition.factor * number, "an operator's multiplier")
        backend = self.backend.with_factor(factor)
        return operator_on(backend, self.axes, self.facts.given_type, reads_batches=True)

    def dot(self, x: LinearOperator | Values) -> Product:  # type: ignore[override]
        """Return `self @ x`, or `self * x` for a number.

        Parameters
        ----------
        x : array_like, shape (columns, ...), LinearOperator or number
            Signals, another operator, or a factor.

        Returns
        -------
        ndarray, Operator or LinearOperator
            Signals give an array of shape `(rows, ...)`, and a real number gives an `Operator`.
            Another operator, or a complex number, gives a lazy product that has no entries.

        Examples
        --------
        >>> import specgcn as sg
        >>> M = sg.Operator([[0, 2], [1, 0]])
        >>> M.dot([1, 10]), M.dot(M) @ [1, 10]
        (array([20.,  1.]), array([ 2., 20.]))
        """
        return self._times(float(x)) if isinstance(x, Real) else super().dot(x)

    if TYPE_CHECKING:

        def __mul__(self, x: float) -> Operator: ...  # type: ignore[override]
        def __rmul__(self, x: float) -> Operator: ...  # type: ignore[override]

    def __neg__(self) -> Operator:  # type: ignore[override]
        return self._times(-1)

    def __truediv__(self, divisor: complex) -> LabelledOperator:  # type: ignore[override]
        is_real = isinstance(divisor, Real)
        return self._times(1 / float(divisor.real)) if is_real else super().__truediv__(divisor)

    def __add__(self, other: LinearOperator | Values) -> LabelledOperator:  # type: ignore[override]
        if (term := _as_term(other)) is None:
            return NotImplemented
        if not isinstance(term, Operator) or self.processes or term.processes:
            return super().__add__(term)
        if self.shape != term.shape:
            raise ValueError(f"operators of shapes {self.shape} and {term.shape} have no sum")
        axes, terms = axes_of_sum(self, term), [Term(M.backend, M.facts) for M in (self, term)]
        return operator_on(
            backend_of_sum(*terms), axes, given_type_of_sum(*terms), reads_batches=True
        )

    def __sub__(self, other: LinearOperator | Values) -> LabelledOperator:  # type: ignore[override]
        term = _as_term(other)  # first, as unsigned entries cannot be negated
        return NotImplemented if term is None else self + -term

    def __radd__(self, other: Values) -> LabelledOperator:
        if type(other) is int and other == 0:  # as `sum` begins
            return self
        return NotImplemented if isinstance(other, LinearOperator) else self.__add__(other)

    def __rsub__(self, other: Values) -> LabelledOperator:
        return (-self).__radd__(other)


type MatrixLike = Operator | Values


def _as_term(other: LinearOperator | Values) -> LinearOperator | None:
    """Return a matrix as an operator. A number or a vector might mean a diagonal, or not."""
    if isinstance(other, LinearOperator):
        return other
    return Operator(other) if getattr(other, "ndim", 0) == 2 else None


def operator_on(
    backend: Backend,
    axes: NodeAxes | None = None,
    given_type: str = "d",
    reads_batches: bool = False,
) -> Operator:
    """Return the operator that a back end runs, with no check and no copy."""
    operator = object.__new__(Operator)._adopt(backend, axes, given_type)
    operator.reads_batches = reads_batches
    return operator


def operator_of(matrix: _core.Matrix, kind: str = "matrix", *, hermitian: bool = False) -> Operator:
    """Return a native operator of a checked matrix, without labels."""
    return operator_on(Backend(matrix, Definition(kind, hermitian)))


def as_operator(matrix: MatrixLike, *, shared: bool = False) -> Operator:
    """Return `matrix` if it is an operator already, or else an operator of it.

    A caller that only runs tables and asks for facts can take one that processes have `shared`.
    """
    if isinstance(matrix, Operator) and (shared or not matrix.processes):
        return matrix
    return Operator(matrix)


def restore(
    stored: StoredMatrix,
    *fields: Any,
    axes: NodeAxes | None = None,
    given_type: str = "d",
    masses: Array | None = None,
    signed: bool = False,
    reads_batches: bool = False,
) -> Operator:
    """Return a pickled operator, checked."""
    definition = Definition(*fields)
    check_choice(definition.kind, "a pickled kind", KINDS)
    as_real(definition.factor, "a pickled factor")
    is_graph = definition[:2] != ("matrix", False) and not definition.has_masses
    weights = is_graph and not signed and not np.iscomplexobj(np.asarray(stored[0]))
    matrix = from_stored(stored, weights=weights, hermitian=definition.hermitian)
    masses = as_masses(masses, matrix, Nodes()) if definition.has_masses else None
    return operator_on(Backend(matrix, definition, masses), axes, given_type, reads_batches)


def signal_for(operator: Operator, X: object, name: str = "X") -> tuple[Array, Order | None]:
    """Return a caller's `X` as a finite signal in the nodes' order, and any order that it had."""
    X, order = (X, None) if type(X) is np.ndarray else operator.axes[1].gather(X, name)
    return as_finite_signal(X, operator.shape[1], name, operator.facts.is_complex), order
