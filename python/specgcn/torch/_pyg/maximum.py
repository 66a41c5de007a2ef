"""The largest message that each node receives, with the gradient that PyG gives it."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from ... import _core
from .._backend import as_array
from .._edges import Edges
from .._handles import behind
from .._modes import is_first_order
from .._pattern import indexed
from .kernels import kernel, pull_back_through


def _fake_largest(
    handle: Tensor, x: Tensor, values: Tensor | None, rows: int
) -> tuple[Tensor, ...]:
    shape = rows, *x.shape[1:]
    return x.new_empty(shape), x.new_empty(shape, dtype=torch.int32)


@kernel(_fake_largest)
def largest(handle: Tensor, x: Tensor, values: Tensor | None, rows: int) -> tuple[Tensor, Tensor]:
    """Return the maxima, and how many messages reach each."""
    weights = None if values is None else as_array(values)
    found = _core.tied_maximum(behind(handle).core, weights, as_array(x), torch.get_num_threads())
    return torch.from_numpy(found[0]), torch.from_numpy(found[1])


def _fake_pullback(handle: Tensor, x: Tensor, values: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return x.new_empty(x.shape), x.new_empty(values.shape if rest[-1] else 0)


@kernel(_fake_pullback)
def largest_pullback(
    handle: Tensor, x: Tensor, values: Tensor | None, out: Tensor, shares: Tensor, to_values: bool
) -> tuple[Tensor, Tensor]:
    (transposed, sources), threads = behind(handle).flipped, torch.get_num_threads()
    weights = None if values is None else _core.take(as_array(values), sources, threads)
    given = weights, as_array(x), as_array(out), as_array(shares)
    to_x, by_entry = _core.tied_maximum_pullback(transposed, *given, to_values, threads)
    if to_values:
        by_entry[sources] = by_entry.copy()
    return torch.from_numpy(to_x), torch.from_numpy(by_entry)


def _in_torch(handle: Tensor, x: Tensor, values: Tensor | None) -> Tensor:
    pattern = behind(handle)
    rows, columns = pattern.coordinates()
    messages = x[columns] if values is None else x[columns] * values.view(-1, *[1] * (x.ndim - 1))
    out: Tensor = scatter(messages, rows, 0, pattern.shape[0], "max")
    return out


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, values: Tensor | None, handle: Tensor, rows: int) -> Any:
        out, ties = largest(handle, x, values, rows)
        ctx.save_for_backward(handle, x, values, out, ties)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (handle, x, values, out, ties), wanted = ctx.saved_tensors, ctx.needs_input_grad[:2]
        if not is_first_order(gradient):
            found = pull_back_through(
                lambda *a: _in_torch(handle, *a), (x, values), wanted, gradient
            )
            return *found, None, None
        # Torch's scatter starts from zeros, and counts one as a tie with a maximum of 0.
        shares = gradient / (ties + (out == 0))
        to_x, to_values = largest_pullback(handle, x, values, out, shares, wanted[1])
        return to_x, to_values if wanted[1] else None, None, None


def maximum(edges: Edges, x: Tensor, axis: int) -> Tensor:
    """Return the largest ``weight * x_j`` of each channel, or 0 where a node receives nothing."""
    pattern = indexed(edges)
    values = None if edges.weights is None else pattern.values(edges.weights)
    out: Tensor = _Maximum.apply(x.movedim(axis, 0), values, pattern.handle, edges.shape[0])
    return out.movedim(0, axis).contiguous()
