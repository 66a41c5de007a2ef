"""Attributes that are worked out on first use."""

from functools import cached_property
from typing import TYPE_CHECKING


class lazy[Value](cached_property[Value]):
    """A `cached_property` that gives threads which race for it one and the same value."""

    if not TYPE_CHECKING:

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
