"""What test_distributed.py runs under mpiexec. Every rank checks its rows against one process."""

import gc
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from mpi4py import MPI
from samples import (
    CALLS,
    KINDS,
    OPERATORS,
    assert_close,
    assert_same_bits,
    large,
    operator,
    path,
    signal,
)

import specgcn as sg
from specgcn.distributed import DistributedGraph, read_rows, split_rows

comm = MPI.COMM_WORLD
IS_LAST = comm.rank == comm.size - 1


def share(bounds):
    return slice(*bounds[comm.rank : comm.rank + 2])


def even_share(A):
    return share(split_rows(A.indptr, comm.size))


def ring():
    """A ring of 12 nodes, and this rank's rows of it."""
    A = sp.csr_array(sg.graphs.ring(12).adjacency().tocsr())
    return A, even_share(A)


def agree(A, bounds):
    rows, whole, n = share(bounds), sg.Graph(A), A.shape[0]
    part = DistributedGraph(A[rows], comm)
    outside = np.setdiff1d(A[rows].indices, np.arange(n)[rows])
    assert (part.n_nodes, part.rows, part.halo_size) == (n, range(n)[rows], len(outside))
    assert_close(part.degrees, whole.degrees[rows])

    def check(call, name="sym", width=3, dtype="float64", ulps=500):
        X = signal((n, width), dtype)
        actual, expected = call(operator(part, name), X[rows]), call(operator(whole, name), X)
        assert actual.dtype == expected.dtype
        assert_close(np.concatenate(comm.allgather(actual), axis=-2), expected, ulps=ulps)

    for call in CALLS.values():
        check(lambda L, X, call=call: call(sg, L, X))
    for name in OPERATORS:
        check(lambda M, X: sg.propagate(M, X, 3), name, 1, "float32")
        assert sg.lambda_max(operator(part, name), tol=1e-4) == pytest.approx(
            sg.lambda_max(operator(whole, name), tol=1e-5), rel=1e-4
        )
    for width, dtype in ((1, "float32"), (7, "complex64"), (100, "float32")):
        check(lambda L, X: sg.chebyshev_filter(L, X, np.ones(21)), "rw", width, dtype)
    check(lambda L, X: sg.Filter(L, lambda value: np.exp(-3j * value)) @ X)
    check(lambda L, X: sg.FilterBank(L, [np.sin, sg.kernels.lowpass(1, 0.5)])(X))
    check(lambda L, X: sg.heat(L, X, [0.1, 1], tol=1e-12), "combinatorial", ulps=1e5)
    check(lambda L, X: (W := sg.Wavelets(L)).inverse(W.transform(X)))
    check(lambda P, X: sg.Filter(-2 * P, np.exp) @ X, "random_walk", ulps=1e10)
    check(lambda L, X: sg.heat(3 * L, X, 1), "rw")
    check(lambda L, X: sg.solve(L / 4, X, shift=1, tol=1e-12), "combinatorial", ulps=1e5)
    banks = (sg.FilterBank(graph.laplacian(), [np.exp]) for graph in (part, whole))
    assert next(banks).frame_bounds == pytest.approx(next(banks).frame_bounds, rel=1e-2)

    X, results = signal((n, 20), "float32")[rows], []
    for threads in (1, 2):
        sg.set_num_threads(threads)
        results.append(sg.chebyshev_filter(part.laplacian(), X, np.ones(5)))
    sg.set_num_threads(None)
    assert_same_bits(*results)


def mesh():
    A = sp.csr_array(sg.graphs.grid(500, 120).adjacency().tocsr())
    agree(A, split_rows(A.indptr, comm.size))


def social():
    A = large("power_law", True)
    agree(A, split_rows(A.indptr, comm.size))


def uneven():
    """The second rank is empty, and only the last has a weight other than 1."""
    A = sp.csr_array(sp.block_diag([large("cloud")[:900, :900], [[0, 2.5], [2.5, 1]]]))
    agree(A, [0, *[5, 5, 700][: comm.size - 1], 902])


def solves():
    """Components lie on one rank or on several, and only the last rank has a gap in one column."""
    A = sp.csr_array(sp.block_diag([large("power_law", True)[:1500, :1500], path(60)]))
    n, whole = A.shape[0], sg.Graph(A)
    y = signal((n, 3))
    gappy = np.where(signal((n, 1), seed=5) > 1, y, np.nan)
    gappy[-1] = 1, np.nan, 1
    calls = [
        lambda L, b, _: sg.solve(L, b),
        lambda L, b, _: sg.solve(L, b * 1j, shift=0.01).imag,
        lambda L, b, _: sg.denoise(L, b + 1e5, 1e4, weights=abs(b)) - 1e5,
        lambda L, _, z: sg.interpolate(L, z, unreached="nan"),
        lambda L, b, _: sg.heat(L, b, 1e9),
    ]
    for bounds in (split_rows(A.indptr, comm.size), [0, *[5, 5, 700][: comm.size - 1], n]):
        rows = share(bounds)
        part = DistributedGraph(A[rows], comm)
        for kind in KINDS:
            for call in calls:
                actual = np.concatenate(
                    comm.allgather(call(part.laplacian(kind), y[rows], gappy[rows]))
                )
                expected = call(whole.laplacian(kind), y, gappy)
                scale = max(np.nanmax(abs(expected)), np.ptp(y))
                np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-6 * scale)


