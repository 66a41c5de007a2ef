"""Runs the core's tables of steps on tensors: in the core for the CPU, and in torch elsewhere."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._matrices import Array
from ..operator import Operator
from ._modes import to_numpy


def is_native(x: Tensor) -> bool:
    """Whether the core can read this tensor's memory."""
    return x.is_cpu


def as_array(x: Tensor) -> Array:
    """Return a view of a contiguous CPU tensor, or else a copy."""
    array: Array = to_numpy(x.contiguous())
    return array


def run_steps(table: _core.Table, inputs: Tensor, product: Callable[[Tensor], Tensor]) -> Tensor:
    """Return a table's stacked outputs, given its stacked inputs. It is differentiable."""
    slots: dict[int, Tensor] = dict(enumerate(inputs.unbind()))
    for step in table.steps:
        terms = [(term.factor, slots[term.slot]) for term in step.terms]
        if step.x >= 0:
            terms += [(step.b, slots[step.x])] * (step.b != 0) + [(step.a, product(slots[step.x]))]
        factor, total = terms.pop()
        total = total if factor == 1 else factor * total
        for factor, term in terms:
            total = total.add(term, alpha=factor)
        slots[step.out] = total
    return torch.stack([slots[table.inputs + j] for j in range(table.outputs)])


def sparse_product(matrix: Tensor, x: Tensor) -> Tensor:
    """Return ``matrix @ x`` for a CSR tensor and a signal with nodes on axis 0."""
    shape = len(matrix), *x.shape[1:]
    if x.numel() == 0:
        return x.new_zeros(shape)
    with torch.autocast(x.device.type, enabled=False):
        return (matrix @ x.reshape(len(x), -1)).reshape(shape)


def csr_tensor(indptr: Any, indices: Any, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """Return a CSR tensor on the device of `values`, from indices that are known to be valid."""
    indptr, indices = (
        torch.as_tensor(a, dtype=torch.int64, device=values.device) for a in (indptr, indices)
    )
    return torch.sparse_csr_tensor(
        indptr, indices, values, shape, device=values.device, check_invariants=False
    )


def run_table(
    operator: Operator, table: _core.Table, x: Tensor, takes_stack: bool, gives_stack: bool
) -> Tensor:
    """Run a table for an operator. One that takes or gives no stack has one input or output."""
    if is_native(x):
        leading, count = (table.outputs,) * gives_stack, torch.get_num_threads()
        return torch.from_numpy(operator._run(table, as_array(x), leading, int(takes_stack), count))
    inputs = x if takes_stack else x[None]
    key = "tensor", inputs.device, inputs.dtype
    if key not in operator._known:
        entries = operator.tocsr()
        values = torch.as_tensor(entries.data, dtype=inputs.dtype, device=inputs.device)
        operator._known[key] = csr_tensor(entries.indptr, entries.indices, values, operator.shape)
    outputs = run_steps(table, inputs, lambda x: sparse_product(operator._known[key], x))
    return outputs if gives_stack else outputs.squeeze_(0)
