"""What a layer keeps between calls, checked against the content that it was made from."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, cast
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._inputs import Array
from ._handles import weak_handle
from ._modes import to_numpy, unwrapped

# Up to this size, copying a tensor's bytes takes less time than a call of the core.
_FEW_BYTES = 2**16

type _Content = bytes | Array | Tensor


class _Entry:
    def __init__(self, key: Hashable, contents: list[_Content], value: Any) -> None:
        self.key, self.value, self.copies = key, value, list(map(_copy, contents))

    def fits(self, key: Hashable, contents: list[_Content]) -> bool:
        # A tensor's version would not do: edits through NumPy or .data leave it as it was.
        return key == self.key and all(map(_same, self.copies, contents, strict=True))


def _bytes(tensor: Tensor) -> _Content:
    """Return the content as bytes: outside torch, whose calls are heavier, if it is on the CPU."""
    if tensor.is_cpu and tensor.dtype != torch.bfloat16:
        array = to_numpy(tensor)
        return array.tobytes() if array.nbytes <= _FEW_BYTES else array.ravel().view(np.uint8)
    flat = tensor.detach().contiguous().view(-1)
    # With under two elements any stride counts as contiguous, but a view as bytes needs 1.
    return flat.as_strided(flat.shape, (1,)).view(torch.uint8)


def _copy(content: _Content) -> _Content:
    if isinstance(content, bytes):
        return content
    return unwrapped(content.clone()) if isinstance(content, Tensor) else content.copy()


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, bytes):
        return bool(first == second)
    if isinstance(first, Tensor):
        return torch.equal(first, second)
    return _core.same_bytes(first, second, torch.get_num_threads())


# The entries that any layer holds, so that the layers of one model prepare a graph once.
_shared: WeakValueDictionary[Hashable, _Entry] = WeakValueDictionary()


class Memory:
    """The last value made under each name. A copy or a pickle of it is empty."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self.handle = weak_handle(self)

    def __reduce__(self) -> tuple[object, ...]:
        return Memory, ()

    def recall[Kept](
        self, name: str, settings: Hashable, tensors: Sequence[Tensor], make: Callable[[], Kept]
    ) -> Kept:
        """Return ``make()``, or an earlier result for equal `settings` and equal `tensors`."""
        key = name, settings, *[(tensor.shape, tensor.dtype, tensor.device) for tensor in tensors]
        contents, own = [_bytes(tensor) for tensor in tensors], self._entries.get(name)
        if own is not None and own.fits(key, contents):
            return cast(Kept, own.value)
        entry = _shared.get(key)
        if entry is None or entry is own or not entry.fits(key, contents):
            entry = _shared[key] = _Entry(key, contents, make())
        self._entries[name] = entry
        return cast(Kept, entry.value)

    def part(self, name: str) -> Memory:
        """Return the memory for another graph of the same layer."""
        entry = self._entries.get(name) or self._entries.setdefault(
            name, _Entry(name, [], Memory())
        )
        return cast(Memory, entry.value)
