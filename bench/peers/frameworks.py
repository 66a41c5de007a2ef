"""PyTorch, PyG and PyGSP. Each function prepares its inputs and returns the call to time."""

import numpy as np
from scipy import sparse

from bench.harness import Converted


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


def pyg_gcn_norm(adjacency, weighted):
    """PyG's `gcn_norm` on an edge list that is already in tensors."""
    import torch
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

    edges = adjacency.tocoo()
    edge_index = torch.tensor(np.stack([edges.row, edges.col]), dtype=torch.int64)
    values = torch.tensor(edges.data)
    weights = values if weighted else None

    def to_csr(result):
        index, data = result
        return sparse.csr_array((data.numpy(), tuple(index.numpy())), adjacency.shape)

    return Converted(
        lambda: gcn_norm(edge_index, weights, adjacency.shape[0], dtype=values.dtype), to_csr
    )


def pygsp_filter(adjacency, signal, coefficients):
    """PyGSP's recurrence alone, with the Laplacian, its bound and the coefficients ready."""
    from pygsp.filters.approximations import cheby_op
    from pygsp.graphs import Graph

    graph = Graph(sparse.csr_matrix(adjacency), lap_type="normalized")
    graph.estimate_lmax(method="bounds")  # 2, for a normalised Laplacian.
    halved_on_use = np.concatenate([2 * coefficients[:1], coefficients[1:]])
    return lambda: cheby_op(graph, halved_on_use, signal)
