"""The back end for tensors: tables run in the core for the CPU, and in torch elsewhere."""

from collections.abc import Callable, Iterable
from functools import partial
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from .. import _core
from .._inputs import PRECISIONS, Array
from ..operator import Backend, Operator
from ._modes import to_numpy
from ._operator import ScaledOperator

_PRECISIONS = {getattr(torch, given): getattr(torch, used) for given, used in PRECISIONS.items()}

#: A table's steps (out, a, b, x, terms) and its count of outputs, as compiled code can read them.
type Steps = tuple[tuple[tuple[int, float, float, int, tuple[tuple[float, int], ...]], ...], int]


def widened(x: Tensor) -> Tensor:
    """Return a tensor in the precision that it is computed in."""
    dtype = _PRECISIONS.get(x.dtype, torch.float64)
    return x if x.dtype == dtype else x.to(dtype)


def is_native(x: Tensor) -> bool:
    """Whether the core can read this tensor's memory."""
    return x.is_cpu


def as_array(x: Tensor) -> Array:
    """Return a view of a contiguous CPU tensor, or else a copy."""
    return to_numpy(x.contiguous())


def steps_of(table: _core.Table) -> Steps:
    steps = tuple(
        (step.out, step.a, step.b, step.x, tuple((term.factor, term.slot) for term in step.terms))
        for step in table.steps
    )
    return steps, table.outputs


def run_steps(table: Steps, inputs: Tensor, product: Callable[[Tensor], Tensor]) -> Tensor:
    """Return a table's stacked outputs, given its stacked inputs. It is differentiable."""
    (steps, outputs), slots = table, dict(enumerate(inputs.unbind()))
    for out, a, b, x, others in steps:
        terms = [(factor, slots[slot]) for factor, slot in others]
        if x >= 0:
            terms += [(b, slots[x])] * (b != 0) + [(a, product(slots[x]))]
        factor, total = terms.pop()
        total = total if factor == 1 else factor * total
        for factor, term in terms:
            total = total.add(term, alpha=factor)
        slots[out] = total
    return torch.stack([slots[len(inputs) + j] for j in range(outputs)])


def sparse_product(matrix: Tensor, x: Tensor) -> Tensor:
    """Return ``matrix @ x`` for a CSR tensor and a signal with nodes on axis 0."""
    shape = len(matrix), *x.shape[1:]
    if x.numel() == 0:
        return x.new_zeros(shape)
    with torch.autocast(x.device.type, enabled=False):
        y = matrix @ x.reshape(len(x), -1)
    return y if x.ndim == 2 else y.reshape(shape).clone()  # An op's view is not writable.


def csr_tensor(structure: Iterable[object], values: Tensor, shape: tuple[int, int]) -> Tensor:
    """Return a CSR tensor on the device of `values`, given a valid indptr and indices."""
    device = values.device
    starts, columns = (torch.as_tensor(a, dtype=torch.int64, device=device) for a in structure)
    return torch.sparse_csr_tensor(
        starts, columns, values, shape, device=device, check_invariants=False
    )


class TorchBackend:
    """An operator's `Backend` for tensors. Lanczos and solves are left to the native one."""

    def __init__(self, native: Backend) -> None:
        self._native = native
        self._copies: dict[tuple[torch.device, torch.dtype], Tensor] = {}

    def run(
        self, table: _core.Table, x: Tensor, leading: tuple[int, ...], node_axis: int
    ) -> Tensor:
        """Run a table, as `Backend.run` does."""
        if is_native(x):
            threads = torch.get_num_threads()
            y = self._native.run(table, as_array(x), leading, node_axis, threads=threads)
            return torch.from_numpy(y)
        if (key := (x.device, x.dtype)) not in self._copies:
            entries = self._native.entries()
            values = torch.as_tensor(entries.data, dtype=x.dtype, device=x.device)
            self._copies[key] = csr_tensor((entries.indptr, entries.indices), values, entries.shape)
        product = partial(sparse_product, self._copies[key])
        outputs = run_steps(steps_of(table), x if node_axis else x[None], product)
        return outputs if leading else outputs.squeeze_(0)


_backends: WeakKeyDictionary[Operator | ScaledOperator, TorchBackend] = WeakKeyDictionary()


def backend_of(operator: Operator | ScaledOperator) -> TorchBackend:
    return _backends.get(operator) or _backends.setdefault(operator, TorchBackend(operator.backend))
