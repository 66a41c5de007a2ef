"""Print one filter's peak memory beyond its result, in signals. Linux only.

Usage: python -m bench.work_space WIDTH DEGREE [FILE]. With FILE, the input is a memmap there.
The operator's plan is made beforehand and is not counted.
"""

import sys

import numpy as np

import specgcn as sg
from bench import graphs, machine
from bench.cases import coefficients, random_signal, warm_up
from bench.harness import assert_close
from bench.peers import scipy_loops

# A million nodes, so that even one column is large beside the noise of resident memory.
ENTRIES = 4_000_000


def work_space(width, degree, file=None):
    """Filter on a shuffled grid, which specgcn will want to reorder, and watch the peak."""
    adjacency = graphs.grid(ENTRIES)
    n_nodes = adjacency.shape[0]
    order = np.random.default_rng(0).permutation(n_nodes)
    adjacency = adjacency[order][:, order]
    operator, terms = sg.Graph(adjacency).laplacian(), coefficients(degree)
    signal = random_signal(n_nodes, width, "float32")
    warm_up(operator, signal)
    if file:
        np.save(file, signal)
        signal = np.load(file, mmap_mode="r")
        signal.sum()  # Mapped pages count as resident, so bring them in first.

    machine.reset_peak(trim=False)
    before = machine.memory_status("VmRSS")
    result = sg.chebyshev_filter(operator, signal, terms)
    peak = machine.memory_status("VmHWM")

    column = np.array(signal.reshape(n_nodes, -1)[:, -1])
    doubled = scipy_loops.shifted_laplacian(adjacency, 2)
    expected = scipy_loops.chebyshev_filter(doubled, column, terms)
    assert_close(result.reshape(n_nodes, -1)[:, -1], expected)
    return (peak - before - result.nbytes) / signal.nbytes


if __name__ == "__main__":
    print(work_space(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:]))
