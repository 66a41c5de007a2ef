"""What each way to solve is expected to take, in nanoseconds on a modest machine.

Only the ratios matter. They are fixed here and never timed, so a call always takes the same way
and gives the same bits.
"""

from typing import NamedTuple, TypeAlias

from .. import _core

#: Of an exact factor: the entries read to find its order, its own entries, and its multiplications.
Effort: TypeAlias = tuple[float, float, float]

# An exact factor may have this many entries for each of the graph's, or this many in all.
_MOST_FILL, _FEW_ENTRIES = 30, 1e7
# For each entry searched, each multiplication, each entry stored, and each that a solve sweeps.
_SEARCHED, _MULTIPLIED, _STORED, _SWEPT = 4, 0.09, 12, 3
# A solve takes about this many times the steps of its probe, and so many more.
_STEPS_PER_PROBE_STEP, _EXTRA_STEPS = 2.2, 12
# The steps on one column that repay renumbering the graph.
_STEPS_TO_PLAN = 70


class Costs(NamedTuple):
    """For `repeats` solves in turn, each of `width` real columns."""

    nodes: int
    entries: int
    is_even: bool  # It has no hubs, as a mesh or a point cloud has none.
    width: int
    repeats: int

    @classmethod
    def of(cls, matrix: _core.Matrix, width: int, repeats: int = 1) -> "Costs":
        nodes, entries = matrix.shape[0], matrix.entries
        return cls(nodes, entries, matrix.longest_row * nodes <= 4 * entries, width, repeats)

    def _passes(self, each_further_column: float) -> float:
        """Columns share the pass over a matrix, so each further one costs only part of one."""
        return self.repeats * (1 + each_further_column * (self.width - 1))

    @property
    def product(self) -> float:
        """One step of a polynomial filter."""
        return (0.3 * self.entries + self.nodes + 1000) * self._passes(0.3) / self.repeats

    @property
    def _step(self) -> float:
        """One step of the plain iteration on one column. A small graph has a single thread."""
        work = 0.6 * self.entries + 3 * self.nodes
        return work + min(work / 2, 50_000) + 1000

    def plain(self, steps: float) -> float:
        """So many steps of the plain iteration in each solve."""
        return self._step * steps * self._passes(0.4)

    def steps(self, budget: float) -> int:
        """The steps in each solve that take up `budget`."""
        return int(budget / self.plain(1))

    def probe_steps(self, budget: float) -> int:
        """The most steps of a probe after which the plain iteration is within `budget`."""
        left = budget - self.plain(_EXTRA_STEPS)
        return int(left / (self._step + self.plain(_STEPS_PER_PROBE_STEP)))

    def repays_plan(self, steps: float) -> bool:
        """Whether so many steps in each solve are worth renumbering the graph for."""
        return steps * self._passes(0.1) >= _STEPS_TO_PLAN

    @property
    def sampled(self) -> float:
        """Sampled elimination. It takes more steps on a sparse graph, and all is slower on a large
        even one, which has few nodes that are cheap to eliminate."""
        steps = 8 + (100 if self.is_even else 50) * self.nodes / max(self.entries, self.nodes, 1)
        set_up, step = 70 * self.entries + 50 * self.nodes, 3.5 * self.entries + 10 * self.nodes
        slowness = 1 + min(self.nodes / 50_000, 1) * self.is_even
        return slowness * (set_up + steps * step * self._passes(0.15))

    @property
    def ordering(self) -> float:
        """The least that the search for an exact factor's order takes."""
        return 45 * self.entries + 60 * self.nodes

    def exact(self, effort: Effort) -> float:
        """Exact elimination, once its order is known."""
        _, entries, operations = effort
        set_up = _MULTIPLIED * operations + _STORED * entries + 40 * self.nodes
        return set_up + (_SWEPT * entries + 15 * self.nodes) * self._passes(0.12)

    def exact_on_a_surface(self, width: int) -> float:
        """Exact elimination with its search, if a breadth-first search is this wide on a mesh."""
        return self.ordering + self.exact((0, 4.0 * self.entries, 4.0 * width**3))

    @property
    def least_exact(self) -> float:
        """The same on a graph that is nearly a tree."""
        return self.ordering + self.exact((0, self.entries, 0))

    def effort_within(self, budget: float) -> Effort:
        """The most that an exact factor could take of each, within `budget` and linear memory."""
        entries = budget / (_STORED + _SWEPT * self._passes(0.12))
        most_entries = max(_MOST_FILL * (self.entries + self.nodes), _FEW_ENTRIES)
        return budget / _SEARCHED, min(entries, most_entries), budget / _MULTIPLIED


def steps_after(probe_steps: float) -> float:
    """Return about how many steps a solve takes, given those of its probe."""
    return _STEPS_PER_PROBE_STEP * probe_steps + _EXTRA_STEPS
