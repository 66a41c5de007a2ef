"""Work space that does not grow with the degree, and offsets past 32 bits."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import specgcn as sg

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's memory accounts")


def test_a_filter_needs_its_result_and_at_most_three_signals(run_python):
    result = run_python("""
        import re
        from pathlib import Path
        import numpy as np
        import specgcn as sg

        def kilobytes(field):
            return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

        L = sg.graphs.grid(300, 300).laplacian()
        L.backend.core.plan()
        X = np.ones((90_000, 128), np.float32)
        before = kilobytes("VmRSS")
        sg.chebyshev_filter(L, X, np.ones(21))
        print((kilobytes("VmHWM") - before) * 1024 / X.nbytes)
    """)
    assert float(result.stdout) <= 4


def test_a_signal_of_more_than_2_to_the_31_values(tmp_path, isa):
    """The file is all holes but for the rows read, so it takes neither memory nor disk."""
    n, width = 2**21 + 8, 1024
    X = np.memmap(tmp_path / "signal", np.float32, "w+", shape=(n, width))
    (tmp_path / "signal").unlink()
    rows = [3, 2**20 + 1, n - 1]
    X[rows] = np.arange(3 * width).reshape(3, width)
    pick = sg.Operator(sp.csr_array(([2.0] * 3, (range(3), rows)), shape=(3, n)))
    assert_array_equal(pick @ X, 2 * X[rows])
