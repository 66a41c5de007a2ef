"""The dense arithmetic that the formulas share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix

type Matrix = ArrayLike | sparray[Any, Any] | spmatrix[Any]
type Array = NDArray[Any]


def dense(matrix: Matrix) -> Array:
    """Return a float64 array, or a complex128 one for complex values."""
    array = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    return array.astype(np.complex128 if np.iscomplexobj(array) else np.float64)


def dot(left: Array, right: Array) -> Array:
    """Sum over the last axis of ``left`` and the first of ``right``."""
    return np.tensordot(left, right, axes=1)


def reciprocal(values: Array) -> NDArray[np.float64]:
    """Return the diagonal matrix of ``1 / values``, with 0 where a value is 0."""
    return np.diag(np.divide(1, values, out=np.zeros_like(values), where=values != 0))


def with_zeros(eigenvalues: Array) -> Array:
    """Return 0 for each eigenvalue that is 0 but for rounding."""
    return np.where(abs(eigenvalues) > 1e-14 * abs(eigenvalues).max(initial=0), eigenvalues, 0)
