"""Block Lanczos with thick restarts, for the top eigenvectors of a Hermitian function of L.

With Q the newest block and V the basis before it, the function A keeps ``A V = V H + Q R``, where R
touches only V's last block. An eigenvector s of H gives the Ritz vector ``V s``, whose residual has
the length of ``R s``.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _core
from .._inputs import Array

#: Vectors in a block: one cache line a node. It finds at most so many copies of an eigenvalue.
BLOCK = 8
# The residual, relative to how far a Ritz value stands out, and the same within which two are one.
_TOL, _SAME = 1e-10, 1e-8
# Ritz values this far below the first are lost in its rounding, and must wait for another run.
_RANGE = 1e-5
# If a block's squared singular values differ by more than this, it is orthogonalised again.
_CLEAN = 1e-3


class Lift(NamedTuple):
    """A function of L that is largest at its lowest eigenvalues."""

    apply: Callable[[Array], Array]
    cost: float  # on one block; see `Costs`
    floor: float = 0  # what it is at most on the rest of the spectrum
    ceiling: float = np.inf  # from here on it means the lowest eigenvalue, but for rounding


def product(a: Array, b: Array) -> Array:
    """Return ``a @ b``, on the core's threads if it can, since BLAS's would spin against them."""
    return a @ b if a.dtype.kind == "c" else _core.matmul(a, b)


def inner(a: Array, b: Array) -> Array:
    """Return ``a^H b``."""
    return product(a.T, b.conj()).conj()


def basis_size(k: int) -> int:
    """Return the vectors that a search for k holds at most. With fewer it restarts more often."""
    return 4 * k + 20 * BLOCK


class Search:
    """Its first `found` rows are eigenvectors, and each run adds the next ones."""

    def __init__(self, known: Array, k: int) -> None:
        n, self.found = known.shape
        self._rows = np.empty((min(basis_size(k), n), n), known.dtype)
        self._rows[: self.found], self._k = known.T, k
        self._rng = np.random.default_rng(0)

    def vectors(self) -> Array:
        return self._rows[: self.found].T

    def complete(self, lift: Lift, steps: float) -> bool:
        """Find all k, unless that takes more than so many steps."""
        self._steps_left = steps
        while self.found < self._k and self._steps_left > 0:
            self._run(lift)
        return self.found >= self._k

    def _run(self, lift: Lift) -> None:
        """Add as many as one random start can be trusted to give."""
        start, wanted, room = self.found, self._k - self.found, len(self._rows) - self.found
        H = np.zeros((room, room), self._rows.dtype)
        block = self._orthonormalised(self._random(BLOCK), start, start)[0]
        size, coupled, next_look = 0, 0, 2 * BLOCK
        while self._steps_left > 0:
            self._steps_left -= 1
            self._rows[start + size : start + size + BLOCK] = block.T
            size += BLOCK
            block, shares, R = self._orthonormalised(
                lift.apply(block), start + coupled, start + size
            )
            H[:size, size - BLOCK : size], coupled = shares[start:], size - BLOCK
            is_full = size + 2 * BLOCK > room
            if size < next_look and not is_full:
                continue
            values, rotation = np.linalg.eigh(H[:size, :size], "U")
            values, rotation = values[::-1], rotation[:, ::-1]
            residuals = np.linalg.norm(R @ rotation[-BLOCK:], axis=0)
            basis = self._rows[start : start + size]
            if count := np.count_nonzero(values[:wanted] >= lift.ceiling):
                # Any mixture of these will do, once the function has purged it of the rest.
                purged = lift.apply(product(basis.T, rotation[:, :count]))
                return self._keep(self._orthonormalised(purged, start, start)[0].T)
            if count := _settled(values[: wanted + 1], residuals, wanted, lift.floor):
                return self._keep(product(rotation[:, :count].T, basis))
            if is_full:
                size, coupled = (wanted + size) // 2 - BLOCK, 0
                basis[:size] = product(rotation[:, :size].T, basis)
                H[:] = 0
                H[range(size), range(size)] = values[:size]
            # A look costs the cube of the size, so it is worth it only once the steps cost as much.
            gap = max(size**3 / 3 / (lift.cost + len(block) * size) * BLOCK, size / 16)
            next_look = size + (size if size < wanted else min(gap, size / 4))
        return None

    def _keep(self, rows: Array) -> None:
        self._rows[self.found : self.found + len(rows)] = rows
        self.found += len(rows)

    def _random(self, width: int) -> Array:
        return (self._rng.random((self._rows.shape[1], width)) - 0.5).astype(
            self._rows.dtype, copy=False
        )

    def _orthonormalised(self, X: Array, recent: int, end: int) -> tuple[Array, Array, Array]:
        """Return Q, C and R with ``X = rows[:end].T C + Q R``. X is used up.

        The rows from `recent` on hold most of X. Once they are gone, one pass over all is enough.
        """
        shares, R = np.zeros((end, X.shape[1]), X.dtype), np.eye(X.shape[1])
        shares[recent:] = _take_out(X, self._rows[recent:end])
        while True:
            taken = _take_out(X, self._rows[:end])
            shares += taken @ R
            squares, rotation = np.linalg.eigh(inner(X, X))
            largest = max(squares[-1], np.vdot(taken, taken).real)
            is_clean = squares[0] > _CLEAN * largest
            lengths = np.sqrt(np.maximum(squares, 1e-16 * largest))
            R = lengths[:, None] * rotation.conj().T @ R
            X = product(X, rotation / np.where(lengths > 0, lengths, 1))
            if is_clean:
                return X, shares, R
            # Where the basis is invariant nothing is left, and noise opens a new direction.
            X += self._random(X.shape[1]) * (1e-17 if squares[0] <= 1e-14 * largest else 0)


def _take_out(X: Array, rows: Array) -> Array:
    """Make X orthogonal to some orthonormal rows, and return how much of each it held."""
    shares = inner(rows.T, X)
    if len(rows):
        X -= product(rows.T, shares)
    return shares


def _settled(values: Array, residuals: Array, wanted: int, floor: float) -> int:
    """Return how many of these descending Ritz values end the run, or 0 if it should go on.

    It ends with all that are wanted, with those in range of the first, or with a full block of
    copies, since that eigenvalue may have more.
    """
    heights = values - floor
    count = min(wanted, np.count_nonzero(values >= _RANGE * values[0]))
    if count == len(values) < wanted:
        count += 1
    copies = heights[: 1 - BLOCK] - heights[BLOCK - 1 :] <= _SAME * heights[: 1 - BLOCK]
    if copies.any():
        count = min(count, int(copies.argmax()) + BLOCK)
    settled = np.count_nonzero(residuals[: len(heights)][:count] < _TOL * heights[:count])
    return int(count) if settled == count else 0
