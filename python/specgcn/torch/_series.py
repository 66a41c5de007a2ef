"""A whole recurrence as one custom op, whose pullback is the same op on the adjoint."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._inputs import MOST_SINGLE_DEGREE, Array, Interval
from ..operator import PRODUCT, chebyshev_interval
from ._backend import Steps, as_array, backend_of, is_native, steps_of
from ._bilinear import differentiable
from ._handles import behind
from ._modes import refuse_tangents

#: The families of polynomials: the operator itself, its powers, or Chebyshev's of it, or of a
#: Laplacian that is scaled by lambda_max.
ITSELF, POWERS, SCALED, LAPLACIAN = "product", "powers", "scaled", "laplacian"
_INTERVALS = {POWERS: None, SCALED: (-1, 1)}


class Polynomials(NamedTuple):
    """P_0 to P_degree of a family that needs no lambda_max.

    They take a signal to a stack, or if `summed` a stack to its sum. With `coefficients` they are
    one polynomial, which takes a signal to a signal.
    """

    family: str
    degree: int
    summed: bool = False
    coefficients: tuple[float, ...] | None = None

    @property
    def is_basis(self) -> bool:
        return not self.summed and not self.coefficients


def table_for(
    interval: Interval | None, degree: int, coefficients: Array | None, summed: bool
) -> _core.Table:
    """Return the table of a basis or a bank, or with `summed` that of its adjoint."""
    if summed:
        rows = np.eye(degree + 1) if coefficients is None else coefficients
        return _core.sum_table(interval, rows)
    if coefficients is None:
        return _core.basis_table(interval, range(degree + 1))
    return _core.filter_table(interval, coefficients)


@lru_cache(maxsize=256)
def fixed_table(polynomials: Polynomials) -> _core.Table:
    family, degree, summed, coefficients = polynomials
    bank = np.array([coefficients], np.float64) if coefficients else None
    return table_for(_INTERVALS[family], degree, bank, summed)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def fixed_steps(*polynomials: Any) -> Steps:
    return steps_of(fixed_table(Polynomials(*polynomials)))


@torch.library.custom_op("specgcn::series", mutates_args=())
def _series(
    x: Tensor,
    coefficients: Tensor | None,
    handle: Tensor,
    family: str,
    degree: int,
    lambda_max: float | None,
    rows: int,
    summed: bool,
    adjoint: bool,
) -> Tensor:
    """Apply polynomials: a row of real `coefficients` each, or else T_0 to T_degree.

    It takes one signal to a stack of them, or with `summed` a stack to their sum.
    """
    refuse_tangents(x, coefficients)
    operator, table = behind(handle), PRODUCT
    if family != ITSELF:
        is_given = family != LAPLACIAN
        interval = (
            _INTERVALS[family] if is_given else chebyshev_interval(operator, degree, lambda_max)
        )
        factors = None if coefficients is None else as_array(coefficients.double())
        table = table_for(interval, degree, factors, summed)
    backend = backend_of(operator.H if adjoint else operator)
    return backend.run(table, x, () if summed else (table.outputs,), int(summed))


@_series.register_fake
def _(x: Tensor, coefficients: Tensor | None, handle: Tensor, *options: Any) -> Tensor:
    family, degree, _, rows, summed, _ = options
    if summed:
        return x.new_empty((rows, *x.shape[2:]))
    count = 1 if family == ITSELF else degree + 1 if coefficients is None else coefficients.shape[0]
    return x.new_empty((count, rows, *x.shape[1:]))


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, coefficients, handle, *ctx.polynomials, _, ctx.summed, ctx.adjoint = inputs
    ctx.columns = x.shape[int(ctx.summed)]
    learned = coefficients is not None and coefficients.requires_grad
    ctx.save_for_backward(x if learned else None, coefficients, handle)


def _as_rows(stack: Tensor) -> Tensor:
    return stack.reshape(stack.shape[0], -1)  # is_grads_batched cannot take flatten


def _pull_back(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, coefficients, handle = ctx.saved_tensors
    common, to_x, to_coefficients = (handle, *ctx.polynomials, ctx.columns), None, None
    if ctx.needs_input_grad[0]:
        to_x = series(gradient, coefficients, *common, not ctx.summed, not ctx.adjoint)
    if ctx.needs_input_grad[1]:
        # <gradient, T_k x> for every filter and k, with the basis taken on the side that has one.
        single, stack = (gradient, x) if ctx.summed else (x, gradient)
        if ctx.polynomials[1] > MOST_SINGLE_DEGREE and is_native(x):  # to sum in float64 too
            wide = torch.promote_types(x.dtype, torch.float64)
            single, stack = single.to(wide), stack.to(wide)
        basis = series(single, None, *common, False, ctx.adjoint != ctx.summed)
        products = (_as_rows(stack.conj()) @ _as_rows(basis).T).real
        to_coefficients = products.to(coefficients)
    return to_x, to_coefficients, *[None] * 7


series = differentiable(_series, _remember, _pull_back, signal=0)
