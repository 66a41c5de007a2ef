"""The trace of g(L), from random probes.

For a vector z of random signs, ``z^T B z`` has the mean tr B and a variance of at most twice the
squares off B's diagonal (Hutchinson, 1989). Where a few eigenvalues hold most of those squares,
their directions Q are taken exactly and only the rest is probed, as in Meyer et al.'s Hutch++:

    tr B = tr(Q^H B Q) + tr(P B P),  P = I - Q Q^H.

The null vectors are such directions from the start, and need no product.
"""

from contextlib import suppress
from math import inf, sqrt
from typing import Any

import numpy as np
import scipy
from scipy.linalg import eigvalsh
from scipy.sparse import issparse

from .. import _core
from .._inputs import Array, as_tolerance
from .._runtime import working
from ..filters.approximation import Approximation
from ..filters.design import design
from ..filters.series import AnyKernel, TooSteep, evaluate, samples_for
from ..graph import LaplacianLike, as_laplacian
from ..operator import Operator, hermitian_twin, proven_bounds
from ..operator.costs import Costs
from .dense import inner, orthonormalising, product

# The chance that the probes' error passes its estimate.
_RISK = 1e-4
# Up to this many nodes all eigenvalues take less time than a series, and up to this many they serve
# wherever probes would be slower. They cost this times n^3; see `Costs`.
_FEW_NODES, _MOST_DENSE_NODES, _DENSE_COST = 400, 5000, 0.035
# The most that probes may be expected to cost: some minutes.
_MOST_COST = 3e11
# The share of that which may go to a sum that cannot be told from 0.
_SHARE_FOR_ZERO = 0.02
# The share of `tol` that the polynomial may take, and the finest error that one is asked for.
_SERIES_SHARE, _FINEST = 0.25, 1e-13
# The first polynomial suits a kernel whose mean is this share of its peak. If its error hides the
# trace, that is taken to be so many times smaller than it seems.
_USUAL_MEAN, _STEP = 0.01, 100
# An eigenvalue within this share of the largest is 0, unless the components say otherwise. So is a
# negative one within this many roundings of the entries.
_ZERO, _ROUNDINGS = 1e-14, 64
# Up to this many null vectors are faster in a dense array than in a sparse one.
_FEW_NULLS = 4
# How many times too high a few probes can put the number of eigenvalues that matter.
_RANK_DOUBT = 8
# What a probe costs beside its filter: in steps, and in nanoseconds for each direction and node.
_OVERHEAD, _PROJECTION = 10, 0.2
# Probes in a block: at first, and at most. Between the two, a block has about this many values. An
# eigenvector on two nodes hides from half of all probes, so fewer at first would not keep the risk.
_LEAST_PROBES, _MOST_PROBES, _BLOCK_VALUES = 16, 32, 2**24
# Taking directions exactly is expected to need this many probes for each eigenvalue that matters.
_PROBES_PER_DIRECTION = 4


def trace(L: LaplacianLike, kernel: AnyKernel, *, tol: float = 1e-2) -> float | complex:
    r"""Return the sum of a kernel over all eigenvalues.

    $$ \mathrm{tr}(g(L)) = \sum_i g(\lambda_i) $$

    It averages over fixed random signals until the chance of an error above `tol` is 1 in 10,000. A
    Laplacian's zero eigenvalues are counted exactly, and a small graph is decomposed. A call that
    would take many minutes is refused.

    Parameters
    ----------
    L : Graph, Operator or matrix, shape (n, n)
        A Hermitian operator or an rw Laplacian. A graph means its combinatorial Laplacian.
    kernel : callable
        The real or complex function $g$, as in `Filter`.
    tol : float
        The relative error allowed. The cost grows with up to `1 / tol**2`.

    Returns
    -------
    float or complex
        The sum, which is complex if the kernel is.

    Examples
    --------
    >>> import specgcn as sg
    >>> round(sg.trace(sg.graphs.ring(5), lambda value: value), 6)  # the degrees' sum
    10.0
    """
    operator, tol = hermitian_twin(as_laplacian(L)), as_tolerance(tol)
    proven_bounds(operator)  # It refuses a spectrum past the limits.
    if (n := operator.shape[0]) > _MOST_DENSE_NODES:
        return _by_probes(operator, kernel, tol, _MOST_COST)
    if n > _FEW_NODES:
        with suppress(ValueError):
            return _by_probes(operator, kernel, tol, _DENSE_COST * n**3)
    return _by_eigenvalues(operator, kernel)


