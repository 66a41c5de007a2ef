"""What does an operator's work. This is the native back end, and the contract of the others."""

from copy import copy
from functools import partial
from math import prod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._inputs import MOST_SINGLE_DEGREE, Array, Interval, Sparse, in_double
from .._inputs.matrices import to_scipy
from .components import Components, numbered
from .definition import Definition
from .together import Processes

PRODUCT = _core.basis_table(None, [1])


class Query(NamedTuple):
    """Which end of the spectrum is wanted. It may err outwards by the greater tolerance."""

    relative: float = 0
    absolute: float = 0
    smallest: bool = False


class Backend:
    """Runs tables and Lanczos in the core, for the operator that `definition` makes.

    A `Solver` does the rest through the same few calls, which join it to any other processes.
    """

    #: The processes that hold the other rows, and the exchange of rows with them. None here.
    processes: Processes | None = None
    halo: object = None
    #: The number of its first row in the whole operator.
    first_row = 0

    def __init__(
        self, matrix: _core.Matrix, definition: Definition, masses: Array | None = None
    ) -> None:
        self.matrix, self.definition, self.masses = matrix, definition, masses
        self.core = definition.build(matrix, masses)
        self.shape = matrix.shape[::-1] if definition.transposed else matrix.shape

    def for_definition(self, definition: Definition) -> Backend:
        """Return the back end of another operator of the same matrix."""
        return Backend(self.matrix, definition, self.masses)

    def entries(self) -> Sparse:
        entries = to_scipy(self.core, self.shape, self.matrix.is_complex)
        if self.definition.factor != 1:
            with np.errstate(under="ignore"):
                entries.data *= self.definition.factor
        return entries

    def with_factor(self, factor: float) -> Self:
        """Return the back end of another multiple of the `core`, which they share."""
        other = copy(self)
        other.definition = self.definition._replace(factor=factor)
        return other

    def from_all_processes(self, values: ArrayLike) -> Array:
        """Return each process's `values` along a leading axis."""
        return np.array([values])

    def any_process(self, condition: object) -> bool:
        return bool(condition)

    def meet(self, subject: str) -> None:
        """Raise unless all processes are about to work on the same subject."""

    def extended(self, values: Array) -> Array:
        """Return a row of `values` for each of its rows, and then for those that it reads."""
        return values

    @property
    def threads(self) -> int:
        """The threads that this process may use, or 0 for the default."""
        return 0

    def run(
        self,
        table: _core.Table,
        signal: Array,
        leading: tuple[int, ...] = (),
        node_axis: int = 0,
        double: bool | None = None,
        threads: int = 0,
    ) -> Array:
        """Run a table of steps. Its inputs lie before `node_axis`, its outputs fill `leading`.

        `double` says whether to work on float32 in float64. By default the table's degree decides.
        """
        double = table.degree > MOST_SINGLE_DEGREE if double is None else double
        if double and signal.dtype.char in "fF":
            run = partial(self.run, table, leading=leading, node_axis=node_axis, threads=threads)
            return in_double(run, signal, node_axis)
        table = table if self.definition.factor == 1 else table.scaled(self.definition.factor)
        trailing = signal.shape[node_axis + 1 :]
        shape = (*leading, self.shape[0], *trailing)
        return _core.run(self.core, table, signal, shape, prod(trailing), threads, self.halo)

    def lanczos(self, bounds: Interval, query: Query, threads: int = 0) -> float:
        """Return one end of the spectrum of a Hermitian operator."""
        if not (factor := self.definition.factor):
            return 0
        low, high = sorted(end / factor for end in bounds)
        own = query.relative, query.absolute / abs(factor), query.smallest != (factor < 0)
        return factor * _core.extreme_eigenvalue(self.core, (low, high), *own, threads, self.halo)

    def components(self, matrix: _core.Matrix) -> Components:
        """Return the connected components of a symmetric matrix with this one's rows."""
        return Components(*numbered(_core.components(matrix)), 0, self.from_all_processes)
