"""The three methods for one system, each set up when it is first wanted, and the choice among them.

The system is ``M + diag(ties)``. A tie holds a node to its data, and an infinite one fixes it.

* The plain iteration (conjugate gradients) needs no set-up, and wins on well-connected graphs and
  where ties are strong. A trial solve, the probe, shows how fast it converges. It also yields the
  amplification: the factor that turns a residual into a bound on the error.
* Exact elimination wins on roads and surfaces, and on many signals. Its order is searched for
  until the factor is seen to cost too much.
* Sampled elimination is near-linear on any dominant network.

What has been found is kept, but a choice never depends on what happens to be at hand.
"""

from collections.abc import Iterator
from math import inf, sqrt
from typing import NamedTuple

from .. import _core
from .._inputs import Array
from .._runtime import lazy
from .costs import Costs, Effort
from .network import Network

# Two estimates of the fewest steps that the plain iteration needs: so many for each level of a
# breadth-first search, and so many times the root of the steps of a random walk to a tie.
_STEPS_PER_LEVEL, _STEPS_PER_ROOT = 10, 8
# On a surface it takes this many times as many, unless every node has a tie that is met sooner.
_ON_A_SURFACE = 1.9
# The steps of a solve for each step of its probe: with a fixed node, with strong ties, and with
# weak ones. With weak ties a constant nearly solves the probe, which therefore ends early.
_IF_FIXED, _IF_STRONG, _IF_WEAK = 2.2, 3, 8
#: Ties are weak if the degrees outweigh them by this. A component's mean is then solved for first.
WEAKLY_TIED = 100
# Exact arithmetic needs at most one step a node. Rounding can cost several.
_STEPS_PER_NODE, _SPARE_STEPS = 20, 1000
# Past this many steps of a probe, even a large exact factor is the better hope.
_MOST_PROBE_STEPS = 20_000
# Below this mean degree a graph is nearly a tree, whose factor is small however wide it is.
_TREE_LIKE = 3.2
# On any other graph, the search for an order may waste this share of the time.
_SEARCH_SHARE = 0.1
# Without hubs, or above this mean degree, a breadth-first search overestimates the cost of an exact
# factor by at most so many times.
_HIGH_DEGREE, _MOST_OVERESTIMATE = 20, 4
# The share of neighbours with distant numbers, below which the numbering shows a graph to be local.
_MOST_FAR = 0.25
# How many times the cost of sampled elimination an exact one may have, and where there is no other.
_BESIDE_SAMPLING, _WITHOUT_SAMPLING = 1.25, 20
# The multiplications that the last resort may take: a minute or two.
_MOST_OPERATIONS = 1e12


class Probed(NamedTuple):
    """The plain iteration's amplification, and the steps that it took to prove it."""

    amplification: float
    steps: int


class Attempt(NamedTuple):
    """A method, and for the plain iteration its amplification and the steps that it may take."""

    method: _core.Method
    amplification: float = 0
    steps: int = 0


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


