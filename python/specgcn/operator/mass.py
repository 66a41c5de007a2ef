"""The gate for ``Operator(K, mass=m)``."""

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._inputs import Array, as_numbers
from .._inputs.labels import show_label
from .._inputs.matrices import checked_coo, hermitian_part
from .._inputs.tables import Nodes
from .backend import Backend
from .definition import Definition
from .facts import Facts


def backend_with_mass(stiffness: Backend, facts: Facts, nodes: Nodes, mass: object) -> Backend:
    """Return the back end of ``diag(mass)^-1 K``, given that of K and its facts."""
    facts.require_square("an operator with a mass")
    if place := facts.asymmetry:
        raise ValueError(
            f"with a mass, the matrix must be symmetric or Hermitian, but entries {place} and "
            f"{place[::-1]} disagree; pass the matrix before it is divided by any mass or degree"
        )
    matrix = stiffness.matrix
    if stiffness.definition != Definition() or not matrix.is_hermitian():
        matrix = hermitian_part(stiffness.entries())
    return Backend(matrix, Definition("per mass", hermitian=True), as_masses(mass, matrix, nodes))


def as_masses(mass: object, matrix: _core.Matrix, nodes: Nodes) -> Array:
    """Return a checked copy of a mass for each row, or of the diagonal matrix that holds them."""
    if sp.issparse(mass) and (entries := checked_coo(mass)).ndim == 2:
        if entries.data[entries.row != entries.col].any():
            raise ValueError(
                "mass has entries off its diagonal; lump them, as mass.sum(axis=1) does"
            )
        mass = entries.diagonal()
    array = as_numbers(nodes.gather(mass, "mass")[0], "mass")
    if array.shape != matrix.shape[:1] or array.dtype.kind == "c":
        raise ValueError(
            f"mass must have a real number for each of the {matrix.shape[0]} rows, "
            f"not {array.dtype} of shape {array.shape}"
        )
    masses = np.array(array, float)
    if not (valid := (masses >= np.finfo(float).tiny) & (masses < np.inf)).all():
        row = int(valid.argmin())
        name = show_label(row if nodes.labels is None else nodes.labels[row])
        unused = masses[row] == 0 and matrix.row_sums()[row] == 0
        hint = (
            "; it has no entries either, so if it is a vertex in no face, remove those: with "
            "used = mass > 0, pass Operator(K[used][:, used], mass=mass[used])"
        ) * bool(unused)
        raise ValueError(
            f"the mass of node {name} is {masses[row]}, but it must be positive and finite{hint}"
        )
    return masses
