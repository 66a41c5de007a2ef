"""Dividing a graph's rows, and reading one share of them."""

import numpy as np
import scipy.sparse as sp
from mpi4py import MPI
from numpy.typing import ArrayLike

from .._inputs import Array, FilePath, Sparse, as_count
from .ranks import ranks_of


def split_rows(indptr: ArrayLike, parts: int) -> Array:
    """Divide the rows of a CSR matrix into parts with about equally many entries.

    Parameters
    ----------
    indptr : array_like of int, shape (n + 1,)
        Where each row begins. Only a few values are read, so it may be a memory map.
    parts : int
        How many parts to make.

    Returns
    -------
    ndarray of int, shape (parts + 1,)
        The bounds. Part i has the rows from `bounds[i]` up to `bounds[i + 1]`, and may be empty.

    Examples
    --------
    >>> from specgcn.distributed import split_rows
    >>> split_rows([0, 6, 8, 10, 12], 2)
    array([0, 1, 4])
    """
    parts, offsets = as_count(parts, "parts", 1), np.asarray(indptr)
    if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or len(offsets) == 0:
        raise ValueError(f"indptr must be an integer vector, not {offsets.dtype} {offsets.shape}")
    wanted = np.array([int(offsets[-1]) * part // parts for part in range(parts)], offsets.dtype)
    return np.append(np.searchsorted(offsets, wanted), len(offsets) - 1)


def read_rows(
    indptr: FilePath, indices: FilePath, data: FilePath | None, comm: MPI.Intracomm
) -> Sparse:
    """Read this rank's rows of a square CSR matrix that is stored in `.npy` files.

    The files are memory-mapped, so a rank reads only its share, which `split_rows` chooses. All
    ranks of `comm` must call it.

    Parameters
    ----------
    indptr, indices : str or path
        The files that hold these two arrays of the whole matrix.
    data : str, path or None
        The file that holds the weights. With None, every weight is 1.
    comm : mpi4py.MPI.Intracomm
        The ranks that share the rows.

    Returns
    -------
    scipy.sparse.csr_array, shape (rows, n)
        This rank's rows, as `DistributedGraph` takes them.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from mpi4py import MPI
    >>> from specgcn.distributed import read_rows
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(indptr := f"{folder}/indptr.npy", [0, 1, 2])
    ...     np.save(indices := f"{folder}/indices.npy", [1, 0])
    ...     read_rows(indptr, indices, None, MPI.COMM_SELF).toarray().tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    with ranks_of(comm).together():
        offsets, columns = np.load(indptr, "r"), np.load(indices, "r")
        ones = np.broadcast_to(np.float32(1), columns.shape)
        weights = ones if data is None else np.load(data, "r")
        first, last = split_rows(offsets, comm.size)[comm.rank : comm.rank + 2]
        if columns.dtype.kind not in "iu" or not columns.shape == weights.shape == (offsets[-1],):
            raise ValueError(
                f"indptr ends at {offsets[-1]}, so indices must be that many integers and data as "
                f"long, not {columns.dtype} {columns.shape} and {weights.shape}"
            )
        share = slice(offsets[first], offsets[last])
        arrays = weights[share], columns[share], offsets[first : last + 1] - offsets[first]
        return sp.csr_array(arrays, (last - first, len(offsets) - 1), copy=True)
