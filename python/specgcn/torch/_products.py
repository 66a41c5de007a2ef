"""Products on a pattern whose values can be learned. Each is in the other's pullback."""

from typing import Any

import torch
from torch import Tensor

from .. import _core
from . import _backend
from ._backend import as_array, csr_tensor, sparse_product
from ._bilinear import differentiable
from ._handles import behind
from ._modes import refuse_tangents
from ._pattern import padded


@torch.library.custom_op("specgcn::weighted_product", mutates_args=())
def _weighted(values: Tensor, x: Tensor, handle: Tensor, rows: int, transposed: bool) -> Tensor:
    """Return ``M @ x`` or ``M.T @ x``, for the pattern's matrix with these values."""
    refuse_tangents(values, x)
    pattern, threads = behind(handle), torch.get_num_threads()
    if not _backend.is_native(x):
        *structure, order = pattern.on_device[transposed]
        return sparse_product(csr_tensor(structure, values[order], (rows, len(x))), x)
    product = pattern.transposed_product if transposed else pattern.product
    used = as_array(values)[: pattern.core.entries]
    return torch.from_numpy(product(used, as_array(x), threads=threads))


@torch.library.custom_op("specgcn::sampled_product", mutates_args=())
def _sampled(left: Tensor, right: Tensor, handle: Tensor, places: int) -> Tensor:
    """Return ``left[i] . right[j]`` at each entry (i, j) of the pattern."""
    pattern = behind(handle)
    if _backend.is_native(left):
        given, threads = (pattern.core, as_array(left), as_array(right)), torch.get_num_threads()
        found = _core.sampled_product(*given, heads=1, threads=threads)
        return padded(torch.from_numpy(found[:, 0]), places)
    mask = csr_tensor(pattern.on_device[0][:2], left.new_zeros(pattern.core.entries), pattern.shape)
    products: Tensor = torch.sparse.sampled_addmm(mask, left.flatten(1), right.flatten(1).T)
    return padded(products.values().clone(), places)


_weighted.register_fake(lambda values, x, handle, rows, _: x.new_empty((rows, *x.shape[1:])))
_sampled.register_fake(lambda left, right, handle, places: left.new_empty(places))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.last = inputs[-1]


def _pull_back_weighted(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    (values, x, handle), transposed, to_values, to_x = ctx.saved_tensors, ctx.last, None, None
    if ctx.needs_input_grad[0]:
        ends = (x, gradient) if transposed else (gradient, x)
        to_values = sampled_product(*ends, handle, values.shape[0])
    if ctx.needs_input_grad[1]:
        to_x = weighted_product(values, gradient, handle, x.shape[0], not transposed)
    return to_values, to_x, None, None, None


def _pull_back_sampled(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    left, right, handle = ctx.saved_tensors
    to_left = weighted_product(gradient, right, handle, left.shape[0], False)
    return to_left, weighted_product(gradient, left, handle, right.shape[0], True), None, None


weighted_product = differentiable(_weighted, _remember, _pull_back_weighted, signal=1)
sampled_product = differentiable(_sampled, _remember, _pull_back_sampled, signal=None)
