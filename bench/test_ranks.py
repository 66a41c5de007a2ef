"""Two ranks of one thread beside one process of two, and each rank's memory. All on one host."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse.csgraph import reverse_cuthill_mckee

from bench import graphs
from bench.worker import ROOT

pytestmark = pytest.mark.full
pytest.importorskip("mpi4py")
GRAPHS = [
    name for name in ("grid", "mesh_mdual", "road_fla", "social_twitter") if name in graphs.names()
]


def store(folder, name, order):
    adjacency = graphs.pattern(name)
    if order == "RCM":
        nodes = reverse_cuthill_mckee(adjacency, symmetric_mode=True)
        adjacency = adjacency[nodes][:, nodes].sorted_indices()
    np.save(folder / "indptr.npy", adjacency.indptr)
    np.save(folder / "indices.npy", adjacency.indices)


def run(folder, ranks, *flags):
    """No ranks means one process, with two threads."""
    command = [sys.executable, "-m", "bench.on_ranks", folder, *flags]
    command = ["mpiexec", "-n", str(ranks), *command] if ranks else [*command, "alone"]
    variables = os.environ | {"OMP_NUM_THREADS": "1" if ranks else "2"}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=variables))


@pytest.mark.parametrize("order", ["given", "RCM"])
@pytest.mark.parametrize("name", GRAPHS)
def test_ranks(results, tmp_path, name, order):
    store(tmp_path, name, order)
    alone, shared = run(tmp_path, 0), run(tmp_path, 2)
    assert shared["squares"] == pytest.approx(alone["squares"], rel=1e-4)
    for width, squares in alone["squares"].items():
        assert abs(shared["sketch"][width] - alone["sketch"][width]) < 1e-4 * squares**0.5
    cells = {"Graph": name, "Order": order, "Halo over rows": f"{shared['halo']:.2%}"}
    for width, seconds in alone["seconds"].items():
        cells[f"Width {width}"] = f"{seconds / shared['seconds'][width]:.0%}"
    results.add_row("Speed of two ranks, as a share of one process with two threads", cells)


def test_rank_memory(results, tmp_path):
    store(tmp_path, name := GRAPHS[-2] if len(GRAPHS) > 1 else "grid", "RCM")
    peaks = {
        f"{ranks} ranks": f"{run(tmp_path, ranks, 'once')['peak'] / 1e6:.0f} MB"
        for ranks in (1, 2, 4, 8)
    }
    results.add_row("Largest peak memory of a rank, from files to result", {"Graph": name} | peaks)
