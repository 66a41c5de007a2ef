"""Differentiable products and filters, with specgcn's conventions: nodes are axis 0."""

from typing import Any

import torch
from torch import Tensor

from .._arguments import MAX_DEGREE, as_count, as_real
from ..operator import Operator, as_operator
from ._handles import handle_of
from ._series import LAPLACIAN, PRODUCT, series

_HALVES = (torch.float16, torch.bfloat16)


def widened(x: Tensor) -> Tensor:
    """Return half precision as float32, and integers as float64."""
    if x.dtype in _HALVES:
        return x.float()
    return x if x.is_floating_point() or x.is_complex() else x.double()


def _apply(
    operator: Operator, X: Any, coefficients: Tensor | None, kind: str, degree: int, lambda_max: Any
) -> Tensor:
    rows, columns = operator.shape
    if not isinstance(X, Tensor):
        raise TypeError(f"X must be a tensor, not {type(X).__name__}")
    if X.ndim == 0 or X.shape[0] != columns:
        raise ValueError(
            f"X has shape {tuple(X.shape)}, but its axis 0 must run over the {columns} nodes"
        )
    x = widened(X if X.layout == torch.strided else X.to_dense())
    if operator._is_complex:
        x = x.to(torch.promote_types(x.dtype, torch.complex64))
    lambda_max = None if lambda_max is None else as_real(lambda_max, "lambda_max")
    y: Tensor = series(
        x, coefficients, handle_of(operator), kind, degree, lambda_max, rows, False, False
    )
    return y.to(X.dtype) if X.dtype in _HALVES and not y.is_complex() else y


def spmm(M: Any, X: Tensor) -> Tensor:
    """Return ``M @ X`` for an `Operator`, or for a SciPy matrix, which each call then checks.

    >>> spmm(Operator([[0, 2], [1, 0]]), torch.tensor([1.0, 10.0]))
    tensor([20.,  1.])
    """
    return _apply(as_operator(M), X, None, PRODUCT, 1, None).squeeze(0)


def chebyshev_basis(L: Any, X: Tensor, degree: int, *, lambda_max: float | None = None) -> Tensor:
    """Return ``T_k X`` for k from 0 to `degree`, as `specgcn.chebyshev_basis` does."""
    degree = as_count(degree, "degree", most=MAX_DEGREE)
    return _apply(as_operator(L), X, None, LAPLACIAN, degree, lambda_max)


def chebyshev_filter(
    L: Any, X: Tensor, coefficients: Any, *, lambda_max: float | None = None
) -> Tensor:
    """Return the sum of ``coefficients[k] T_k X``, as `specgcn.chebyshev_filter` does.

    Gradients reach `X` and the coefficients. Only the latter need memory for the whole basis.
    """
    if not isinstance(coefficients, Tensor):
        exact = torch.tensor(coefficients, dtype=torch.complex128, device="cpu")
        coefficients = exact if exact.imag.any() else exact.real
    if coefficients.ndim not in (1, 2) or coefficients.numel() == 0:
        raise ValueError(
            "coefficients must have shape (degree + 1,) or (filters, degree + 1), "
            f"not {tuple(coefficients.shape)}"
        )
    degree = as_count(int(coefficients.shape[-1]) - 1, "degree", most=MAX_DEGREE)
    bank = coefficients.reshape(-1, degree + 1)
    parts = torch.cat([bank.real, bank.imag]) if bank.is_complex() else bank
    y = _apply(as_operator(L), X, parts, LAPLACIAN, degree, lambda_max)
    if bank.is_complex():
        real, imaginary = widened(y).chunk(2)
        y = real + 1j * imaginary
    return y.squeeze(0) if coefficients.ndim == 1 else y
