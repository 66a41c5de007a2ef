"""Tensors that stand for our objects, since a custom op takes only tensors and numbers."""

from collections.abc import Callable
from secrets import randbits
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from .._runtime.tokens import by_token, register
from ._modes import refuse_export

# A handle holds a token plus this, so that in another process it stands for nothing. Compiled code
# holds the bare token, which its guards check, so that its cache still serves the next process.
_PROCESS = randbits(62)
# Autograd may call a hook from within a compiled call, where torch would try to compile it too.
_never_compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = torch.compiler.disable


class _Registered(Protocol):
    @property
    def token(self) -> int: ...


class _Owner(np.ndarray[Any, Any]):
    owned: object


class _KeepHandles(NamedTuple):
    """Saved-tensor hooks, wrapped so that a handle is kept beside what they make of it."""

    inner_pack: Callable[[Tensor], object]
    inner_unpack: Callable[[object], Tensor]

    @_never_compiled
    def __call__(self, tensor: Tensor) -> tuple[object, Tensor | None]:
        may_be_handle = tensor.dtype == torch.int64 and tensor.shape == (1,) and tensor.is_cpu
        return self.inner_pack(tensor), tensor if may_be_handle else None

    @_never_compiled
    def unpack(self, packed: tuple[object, Tensor | None]) -> Tensor:
        tensor = self.inner_unpack(packed[0])
        return tensor if packed[1] is None else packed[1]


def _guard_against_copies() -> None:
    """Hooks such as `save_on_cpu` save a copy of a handle, and a copy owns nothing.

    Compiled code has no context of ours to hold the object instead, so we wrap the hooks that are
    in force. The wrapper goes when the caller's `with` block ends.
    """
    autograd: Any = torch._C._autograd
    hooks = autograd._top_saved_tensors_default_hooks(False)
    if hooks and not isinstance(hooks[0], _KeepHandles):
        wrapper = _KeepHandles(*hooks)
        autograd._pop_saved_tensors_default_hooks()
        autograd._push_saved_tensors_default_hooks(wrapper, wrapper.unpack)


def _find(token: int) -> Any:
    if (thing := by_token.get(token)) is None:
        raise RuntimeError(
            "this traced code refers to a specgcn operator that has been deleted, or that belongs "
            "to another process; keep the operator, or trace again here"
        )
    return thing


def _make(token: int) -> Tensor:
    _guard_against_copies()
    array = np.array([_PROCESS + token], np.int64).view(_Owner)
    array.owned = _find(token)
    return torch.from_numpy(array)


_make_in_graph = torch.library.custom_op("specgcn::make_handle", _make, mutates_args=())


def fake_handle() -> Tensor:
    """Return what an op that makes a handle returns while it is being traced."""
    refuse_export()
    return torch.empty(1, dtype=torch.int64, device="cpu")


_make_in_graph.register_fake(lambda _: fake_handle())


def weak_handle(thing: object) -> Tensor:
    """Return a handle that `thing` can hold itself. Compiled code takes it as an input."""
    return torch.from_numpy(np.array([_PROCESS + register(thing)], np.int64))


def handle_of(thing: _Registered) -> Tensor:
    """Return a tensor that keeps `thing` alive for as long as autograd keeps the tensor."""
    if torch.compiler.is_dynamo_compiling():
        handle: Tensor = _make_in_graph(thing.token)
        return handle
    refuse_export()
    return _make(thing.token)


def behind(handle: Tensor) -> Any:
    """Undo `handle_of`."""
    return _find(int(handle) - _PROCESS)
