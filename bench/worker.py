"""A second Python process that holds a peer and times it there, so no message is in a timing.

Only one process works at a time: the other is blocked on the pipe between them.
"""

import atexit
import itertools
import operator
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

from bench.machine import wait_for_idle_pools

ROOT = Path(__file__).parent.parent
# Signals and results go through the pipe, and Linux allows no larger one by default.
PIPE_BYTES = 1 << 20

_held = {}
"""In a worker, the objects that its parent has a `Held` for."""


def output_of(module, *arguments):
    """What `python -m module arguments` prints, for a figure that needs a process to itself."""
    return subprocess.check_output([sys.executable, "-m", module, *map(str, arguments)], cwd=ROOT)


class Worker:
    """Runs picklable functions in a process whose environment also has `variables`."""

    def __init__(self, **variables):
        self._process = subprocess.Popen(
            [sys.executable, "-c", "from bench.worker import serve; serve()"],
            cwd=ROOT,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=PIPE_BYTES,
        )
        self._keys, self.released = itertools.count(), []
        atexit.register(self.close)

    def ask(self, function, *arguments):
        """`function(*arguments)`. The worker's threads are idle by the time that it returns."""
        wait_for_idle_pools()
        released, self.released = self.released, []
        try:
            _send(self._process.stdin, (released, function, arguments))
            error, result = pickle.load(self._process.stdout)
        except EOFError, BrokenPipeError:
            raise RuntimeError(f"a worker ended with code {self._process.wait()}") from None
        if error:
            raise error
        return result

    def hold(self, function, *arguments):
        """Like `ask`, but the result stays in the worker."""
        held = Held(self, next(self._keys))
        self.ask(_keep, held.key, function, *arguments)
        return held

    def calls(self, function, *arguments):
        """For a function that returns {name: call}, each of those calls, held."""
        calls = self.hold(function, *arguments)
        return {name: self.hold(operator.getitem, calls, name) for name in self.ask(list, calls)}

    def close(self):
        """End the process."""
        self._process.kill()
        self._process.communicate()
        atexit.unregister(self.close)


class Held:
    """An object in a worker. As an argument of that worker's functions, it is the object itself."""

    def __init__(self, worker, key):
        self.worker, self.key = worker, key

    def __reduce__(self):
        return _fetch, (self.key,)

    def __del__(self):
        self.worker.released.append(self.key)


def _keep(key, function, *arguments):
    _held[key] = function(*arguments)


def _fetch(key):
    return _held[key]


def _send(pipe, message):
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve():
    """Answer the parent until it goes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the replies.
    while sys.stdin.buffer.peek(1):
        _send(replies, _answer(*pickle.load(sys.stdin.buffer)))


def _answer(released, function, arguments):
    for key in released:
        _held.pop(key, None)
    try:
        return None, function(*arguments)
    except Exception as error:
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
        return error, None
    finally:
        wait_for_idle_pools()