def _by_eigenvalues(operator: Operator, kernel: AnyKernel) -> complex:
    values = eigvalsh(operator.tocsr().toarray().T, overwrite_a=True, check_finite=False)
    # A zero that rounding has moved would matter to a steep kernel, and be NaN to a root.
    size = abs(values).max(initial=0)
    values[(values < 0) & (values >= -_ROUNDINGS * operator.facts.rounding * size)] = 0
    zeros = np.flatnonzero(abs(values) <= _ZERO * size)
    if len(zeros) > 1 and (network := operator.solvers.network).knows_null_space:
        count = network.null_vectors().shape[1]
        values[zeros[count:]] = np.maximum(values[zeros[count:]], _ZERO * size / _ROUNDINGS)
        zeros = zeros[:count]
    values[zeros] = 0
    total: complex = evaluate(kernel, values).sum().item()
    return total


@working()
@np.errstate(under="ignore")
def _by_probes(operator: Operator, kernel: AnyKernel, tol: float, budget: float) -> complex:
    """Estimate the trace of a polynomial that follows the kernel.

    Its error adds up over the eigenvalues, so it is made again, finer, if the trace is small.
    """
    nulls = operator.solvers.network.null_vectors()
    n, zeros = nulls.shape
    known = zeros * evaluate(kernel, np.zeros(1)).item() if zeros else 0
    accuracy = max(_SERIES_SHARE * tol * _USUAL_MEAN, _FINEST)
    while True:
        try:
            series = design(operator, [kernel], accuracy, samples=samples_for([kernel]))
        except TooSteep:
            raise ValueError(
                f"no polynomial follows the kernel closely enough for tol={tol:g}: it has a jump, "
                "or is too steep. Give it a transition width, as kernels.lowpass does"
            ) from None
        worst = (n - zeros) * abs(series.responses).max()
        bias, is_finest = worst * series.errors.max(), min(accuracy, *series.errors) <= _FINEST
        if is_finest and _can_cancel(series.responses):
            bias = 0  # What is left is rounding, as in any sum of terms that cancel.
        probes = _Probes(Approximation(operator, series), nulls, known, budget)
        while bias <= _SERIES_SHARE * tol * abs(probes.total):
            room = tol / (1 + tol) * abs(probes.total) - bias
            if probes.error <= room:
                return probes.total if series.responses.dtype.kind == "c" else probes.total.real
            probes.improve(room)
        if is_finest:
            most = abs(probes.total) + bias + probes.error
            raise ValueError(
                f"tol={tol:g} cannot be kept: the sum is at most {most:.2g}, too near the rounding "
                "of the kernel's peak; sum over a partial FourierBasis's eigenvalues"
            )
        least = max(abs(probes.total) - bias, abs(probes.total) / _STEP)
        accuracy = max(_SERIES_SHARE * tol * least / worst / 2, _FINEST)


def _can_cancel(responses: Array) -> bool:
    return responses.dtype.kind == "c" or bool(responses.min() < 0 < responses.max())


