"""How a call on something that several processes share fails on all of them or on none."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Protocol


class Processes(Protocol):
    def together(self) -> AbstractContextManager[None]:
        """Within this, an error in one process is raised in all."""


class Shareable:
    """A graph, or anything made of one, whose rows may be spread over `processes`."""

    processes: Processes | None = None


def collective[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Run `function` together with the other processes, if they share one of its arguments."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for argument in (*args, *kwargs.values()) if kwargs else args:
            if isinstance(argument, Shareable) and argument.processes:
                with argument.processes.together():
                    return function(*args, **kwargs)
        return function(*args, **kwargs)

    return call