class Methods:
    """`probed` is what is known of the amplification without a probe, if anything is."""

    def __init__(
        self, network: Network, system: _core.System, ordering: Ordering, probed: Probed | None
    ) -> None:
        self._network, self._backend, self._system = network, network.backend, system
        self._ordering, self._probed, self._steps_refused = ordering, probed, 0
        self._factor: _core.Method | None = None
        self._has_fixed = system.free_nodes < network.weights.shape[0]
        self._steps_by_ties = _STEPS_PER_ROOT * sqrt(system.mean_walk)

    def in_turn(self, costs: Costs) -> Iterator[Attempt]:
        """Yield those worth trying. The plain iteration gives up once it falls behind the next."""
        if self._backend.processes:
            nodes = int(self._backend.from_all_processes(costs.nodes).sum())
            yield from self._patient(_STEPS_PER_NODE * nodes + _SPARE_STEPS)
            return
        if self._steps_by_ties < costs.steps(costs.least_exact) / 2:
            yield from self._plain_within(costs, costs.least_exact)
        if (expected := self._expected_exact(costs)) < self._rival(costs):
            yield from self._plain_within(costs, expected, _ON_A_SURFACE)
        else:
            yield from self._plain_within(costs, costs.sampled)
        if exact := self.exact_within(costs, inf):
            yield exact
            return
        if self._network.is_dominant:
            if expected < costs.sampled:
                yield from self._plain_within(costs, costs.sampled)
            yield Attempt(self._sampled)
        else:
            yield from self._patient(_MOST_PROBE_STEPS)
        limit = _MOST_OPERATIONS / 100, _core.available_memory() / 32, _MOST_OPERATIONS
        if analysis := self._analysis(limit):
            yield self._exact(analysis)

    def exact_within(self, costs: Costs, budget: float) -> Attempt | None:
        """Return exact elimination if it should cost less than `budget`, and than iterating."""
        budget = min(budget, self._rival(costs))
        if not self._is_worth_a_search(costs, budget):
            return None
        analysis = self._analysis(costs.effort_within(budget))
        return (
            self._exact(analysis) if analysis and costs.exact(analysis.effort) <= budget else None
        )

    def is_within(self, costs: Costs, budget: float) -> bool:
        """Whether an elimination, exact or sampled, should cost less than `budget`."""
        is_dominant = self._network.is_dominant
        return (is_dominant and costs.sampled <= budget) or bool(self.exact_within(costs, budget))

    def _is_worth_a_search(self, costs: Costs, budget: float) -> bool:
        overestimate = 1.0
        if costs.ordering <= _SEARCH_SHARE * budget:
            is_reliable = costs.is_even or costs.entries > _HIGH_DEGREE * costs.nodes
            overestimate = _MOST_OVERESTIMATE if is_reliable and self._network.is_dominant else inf
        return self._expected_exact(costs) <= overestimate * budget

    def _rival(self, costs: Costs) -> float:
        """Sampling does badly on a graph that is nearly a tree, since its order is fixed."""
        is_good = self._network.is_dominant and costs.entries >= _TREE_LIKE * costs.nodes
        return costs.sampled * (_BESIDE_SAMPLING if is_good else _WITHOUT_SAMPLING)

    def _expected_exact(self, costs: Costs) -> float:
        if costs.entries < _TREE_LIKE * costs.nodes:
            return costs.least_exact
        # Hubs make a search wide. If neighbours have close numbers all the same, as the pages of a
        # web site have, the graph falls apart around them.
        distance = costs.nodes // 64
        if not costs.is_even and _core.far_share(self._network.weights, distance) < _MOST_FAR:
            return 1.5 * costs.least_exact
        return costs.exact_on_a_surface(self._network.survey[1])

    def _analysis(self, limit: Effort) -> _core.Analysis | None:
        return self._ordering.within(limit, self._system, self._network.survey[0])

    def _exact(self, analysis: _core.Analysis) -> Attempt:
        self._factor = self._factor or _core.ExactElimination(self._system, analysis)
        return Attempt(self._factor)

    @lazy
    def _sampled(self) -> _core.Method:
        return _core.SampledElimination(self._system, self._network.survey[0])

    def _plain_within(self, costs: Costs, budget: float, slowness: float = 1) -> Iterator[Attempt]:
        least = self._steps_by_ties * (slowness if self._has_fixed else 1)
        most = costs.steps(budget)
        if least > most:
            least = slowness * _STEPS_PER_LEVEL * costs.nodes / max(self._network.survey[1], 1)
        is_weak = self._system.mean_walk > WEAKLY_TIED
        ratio = _IF_FIXED if self._has_fixed else _IF_WEAK if is_weak else _IF_STRONG
        if least <= most and (probed := self._probe(costs.probe_steps(budget, ratio))):
            # Convergence speeds up, so twice the steps are allowed where a fixed node makes the
            # probe reliable.
            yield Attempt(self._iteration, probed.amplification, most * (1 + self._has_fixed))

    def _patient(self, steps: int) -> Iterator[Attempt]:
        """Yield the plain iteration whatever it costs, if its probe ends within `steps`."""
        if probed := self._probe(steps):
            yield Attempt(self._iteration, probed.amplification, 10 * steps)

    def _probe(self, steps: int) -> Probed | None:
        """Return what a probe finds, if it takes at most `steps`."""
        backend = self._backend
        if not self._probed and steps > self._steps_refused:
            if found := self._iteration.probe(steps, backend.threads, backend.halo):
                self._probed = Probed(*found)
            else:
                self._steps_refused = steps
        probed = self._probed
        return probed if probed and probed.steps <= steps else None

    @lazy
    def _iteration(self) -> _core.PlainIteration:
        return _core.PlainIteration(self._system, self._backend.threads)
