"""Compute SGC's features P^2 X from files to a file, with no rank holding more than its share.

    mpiexec -n 4 python examples/distributed_sgc.py FOLDER

FOLDER holds indptr.npy, indices.npy and features.npy, and gets sgc.npy. If it does not exist, a
grid with random features is put there first.
"""

import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI
from numpy.lib.format import open_memmap

import specgcn as sg
from specgcn.distributed import DistributedGraph, read_rows

comm, folder = MPI.COMM_WORLD, Path(sys.argv[1])
if comm.rank == 0 and not folder.exists():
    folder.mkdir()
    grid = sg.graphs.grid(500, 500).adjacency().tocsr()
    np.save(folder / "indptr.npy", grid.indptr)
    np.save(folder / "indices.npy", grid.indices)
    np.save(folder / "features.npy", np.random.default_rng(0).random((250_000, 32), np.float32))
comm.barrier()

G = DistributedGraph(read_rows(folder / "indptr.npy", folder / "indices.npy", None, comm), comm)
mine = slice(G.rows.start, G.rows.stop)
features = np.load(folder / "features.npy", mmap_mode="r")
smooth = sg.propagate(G.renormalized_adjacency(), features[mine], 2)

if comm.rank == 0:
    open_memmap(folder / "sgc.npy", "w+", smooth.dtype, features.shape).flush()
comm.barrier()
# Ranks write byte ranges: memory maps on several hosts could overwrite each other's shared pages.
header = np.load(folder / "sgc.npy", mmap_mode="r").offset
with open(folder / "sgc.npy", "r+b") as file:
    file.seek(header + mine.start * smooth.itemsize * features.shape[1])
    smooth.tofile(file)
print(f"rank {comm.rank}: {G}")
