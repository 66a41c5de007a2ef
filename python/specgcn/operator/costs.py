"""What each way to solve is expected to take, in nanoseconds on a modest machine.

Only the ratios matter. They are fixed here and never timed, so a call always takes the same way
and gives the same bits.
"""

from typing import NamedTuple, TypeAlias

#: Of an exact factor: the entries read to find its order, its own entries, and its multiplications.
Effort: TypeAlias = tuple[float, float, float]

# An exact factor may have this many entries for each of the graph's, or this many in all.
_MOST_FILL, _FEW_ENTRIES = 30, 1e7
_SEARCHED, _MULTIPLIED, _STORED, _SWEPT = 4, 0.09, 12, 3


class Costs(NamedTuple):
    """For `repeats` solves in turn, each of `width` real columns."""

    nodes: int
    entries: int
    width: int
    repeats: int = 1

    def _passes(self, each_further_column: float) -> float:
        """Columns share the pass over a matrix, so each further one costs only part of one."""
        return self.repeats * (1 + each_further_column * (self.width - 1))

    @property
    def product(self) -> float:
        """One step of a polynomial filter."""
        return (0.3 * self.entries + self.nodes + 1000) * self._passes(0.3) / self.repeats

    @property
    def _step(self) -> float:
        return 0.5 * self.entries + 3 * self.nodes + 3000

    def plain(self, probe_steps: float) -> float:
        """The plain iteration, which takes a few times the steps of its probe."""
        return self._step * (probe_steps + (2.5 * probe_steps + 15) * self._passes(0.4))

    def probe_steps(self, budget: float) -> int:
        """The most steps of a probe after which the plain iteration is within `budget`."""
        return int((budget - self.plain(0)) / (self.plain(1) - self.plain(0)))

    def steps(self, budget: float) -> int:
        """The steps of each solve by the plain iteration that take up `budget`."""
        return int(budget / self._step / self._passes(0.4))

    @property
    def sampled(self) -> float:
        """Sampled elimination. The sparser the graph, the more steps it takes."""
        steps = 10 + 100 * self.nodes / max(self.entries, self.nodes, 1)
        step = 6 * self.entries + 20 * self.nodes
        return 120 * self.entries + 100 * self.nodes + steps * step * self._passes(0.15)

    @property
    def ordering(self) -> float:
        """The least that the search for an exact factor's order takes."""
        return 60 * self.entries + 200 * self.nodes

    def exact(self, effort: Effort) -> float:
        """Exact elimination, once its order is known."""
        _, entries, operations = effort
        set_up = _MULTIPLIED * operations + _STORED * entries + 100 * self.nodes
        return set_up + (_SWEPT * entries + 30 * self.nodes) * self._passes(0.12)

    def effort_within(self, budget: float) -> Effort:
        """The most that an exact factor could take of each, within `budget` and linear memory."""
        entries = budget / (_STORED + _SWEPT * self._passes(0.12))
        most_entries = max(_MOST_FILL * (self.entries + self.nodes), _FEW_ENTRIES)
        return budget / _SEARCHED, min(entries, most_entries), budget / _MULTIPLIED
