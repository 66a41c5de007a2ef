"""An edge list as a CSR pattern, and products on it whose values can be learned."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._inputs import Array
from .._inputs.matrices import entries_of
from .._runtime import lazy
from .._runtime.tokens import register
from ..operator import Operator, Pattern, operator_of
from . import _backend
from ._backend import as_array, csr_tensor, sparse_product
from ._bilinear import differentiable
from ._handles import behind
from ._modes import refuse_tangents, unwrapped


class EdgePattern(Pattern):
    """Edge e adds to entry ``entries[e]``, in row ``ends[into, e]``. Repeats share an entry."""

    def __init__(self, ends: Tensor, into: int, shape: tuple[int, int]) -> None:
        rows, columns = as_array(ends[into].long()), as_array(ends[1 - into].long())
        core, entries = _core.pattern_of_edges(shape, rows, columns, torch.get_num_threads())
        super().__init__(core)
        self.device, self.token = ends.device, register(self)
        self.entries = self._tensor(entries)

    def _tensor(self, array: Array) -> Tensor:
        with torch.inference_mode(False):  # It is kept, and a later call may need gradients.
            return unwrapped(torch.as_tensor(array, dtype=torch.int64, device=self.device))

    def values(self, weights: Tensor) -> Tensor:
        """Return the value of each entry, given a weight for each edge."""
        return weights.new_zeros(self.core.entries).index_add(0, self.entries, weights)

    def operator(self, weights: Tensor) -> Operator:
        """Return the matrix with fixed weights on its edges, which may be NaN, as PyG's may."""
        matrix = self.core.with_values(as_array(self.values(weights)))
        return operator_of(matrix, hermitian=matrix.is_hermitian(torch.get_num_threads()))

    @lazy
    def on_device(self) -> list[list[Tensor]]:
        """The indptr, indices and order of values, of the pattern and of its transpose."""
        sides = (self.core, np.arange(self.core.entries)), self.flipped
        found = [(entries_of(pattern), order) for pattern, order in sides]
        return [list(map(self._tensor, (m.indptr, m.indices, order))) for m, order in found]


@torch.library.custom_op("specgcn::weighted_product", mutates_args=())
def _weighted(values: Tensor, x: Tensor, handle: Tensor, rows: int, transposed: bool) -> Tensor:
    """Return ``M @ x`` or ``M.T @ x``, for the pattern's matrix with these values."""
    refuse_tangents(values, x)
    pattern, threads = behind(handle), torch.get_num_threads()
    if not _backend.is_native(x):
        *structure, order = pattern.on_device[transposed]
        return sparse_product(csr_tensor(structure, values[order], (rows, len(x))), x)
    product = pattern.transposed_product if transposed else pattern.product
    return torch.from_numpy(product(as_array(values), as_array(x), threads=threads))


@torch.library.custom_op("specgcn::sampled_product", mutates_args=())
def _sampled(left: Tensor, right: Tensor, handle: Tensor, entries: int) -> Tensor:
    """Return ``left[i] . right[j]`` at each entry (i, j) of the pattern."""
    pattern = behind(handle)
    if _backend.is_native(left):
        given, threads = (pattern.core, as_array(left), as_array(right)), torch.get_num_threads()
        return torch.from_numpy(_core.sampled_product(*given, heads=1, threads=threads)[:, 0])
    mask = csr_tensor(pattern.on_device[0][:2], left.new_zeros(entries), pattern.shape)
    products: Tensor = torch.sparse.sampled_addmm(mask, left.flatten(1), right.flatten(1).T)
    return products.values().clone()


_weighted.register_fake(lambda values, x, handle, rows, _: x.new_empty((rows, *x.shape[1:])))
_sampled.register_fake(lambda left, right, handle, entries: left.new_empty(entries))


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
