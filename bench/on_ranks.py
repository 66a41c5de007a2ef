"""Time a filter on the graph in a folder, and print JSON. With `alone`, there is no MPI."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

import specgcn as sg
from bench.cases import DEGREE, coefficients
from bench.harness import typical
from bench.machine import memory_status

CALLS = 15
folder, widths = Path(sys.argv[1]), [1, 16]
paths = folder / "indptr.npy", folder / "indices.npy"
if "alone" in sys.argv:
    before, gather = memory_status("VmRSS"), lambda value: [value]
    indptr, indices = map(np.load, paths)
    graph = sg.Graph(sparse.csr_array((np.ones(len(indices), "f"), indices, indptr)))
    rows, halo = np.arange(graph.n_nodes), 0
else:
    from mpi4py import MPI

    from specgcn.distributed import DistributedGraph, read_rows

    before, gather = memory_status("VmRSS"), MPI.COMM_WORLD.allgather
    graph = DistributedGraph(read_rows(*paths, None, MPI.COMM_WORLD), MPI.COMM_WORLD)
    rows, halo = np.array(graph.rows), graph.halo_size

found = {"seconds": {}, "squares": {}, "sketch": {}, "halo": max(gather(halo / len(rows)))}
for width in widths:
    X, seconds = np.sin(np.add.outer(rows, np.arange(width) / 7), dtype="f"), []
    for _ in range(1 if "once" in sys.argv else CALLS):
        gather(None)
        start = time.perf_counter()
        Y = sg.chebyshev_filter(graph.laplacian(), X, coefficients(DEGREE))
        seconds.append(max(gather(time.perf_counter() - start)))
    found["seconds"][width] = typical(seconds)
    found["squares"][width] = sum(gather(float(np.einsum("ij,ij", Y, Y, dtype=float))))
    # A sum of squares is blind to signs and to rows that have changed places; this is not.
    found["sketch"][width] = sum(gather(float(np.einsum("i,ij->", np.cos(rows**1.5), Y))))
found["peak"] = max(gather(memory_status("VmHWM") - before))
if rows[0] == 0:
    print(json.dumps(found))
