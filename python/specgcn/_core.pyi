from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Interval: TypeAlias = tuple[float, float]

version: str
compiler: str
openmp: bool

def available_isas() -> list[str]: ...
def current_isa() -> str: ...
def select_isa(name: str, /) -> None: ...
def available_threads(requested: int, /) -> int: ...

class Matrix:
    def __init__(
        self,
        rows: int,
        columns: int,
        indptr: _Array,
        indices: _Array,
        data: _Array,
        non_negative: bool,
        is_transposed: bool,
        threads: int,
        /,
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def entries(self) -> int: ...
    @property
    def is_complex(self) -> bool: ...
    @property
    def is_weighted(self) -> bool: ...
    def is_hermitian(self, threads: int, /) -> bool: ...
    def transposed(self) -> Matrix: ...
    def diagonal_entries(self, threads: int, /) -> int: ...
    def components(self) -> _Array: ...
    def row_sums(self, threads: int, /) -> _Array: ...

class Normalization:
    __members__: ClassVar[dict[str, Normalization]]

class Operator:
    def __init__(self, matrix: Matrix, /) -> None: ...
    def flipped(self, transpose: bool, conjugate: bool, hermitian: bool, /) -> Operator: ...
    def to_arrays(self, threads: int, /) -> tuple[_Array, _Array, _Array]: ...
    def gershgorin_bounds(self, threads: int, /) -> _Interval: ...
    def plan(self, threads: int, /) -> None: ...

def laplacian(adjacency: Matrix, normalization: Normalization, threads: int, /) -> Operator: ...
def normalized_adjacency(
    adjacency: Matrix, loop: float, symmetric: bool, threads: int, /
) -> Operator: ...

class Term:
    factor: float
    slot: int

class Step:
    out: int
    a: float
    b: float
    x: int
    terms: list[Term]

class Table:
    inputs: int
    outputs: int
    work: int
    steps: list[Step]

def basis_table(interval: _Interval | None, degrees: Sequence[int], /) -> Table: ...
def filter_table(interval: _Interval | None, coefficients: _Array, /) -> Table: ...
def sum_table(interval: _Interval | None, coefficients: _Array, /) -> Table: ...
def run(
    op: Operator, table: Table, signals: _Array, shape: Sequence[int], width: int, threads: int, /
) -> _Array: ...
def solve(
    op: Operator, a: float, b: float, fixed: _Array, right: _Array, tol: float, threads: int, /
) -> _Array: ...
def all_finite(values: _Array, threads: int, /) -> bool: ...
def extreme_eigenvalue(
    op: Operator,
    bounds: _Interval,
    relative: float,
    absolute: float,
    smallest: bool,
    threads: int,
    /,
) -> float: ...
