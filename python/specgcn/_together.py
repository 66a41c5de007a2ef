"""The hook by which a public call on a distributed operator fails on all ranks or on none."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

#: Set once a distributed graph exists. Until then no call needs to look for one.
in_use = False


def collective(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run `function` in step with the other ranks if one of its arguments is distributed."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if in_use:
            for argument in (*args, *kwargs.values()):
                if ranks := getattr(argument, "_ranks", None):
                    with ranks.together():
                        return function(*args, **kwargs)
        return function(*args, **kwargs)

    return call
