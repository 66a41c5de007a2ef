"""Block Lanczos with thick restarts, for the top eigenvectors of a Hermitian function of L.

With Q the newest block and V the basis before it, the function A keeps ``A V = V H + Q R``, where R
touches only V's last block. An eigenvector s of H gives the Ritz vector ``V s``, whose residual has
the length of ``R s``.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._inputs import Array
from .dense import decomposed, inner, orthonormalising, product

#: Vectors in a block: one cache line a node. It finds at most so many copies of an eigenvalue.
BLOCK = 8
# Relative to a Ritz value's height above the lift's floor: the residual at which it has converged,
# and the gap within which two count as copies of one eigenvalue.
_TOL, _SAME = 1e-9, 1e-7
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


def basis_size(k: int) -> int:
    """Return the vectors that a search for k holds at most. With fewer it restarts more often."""
    return 4 * k + 20 * BLOCK


class Search:
    """A Lanczos basis whose first `found` rows are eigenvectors. Each run adds the next ones."""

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
        return bool(self.found >= self._k)

    def _run(self, lift: Lift) -> None:
        """Add as many as one random start can be trusted to give."""
        start, wanted, room = self.found, self._k - self.found, len(self._rows) - self.found
        H = np.zeros((room, room), self._rows.dtype)
        block = self._orthonormalised(self._random(BLOCK), start, start)[0]
        size, coupled, next_look = 0, 0, 2.0 * BLOCK
        while self._steps_left > 0:
            self._steps_left -= 1
            self._rows[start + size : start + size + BLOCK] = block.T
            size += BLOCK
            block, shares, R = self._orthonormalised(
                lift.apply(block), start + coupled, start + size
            )
            new, coupled = slice(size - BLOCK, size), size - BLOCK
            H[:size, new], H[new, :size] = shares[start:], shares[start:].conj().T
            H[new, new] = (H[new, new] + H[new, new].conj().T) / 2
            is_full = size + 2 * BLOCK > room
            if size < next_look and not is_full:
                continue
            values, residuals = decomposed(H[:size, :size], R)
            shortfalls = np.linalg.norm(residuals, axis=0) / _TOL
            zeros = int(np.count_nonzero(values[:wanted] >= lift.ceiling))
            count = zeros or _trusted(values[: wanted + 1], wanted, lift.floor)
            is_done = zeros or (count <= size and (shortfalls < values - lift.floor)[:count].all())
            if is_done or is_full:
                kept, basis = count if is_done else (wanted + size) // 2 - BLOCK, self._rows[start:]
                values, rotation = decomposed(H[:size, :size])
                basis[:kept] = product(rotation[:, :kept].T, basis[:size])
                if zeros:  # Any mixture of these will do, once it is purged of the rest.
                    purged = lift.apply(basis[:kept].T.copy())
                    basis[:kept] = self._orthonormalised(purged, start, start)[0].T
                if is_done:
                    self.found += kept
                    return
                size, coupled, H[:] = kept, 0, 0
                H[range(size), range(size)] = values[:size]
            # It looks again once the steps have cost as much as a look, and not too late.
            steps = (size**3 / 8 + 40 * size**2) / (lift.cost + len(block) * size / 2)
            next_look = max(
                size + min(BLOCK * steps, size / 4), min(2 * size, 2 * wanted + 4 * BLOCK)
            )

    def _random(self, width: int) -> Array:
        return (self._rng.random((self._rows.shape[1], width)) - 0.5).astype(
            self._rows.dtype, copy=False
        )

    def _orthonormalised(self, X: Array, recent: int, end: int) -> tuple[Array, Array, Array]:
        """Return Q, C and R with ``X = rows[:end].T C + Q R``. X is used up.

        The rows from `recent` on hold most of X. Once they are gone, one pass over all is enough.
        """
        shares, R = np.zeros((end, X.shape[1]), X.dtype), np.eye(X.shape[1], dtype=X.dtype)
        shares[recent:] = _take_out(X, self._rows[recent:end])
        while True:
            taken = _take_out(X, self._rows[:end])
            shares += product(taken, R)
            removed = (abs(taken) ** 2).sum()
            to_unit, back, squares = orthonormalising(inner(X, X), removed)
            X, R, largest = product(X, to_unit), product(back, R), max(squares[0], removed)
            if squares[-1] > _CLEAN * largest:
                return X, shares, R
            if squares[-1] <= 1e-14 * largest:
                # Where the basis is invariant nothing is left, and noise opens a new direction.
                X += self._random(X.shape[1]) * 1e-17


def _take_out(X: Array, rows: Array) -> Array:
    """Make X orthogonal to some orthonormal rows, and return how much of each it held."""
    shares = inner(rows.T, X)
    if len(rows):
        X -= product(rows.T, shares)
    return shares


def _trusted(values: Array, wanted: int, floor: float) -> int:
    """Return how many of these descending Ritz values must settle to end the run.

    That is all that are wanted, or those in range of the first, or those up to a full block of
    copies, since that eigenvalue may have more.
    """
    if (is_lost := values[:wanted] < _RANGE * values[0]).any() and floor == 0:
        wanted = max(int(is_lost.argmax()), 1)
    heights = values - floor
    copies = heights[: 1 - BLOCK] - heights[BLOCK - 1 :] <= _SAME * heights[: 1 - BLOCK]
    return min(wanted, int(copies.argmax()) + BLOCK) if copies.any() else wanted
