"""An edge list as a CSR pattern, and products on it whose values can be learned."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._matrices import entries_of
from .._tokens import register
from ..operator import Operator, Recipe
from . import _runner
from ._bilinear import differentiable
from ._handles import behind
from ._modes import refuse_tangents, unwrapped
from ._runner import as_array, csr_tensor, sparse_product


class Structure:
    """Edge e adds to entry ``slots[e]``, in row ``targets[e]``. Repeated edges share an entry."""

    def __init__(self, targets: Tensor, sources: Tensor, shape: tuple[int, int]) -> None:
        ends = (as_array(end.long()) for end in (targets, sources))
        self.pattern, slots = _core.pattern_of_edges(*shape, *ends)
        self.shape, self.device = shape, targets.device
        self.slots = self._tensor(slots)
        self._token = register(self)

    def _tensor(self, array: Any) -> Tensor:
        with torch.inference_mode(False):  # It is kept, and a later call may need gradients.
            return unwrapped(torch.as_tensor(array, dtype=torch.int64, device=self.device))

    def values(self, weights: Tensor) -> Tensor:
        """Return the value of each entry, given a weight for each edge."""
        return weights.new_zeros(self.pattern.entries).index_add(0, self.slots, weights)

    def operator(self, values: Tensor) -> Operator:
        """Return the matrix with fixed values, which may be NaN, as PyG's may."""
        matrix = _core.with_values(self.pattern, as_array(values))
        hermitian = matrix.is_hermitian(torch.get_num_threads())
        return Operator._from_recipe(matrix, Recipe(hermitian=hermitian))

    @cached_property
    def flipped(self) -> tuple[_core.Matrix, Any]:
        """The transposed pattern, and the entry that each of its entries came from."""
        return _core.transposed_pattern(self.pattern)

    @cached_property
    def on_device(self) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        """The indptr, indices and order of values, of the pattern and of its transpose."""
        sides = (self.pattern, np.arange(self.pattern.entries)), self.flipped
        found = [(entries_of(pattern), order) for pattern, order in sides]
        own, flipped = (
            tuple(map(self._tensor, (m.indptr, m.indices, order))) for m, order in found
        )
        return own, flipped


@torch.library.custom_op("specgcn::weighted_product", mutates_args=())
def _weighted(values: Tensor, x: Tensor, handle: Tensor, rows: int, transposed: bool) -> Tensor:
    """Return ``M @ x`` or ``M.T @ x``, for the structure's matrix with these values."""
    refuse_tangents(values, x)
    structure, threads = behind(handle), torch.get_num_threads()
    if not _runner.is_native(x):
        indptr, indices, order = structure.on_device[transposed]
        return sparse_product(csr_tensor(indptr, indices, values[order], (rows, len(x))), x)
    pattern, entries = structure.pattern, as_array(values)
    if transposed:
        pattern, entries = structure.flipped[0], _core.take(entries, structure.flipped[1], threads)
    return torch.from_numpy(_core.product(pattern, entries, as_array(x), False, threads))


@torch.library.custom_op("specgcn::sampled_product", mutates_args=())
def _sampled(left: Tensor, right: Tensor, handle: Tensor, entries: int) -> Tensor:
    """Return ``left[i] . right[j]`` at each entry (i, j) of the structure."""
    structure = behind(handle)
    if _runner.is_native(left):
        arrays = as_array(left), as_array(right)
        return torch.from_numpy(
            _core.sampled_product(structure.pattern, *arrays, 1, torch.get_num_threads())[:, 0]
        )
    indptr, indices, _ = structure.on_device[0]
    mask = csr_tensor(indptr, indices, left.new_zeros(entries), structure.shape)
    products: Tensor = torch.sparse.sampled_addmm(mask, left.flatten(1), right.flatten(1).T)
    return products.values().clone()


_weighted.register_fake(lambda values, x, handle, rows, _: x.new_empty((rows, *x.shape[1:])))
_sampled.register_fake(lambda left, right, handle, entries: left.new_empty(entries))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.last = inputs[-1]


def _pull_back_weighted(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    (values, x, handle), transposed, to_values, to_x = ctx.saved_tensors, ctx.last, None, None
    if ctx.needs_input_grad[0]:
        ends = (x, gradient) if transposed else (gradient, x)
        to_values = sampled_product(*ends, handle, values.shape[0])
    if ctx.needs_input_grad[1]:
        to_x = weighted_product(values, gradient, handle, x.shape[0], not transposed)
    return to_values, to_x, None, None, None


def _pull_back_sampled(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    left, right, handle = ctx.saved_tensors
    to_left = weighted_product(gradient, right, handle, left.shape[0], False)
    return to_left, weighted_product(gradient, left, handle, right.shape[0], True), None, None


weighted_product = differentiable(_weighted, _remember, _pull_back_weighted, signal=1)
sampled_product = differentiable(_sampled, _remember, _pull_back_sampled, signal=None)
