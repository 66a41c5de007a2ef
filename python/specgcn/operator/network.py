"""An operator with a real spectrum as an electrical network, which is what the solvers work on.

The operator is ``diag(left)^-1 K diag(right)^-1`` for a Hermitian K. The weights are minus K's
entries off the diagonal, and the leaks are its row sums. A complex K, or one that is diagonally
dominant with entries of both signs, becomes a real network with two nodes for each of its own.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import _core
from .._inputs import Array
from .._inputs.matrices import entries_of, has_signs, hermitian_part, to_core
from .._runtime import lazy
from .backend import Backend
from .components import Components, ranks_by_size

# Weights outside this range are scaled so that the largest is 2 to this power. That keeps the
# reciprocal of the least one finite, and so too the sums of squares of an iteration.
_LEAST_WEIGHT, _MOST_WEIGHT, _SCALED_EXPONENT = 1e-150, 1e150, 200


class Network:
    """`leaks`, `left` and `right` are None where they would be zeros, ones and ones."""

    def __init__(self, backend: Backend, rounding: float) -> None:
        self.backend, core = backend, backend.core
        self.left, self.right = (
            divisors if backend.any_process(len(divisors)) else None
            for divisors in (core.row_divisors(), core.column_divisors())
        )
        if (size := abs(backend.definition.factor)) not in (0, 1):
            self.left = (np.ones(backend.shape[0]) if self.left is None else self.left) / size
        self.leaks: Array | None = None
        #: No weight and no leak is negative.
        self.is_dominant = True
        #: None, or what the two nodes hold: x and -x, or the real and the imaginary part.
        self.doubling: str | None = None
        if backend.definition.is_laplacian and not core.weights.is_complex:
            self.weights = core.weights
            if has_signs(self.weights):
                self.weights = _core.double_cover(self.weights)
                self._double("signs")
        elif backend.processes:
            raise TypeError("of a distributed graph's operators, only a Laplacian can be solved")
        else:
            self._split(self._stiffness(), rounding)
        self._rescale()

    def _stiffness(self) -> _core.Matrix:
        """Return K, exactly Hermitian, and real if it has no imaginary part."""
        backend, matrix = self.backend, self.backend.core.weights
        definition, sign = backend.definition, np.sign(backend.definition.factor)
        K: Any
        if definition.is_laplacian:
            K = sp.diags_array(matrix.row_sums()) - entries_of(matrix)
        elif not definition.is_given:
            K = _scaled(backend.entries(), self.left, self.right)
        elif matrix.is_complex or sign < 1 or not (definition.hermitian or matrix.is_hermitian()):
            K = sign * entries_of(matrix)
        else:
            return matrix
        K = K / 2 + K.T.conj() / 2
        return to_core(K if K.data.imag.any() else K.real, "the matrix", weights=False)

    def _split(self, K: _core.Matrix, rounding: float) -> None:
        if K.is_complex:
            entries: Any = entries_of(K)
            parts = sp.block_array([[entries.real, -entries.imag], [entries.imag, entries.real]])
            K = to_core(parts, "the matrix", weights=False)
            self._double("parts")
        self.weights, leaks = _core.weights_and_leaks(K, rounding)
        self.leaks = leaks if leaks.any() else None
        self.is_dominant = not has_signs(self.weights) and leaks.min(initial=0) >= 0
        if self.is_dominant or self.leaks is None:
            return
        entries = entries_of(K)
        diagonal = entries.diagonal()
        # Whether each diagonal entry outweighs the rest of its row, but for rounding.
        if not self.doubling and (abs(entries).sum(axis=1) <= 2.000001 * diagonal).all():
            # Gremban's cover: a positive entry joins each of its ends to the other's negative.
            links = entries_of(_core.double_cover(self.weights))
            cover = sp.diags_array(np.tile(diagonal, 2)) - links
            self._double("signs")
            self._split(to_core(cover, "the matrix", weights=False), rounding)
            return
        # Row sums would lose a small diagonal beside large entries, so it is scaled to ones.
        scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        unit = hermitian_part(_scaled(entries, scale, scale))
        self.weights, self.leaks = _core.weights_and_leaks(unit, 0)
        self.left, self.right = (scale * (1 if d is None else d) for d in (self.left, self.right))

    def _double(self, doubling: str) -> None:
        self.doubling = doubling
        self.left, self.right = (d if d is None else np.tile(d, 2) for d in (self.left, self.right))

    @np.errstate(under="ignore")
    def _rescale(self) -> None:
        values = self.weights.values()
        sizes = values if self.is_dominant else abs(values)
        ends = self.backend.from_all_processes([sizes.min(initial=1), sizes.max(initial=0)])
        if ends[:, 0].min() >= _LEAST_WEIGHT and ends[:, 1].max() <= _MOST_WEIGHT:
            return
        most = max(ends[:, 1].max(), 0 if self.leaks is None else abs(self.leaks).max())
        gain = 2.0 ** min(_SCALED_EXPONENT - int(np.frexp(most)[1]), 1000)
        self.weights = self.weights.with_values(values * gain)
        self.leaks = None if self.leaks is None else self.leaks * gain
        self.left = np.full(self.weights.shape[0], gain) if self.left is None else self.left * gain

    @lazy
    def mass(self) -> Array | float:
        """What multiplies a shift of the operator, to give one of K."""
        n = self.weights.shape[0]
        left = 1.0 if self.left is None else self.left
        return left if self.right is None else left * self.right[:n]

    @lazy
    def components(self) -> Components:
        return self.backend.components(self.weights)

    @lazy
    def floating(self) -> Array:
        """Which components have no leak. On each, `right` is a null vector of the operator."""
        if self.leaks is None:
            return np.ones(self.components.total, bool)
        return np.asarray(self.components.largest(abs(self.leaks)) == 0)

    @property
    def knows_null_space(self) -> bool:
        return self.is_dominant and self.doubling != "parts"

    @np.errstate(under="ignore")
    def null_vectors(self) -> sp.csc_array[Any]:
        """Return orthonormal columns that span the null space, if it is known, and else none.

        Each lies on one component, and the largest come first. A component with signs has one if
        it is balanced: its cover is then two components, and the vector is 1 on one and -1 on the
        other.
        """
        n = self.backend.shape[0]
        if not self.knows_null_space:
            return sp.csc_array((n, 0))
        components, labels = self.components, self.components.labels
        values = np.ones(len(labels))
        if self.right is not None:
            values = self.right / components.largest(self.right)[labels]
        values /= np.sqrt(components.sums(values**2))[labels]
        if self.doubling:
            own, other = np.split(labels, 2)
            labels, values = np.minimum(own, other), values[:n] * np.sign(other - own)
        rows = np.flatnonzero(self.floating[labels] & (values != 0))
        sizes = np.bincount(labels[rows], minlength=components.total)
        columns = ranks_by_size(sizes)[labels[rows]]
        return sp.csc_array((values[rows], (rows, columns)), (n, np.count_nonzero(sizes)))

    @lazy
    def survey(self) -> tuple[Array, int]:
        """The nodes with neighbours close together, and the width of a breadth-first search."""
        return _core.survey(self.weights)

    def at_nodes(self, values: Array) -> Array:
        """Return a value for each row of the operator as one for each node of the network."""
        return np.tile(values, 2) if self.doubling else values

    def lifted(self, columns: Array) -> Array:
        """Return float64 or complex128 columns on the operator as real ones on the network."""
        if self.doubling == "parts":
            return np.vstack([columns.real, columns.imag])
        return np.vstack([columns, -columns]).view(float) if self.doubling else columns.view(float)

    def lowered(self, columns: Array, dtype: np.dtype[Any]) -> Array:
        """Undo `lifted`."""
        if not self.doubling:
            return columns.view(dtype)
        first, second = np.split(columns, 2)
        if self.doubling == "parts":
            return np.asarray(first + 1j * second)
        # Under a small shift, rounding adds one constant to both x and -x.
        with np.errstate(under="ignore"):
            return np.asarray(first - (first + second) / 2).view(dtype)


def _scaled(matrix: Any, left: Array | None, right: Array | None) -> Any:
    """Return ``diag(left) matrix diag(right)``."""
    matrix = matrix if left is None else sp.diags_array(left) @ matrix
    return matrix if right is None else matrix @ sp.diags_array(right)
