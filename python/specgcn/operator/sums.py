"""The sum of two operators, in a form that keeps a real spectrum."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._inputs import Array, rounding_in
from .._inputs.matrices import entries_of, hermitian_part
from .backend import Backend
from .definition import Definition
from .facts import Facts


class Term(NamedTuple):
    backend: Backend
    facts: Facts

    @property
    def is_real_diagonal(self) -> bool:
        matrix = self.backend.matrix
        return not matrix.is_complex and matrix.entries == matrix.diagonal_entries()

    @property
    def factor(self) -> float:
        return self.backend.definition.factor


@np.errstate(under="ignore")
def backend_of_sum(first: Term, second: Term) -> Backend:
    """The sum holds its own entries, and keeps a mass that suits both terms."""
    entries = _core.sum(first.factor, first.backend.core, second.factor, second.backend.core)
    if (mass := _common_mass(first, second)) is None:
        return Backend(entries, Definition())
    stiffness = hermitian_part(sp.diags_array(mass) @ entries_of(entries))
    return Backend(stiffness, Definition("per mass", hermitian=True), mass)


def given_type_of_sum(first: Term, second: Term) -> str:
    """Return the coarser type. A diagonal term's does not count, as it has no sums to round."""
    types = [term.facts.given_type for term in (first, second)]
    if types[0] == types[1]:
        return types[0]
    types = [term.facts.given_type for term in (first, second) if not term.is_real_diagonal]
    return max(types, key=rounding_in, default="d")


def _common_mass(first: Term, second: Term) -> Array | None:
    """Return an m for which both are Hermitian once multiplied by it, if either needs one."""
    if not first.facts.twin:
        first, second = second, first
    if not first.facts.twin:
        return None
    mass = first.facts.mass
    is_same = second.facts.twin and np.array_equal(mass, second.facts.mass)
    return mass if is_same or second.is_real_diagonal else None
