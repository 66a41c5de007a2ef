"""Differentiable products and filters, with specgcn's conventions: nodes are axis 0."""

from typing import Any

import scipy.sparse as sp
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from .._inputs import MAX_DEGREE, as_count, as_real
from ..filters.polynomials import degree_of
from ..graph import LaplacianLike, as_laplacian
from ..operator import MatrixLike, as_operator
from ._backend import widened
from ._handles import handle_of
from ._modes import is_varying, to_numpy
from ._series import ITSELF, LAPLACIAN, series

_HALVES = (torch.float16, torch.bfloat16)


def _constant(value: object, name: str) -> Any:
    """Return a tensor as an array, unless that would lose a derivative."""
    if not isinstance(value, Tensor):
        return value
    if is_varying(value):
        raise ValueError(
            f"{name} is a constant here, so no derivative or vmap can reach it; detach it, or "
            "learn it as the edge_weight or lambda_max of GCNConv or ChebConv"
        )
    if value.layout != torch.strided:
        entries = value.to_sparse(layout=torch.sparse_coo).coalesce()
        data, places = to_numpy(widened(entries.values())), to_numpy(entries.indices())
        return sp.coo_array((data, tuple(places)), shape=tuple(value.shape))
    return to_numpy(widened(value))


def _as_tensor(values: object) -> Tensor:
    """Stack a list that holds tensors, since `torch.tensor` would cut them off from autograd."""
    if isinstance(values, Tensor):
        return values
    items = values if isinstance(values, list | tuple) else ()
    if any(isinstance(item, Tensor | list | tuple) for item in items):
        parts = [_as_tensor(item) for item in items]
        if len({part.shape for part in parts}) > 1:
            raise ValueError("the rows of coefficients must be equally long")
        return torch.stack([part.cpu() for part in parts])
    exact = torch.tensor(values, dtype=torch.complex128, device="cpu")
    return exact if exact.imag.any() else exact.real


def _apply(
    M: object, X: Tensor, bank: Tensor | None, family: str, degree: int, lambda_max: float | None
) -> Tensor:
    operator = (as_laplacian if family == LAPLACIAN else as_operator)(_constant(M, "the matrix"))
    rows, columns = operator.shape
    if not isinstance(X, Tensor):
        raise TypeError(f"X must be a tensor, not {type(X).__name__}")
    if X.ndim == 0 or X.shape[0] != columns:
        raise ValueError(
            f"X has shape {tuple(X.shape)}, but its axis 0 must run over the {columns} nodes"
        )
    x = widened(X if X.layout == torch.strided else X.to_dense())
    if operator.facts.is_complex:
        x = x.to(torch.promote_types(x.dtype, torch.complex64))
    dtype = X.dtype if X.dtype in _HALVES and not x.is_complex() else x.dtype
    if lambda_max is not None:
        lambda_max = as_real(_constant(lambda_max, "lambda_max"), "lambda_max")
    y = series(x, bank, handle_of(operator), family, degree, lambda_max, rows, False, False)
    return y if y.dtype == dtype else y.to(dtype)


def spmm(M: MatrixLike | Tensor, X: Tensor) -> Tensor:
    """Multiply a tensor by a constant sparse matrix.

    $$ Y = M X $$

    Gradients reach `X`.

    Parameters
    ----------
    M : Operator, sparse matrix or Tensor, shape (m, n)
        An `Operator` is checked once, and anything else at each call. A tensor that asks for a
        derivative is refused.
    X : Tensor, shape (n, ...)
        The signals, with a row for each node.

    Returns
    -------
    Tensor, shape (m, ...)
        The product.

    Examples
    --------
    >>> import torch
    >>> import specgcn as sg
    >>> from specgcn.torch import spmm
    >>> spmm(sg.Operator([[0, 2], [1, 0]]), torch.tensor([1.0, 10.0]))
    tensor([20.,  1.])
    """
    return _apply(M, X, None, ITSELF, 1, None).squeeze(0)


def chebyshev_basis(
    L: LaplacianLike | Tensor, X: Tensor, degree: int, *, lambda_max: float | None = None
) -> Tensor:
    r"""Apply each Chebyshev polynomial of a Laplacian, as `specgcn.chebyshev_basis` does.

    $$ Y_k = T_k(2 L / \lambda_{\max} - I) X $$

    Gradients reach `X`.

    Parameters
    ----------
    L : Graph, Operator, sparse matrix or Tensor, shape (n, n)
        A graph means its combinatorial Laplacian. A tensor that asks for a derivative is refused.
    X : Tensor, shape (n, ...)
        The signals, with a row for each node.
    degree : int
        The highest degree.
    lambda_max : float, optional
        The end of the spectrum, a constant. It is 2 by default for a graph's normalised Laplacians.
        For any other operator pass `specgcn.lambda_max(L)`.

    Returns
    -------
    Tensor, shape (degree + 1, n, ...)
        The terms, from degree 0 up.

    Examples
    --------
    >>> import torch
    >>> import specgcn as sg
    >>> from specgcn.torch import chebyshev_basis
    >>> chebyshev_basis(sg.graphs.path(3).laplacian("rw"), torch.ones(3), 1)
    tensor([[ 1.,  1.,  1.],
            [-1., -1., -1.]])
    """
    degree = as_count(degree, "degree", most=MAX_DEGREE)
    return _apply(L, X, None, LAPLACIAN, degree, lambda_max)


def chebyshev_filter(
    L: LaplacianLike | Tensor,
    X: Tensor,
    coefficients: Tensor | ArrayLike,
    *,
    lambda_max: float | None = None,
) -> Tensor:
    r"""Apply a Chebyshev series of a Laplacian, as `specgcn.chebyshev_filter` does.

    $$ Y = \sum_k c_k T_k(2 L / \lambda_{\max} - I) X $$

    Gradients reach `X` and the coefficients. Only the latter need memory for the whole basis.

    Parameters
    ----------
    L : Graph, Operator, sparse matrix or Tensor, shape (n, n)
        A graph means its combinatorial Laplacian. A tensor that asks for a derivative is refused.
    X : Tensor, shape (n, ...)
        The signals, with a row for each node.
    coefficients : Tensor or array_like, shape (degree + 1,) or (filters, degree + 1)
        Real or complex, from degree 0 up. The first is not halved.
    lambda_max : float, optional
        The end of the spectrum, a constant. It is 2 by default for a graph's normalised Laplacians.
        For any other operator pass `specgcn.lambda_max(L)`.

    Returns
    -------
    Tensor, shape of X, or (filters, n, ...)
        The filtered signals.

    Examples
    --------
    >>> import torch
    >>> import specgcn as sg
    >>> from specgcn.torch import chebyshev_filter
    >>> L, c = sg.graphs.path(3).laplacian("rw"), torch.zeros(3, requires_grad=True)
    >>> torch.autograd.grad(chebyshev_filter(L, torch.ones(3), c).sum(), c)
    (tensor([ 3., -3.,  3.]),)
    """
    coefficients = _as_tensor(coefficients)
    degree = degree_of(tuple(coefficients.shape), least_filters=1)
    bank = coefficients if coefficients.ndim == 2 else coefficients[None]
    parts = torch.cat([bank.real, bank.imag]) if bank.is_complex() else bank
    y = _apply(L, X, parts, LAPLACIAN, degree, lambda_max)
    if bank.is_complex():
        real, imaginary = widened(y).chunk(2)
        y = real + 1j * imaginary
    return y.squeeze(0) if coefficients.ndim == 1 else y
