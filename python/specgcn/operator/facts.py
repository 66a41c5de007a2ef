"""What is known of an operator M. Algorithms ask for these facts, and never for its kind."""

import numpy as np

from .._inputs import Array, Interval
from .._inputs.matrices import first_asymmetry
from .._runtime import lazy
from .backend import Backend, Query
from .definition import KINDS


class Facts:
    """The first few follow from M's definition, and the rest are worked out on first use."""

    def __init__(self, backend: Backend, given_type: str) -> None:
        definition = backend.definition
        self._backend, self._kind = backend, KINDS[definition.kind]
        #: The type in which the entries came, which says how much asymmetry is rounding.
        self.given_type = given_type
        self.is_complex = backend.matrix.is_complex
        #: M is exactly Hermitian. If this is False it may still be: see `asymmetry`.
        self.is_hermitian = definition.hermitian and not self._kind.twin
        twin = definition.hermitian and self._kind.twin
        mirrored = self.is_complex and definition.transposed != definition.conjugated
        #: If M is Hermitian only when scaled by its `mass` m, what defines ``m^1/2 M m^-1/2``.
        self.twin = None
        if twin:
            self.twin = definition._replace(kind=twin, transposed=False, conjugated=mirrored)
        #: No eigenvalue is negative, since each diagonal entry, scaled, outweighs its row.
        self.is_semidefinite = definition.is_laplacian
        is_divided = not self._kind.per_degree
        #: The spectrum lies in [0, 2], whatever the weights.
        self.is_normalized = self.is_semidefinite and is_divided and definition.factor == 1
        #: The ends of the spectrum that Lanczos has found.
        self.ends: dict[Query, float] = {}

    def require_square(self, purpose: str) -> None:
        if (shape := self._backend.shape)[0] != shape[1]:
            raise ValueError(f"{purpose} needs a square matrix, not one of shape {shape}")

    def require_real_spectrum(self) -> None:
        self.require_square("a spectral call")
        if not self.twin and (place := self.asymmetry):
            raise ValueError(
                f"a spectral call needs a symmetric or Hermitian matrix, but entries {place} and "
                f"{place[::-1]} disagree; use a graph's laplacian() or magnetic_laplacian(), or "
                "polynomial_filter and propagate, which take any"
            )

    @lazy
    def asymmetry(self) -> tuple[int, int] | None:
        """The first entry of a square M that keeps it from being Hermitian but for rounding."""
        if self.is_hermitian or (not self._kind.twin and self._backend.matrix.is_hermitian()):
            return None
        return first_asymmetry(self._backend.entries(), entrywise=False, dtype=self.given_type)

    @lazy
    def _rough_bounds(self) -> Interval:
        """An interval that holds the spectrum of a graph's operator, from its degrees alone."""
        low, high = self._times_factor(self._kind.bounds)
        if not self._kind.per_degree:
            return low, high
        degree = self._largest(self._backend.matrix.row_sums().max(initial=0))
        return low * degree, high * degree

    @lazy
    def bounds(self) -> Interval:
        """An interval that is proven to hold the spectrum of a square M, or its real part."""
        backend = self._backend
        if self.is_semidefinite and not self._largest(backend.core.weights.entries):
            return 0.0, 0.0
        has_links = self._largest(backend.matrix.entries - backend.matrix.diagonal_entries()) > 0
        # Gershgorin's discs need the whole matrix, and do no better on a normalised one.
        if backend.processes or (has_links and not self._kind.per_degree):
            return self._rough_bounds
        low, high = self._times_factor(backend.core.gershgorin_bounds())
        return 0.0 if self.is_semidefinite else low, high

    @lazy
    def magnification(self) -> float:
        """How many times ``D^-1/2 E D^1/2`` can exceed an error E on the twin, or 1 without one."""
        if not self.twin:
            return 1
        masses = self._backend.masses
        degrees = self._backend.matrix.row_sums() if masses is None else masses
        roots = np.sqrt(degrees[degrees > 0])
        least = float(self._backend.from_all_processes(roots.min(initial=np.inf)).min())
        return max(self._largest(roots.max(initial=0)) / least, 1)

    @lazy
    def longest_row(self) -> int:
        """The most entries that a product sums for one node."""
        return int(self._largest(self._backend.matrix.longest_row))

    @lazy
    def mass(self) -> Array:
        """The positive m for which ``diag(m) M`` is Hermitian, if its spectrum is real."""
        mass, core = np.ones(self._backend.shape[0]), self._backend.core
        if self.twin:
            rows, columns = core.row_divisors(), core.column_divisors()
            mass = rows if len(rows) else 1 / columns
        return mass

    @property
    def rounding(self) -> float:
        """The relative rounding of the entries as they came."""
        return float(np.finfo(self.given_type if self.given_type in "efF" else "d").eps)

    def _times_factor(self, interval: Interval) -> list[float]:
        return sorted(self._backend.definition.factor * end + 0.0 for end in interval)  # not -0

    def _largest(self, own: float) -> float:
        return float(max(self._backend.from_all_processes(own).tolist()))
