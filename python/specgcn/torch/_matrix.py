"""A layer's matrix for one call: an operator, or values that ask for a gradient."""

from typing import Any

import torch
from torch import Tensor

from ..operator import Operator
from ._backend import backend_of, run_steps
from ._handles import handle_of
from ._modes import is_plain
from ._pattern import EdgePattern, weighted_product
from ._series import ITSELF, SCALED, fixed_table, series


class _Direct(torch.autograd.Function):
    """The series op without the dispatcher, which takes longer than a small graph's product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, call: tuple[Operator, str, int, bool]) -> Tensor:
        operator, family, degree, summed = ctx.call = call
        table = fixed_table(family, degree, summed)
        leading = () if family == ITSELF or summed else (degree + 1,)
        return backend_of(operator).run(table, x, leading, int(summed))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        operator, family, degree, summed = ctx.call
        summed = family != ITSELF and not summed
        return _fixed_series(gradient, operator.H, family, degree, summed), None


_direct: Any = _Direct.apply


def _fixed_series(x: Tensor, operator: Operator, family: str, degree: int, summed: bool) -> Tensor:
    if is_plain(x):
        y: Tensor = _direct(x, (operator, family, degree, summed))
        return y
    y = series(x, None, handle_of(operator), family, degree, None, operator.shape[0], summed, False)
    return y.squeeze(0) if family == ITSELF else y


class FixedMatrix:
    """An operator. With ``family=NEGATED`` its Chebyshev polynomials are those of minus it."""

    def __init__(self, operator: Operator, family: str = SCALED) -> None:
        self.operator, self.family = operator, family

    def times(self, x: Tensor) -> Tensor:
        """Return ``M x``."""
        return _fixed_series(x, self.operator, ITSELF, 1, False)

    def chebyshev(self, x: Tensor, degree: int, summed: bool) -> Tensor:
        """Return every ``T_k x``, or with `summed` the sum of ``T_k x[k]``."""
        return _fixed_series(x, self.operator, self.family, degree, summed)


class LearnedMatrix:
    """The same for a pattern with a weight for each edge."""

    def __init__(self, pattern: EdgePattern, weights: Tensor) -> None:
        self.handle, self.values = handle_of(pattern), pattern.values(weights)
        self.rows = pattern.shape[0]

    def times(self, x: Tensor) -> Tensor:
        """Return ``M x``."""
        return weighted_product(self.values.to(x.dtype), x, self.handle, self.rows, False)

    def chebyshev(self, x: Tensor, degree: int, summed: bool) -> Tensor:
        """Return every ``T_k x``, or with `summed` the sum of ``T_k x[k]``."""
        y = run_steps(fixed_table(SCALED, degree, summed), x if summed else x[None], self.times)
        return y[0] if summed else y


Matrix = FixedMatrix | LearnedMatrix
