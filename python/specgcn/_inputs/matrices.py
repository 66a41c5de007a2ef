"""The gate for matrices: from any container to the core's own checked copy."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from .. import _core
from .arrays import as_numbers, contiguous
from .precision import ROUNDING, rounding_in
from .scalars import check_node_count
from .types import Array, Sparse

#: A matrix in a pickle: data (None if all ones), indices, indptr and shape.
type StoredMatrix = tuple[Array | None, Array, Array, tuple[int, int]]

_CORE_VALUES = (np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.complex128))


def checked_coo(matrix: Any) -> sp.coo_array[Any]:
    """Return a sparse matrix as COO. SciPy's own conversions would trust its indices."""
    if matrix.format in ("csr", "csc", "bsr"):
        # SciPy's check skips a matrix that claims no entries, and its differences can overflow.
        if len(falls := np.flatnonzero(matrix.indptr[1:] < matrix.indptr[:-1])):
            raise ValueError(f"indptr decreases at indptr[{falls[0] + 1}]")
        matrix = matrix.copy()
        matrix.check_format(full_check=True)
    entries = matrix.tocoo()
    return sp.coo_array((entries.data, entries.coords), shape=entries.shape)


def as_matrix(matrix: object, name: str) -> Any:
    """Return a sparse matrix as it is, and anything else as an array of numbers."""
    return matrix if sp.issparse(matrix) else as_numbers(matrix, name)


def nonzero_places(matrix: Array) -> tuple[Array, ...]:
    """Return ``np.nonzero(matrix)``. NumPy is many times faster on flat flags."""
    return np.unravel_index(np.flatnonzero(matrix != 0), matrix.shape)


def to_core(matrix: Any, name: str, *, weights: bool, signed: bool = False) -> _core.Matrix:
    """Check and copy a sparse or dense matrix. `weights` may be negative only if `signed`."""
    matrix = as_matrix(matrix, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must be 2-D, not of shape {matrix.shape}")
    if weights and matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"{name} must be square, not of shape {matrix.shape}; "
            "for a list of edges call Graph.from_edges"
        )
    if weights and matrix.dtype.kind == "c":
        raise TypeError(f"{name} is complex, but weights must be real; use Operator for it")
    check_node_count(max(matrix.shape))

    wide = np.complex128 if matrix.dtype.kind == "c" else np.float64
    if isinstance(matrix, np.ndarray):
        places = nonzero_places(matrix)
        matrix = sp.csr_array((matrix[places].astype(wide), places), shape=matrix.shape)
    elif matrix.format not in ("csr", "csc"):
        entries = checked_coo(matrix)
        entries.data = entries.data.astype(wide, copy=False)  # before repeats are added
        matrix = entries.tocsr()

    indptr, indices, data = map(np.asarray, (matrix.indptr, matrix.indices, matrix.data))
    if indptr.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
        raise TypeError(f"the indptr and indices of {name} must be integers")
    index = np.int32 if indptr.dtype == indices.dtype == np.int32 else np.int64
    by_column = matrix.format == "csc"
    shape = matrix.shape[::-1] if by_column else matrix.shape
    data = contiguous(data, data.dtype if data.dtype in _CORE_VALUES else wide)
    arrays = contiguous(indptr, index), contiguous(indices, index), data
    core = _core.Matrix(shape, *arrays, non_negative=weights and not signed, by_column=by_column)
    if by_column and (core.is_complex or not core.is_hermitian()):
        return core.transposed()
    return core


def to_scipy(operator: _core.Operator, shape: tuple[int, int], is_complex: bool) -> Sparse:
    """Return the entries of an operator in a fresh CSR array."""
    data, indices, indptr = operator.to_arrays()
    if indptr[-1] <= np.iinfo(np.int32).max:
        indptr = indptr.astype(np.int32)
    return sp.csr_array((data.view(complex) if is_complex else data, indices, indptr), shape=shape)


def entries_of(matrix: _core.Matrix) -> Sparse:
    """Return a core matrix as a fresh CSR array."""
    return to_scipy(_core.Operator(matrix), matrix.shape, matrix.is_complex)


def hermitian_part(matrix: Any) -> _core.Matrix:
    """Return ``(M + M^H) / 2`` of a sparse M."""
    half = matrix / 2
    return to_core(half + half.T.conj(), "the matrix", weights=False)


def has_signs(matrix: _core.Matrix) -> bool:
    """Whether a matrix is real and has a negative entry."""
    return not matrix.is_complex and bool(matrix.values().min(initial=0) < 0)


def to_stored(matrix: _core.Matrix) -> StoredMatrix:
    """Return a core matrix as plain arrays."""
    data, indices, indptr = _core.Operator(matrix).to_arrays()
    values = data.view(complex) if matrix.is_complex else data
    return values if matrix.is_weighted else None, indices, indptr, matrix.shape


def from_stored(
    stored: StoredMatrix, *, weights: bool = False, hermitian: bool = False
) -> _core.Matrix:
    """Undo `to_stored`, with all checks, and those for a matrix of `weights` or a Hermitian one."""
    data, indices, indptr, shape = stored
    data = np.ones(len(indices), np.float32) if data is None else data
    if indptr.size and indptr[-1] != len(indices):
        raise ValueError(f"indptr ends at {indptr[-1]}, but there are {len(indices)} indices")
    # Narrowing an index that is out of range could wrap it into range.
    fits = indices.dtype == np.int32 and np.array_equal(indptr, indptr.astype(np.int32))
    index = np.int32 if fits else np.int64
    arrays = contiguous(indptr, index), contiguous(indices, index), contiguous(data, None)
    matrix = _core.Matrix(shape, *arrays, non_negative=weights)
    if hermitian and not matrix.is_hermitian():
        raise ValueError("the pickle is damaged: its matrix was symmetric, and is not now")
    return matrix


def first_asymmetry(
    matrix: Sparse, mirror: Sparse | None = None, *, entrywise: bool, dtype: DTypeLike
) -> tuple[int, int] | None:
    """Return the first place where `matrix` and `mirror` differ by more than rounding.

    `mirror` defaults to the adjoint, and `dtype` is the type in which the entries came. Rounding
    is relative to each entry, and unless `entrywise` also to the largest.
    """
    mirror = matrix.T.conj(copy=False).tocsr() if mirror is None else mirror
    relative, absolute = rounding_in(dtype)
    sizes = abs(matrix).maximum(abs(mirror))
    with np.errstate(under="ignore"):
        excess = abs(matrix - mirror) - relative * sizes
        rows, columns = (excess > (absolute if entrywise else ROUNDING * sizes.max())).nonzero()
    return (int(rows[0]), int(columns[0])) if rows.size else None