def same_error(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call()
    assert len(set(comm.allgather(str(caught.value)))) == 1


def errors():
    A, rows = ring()

    def with_weight(weight):
        changed = A.copy()
        changed[11, 0] = weight
        return lambda: DistributedGraph(changed[rows], comm)

    broken = A[rows]
    broken.indices[0] += 50 * IS_LAST
    same_error(with_weight(-1), ValueError, r"edge \(11, 0\) has a negative weight, -1")
    same_error(with_weight(0), ValueError, r"not symmetric: edge \(0, 11\)")
    same_error(lambda: DistributedGraph(broken, comm), ValueError, "must be < 12")
    same_error(lambda: DistributedGraph("rows" if IS_LAST else A[rows], comm), TypeError, "numbers")
    same_error(lambda: DistributedGraph(A[rows][IS_LAST:], comm), ValueError, "11 rows in all")
    same_error(lambda: DistributedGraph(A[rows][:, IS_LAST:], comm), ValueError, "same call")
    same_error(lambda: read_rows("absent", "absent", None, comm), FileNotFoundError, "absent")

    G, x = with_weight(1 + 1e-9)(), np.ones(12)[rows]
    L = G.laplacian()
    same_error(lambda: G.laplacian("x" if IS_LAST else "rw"), ValueError, "kind must be")
    same_error(lambda: sg.heat(L, x * (np.nan if IS_LAST else 1), 1), ValueError, "is nan")
    same_error(lambda: sg.heat(L, x, -1 if IS_LAST else 1), ValueError, "t must be")
    same_error(lambda: L @ x[IS_LAST:], ValueError, "axis 0")
    same_error(lambda: (2 * L + L).T @ x[IS_LAST:], ValueError, "mismatch")
    same_error(lambda: sg.heat((2 + IS_LAST) * L, x, 0.1), ValueError, "same call")
    same_error(lambda: L.matvec(x[IS_LAST:]), ValueError, "mismatch")
    same_error(lambda: sg.propagate(L, x, 2 + IS_LAST), ValueError, "same call")
    same_error(lambda: sg.chebyshev_filter(L, x, [1, 2 + IS_LAST]), ValueError, "same call")
    same_error(lambda: L @ x.astype("f" if IS_LAST else "d"), ValueError, "same call")
    same_error(lambda: sg.Filter(L, np.sign if IS_LAST else np.sin), ValueError, "jump")
    same_error(lambda: sg.lambda_max(L, tol=0 if IS_LAST else 1e-3), ValueError, "tol")
    same_error(lambda: sg.denoise(L, x, 1 + IS_LAST), ValueError, "same call")
    same_error(lambda: sg.solve(G, x * (np.nan if IS_LAST else 1)), ValueError, "is nan")
    same_error(lambda: sg.interpolate(G, x * np.nan), ValueError, "node 0 has no known node")
    cut = A.toarray()
    cut[11] = cut[:, 11] = 0
    apart, gappy = DistributedGraph(sp.csr_array(cut)[rows], comm), x.copy()
    gappy[len(x) - IS_LAST :] = np.nan
    same_error(lambda: sg.interpolate(apart, gappy), ValueError, "node 11")
    same_error(lambda: sg.solve(G.adjacency(), x, shift=3), TypeError, "Laplacian")
    same_error(lambda: sg.heat(G.adjacency(), x, 1), ValueError, "negative eigenvalue")
    for call in (sg.FourierBasis, sg.spectral_density):
        same_error(lambda call=call: call(L), TypeError, "whole operator")
    assert_close(sg.heat(L, x, 1), x, ulps=1e8)


def accuracy():
    """Only the first rank has the hub and the heavy edges, but all must work as they need."""
    n = 3000
    star = sg.Graph.from_edges(np.zeros(300, int), np.arange(1, 301), nodes=n).adjacency().tocsr()
    A = sp.csr_array(star + sg.graphs.path(n).adjacency().tocsr())
    rows = even_share(A)
    G = DistributedGraph(A[rows], comm)
    smoothed = sg.heat(G, np.full(n, 20, "f")[rows], 1000)
    assert smoothed.dtype == "f"
    assert abs(smoothed / 20 - 1).max() < 1e-5

    steep = sp.diags_array([2.0 ** -np.arange(99)] * 2, offsets=[1, -1], format="csr")
    rows, x = even_share(steep), np.linspace(0, 1, 100)
    L = DistributedGraph(steep[rows], comm).laplacian("rw")
    same_error(lambda: sg.Filter(L, sg.kernels.heat(1000)) @ x[rows], ValueError, "degrees span")

    rounded = steep.astype("f")
    rounded[0, 1] *= 1 + 3e-6
    assert DistributedGraph(rounded[rows], comm).n_nodes == 100


def mixed_up():
    """The last rank brings another operator, of the same graph or of another."""
    A, rows = ring()
    G, H, x = (
        DistributedGraph(A[rows], comm),
        DistributedGraph(2 * A[rows], comm),
        np.ones(12)[rows],
    )
    same_error(lambda: (H if IS_LAST else G).adjacency(), ValueError, "same call")
    for operators, call in [
        ((G.laplacian(), G.adjacency()), lambda M: sg.propagate(M, x, 2)),
        ((G.adjacency(), H.adjacency()), sg.lambda_max),
        ((G.laplacian(), G.laplacian("rw")), lambda L: sg.heat(L, x, 1)),
        ((G.laplacian(), H.laplacian()), lambda L: L @ x),
    ]:
        for _ in range(2):  # The second time, each operator knows its spectrum.
            same_error(lambda c=call, M=operators[IS_LAST]: c(M), ValueError, "same call")
            for M in operators:
                call(M)
    filters = [sg.Filter(graph.laplacian(), np.sin) for graph in (G, H)]
    same_error(lambda: filters[IS_LAST] @ x, ValueError, "rank 0 has .* graph .*'s sym operator")
    assert_close(H.adjacency() @ x, 4 * x)


def freed():
    """A graph outlives its communicator, and our duplicate does not outlive both."""
    A, rows = ring()
    duplicates, kept = [], []
    for turn in range(4):
        own = comm.Dup()
        G = DistributedGraph(A[rows], own)
        own.Free()
        assert_close(G.adjacency() @ np.ones(12)[rows], np.full(12, 2.0)[rows])
        duplicates.append(G.processes.comm)
        kept += [G] * (turn == 0 and IS_LAST)
        del G
        gc.collect()
    assert [duplicate == MPI.COMM_NULL for duplicate in duplicates] == [False, True, True, False]
    with pytest.raises(ValueError, match="freed"):
        DistributedGraph(A[rows], own)


class ShortMessages(MPI.Intracomm):
    """Stands for an MPI whose counts overflow, at 1,000 bytes."""

    def Isend(self, array, rank):
        assert array.nbytes <= 1000
        return super().Isend(array, rank)

    def alltoall(self, parts):
        assert len(MPI.pickle.dumps(parts)) <= 1000
        return super().alltoall(parts)


def pieces():
    A, X = sp.csr_array(large("power_law", True)[:1500, :1500]), signal((1500, 3), "float64")
    rows, own = even_share(A), ShortMessages(comm.Dup())
    with mock.patch("specgcn.distributed.messages._MOST_BYTES", 1000):
        G = DistributedGraph(A[rows], own)
        assert isinstance(G.processes.comm, ShortMessages)
        assert_close(G.laplacian() @ X[rows], (sg.Graph(A).laplacian() @ X)[rows])


def huge():
    """The set-up's exchange with 2^28 weights, and a halo of 2^31 numbers."""
    from specgcn.distributed.halo import Halo
    from specgcn.distributed.ranks import ranks_of

    ranks, count = ranks_of(comm), (2**28 + 1) * (not IS_LAST)
    received, _ = ranks.all_to_all("weights", np.arange(count, dtype=float), np.array([0, count]))
    assert len(received) == (2**28 + 1) * IS_LAST
    assert np.array_equal(received[::4096], np.arange(0, len(received), 4096))
    del received
    n = 2**21 + 1
    halo = Halo(ranks, np.array([0, n, n]), np.arange(n * IS_LAST))
    X = np.full((n, 1024), not IS_LAST, np.uint8)
    halo.start(X)
    halo.finish()
    assert X.all()


def files():
    A, folder = large("cloud", True), Path(sys.argv[1])
    paths = [folder / f"{name}.npy" for name in ("indptr", "indices", "data")]
    if comm.rank == 0:
        for file, array in zip(paths, (A.indptr, A.indices.astype(np.int64), A.data), strict=True):
            np.save(file, array)
    comm.barrier()
    rows = read_rows(*paths, comm)
    assert (sp.vstack(comm.allgather(rows)) != A).nnz == 0
    assert abs(rows.nnz - A.nnz / comm.size) < 20
    assert (read_rows(*paths[:2], None, comm) != (rows > 0)).nnz == 0
    assert sum(comm.allgather(DistributedGraph(rows, comm).processes.threads)) <= max(
        comm.size, sg.get_num_threads()
    )


for name in sys.argv[2:]:
    globals()[name]()
