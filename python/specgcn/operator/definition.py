"""How an operator follows from a matrix A with the degrees D. Other files only name a kind."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from .. import _core
from .._inputs import Array, Interval

# From A, whether it is Hermitian, and any masses.
type _Build = Callable[[_core.Matrix, bool, Any], _core.Operator]


class Kind(NamedTuple):
    """A formula, and what is true of it on any A that is a graph's."""

    build: _Build
    bounds: Interval  # on the spectrum
    per_degree: bool = False  # `bounds` are in units of the largest degree
    twin: str | None = None  # if it is not Hermitian even when A is: the kind D^1/2 M D^-1/2


def _laplacian(name: str) -> _Build:
    return lambda A, *_: _core.laplacian(A, _core.Normalization.__members__[name])


def _normalized(loop: float) -> _Build:
    return lambda A, hermitian, _: _core.normalized_adjacency(A, loop=loop, symmetric=hermitian)


def _per_mass(*, symmetric: bool) -> _Build:
    return lambda K, _, masses: _core.per_mass(K, masses, symmetric=symmetric)


KINDS = {
    "matrix": Kind(lambda A, *_: _core.Operator(A), (-1.0, 1.0), per_degree=True),
    "normalized": Kind(_normalized(0), (-1.0, 1.0)),
    "renormalized": Kind(_normalized(1), (-1.0, 1.0)),
    "mean": Kind(lambda A, *_: _core.mean_adjacency(A), (-1.0, 1.0), twin="normalized"),
    "combinatorial": Kind(_laplacian("combinatorial"), (0.0, 2.0), per_degree=True),
    "sym": Kind(_laplacian("sym"), (0.0, 2.0)),
    "rw": Kind(_laplacian("rw"), (0.0, 2.0), twin="sym"),
    "per mass": Kind(_per_mass(symmetric=False), (-inf, inf), per_degree=True, twin="mass sym"),
    "mass sym": Kind(_per_mass(symmetric=True), (-inf, inf), per_degree=True),
}


class Definition(NamedTuple):
    """Pickles hold these fields, so they must stay valid."""

    kind: str = "matrix"
    hermitian: bool = False  # A is known to be, exactly
    transposed: bool = False
    conjugated: bool = False
    factor: float = 1  # multiplies what `build` makes

    @property
    def is_laplacian(self) -> bool:
        """Whether it is ``D - A`` but for divisors and a positive factor, and so semidefinite."""
        return self.hermitian and KINDS[self.kind].bounds[0] == 0 and self.factor > 0

    @property
    def has_masses(self) -> bool:
        return self.kind in ("per mass", "mass sym")

    @property
    def is_given(self) -> bool:
        """Whether it is the given matrix but for its divisors and its factor."""
        return self.kind == "matrix" or self.has_masses

    def build(self, matrix: _core.Matrix, masses: Array | None) -> _core.Operator:
        core = KINDS[self.kind].build(matrix, self.hermitian, masses)
        if self.transposed or self.conjugated:
            return _core.flipped(core, self.transposed, self.conjugated, self.hermitian)
        return core
