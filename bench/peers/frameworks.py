"""PyTorch, PyG and PyGSP. Each function prepares its inputs and returns the call to time."""

import ctypes
import re
from pathlib import Path

import numpy as np
from scipy import sparse


class MKLVersion(ctypes.Structure):
    """The struct of that name in mkl_types.h."""

    _fields_ = (
        ("numbers", ctypes.c_int * 4),
        *((name, ctypes.c_char_p) for name in ("status", "build", "processor", "platform")),
    )


def start_torch(threads):
    """Give torch this many threads, and ask its built-in MKL which kernels it has chosen."""
    import torch

    torch.set_num_threads(threads)
    text = "no MKL"
    if torch.backends.mkl.is_available():
        library = ctypes.CDLL(str(next(Path(torch.__file__).with_name("lib").glob("*torch_cpu.*"))))
        library.mkl_serv_get_version(ctypes.byref(version := MKLVersion()))
        text = "MKL for " + re.sub(r"\(R\)| with .*", "", version.processor.decode())
    return f"torch {torch.__version__}, {torch.get_num_threads()} threads, {text}"


def torch_filter(matrix, signal, coefficients):
    """The Chebyshev sum on a CSR tensor with 32-bit indices, in place in kept buffers."""
    import torch

    arrays = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
    tensor = torch.sparse_csr_tensor(*map(torch.tensor, arrays), size=matrix.shape)
    x = torch.tensor(signal)
    even, odd, total = (torch.zeros_like(x) for _ in range(3))
    product = torch.addmv if x.ndim == 1 else torch.addmm
    first, *rest = coefficients.tolist()

    @torch.no_grad()
    def call():
        current, previous = even.copy_(x), odd
        torch.mul(x, first, out=total)
        for k, coefficient in enumerate(rest):
            alpha, beta = (2, -1) if k else (1, 0)
            product(previous, tensor, current, alpha=alpha, beta=beta, out=previous)
            previous, current = current, previous
            total.add_(current, alpha=coefficient)
        return total.numpy()

    return call


def pyg_gcn_norm(adjacency, weighted, signal):
    """PyG's `gcn_norm` on an edge list that is already in tensors, then one product by edges."""
    import torch
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    edges, x = adjacency.tocoo(), torch.tensor(signal)
    edge_index = torch.tensor(np.stack([edges.row, edges.col]), dtype=torch.int64)
    weights = torch.tensor(edges.data) if weighted else None

    def call():
        (sources, targets), values = gcn_norm(edge_index, weights, len(x), dtype=x.dtype)
        messages = x.index_select(0, sources).mul_(values)
        return torch.zeros_like(x).scatter_add_(0, targets, messages).numpy()

    return call


def pygsp_filter(adjacency, signal, coefficients):
    """PyGSP's recurrence alone, with the Laplacian, its bound and the coefficients ready."""
    from pygsp.filters.approximations import cheby_op
    from pygsp.graphs import Graph

    graph = Graph(sparse.csr_matrix(adjacency), lap_type="normalized")
    graph.estimate_lmax(method="bounds")  # 2, for a normalised Laplacian.
    halved_on_use = np.concatenate([2 * coefficients[:1], coefficients[1:]])
    return lambda: cheby_op(graph, halved_on_use, signal)
