"""What is known of an operator M. Algorithms ask for these facts, and never for its kind."""

import numpy as np

from .._inputs import Array, Interval
from .._inputs.matrices import first_asymmetry
from .._runtime import lazy
from .backend import Backend, Query
from .definition import KINDS, Definition


class Facts:
    """The first few follow from M's definition, and the rest are worked out on first use."""

    def __init__(self, backend: Backend, given_type: str) -> None:
        self._backend, self._kind = backend, KINDS[backend.definition.kind]
        #: The type in which the entries came, which says how much asymmetry is rounding.
        self.given_type = given_type
        self.is_complex = backend.matrix.is_complex
        #: M is exactly Hermitian. If this is False it may still be: see `asymmetry`.
        self.is_hermitian = backend.definition.hermitian and not self._kind.twin
        #: If M is Hermitian only when scaled by the degrees, what defines ``D^1/2 M D^-1/2``.
        twin = backend.definition.hermitian and self._kind.twin
        self.twin = Definition(twin, hermitian=True) if twin else None
        #: No eigenvalue is negative, since each diagonal entry, scaled, outweighs its row.
        self.is_semidefinite = backend.definition.hermitian and self._kind.bounds[0] == 0
        #: The spectrum lies in [0, 2], whatever the weights.
        self.is_normalized = self.is_semidefinite and not self._kind.per_degree
        #: The ends of the spectrum that Lanczos has found.
        self.ends: dict[Query, float] = {}

    def require_square(self, purpose: str) -> None:
        if (shape := self._backend.shape)[0] != shape[1]:
            raise ValueError(f"{purpose} needs a square matrix, not one of shape {shape}")

    @lazy
    def asymmetry(self) -> tuple[int, int] | None:
        """The first entry of a square M that keeps it from being Hermitian but for rounding."""
        if self.is_hermitian or self._backend.matrix.is_hermitian():
            return None
        return first_asymmetry(self._backend.entries(), entrywise=False, dtype=self.given_type)

    @lazy
    def rough_bounds(self) -> Interval:
        """An interval that holds the spectrum of a graph's operator, from its degrees alone."""
        low, high = self._kind.bounds
        if not self._kind.per_degree:
            return low, high
        degree = self._largest(self._backend.matrix.row_sums().max(initial=0))
        return low * degree, high * degree

    @lazy
    def bounds(self) -> Interval:
        """An interval that is proven to hold the spectrum of a square M, or its real part."""
        backend = self._backend
        has_links = self._largest(backend.matrix.entries - backend.matrix.diagonal_entries()) > 0
        if self.is_semidefinite and not has_links:
            return 0.0, 0.0
        # Gershgorin's discs need the whole matrix, and do no better on a normalised one.
        if backend.processes or (has_links and not self._kind.per_degree):
            return self.rough_bounds
        low, high = backend.core.gershgorin_bounds()
        return 0.0 if self.is_semidefinite else low, high

    @lazy
    def magnification(self) -> float:
        """How many times ``D^-1/2 E D^1/2`` can exceed an error E on the twin, or 1 without one."""
        if not self.twin:
            return 1
        degrees = self._backend.matrix.row_sums()
        roots = np.sqrt(degrees[degrees > 0])
        least = float(self._backend.from_all_processes(roots.min(initial=np.inf)).min())
        return max(self._largest(roots.max(initial=0)) / least, 1)

    @lazy
    def longest_row(self) -> int:
        """The most entries that a product sums for one node."""
        return int(self._largest(self._backend.matrix.longest_row))

    @lazy
    def null_vector(self) -> Array | None:
        """A positive v with ``M v = 0``, if one is known. Its part on each component is one too."""
        if self.is_complex or not self.is_semidefinite:
            return None
        divisors = self._backend.core.column_divisors()
        return divisors if len(divisors) else np.ones(self._backend.shape[1])

    def _largest(self, own: float) -> float:
        return float(max(self._backend.from_all_processes(own).tolist()))