class _Probes:
    """An estimate `total` of a filter's trace, and a bound on its `error`."""

    def __init__(self, filter_: Approximation, nulls: Any, known: complex, budget: float) -> None:
        self._filter, self._at_zero, self._known = filter_, known, known
        self._nulls = nulls if nulls.shape[1] > _FEW_NULLS else nulls.toarray("C")
        self._n = n = nulls.shape[0]
        self._width = int(np.clip(_BLOCK_VALUES // n, _LEAST_PROBES, _MOST_PROBES))
        step = Costs.of(filter_.operator.backend.matrix, self._width).product / self._width
        # Costs are counted in probes that have no direction taken out of them.
        unit = step * (filter_.series.degree + _OVERHEAD)
        self._affordable, self._spent = budget / unit, 0.0
        self._per_direction = _PROJECTION * n / unit
        self._rng, self._directions = np.random.default_rng(0), np.zeros((n, 0))
        self._start(_LEAST_PROBES)

    def improve(self, wanted: float) -> None:
        """Take a step towards the `wanted` error, in the way that should need fewest products."""
        n, rank = self._directions.shape
        more = self._count * ((self.error / wanted) ** 2 - 1) if wanted > 1e-9 * self.error else inf
        mattering = _PROBES_PER_DIRECTION * self._effective_rank()
        fits = (rank + mattering) * n * self._images.itemsize < _core.available_memory() / 4
        # Directions make all later probes dearer, so they are charged as if twice as many.
        by_directions = max(mattering, self._width) * self._cost(rank + 2 * mattering)
        takes_directions = fits and by_directions < more * self._cost(rank)
        expected = by_directions if takes_directions else more * self._cost(rank)
        is_exact = self._spent + expected >= n
        if is_exact and self.error > abs(self.total) and n > _SHARE_FOR_ZERO * self._affordable:
            raise ValueError(
                f"the sum is {self.total.real:.3g} give or take {self.error:.2g}, so it may be "
                "0, and a relative tol would need a probe for each node; use a kernel of one sign"
            )
        self._afford(n if is_exact else expected)
        if is_exact:
            self._take_all()
        elif takes_directions:
            self._take_directions()
        else:
            self._probe(int(np.clip(more, _LEAST_PROBES, self._width)))

    def _cost(self, directions: float) -> float:
        return float(1 + self._per_direction * directions)

    def _afford(self, columns: float) -> None:
        if self._spent + columns > self._affordable:
            raise ValueError(
                f"tol would take about {columns:,.0f} more signals through a filter of degree "
                f"{self._filter.series.degree:,}, and many minutes; raise tol, or smooth the kernel"
            )

    def _outside(self, X: Array) -> Array:
        """Return ``P X``, and use up X."""
        if issparse(self._nulls):
            X -= self._nulls @ (self._nulls.T @ X)
        else:
            X = _without(self._nulls, X)
        return _without(self._directions, X)

    def _filtered(self, X: Array) -> Array:
        """Return ``P B P X``. B leaves the null space in itself, so that is taken out only once."""
        self._spent += X.shape[1] * self._cost(self._directions.shape[1])
        inside = _without(self._directions, X.copy()) if self._directions.size else X
        return self._outside(self._filter.apply(inside, stacked=False))

    def _start(self, width: int) -> None:
        self._afford(width)
        self._count, self._freedom, self._sum, self._squares = 0, 0, 0j, 0.0
        self._probe(width)

    def _probe(self, width: int) -> None:
        bits = np.unpackbits(self._rng.integers(256, size=self._n * width // 8 + 1, dtype=np.uint8))
        signs = np.subtract(1, 2 * bits[: self._n * width], dtype=float).reshape(-1, width)
        self._images = self._filtered(signs)
        self._gram = inner(self._images, self._images)
        diagonal = np.einsum("nw,nw->n", signs, self._images)  # `width` times an estimate of it
        # How a node's own estimates scatter shows the squares in its row, off the diagonal.
        self._squares += max(self._gram.trace().real - np.sum(abs(diagonal) ** 2) / width, 0)
        self._sum += diagonal.sum()
        self._count, self._freedom = self._count + width, self._freedom + width - 1
        self.total = complex(self._known + self._sum / self._count)
        deviation = sqrt(2 * self._squares / self._freedom / self._count)
        # The deviation is known the better, the more eigenvalues share in it.
        freedom = self._freedom * max(self._effective_rank() / _RANK_DOUBT, 1)
        self.error = deviation * float(scipy.special.stdtrit(freedom, 1 - _RISK / 2))

    def _effective_rank(self) -> float:
        """Return ``tr(B^2)^2 / tr(B^4)``, about the number of eigenvalues that matter."""
        gram, width = abs(self._gram) / (self._gram.trace().real or 1), len(self._gram)
        return float((width - 1) / width / max(np.sum(np.triu(gram, 1) ** 2) * 2, 1 / self._n))

    def _take_directions(self) -> None:
        """Add the last probes' images to Q, as they lean towards the eigenvectors that matter."""
        Q = self._images
        for _ in range(2):
            to_unit, _, squares = orthonormalising(inner(Q, Q))
            Q = self._outside(product(Q, to_unit[:, squares > 1e-10 * squares[0]]))
        self._known += np.einsum("nk,nk", Q.conj(), self._filtered(Q))
        self._directions = np.hstack([self._directions, Q])
        self._start(self._width)

    def _take_all(self) -> None:
        """Probe with each node in turn, which leaves no error."""
        self.total, self.error, self._directions = self._at_zero + 0j, 0, self._directions[:, :0]
        for first in range(0, self._n, self._width):
            units = np.eye(self._n, min(self._width, self._n - first), -first)
            self.total += complex(self._filtered(units).trace(-first))


def _without(Q: Array, X: Array) -> Array:
    """Return X less its part along some orthonormal columns, in its own place if it fits there."""
    if not Q.shape[1]:
        return X
    Q, X = (array.astype(np.result_type(Q, X), copy=False) for array in (Q, X))
    X -= product(Q, inner(Q, X))
    return X
