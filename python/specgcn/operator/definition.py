"""How an operator follows from a matrix A with the degrees D. Other files only name a kind."""

from collections.abc import Callable
from typing import NamedTuple

from .. import _core
from .._inputs import Interval


class Kind(NamedTuple):
    """A formula, and what is true of it on any A that is a graph's."""

    build: Callable[[_core.Matrix, bool], _core.Operator]  # from A, and whether A is Hermitian
    bounds: Interval  # on the spectrum
    per_degree: bool = False  # `bounds` are in units of the largest degree
    twin: str | None = None  # if it is not Hermitian even when A is: the kind D^1/2 M D^-1/2


def _laplacian(name: str) -> Callable[[_core.Matrix, bool], _core.Operator]:
    return lambda A, _: _core.laplacian(A, _core.Normalization.__members__[name])


def _normalized(loop: float) -> Callable[[_core.Matrix, bool], _core.Operator]:
    return lambda A, hermitian: _core.normalized_adjacency(A, loop=loop, symmetric=hermitian)


KINDS = {
    "matrix": Kind(lambda A, _: _core.Operator(A), (-1.0, 1.0), per_degree=True),
    "normalized": Kind(_normalized(0), (-1.0, 1.0)),
    "renormalized": Kind(_normalized(1), (-1.0, 1.0)),
    "mean": Kind(lambda A, _: _core.mean_adjacency(A), (-1.0, 1.0), twin="normalized"),
    "combinatorial": Kind(_laplacian("combinatorial"), (0.0, 2.0), per_degree=True),
    "sym": Kind(_laplacian("sym"), (0.0, 2.0)),
    "rw": Kind(_laplacian("rw"), (0.0, 2.0), twin="sym"),
}


class Definition(NamedTuple):
    """Pickles hold these fields, so they must stay valid."""

    kind: str = "matrix"
    hermitian: bool = False  # A is known to be, exactly
    transposed: bool = False
    conjugated: bool = False

    def build(self, matrix: _core.Matrix) -> _core.Operator:
        core = KINDS[self.kind].build(matrix, self.hermitian)
        if self.transposed or self.conjugated:
            return _core.flipped(core, self.transposed, self.conjugated, self.hermitian)
        return core
