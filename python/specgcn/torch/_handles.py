"""Tensors that stand for our objects, since a custom op takes only tensors and numbers."""

from typing import Any

import numpy as np
import torch

from .._tokens import by_token


class _Owner(np.ndarray[Any, Any]):
    owned: Any


def _make(token: int) -> torch.Tensor:
    array = np.array([token], np.int64).view(_Owner)
    array.owned = by_token[token]
    return torch.from_numpy(array)


_make_in_graph = torch.library.custom_op("specgcn::handle", _make, mutates_args=())
_make_in_graph.register_fake(lambda token: torch.empty(1, dtype=torch.int64, device="cpu"))


def handle_of(thing: Any) -> torch.Tensor:
    """Return a tensor that keeps `thing` alive for as long as autograd keeps the tensor."""
    handle: torch.Tensor = (_make_in_graph if torch.compiler.is_compiling() else _make)(
        thing._token
    )
    return handle


def behind(handle: torch.Tensor) -> Any:
    """Undo `handle_of`."""
    return by_token[int(handle)]
