"""Solves ``(M + diag(ties)) x = b``, or ``= ties y``, within a tolerance at every node."""

from collections.abc import Callable
from math import inf, prod

import numpy as np

from .. import _core
from .._inputs import Array, as_columns
from .costs import Costs
from .methods import WEAKLY_TIED, Attempt, Methods, Ordering, Probed
from .network import Network

#: From a signal, a tolerance and whether the signal is data, to the answer.
type Solve = Callable[[Array, float, bool], Array]

# If the ties bound the amplification by this, a probe would cost more steps than it saves.
_WELL_TIED = 400
# A spread below this share of the data is lost in their rounding.
_LEAST_SPREAD = 1e-6


class Solver:
    """Solves one system. A node with an infinite tie is fixed.

    `unfixed` is the elimination order that all systems without a fixed node share. A component with
    no tie and no leak gets the pseudo-inverse's answer.
    """

    @np.errstate(under="ignore", over="ignore")
    def __init__(self, network: Network, ties: Array, unfixed: Ordering, *, is_held: bool) -> None:
        self.ties, self._network, backend = ties, network, network.backend
        held = network.at_nodes(ties) * network.mass
        floating = None if is_held else self._pin(held)
        system = _core.System(
            network.weights,
            backend.extended(held),
            network.leaks,
            network.left,
            network.right,
            network.is_dominant,
            backend.threads,
        )
        if floating is not None or backend.any_process(system.mean_walk > WEAKLY_TIED):
            system.set_components(*network.components[:3], floating, self._drift(floating))
        probed = None
        if network.is_dominant and not backend.any_process(system.longest_walk > _WELL_TIED):
            scale = 1 if network.right is None else network.right.max(initial=0)
            walk, scale = backend.from_all_processes([system.longest_walk, scale]).max(axis=0)
            probed = Probed(walk * scale, 0)
        ordering = unfixed if system.free_nodes == len(held) else Ordering()
        self.methods = Methods(network, system, ordering, probed)

    def _pin(self, held: Array) -> Array | None:
        """Fix the heaviest node of each component that has no leak, and return their masses."""
        network = self._network
        backend, components = network.backend, network.components
        if not backend.any_process(network.floating.any()):
            return None
        nodes = components.at_nodes(network.floating)
        held[nodes & components.leaders(network.weights.row_sums(), backend.first_row)] = inf
        return np.asarray(nodes * network.mass)

    def _drift(self, masses: Array | None) -> float:
        """Return the largest mass over its degree."""
        if masses is None:
            return 0
        degrees = abs(self._network.weights.row_sums())
        largest = np.divide(masses, degrees, out=np.zeros(len(masses)), where=degrees > 0)
        return min(self._network.backend.from_all_processes(largest.max(initial=0)).max(), 1e300)

    def solve(self, given: Array, tol: float, *, are_data: bool) -> Array:
        """Return x for the float64 or complex128 signal `given`, which is y if `are_data`, or b.

        `tol` is relative to the spread of each signal's data, or to its answer's largest value.
        """
        if are_data and self._network.doubling:
            tol *= _spread_over_size(given[self.ties > 0])
        return self.repeated(self.costs(given))(given, tol, are_data)

    def costs(self, signal: Array, repeats: int = 1) -> Costs:
        """Return the costs of so many solves, each for a signal like this one."""
        network = self._network
        parts = 2 if signal.dtype.kind == "c" and network.doubling != "parts" else 1
        width = parts * prod(signal.shape[1:])
        return Costs.of(network.weights, width, repeats)

    def repeated(self, costs: Costs, attempt: Attempt | None = None) -> Solve:
        """Return `solve` for several signals in turn, which keeps to one method until it fails."""
        network, backend = self._network, self._network.backend
        attempts = self.methods.in_turn(costs)

        def solve(given: Array, tol: float, are_data: bool) -> Array:
            nonlocal attempt
            columns = network.lifted(as_columns(given))
            backend.meet(f"{given.shape[1:]} {given.dtype.char} signals to solve within {tol}")
            columns = backend.extended(columns) if are_data else columns
            while attempt := attempt or next(attempts, None):
                found = _core.solve(*attempt, columns, are_data, tol, backend.threads, backend.halo)
                if found is not None:
                    return network.lowered(found, given.dtype).reshape(given.shape)
                attempt = None
            raise ValueError(
                "tol cannot be kept: the system is too near singular for float64, or its "
                "answer overflows; raise tol, or look for weights far below their neighbours'"
            )

        return solve


@np.errstate(all="ignore")
def _spread_over_size(data: Array) -> float:
    """Return the factor that tightens `tol` on a doubled network.

    That holds x beside -x, or the real part beside the imaginary, and so overestimates the spread.
    """
    if not data.size:
        return 1
    spreads = np.hypot(np.ptp(data.real, axis=0), np.ptp(data.imag, axis=0))
    shares = spreads / abs(data).max(axis=0) / 2
    return max(float(np.min(shares, initial=1, where=spreads > 0)) / 2, _LEAST_SPREAD)


class Solvers:
    """An operator's solvers. It keeps the last two, each of which may hold a factor."""

    def __init__(self, network: Network) -> None:
        self.network, self._unfixed, self._kept = network, Ordering(), list[Solver]()

    def tied(self, ties: Array | float) -> Solver:
        """Return the solver for ``M + diag(ties)``.

        An array must hold every component that has no leak, and must not change afterwards.
        """
        backend, kept = self.network.backend, self._kept
        is_held = isinstance(ties, np.ndarray) or ties > 0
        ties = ties if isinstance(ties, np.ndarray) else np.full(backend.shape[0], ties, float)
        for solver in kept:
            if not backend.any_process(not np.array_equal(solver.ties, ties)):
                break
        else:
            solver = Solver(self.network, ties, self._unfixed, is_held=is_held)
        self._kept = [solver, *(other for other in kept if other is not solver)][:2]
        return solver
