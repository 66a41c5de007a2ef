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
    def values(self) -> _Array: ...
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
def mean_adjacency(adjacency: Matrix, threads: int, /) -> Operator: ...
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

class Map:
    __members__: ClassVar[dict[str, Map]]

def recycle_blocks(on: bool, /) -> None: ...
def matmul(a: _Array, b: _Array, bias: _Array | None, summed: bool, threads: int, /) -> _Array: ...
def pointwise(
    kind: Map,
    x: _Array,
    y: _Array | None,
    rate: float,
    seed: int,
    ids: _Array | None,
    threads: int,
    /,
) -> _Array: ...
def mix(a: float, x: _Array, b: float, y: _Array, threads: int, /) -> _Array: ...
def update(
    weights: _Array,
    gradient: _Array,
    moments: _Array,
    rate: float,
    decay: float,
    step: int,
    threads: int,
    /,
) -> None: ...
def cross_entropy(
    logits: _Array, rows: _Array, labels: _Array, with_gradient: bool, threads: int, /
) -> tuple[float, int, _Array]: ...
def product(
    pattern: Matrix, values: _Array, x: _Array, stacked: bool, threads: int, /
) -> _Array: ...
def sampled_product(
    pattern: Matrix, own: _Array, x: _Array, heads: int, threads: int, /
) -> _Array: ...
def maximum(pattern: Matrix, x: _Array, threads: int, /) -> tuple[_Array, _Array]: ...
def maximum_pullback(
    pattern: Matrix, gradient: _Array, winners: _Array, threads: int, /
) -> _Array: ...
def attend(
    pattern: Matrix,
    x: _Array,
    own: _Array,
    other: _Array,
    slope: float,
    rate: float,
    seed: int,
    pullback: tuple[_Array, _Array] | None,
    threads: int,
    /,
) -> tuple[_Array, ...]: ...
def take(array: _Array, rows: _Array, threads: int, /) -> _Array: ...
def transposed_pattern(pattern: Matrix, /) -> tuple[Matrix, _Array]: ...
def take_rows(pattern: Matrix, rows: _Array, /) -> tuple[Matrix, _Array]: ...
def within_reach(pattern: Matrix, rows: _Array, hops: int, /) -> _Array: ...
def sample_neighbours(
    adjacency: Matrix, rows: _Array, fanout: int, seed: int, /
) -> tuple[Matrix, _Array]: ...
def pair_nodes(adjacency: Matrix, threads: int, /) -> _Array: ...
