"""Solves ``(M + diag(ties)) x = b``, or ``= ties y``, by the cheapest method that keeps `tol`.

* The plain iteration needs no set-up, and wins on well-knit graphs and where ties are strong. A
  probe shows how fast it converges, and yields the bound that turns a residual into an error.
* Exact elimination wins on roads and surfaces, and on many signals. Its order is searched for
  until the factor is seen to cost too much.
* Sampled elimination is near-linear on any dominant network.

What has been found is kept, and a choice never depends on what happens to be at hand.
"""

from collections.abc import Iterator
from math import inf, prod, sqrt

import numpy as np

from .. import _core
from .._inputs import Array
from .._runtime import lazy
from .costs import Costs, Effort
from .network import Network

# If the ties bound the amplification by this, a probe would cost more steps than it saves.
_WELL_TIED = 40
# The plain iteration is given up after this many times the steps that were expected at most.
_PATIENCE = 4
# Exact arithmetic needs at most one step a node. Rounding can cost several.
_STEPS_PER_NODE, _SPARE_STEPS = 20, 1000
# Probe steps times columns from which the plain iteration repays the plan.
_WORK_TO_PLAN = 40
# Below this mean degree a graph is nearly a tree, whose factor is small however wide it is.
_TREE_LIKE = 3.2
# The multiplications that the last resort may take: a minute or two.
_MOST_OPERATIONS = 1e12


class Ordering:
    """The search for an exact factor's order. Systems with the same fixed nodes can share it."""

    def __init__(self) -> None:
        self._found: _core.Analysis | None = None
        self._refused: Effort = (-1, -1, -1)

    def within(self, limit: Effort, system: _core.System, nearby: Array) -> _core.Analysis | None:
        if not self._found and not _is_within(limit, self._refused):
            if found := _core.analyse(system, nearby, limit):
                self._found = found
            else:
                self._refused = limit
        found = self._found
        return found if found and _is_within(found.effort, limit) else None


def _is_within(effort: Effort, limit: Effort) -> bool:
    return all(taken <= most for taken, most in zip(effort, limit, strict=True))


