"""Times specgcn against the fastest of several peers, some of which could run for hours.

A peer is stopped once it is clearly behind another, or has taken `MOST_RATIO` times as long as
specgcn. A case in which all are stopped counts as that ratio, so a mean errs against specgcn.
"""

import contextlib
import multiprocessing
import signal

from bench.harness import Measurement, timed
from bench.machine import wait_for_idle_pools

MOST_RATIO = 10
# A cold call is stopped only this far behind the best, and never within so many seconds.
MARGIN, GRACE = 1.5, 0.1
# Each side is timed again until it has had this many seconds or calls, and keeps its best.
SECONDS, CALLS = 0.4, 7


class Stopped(BaseException):
    """A peer's time is up."""


@contextlib.contextmanager
def at_most(seconds):
    """Leave the block after so long, as soon as Python has control."""

    def stop(*_):
        raise Stopped

    before = signal.signal(signal.SIGALRM, stop)
    try:
        with contextlib.suppress(Stopped):
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def seconds_in_a_child(call, limit):
    """How long a call takes that cannot be interrupted, or infinity if it is more than `limit`."""
    child = multiprocessing.get_context("fork").Process(target=call)
    seconds = timed(lambda: (child.start(), child.join(limit)))[0]
    finished = child.exitcode == 0
    child.kill()
    child.join()
    return seconds if finished else float("inf")


def settled(call):
    """The seconds and the result of a call, once no other library's threads are spinning."""
    wait_for_idle_pools()
    return timed(call)


def race(benchmark, results, row, case, ours, peers, check):
    """Record the ratio to the fastest peer. `check(result)` must pass for every side.

    `peers(limit)` yields each peer's name and call, the most promising first. `limit()` gives the
    seconds past which a peer cannot change the ratio.
    """
    own, result = settled(ours)
    check(result)
    finished = {}

    def limit():
        return max(min([MOST_RATIO * own, *(MARGIN * s for s, _ in finished.values())]), GRACE)

    for name, call in peers(limit):
        wait_for_idle_pools()
        with at_most(limit()):
            seconds, result = timed(call)
            finished[name] = seconds, call
        if name in finished:
            check(result)
    del result
    least = min((seconds for seconds, _ in finished.values()), default=0)
    close = {name: found for name, found in finished.items() if found[0] <= 2 * least}
    best = {name: _best(call, seconds) for name, (seconds, call) in close.items()}
    benchmark.pedantic(lambda: best.update(ours=_best(ours, own)))
    own = best.pop("ours")
    theirs = min([*best.values(), MOST_RATIO * own])
    if not best:
        theirs = min(theirs, limit())
    results.measurements.append(Measurement(row, case, own, theirs))
    benchmark.extra_info.update(seconds={"ours": own, **best})


def _best(call, first):
    """The least of a call's times. One of seconds is not repeated, as warming up is lost in it."""
    wait_for_idle_pools()
    calls = 0 if first > 5 * SECONDS else min(max(int(SECONDS / first), 1), CALLS)
    return min([first, *(timed(call)[0] for _ in range(calls))])
