"""A layer's matrix for one call: an operator, or values that ask for a gradient."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._backend import as_array, run_steps, widened
from ._dense import safe_to_keep
from ._handles import handle_of
from ._modes import is_plain
from ._operator import ScaledOperator
from ._pattern import Indexed
from ._products import weighted_product
from ._series import POWERS, Polynomials, fixed_steps, fixed_table, series

_PRODUCT = Polynomials(POWERS, 1, coefficients=(0.0, 1.0))


class Matrix:
    """M, for signals whose nodes lie on `axis`. Results are new tensors of the signal's type."""

    def __init__(self, shape: tuple[int, int], axis: int) -> None:
        self.shape, self.axis = shape, axis

    def run(self, x: Tensor, polynomials: Polynomials) -> Tensor:
        """Apply `polynomials` to a signal, or to a stack of them, with the nodes first."""
        raise NotImplementedError

    def times(self, x: Tensor) -> Tensor:
        """Return ``M x``."""
        return self._back(self.run(self._ready(x), _PRODUCT), x)

    def polynomial(self, x: Tensor, coefficients: tuple[float, ...]) -> Tensor:
        """Return the sum of ``coefficients[k] M^k x``."""
        polynomials = Polynomials(POWERS, len(coefficients) - 1, coefficients=coefficients)
        return self._back(self.run(self._ready(x), polynomials), x)

    def basis(self, x: Tensor, family: str, degree: int) -> list[Tensor]:
        """Return every ``P_k(M) x``."""
        terms = self.run(self._ready(x), Polynomials(family, degree))
        return [self._back(term, x) for term in terms.unbind()]

    def total(self, terms: Sequence[Tensor], family: str) -> Tensor:
        """Return the sum of ``P_k(M) terms[k]``."""
        stack = torch.stack([self._ready(term) for term in terms])
        return self._back(self.run(stack, Polynomials(family, len(terms) - 1, True)), terms[0])

    def _ready(self, x: Tensor) -> Tensor:
        # Even a view that changes nothing slows a small graph.
        return widened(x.movedim(self.axis, 0) if self.axis else x)

    def _back(self, y: Tensor, x: Tensor) -> Tensor:
        y = y.movedim(0, self.axis).contiguous() if self.axis else y
        return y if y.dtype == x.dtype else y.to(x.dtype)


def _run(x: Tensor, operator: ScaledOperator, polynomials: Polynomials) -> Tensor:
    leading = (polynomials.degree + 1,) if polynomials.is_basis else ()
    given = fixed_table(polynomials), as_array(x), leading, int(polynomials.summed)
    return torch.from_numpy(operator.backend.run(*given, threads=torch.get_num_threads()))


class _Direct(torch.autograd.Function):
    """The series op without the dispatcher, which takes longer than a small graph's product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, operator: ScaledOperator, polynomials: Polynomials) -> Tensor:
        ctx.call = operator, polynomials
        return _run(x, operator, polynomials)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        operator, polynomials = ctx.call
        if not polynomials.coefficients:
            polynomials = polynomials._replace(summed=not polynomials.summed)
        transposed = FixedMatrix(operator.H, operator.H.backend.shape, 0)
        return transposed.run(gradient, polynomials), None, None


_direct: Any = _Direct.apply


class FixedMatrix(Matrix):
    """An operator, or in compiled code its handle."""

    def __init__(self, source: ScaledOperator | Tensor, shape: tuple[int, int], axis: int) -> None:
        super().__init__(shape, axis)
        self.source = source

    def run(self, x: Tensor, polynomials: Polynomials) -> Tensor:
        source, (family, degree, summed, coefficients) = self.source, polynomials
        if is_plain(x) and not isinstance(source, Tensor):
            is_tracked = x.requires_grad and torch.is_grad_enabled()
            y: Tensor = (_direct if is_tracked else _run)(x, source, polynomials)
            return y
        handle = source if isinstance(source, Tensor) else handle_of(source)
        bank = None
        if coefficients:
            bank = torch.tensor([coefficients], dtype=torch.float64, device="cpu")
        y = series(x, bank, handle, family, degree, None, self.shape[0], summed, False)
        return y.squeeze(0) if coefficients else y


class LearnedMatrix(Matrix):
    """A pattern with a weight for each edge."""

    def __init__(
        self, pattern: Indexed, weights: Tensor, shape: tuple[int, int], axis: int
    ) -> None:
        super().__init__(shape, axis)
        self.handle, self.values = pattern.handle, pattern.values(weights)

    def run(self, x: Tensor, polynomials: Polynomials) -> Tensor:
        def product(x: Tensor) -> Tensor:
            return weighted_product(self.values.to(x.dtype), x, self.handle, self.shape[0], False)

        x = safe_to_keep(x) if self.values.requires_grad else x
        if polynomials == _PRODUCT:
            return product(x)
        y = run_steps(fixed_steps(*polynomials), x if polynomials.summed else x[None], product)
        return y if polynomials.is_basis else y[0]
