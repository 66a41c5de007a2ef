"""Check our result against each peer's, then time them in alternating turns.

A benchmark names the rows of the table that it feeds, and makes one call:

    HEAT = Row("Heat kernel", "SciPy's expm_multiply", ("scipy",), mean=5, worst=2)

    def test_heat(compare, case):
        compare(case, ours, {"scipy": theirs}, [HEAT])
"""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

from bench.cases import Case
from bench.machine import wait_for_idle_pools
from bench.worker import Held

# More turns spread a burst of noise over both sides; each costs a wait for the pools.
TURNS = 3
MOST_CALLS_PER_TURN = 300
# A call this long averages its own noise, and waking threads and refilling the cache are lost in
# it. On either side it is timed once, with the checked call as its warm-up.
SLOW_SECONDS = 0.5
# The largest difference from a peer, relative to its largest value.
TOLERANCES = {"float32": 1e-3, "float64": 1e-10}
# Results are compared in blocks of about this many values, which stay in cache.
CHECK_BLOCK = 1 << 16


class Row(NamedTuple):
    """A row of the table: our speed-up over the fastest of `peers`, with its targets.

    The name "mkl" also stands for its variants, such as "mkl/own".
    """

    work: str
    against: str
    peers: tuple[str, ...]
    mean: float | None = None
    worst: float | None = None


class Converted(NamedTuple):
    """A call whose result needs converting, outside the timing, before it can be compared."""

    call: Callable
    convert: Callable

    def __call__(self):
        return self.call()


class Measurement(NamedTuple):
    """One case of one row. `traffic` is the compulsory bytes of a case that leaves the cache."""

    row: Row
    case: Case
    ours: float
    theirs: float
    traffic: int | None = None

    @property
    def ratio(self):
        """How many times faster we are."""
        return self.theirs / self.ours


class Schedule(NamedTuple):
    """How one side is timed. The rule is the same for specgcn and for every peer."""

    turns: int
    warm_up: bool  # whether each turn opens with a call that is not timed
    calls: int  # timed, in each turn

    @classmethod
    def of(cls, seconds, budget):
        """For a call that took this long when it was checked."""
        slow = max(SLOW_SECONDS, budget)
        turns = int(np.clip(slow / (2 * seconds), 1, TURNS))
        calls = int(np.clip(budget / turns / seconds, 1, MOST_CALLS_PER_TURN))
        return cls(turns, seconds < slow, calls)


@dataclass
class Results:
    """All that a run has found: ratios, and free-form tables of rows by title."""

    measurements: list[Measurement] = field(default_factory=list)
    tables: dict[str, list[dict]] = field(default_factory=dict)

    def add_row(self, title, cells):
        """Add a row, given as {column: cell}, to the table with this title."""
        self.tables.setdefault(title, []).append(cells)


@dataclass
class Comparison:
    """The `compare` fixture. `budget` is the seconds of timed calls that each side gets."""

    benchmark: Callable
    results: Results
    budget: float

    def __call__(self, case, ours, peers, rows, *, traffic=None, check=None):
        """Check and time `ours` and each of `peers`; return the seconds per call, by name.

        `check(our_result, their_result)` replaces the comparison of dense arrays.
        """
        if not peers:
            pytest.skip("none of this work's peers is both chosen and able to run")
        first_calls = _check(ours, peers, check or assert_close)
        if self.benchmark.disabled:
            pytest.skip("checked, but timing is disabled")
        samples = self._alternate(ours, peers, first_calls)
        seconds = {name: typical(values) for name, values in samples.items()}
        found = []
        for row in rows:
            if names := [name for name in peers if {name, name.split("/")[0]} & set(row.peers)]:
                best = min(names, key=seconds.get)
                # A peer that was timed once had no bad calls to discard, so we discard none either.
                summary = typical if len(samples[best]) > 1 else statistics.median
                found.append(
                    Measurement(row, case, summary(samples["ours"]), seconds[best], traffic)
                )
        self.results.measurements += found
        self.benchmark.extra_info.update(seconds=seconds, measurements=found)
        return seconds

    def _alternate(self, ours, peers, first_calls):
        """pytest-benchmark times our calls, and its set-up hook gives the peers their turns."""
        schedules = {name: Schedule.of(first, self.budget) for name, first in first_calls.items()}
        own, samples = schedules["ours"], {name: [] for name in peers}
        rounds = itertools.count()

        def peers_take(turn):
            for name, call in peers.items():
                turns, warm_up, calls = schedules[name]
                if turn < turns:
                    samples[name] += _where_it_lives(_take_turn, call, warm_up, calls)

        def before_our_call():
            turn, position = divmod(next(rounds), own.calls)
            if not position:
                peers_take(turn)
                _take_turn(ours, own.warm_up, 0)

        self.benchmark.pedantic(ours, setup=before_our_call, rounds=own.turns * own.calls)
        for turn in range(own.turns, TURNS):
            peers_take(turn)
        return {"ours": self.benchmark.stats.stats.data, **samples}


def _where_it_lives(function, call, *arguments):
    """`function(call, *arguments)`, in the worker that holds the call if one does."""
    if isinstance(call, Held):
        return call.worker.ask(function, call, *arguments)
    return function(call, *arguments)


def _take_turn(call, warm_up, calls):
    wait_for_idle_pools()
    if warm_up:
        call()  # Wakes its threads and refills the cache.
    return [timed(call)[0] for _ in range(calls)]


def _first_call(call):
    wait_for_idle_pools()
    seconds, result = timed(call)
    if seconds < SLOW_SECONDS:  # A first call's set-up would leave it too few timed ones.
        seconds = timed(call)[0]
    return seconds, call.convert(result) if isinstance(call, Converted) else result


def _check(ours, peers, check):
    """Compare the results. The seconds that are returned only plan the timing, as they are cold."""
    first_calls = {}
    first_calls["ours"], our_result = _first_call(ours)
    for name, call in peers.items():
        first_calls[name], their_result = _where_it_lives(_first_call, call)
        try:
            check(our_result, their_result)
        except AssertionError as error:
            raise AssertionError(f"specgcn and {name} disagree: {error}") from None
    return first_calls


def timed(call):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def typical(seconds):
    """The lower quartile: other work on the machine only ever adds time."""
    return sorted(seconds)[len(seconds) // 4]


def assert_close(ours, theirs):
    """Require one shape, one precision, and values within its tolerance. NaN and all zeros fail."""
    assert ours.dtype == theirs.dtype, f"types {ours.dtype} and {theirs.dtype}"
    assert ours.shape == theirs.shape, f"shapes {ours.shape} and {theirs.shape}"
    error, scale = _largest_difference_and_value(ours, theirs)
    limit = TOLERANCES[ours.real.dtype.name] * scale
    assert error < limit, f"a difference of {error:.3g}, where {limit:.3g} is allowed"


def _largest_difference_and_value(ours, theirs):
    if ours.size <= CHECK_BLOCK:
        return np.abs(ours - theirs).max(), np.abs(theirs).max()
    step = CHECK_BLOCK * len(ours) // ours.size
    blocks = [slice(i, i + step) for i in range(0, len(ours), step)] if step else range(len(ours))
    return np.max([_largest_difference_and_value(ours[i], theirs[i]) for i in blocks], axis=0)
