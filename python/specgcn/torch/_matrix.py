"""A layer's matrix for one call: an operator, or values that ask for a gradient."""

from typing import Any

import torch
from torch import Tensor

from ..operator import Operator
from ._handles import handle_of
from ._runner import run_steps, run_table
from ._series import PRODUCT, SCALED, fixed_table, series
from ._structure import Structure, weighted_product


class _Direct(torch.autograd.Function):
    """The series op without the dispatcher, which takes longer than a small graph's product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, call: tuple[Operator, str, int, bool]) -> Tensor:
        operator, kind, degree, summed = ctx.call = call
        table = fixed_table(kind, degree, summed)
        return run_table(operator, table, x, summed, kind != PRODUCT and not summed)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        operator, kind, degree, summed = ctx.call
        return _direct(
            gradient, (operator._adjoint(), kind, degree, kind != PRODUCT and not summed)
        ), None


_direct: Any = _Direct.apply


class FixedMatrix:
    """An operator. With ``kind=NEGATED`` its Chebyshev polynomials are those of minus it."""

    def __init__(self, operator: Operator, kind: str = SCALED) -> None:
        self.operator, self.kind = operator, kind

    def times(self, x: Tensor) -> Tensor:
        """Return ``M x``."""
        return self._series(x, PRODUCT, 1, False)

    def chebyshev(self, x: Tensor, degree: int, summed: bool) -> Tensor:
        """Return every ``T_k x``, or with `summed` the sum of ``T_k x[k]``."""
        return self._series(x, self.kind, degree, summed)

    def _series(self, x: Tensor, kind: str, degree: int, summed: bool) -> Tensor:
        if not torch.compiler.is_compiling():
            y: Tensor = _direct(x, (self.operator, kind, degree, summed))
            return y
        rows = self.operator.shape[0]
        y = series(x, None, handle_of(self.operator), kind, degree, None, rows, summed, False)
        return y.squeeze(0) if kind == PRODUCT else y


class LearnedMatrix:
    """The same for a structure with a weight for each edge."""

    def __init__(self, structure: Structure, weights: Tensor) -> None:
        self.handle, self.values = handle_of(structure), structure.values(weights)
        self.rows = structure.shape[0]

    def times(self, x: Tensor) -> Tensor:
        """Return ``M x``."""
        y: Tensor = weighted_product(self.values.to(x.dtype), x, self.handle, self.rows, False)
        return y

    def chebyshev(self, x: Tensor, degree: int, summed: bool) -> Tensor:
        """Return every ``T_k x``, or with `summed` the sum of ``T_k x[k]``."""
        y = run_steps(fixed_table(SCALED, degree, summed), x if summed else x[None], self.times)
        return y[0] if summed else y


Matrix = FixedMatrix | LearnedMatrix
