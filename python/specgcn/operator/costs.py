"""What each way to solve is expected to take, in nanoseconds on a modest machine.

Only the ratios matter. They are fixed here and never timed, so a call always takes the same way
and gives the same bits.
"""

from typing import NamedTuple

from .. import _core

#: Of an exact factor: the entries read to find its order, its own entries, and its multiplications.
type Effort = tuple[float, float, float]

# An exact factor may have this many entries for each of the graph's, or this many in all.
_MOST_FILL, _FEW_ENTRIES = 30, 1e7
# For each entry searched, each multiplication, each entry stored, and each that a solve sweeps.
_SEARCHED, _MULTIPLIED, _STORED, _SWEPT = 4, 0.09, 8, 2
# The steps that a solve takes beyond a multiple of its probe's.
_EXTRA_STEPS = 20
# An iteration slows once it touches this many bytes, until it takes so many times as long.
_CACHED_BYTES, _BEYOND_THE_CACHE = 16e6, 3


class Costs(NamedTuple):
    """For `repeats` solves in turn, each of `width` real columns."""

    nodes: int
    entries: int
    is_even: bool  # It has no hubs, as a mesh or a point cloud has none.
    width: int
    repeats: int

    @classmethod
    def of(cls, matrix: _core.Matrix, width: int, repeats: int = 1) -> Costs:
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
    def _slowness(self) -> float:
        touched = 40 * self.nodes * min(self.width, 8) + 4 * self.entries
        return min(max(touched / _CACHED_BYTES, 1), _BEYOND_THE_CACHE)

    @property
    def _step(self) -> float:
        """One step of the plain iteration on one column. Around hubs, its gathers scatter."""
        each_node = 0.8 if self.is_even else 2
        return (0.2 * self.entries + each_node * self.nodes + 1500) * self._slowness

    def plain(self, steps: float) -> float:
        """So many steps of the plain iteration in each solve."""
        return self._step * steps * self._passes(0.5)

    def steps(self, budget: float) -> int:
        """The steps in each solve that take up `budget`."""
        return int(budget / self.plain(1))

    def probe_steps(self, budget: float, ratio: float) -> int:
        """The most steps of a probe, if solves of `ratio` times as many must keep `budget`.

        Only half of the probe counts, since what has been spent on it is lost either way.
        """
        left = budget - self.plain(_EXTRA_STEPS)
        return int(left / (self._step / 2 + self.plain(ratio)))

    @property
    def sampled(self) -> float:
        """Sampled elimination. It takes more steps without hubs, and slows beyond the cache."""
        set_up = 42 * self.entries * (1 + min(self.entries / 500_000, 1))
        set_up *= 1 + min(self.entries / max(self.nodes, 1) / 150, 1)  # It sorts each row.
        solve = 25.0 * self.entries + (350 if self.is_even else 150) * self.nodes
        solve *= (1 + 0.7 * min(self.nodes / 40_000, 1)) * self._slowness
        return set_up + solve * self._passes(0.1)

    @property
    def ordering(self) -> float:
        """The least that the search for an exact factor's order takes."""
        return 65 * self.entries + 60 * self.nodes

    def exact(self, effort: Effort) -> float:
        """Exact elimination, once its order is known."""
        _, entries, operations = effort
        set_up = _MULTIPLIED * operations + _STORED * entries + 40 * self.nodes
        return set_up + (_SWEPT * entries + 15 * self.nodes) * self._passes(0.12)

    def exact_on_a_surface(self, width: int) -> float:
        """Exact elimination with its search, if a breadth-first search is this wide on a mesh."""
        return self.ordering + self.exact((0, 5.0 * self.entries, float(width) ** 3))

    @property
    def least_exact(self) -> float:
        """The same on a graph that is nearly a tree."""
        return self.ordering + self.exact((0, self.entries, 0))

    def effort_within(self, budget: float) -> Effort:
        """The most that an exact factor could take of each, within `budget` and linear memory."""
        entries = budget / (_STORED + _SWEPT * self._passes(0.12))
        most_entries = max(_MOST_FILL * (self.entries + self.nodes), _FEW_ENTRIES)
        return budget / _SEARCHED, min(entries, most_entries), budget / _MULTIPLIED
