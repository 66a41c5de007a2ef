"""Types for a model's fields, each with the check that `Model` puts such a field through."""

from collections.abc import Callable, Iterable
from functools import partial
from inspect import get_annotations
from typing import Annotated, NamedTuple, get_args

import numpy as np

from .._inputs import as_count, as_real, check_choice


class Check(NamedTuple):
    #: Takes a value and the field's name. Returns the value in a plain type, or raises.
    convert: Callable[[object, str], object]


def check_fields(model: object) -> None:
    """Check each field that the model's class, or one of its bases, has given such a type."""
    for owner in type(model).__mro__:
        is_ours = owner.__module__.startswith("specgcn.")  # A user's may not evaluate.
        for name, kind in get_annotations(owner, eval_str=is_ours).items():
            is_optional = type(None) in get_args(kind)
            for check in get_args(get_args(kind)[0] if is_optional else kind):
                if type(check) is Check and not (is_optional and getattr(model, name) is None):
                    object.__setattr__(model, name, check.convert(getattr(model, name), name))


def counts(least: int, most: int | None = None) -> Check:
    return Check(partial(as_count, least=least, most=most))


def one_of(*choices: str) -> Check:
    return Check(partial(check_choice, choices=choices))


def _as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _as_share(value: object, name: str) -> float:
    if (share := as_real(value, name, least=0)) >= 1:
        raise ValueError(f"{name} must be below 1, not {share}")
    return share


def _as_widths(value: object, name: str) -> tuple[int, ...]:
    return tuple(as_count(n, name, 1) for n in (value if isinstance(value, Iterable) else [value]))


Count = Annotated[int, counts(1)]
# Sizes past these limits are mistakes, and would take hours to fail otherwise.
Layers = Annotated[int, counts(1, 10_000)]
Degree = Annotated[int, counts(0, 1_000)]
Steps = Annotated[int, counts(1, 1_000)]
Widths = Annotated[tuple[int, ...], Check(_as_widths)]  # One number means one layer.
Share = Annotated[float, Check(_as_share)]  # in [0, 1)
Factor = Annotated[float, Check(partial(as_real, least=0))]
Flag = Annotated[bool, Check(_as_flag)]
