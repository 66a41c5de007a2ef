"""Attributes that are worked out on first use."""

from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

_Value = TypeVar("_Value")


class lazy(cached_property[_Value]):
    """A `cached_property` without Python 3.11's lock, which a forked child could inherit held."""

    if not TYPE_CHECKING:

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
