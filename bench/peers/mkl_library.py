"""The `mkl` wheel through ctypes: loading it, and one kept, hinted, optimised sparse handle."""

import ctypes
import functools
import importlib.metadata
import math
import os
import re
import weakref
from pathlib import Path

import numpy as np

# Values from mkl_spblas.h and mkl_service.h.
NON_TRANSPOSE, ROW_MAJOR, ZERO_BASED, LP64 = 10, 101, 0, 0
GENERAL, LOWER, NON_UNIT = 20, 40, 50
# Tells MKL that any amount of analysis will be repaid.
EXPECTED_CALLS = 1_000_000
CACHE_LINE = 64
# Intel OpenMP's workers spin for 200 ms by default. This still bridges every gap in MKL's own
# loops, and shortens the wait before the next library's turn.
SPIN_MILLISECONDS = 10


class Descriptor(ctypes.Structure):
    """MKL's `struct matrix_descr`."""

    _fields_ = (("type", ctypes.c_int), ("mode", ctypes.c_int), ("diag", ctypes.c_int))


@functools.cache
def load():
    """The library, with 32-bit indices. Raises ImportError or OSError where it cannot run."""
    files = importlib.metadata.files("mkl") or []
    paths = [file.locate() for file in files if file.name.startswith("libmkl_rt.so")]
    if not paths:
        raise OSError("the mkl package has no libmkl_rt.so")
    os.environ.setdefault("KMP_BLOCKTIME", str(SPIN_MILLISECONDS))
    library = ctypes.CDLL(str(paths[0]))
    library.MKL_Set_Interface_Layer(LP64)
    # A first threaded call loads the kernels and binds MKL to its own OpenMP runtime.
    values = np.zeros((2, 1 << 20), np.float32)
    library.cblas_scopy(values.shape[1], address(values[0]), 1, address(values[1]), 1)
    return library


def start(threads):
    """Load MKL with this many threads, and name the kernel libraries that it has mapped."""
    library = load()
    library.MKL_Set_Num_Threads(threads)
    maps = Path("/proc/self/maps").read_text()
    paths = sorted(set(re.findall(r"libmkl_(?:def|mc3|avx\w*)(?=\.so)", maps)))
    version, threads = importlib.metadata.version("mkl"), library.MKL_Get_Max_Threads()
    return f"MKL {version}, {threads} threads, {', '.join(paths)}"


def address(array):
    """A pointer to an array's first value, which keeps the array alive. A pointer stays itself."""
    return array.ctypes.data_as(ctypes.c_void_p) if isinstance(array, np.ndarray) else array


def aligned_empty(shape, dtype):
    """An array that starts on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def aligned_copy(array):
    """A C-ordered copy that starts on a cache line, with every page already touched."""
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def require_success(status):
    """Raise unless a sparse routine returned SPARSE_STATUS_SUCCESS."""
    if status:
        raise RuntimeError(f"an MKL sparse routine returned status {status}")


class Handle:
    """A CSR matrix, optimised for row-major signals of one width.

    The methods return a call with its arguments already converted, so that a loop over such
    calls spends next to nothing in Python. In place of a signal they take a pointer to set later.
    """

    def __init__(self, matrix, width):
        self.library = library = load()
        self.size, self.width = matrix.shape[0] * width, width
        self.letter, self.real = {
            "float32": ("s", ctypes.c_float),
            "float64": ("d", ctypes.c_double),
        }[matrix.dtype.name]
        self.descriptor = Descriptor(GENERAL, LOWER, NON_UNIT)
        self.handle = ctypes.c_void_p()
        indptr = aligned_copy(matrix.indptr.astype(np.int32))
        indices = aligned_copy(matrix.indices.astype(np.int32))
        self.arrays = [address(x) for x in (indptr, indptr[1:], indices, aligned_copy(matrix.data))]

        create = self._bind("mkl_sparse_?_create_csr", ctypes.byref(self.handle), ZERO_BASED)
        require_success(create(*matrix.shape, *self.arrays))
        weakref.finalize(self, library.mkl_sparse_destroy, self.handle)
        hint = self.handle, NON_TRANSPOSE, self.descriptor
        if width == 1:
            require_success(library.mkl_sparse_set_mv_hint(*hint, EXPECTED_CALLS))
        else:
            require_success(library.mkl_sparse_set_mm_hint(*hint, ROW_MAJOR, width, EXPECTED_CALLS))
        require_success(library.mkl_sparse_optimize(self.handle))

    def _bind(self, name, *arguments, returns=ctypes.c_int):
        function = self.library[name.replace("?", self.letter)]
        function.restype = returns
        call = functools.partial(function, *arguments)
        call.owner = self  # The handle must outlive every call made from it.
        return call

    def product(self, alpha, x, beta, y):
        """y = alpha M x + beta y."""
        matrix = NON_TRANSPOSE, self.real(alpha), self.handle, self.descriptor
        x, beta, y = address(x), self.real(beta), address(y)
        if self.width == 1:
            return self._bind("mkl_sparse_?_mv", *matrix, x, beta, y)
        width = self.width
        return self._bind("mkl_sparse_?_mm", *matrix, ROW_MAJOR, x, width, width, beta, y, width)

    def copy(self, x, y):
        """y = x."""
        return self._bind("cblas_?copy", self.size, address(x), 1, address(y), 1, returns=None)

    def scale(self, alpha, x, y):
        """y = alpha x."""
        arguments = (
            self.size,
            self.real(alpha),
            address(x),
            1,
            self.real(0),
            address(y),
            1,
        )
        return self._bind("cblas_?axpby", *arguments, returns=None)

    def axpy(self, alpha, x, y):
        """y += alpha x."""
        arguments = self.size, self.real(alpha), address(x), 1, address(y), 1
        return self._bind("cblas_?axpy", *arguments, returns=None)

    def transpose(self, x, y):
        """y = x.T, for two-dimensional arrays."""
        rows, columns = map(ctypes.c_size_t, x.shape)
        layout = ctypes.c_char(b"R"), ctypes.c_char(b"T"), rows, columns
        arguments = *layout, self.real(1), address(x), columns, address(y), rows
        return self._bind(f"MKL_{self.letter.upper()}omatcopy", *arguments, returns=None)