class Solver:
    """A node with an infinite tie is fixed. `unfixed` serves if none is.

    A component that nothing holds gets the pseudo-inverse's answer.
    """

    @np.errstate(under="ignore", over="ignore")
    def __init__(self, network: Network, ties: Array, unfixed: Ordering) -> None:
        self.ties, self._network, self._backend = ties, network, network.backend
        held = network.at_nodes(ties) * network.mass
        self._bound, floating, components = inf, None, (None, 0, 0)
        if network.is_dominant and not self._backend.any_process(held.min(initial=1) == 0):
            # As S 1 >= held, an error is at most max |r / held|.
            ratio = 1 + (network.weights.row_sums() / held).max(initial=0)
            self._bound = float(self._backend.from_all_processes(ratio).max())
        if self._bound > _WELL_TIED:
            components, floating = network.components[:3], self._pin(held)
        self._system = _core.System(
            network.weights,
            self._backend.extended(held),
            network.leaks,
            network.left,
            network.right,
            network.is_dominant,
            *components,
            floating,
            self._backend.threads,
        )
        self._ordering = unfixed if self._system.free_nodes == len(held) else Ordering()
        self._probed: tuple[float, float] | None = None
        self._steps_refused = 0
        self._plain: tuple[tuple[int, bool], _core.Method] | None = None
        self._chosen: tuple[Costs | None, _core.Method | None] = None, None
        self._factor: _core.Method | None = None
        if self._bound <= _WELL_TIED:
            scale = 1 if network.right is None else network.right.max(initial=0)
            scale = self._backend.from_all_processes(scale).max()
            self._probed = self._bound * scale, 3 * sqrt(self._bound)

    def _pin(self, held: Array) -> Array | None:
        """Fix the heaviest node of each component that nothing holds, and return their masses."""
        network, components = self._network, self._network.components
        loose = network.floating & (components.largest(held) == 0)
        if not self._backend.any_process(loose.any()):
            return None
        nodes = loose[components.labels]
        held[nodes & components.leaders(network.weights.row_sums(), self._backend.first_row)] = inf
        return np.asarray(nodes * network.mass)

    def solve(self, given: Array, tol: float, *, are_data: bool, repeats: int = 1) -> Array:
        """Return x for the float64 or complex128 signal `given`, which is y if `are_data`, or b.

        `tol` is relative to the spread of each signal's data, or to its answer's largest value.
        The caller expects to make `repeats` such calls.
        """
        network, backend = self._network, self._backend
        columns = network.lifted(given.reshape(len(given), prod(given.shape[1:])))
        backend.meet(f"{given.dtype} rows of shape {given.shape[1:]} to solve within {tol}")
        columns = backend.extended(columns) if are_data else columns
        for method in self._methods(self.costs(columns.shape[1], repeats)):
            found = method.solve(columns, are_data, tol, backend.threads, backend.halo)
            if found is not None:
                return network.lowered(found, given.dtype).reshape(given.shape)
        raise ValueError(
            f"tol={tol:g} cannot be kept: the system is too near singular for float64, or its "
            "answer overflows; raise tol, or look for weights that are tiny beside their neighbours"
        )

    def costs(self, width: int, repeats: int = 1) -> Costs:
        weights = self._network.weights
        return Costs(weights.shape[0], weights.entries, width, repeats)

    def _methods(self, costs: Costs) -> Iterator[_core.Method]:
        """Yield the cheapest method, and then those that may keep `tol` where it could not."""
        if (chosen := self._chosen)[0] != costs:
            chosen = self._chosen = costs, self.cheapest(costs)
        if tried := chosen[1]:
            yield tried
        if self._backend.processes or not self._network.is_dominant:
            nodes = self._backend.from_all_processes(costs.nodes).sum()
            steps = int(_STEPS_PER_NODE * nodes + _SPARE_STEPS)
            if not isinstance(tried, _core.ExactElimination) and self._probe(steps):
                yield self._iteration(steps, planned=True)
        elif isinstance(tried, _core.PlainIteration):
            yield self._sampled
        if not self._backend.processes and not isinstance(tried, _core.ExactElimination):
            limit = _MOST_OPERATIONS / 100, _core.available_memory() / 32, _MOST_OPERATIONS
            if analysis := self._ordering.within(limit, self._system, self._network.survey[0]):
                yield self._exact(analysis)

    def cheapest(self, costs: Costs, budget: float = inf) -> _core.Method | None:
        """Return the method that is expected to cost least, if one is within `budget`."""
        if self._backend.processes:
            return None
        least_exact = costs.ordering + costs.exact((0, costs.entries / 2, 0))
        if plain := self._plain_within(costs, min(budget, least_exact)):
            return plain
        # Without sampled elimination, the rival is a plain iteration that takes long.
        rival = costs.sampled * (1 if self._network.is_dominant else 10)
        limit = min(
            budget, rival, costs.plain(self._probed[1]) if self._bound <= _WELL_TIED else inf
        )
        if limit > least_exact and self._may_be_sparse(costs, limit):
            analysis = self._ordering.within(
                costs.effort_within(limit), self._system, self._network.survey[0]
            )
            if analysis and costs.exact(analysis.effort) <= limit:
                return self._exact(analysis)
        if plain := self._plain_within(costs, min(budget, rival)):
            return plain
        return self._sampled if self._network.is_dominant and rival <= budget else None

    def _may_be_sparse(self, costs: Costs, budget: float) -> bool:
        """Whether to search for an order: it costs little, or the graph looks like a surface."""
        if costs.entries < _TREE_LIKE * costs.nodes or 8 * costs.ordering < budget:
            return True
        return costs.ordering + costs.exact((0, 0, 4.0 * self._network.survey[1] ** 3)) < budget

    def _plain_within(self, costs: Costs, budget: float) -> _core.Method | None:
        if not (probed := self._probe(costs.probe_steps(budget))):
            return None
        planned = probed[1] * (costs.width * costs.repeats) ** 0.5 >= _WORK_TO_PLAN
        return self._iteration(_PATIENCE * costs.steps(costs.plain(probed[1])), planned)

    def _probe(self, steps: int) -> tuple[float, float] | None:
        """Return the amplification and the steps that found it, if there were at most `steps`."""
        backend = self._backend
        if not self._probed and steps > self._steps_refused:
            probe = _core.PlainIteration(
                self._system, 0, steps, bool(backend.halo), backend.threads
            )
            if found := probe.probe(backend.threads, backend.halo):
                self._probed = found
            else:
                self._steps_refused = steps
        probed = self._probed
        return probed if probed and probed[1] <= steps else None

    def _iteration(self, steps: int, planned: bool) -> _core.Method:
        assert self._probed
        if not (kept := self._plain) or kept[0] != (steps, planned):
            settings = self._probed[0], steps, planned, self._backend.threads
            kept = self._plain = (steps, planned), _core.PlainIteration(self._system, *settings)
        return kept[1]

    def _exact(self, analysis: _core.Analysis) -> _core.Method:
        self._factor = self._factor or _core.ExactElimination(self._system, analysis)
        return self._factor

    @lazy
    def _sampled(self) -> _core.Method:
        return _core.SampledElimination(self._system, self._network.survey[0])


class Solvers:
    """An operator's solvers. It keeps the last two, each of which may hold a factor."""

    def __init__(self, network: Network) -> None:
        self.network, self._unfixed, self._kept = network, Ordering(), list[Solver]()

    def tied(self, ties: Array | float) -> Solver:
        """Return the solver for ``M + diag(ties)``. An array must not change afterwards."""
        backend, kept = self.network.backend, self._kept
        ties = ties if isinstance(ties, np.ndarray) else np.full(backend.shape[0], ties, float)
        for solver in kept:
            if not backend.any_process(not np.array_equal(solver.ties, ties)):
                break
        else:
            solver = Solver(self.network, ties, self._unfixed)
        self._kept = [solver, *(other for other in kept if other is not solver)][:2]
        return solver
