"""Numbers that stand for live objects, where only numbers can go, as in compiled code."""

from itertools import count
from typing import Any
from weakref import WeakValueDictionary

by_token: WeakValueDictionary[int, Any] = WeakValueDictionary()
_tokens = count()


def register(thing: object) -> int:
    """Return a number that no other object has had, and that `by_token` knows while it lives."""
    by_token[token := next(_tokens)] = thing
    return token
