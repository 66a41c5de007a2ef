"""Runs on_ranks.py and the example under mpiexec."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from extras import require
from samples import assert_close, large, signal

import specgcn as sg

require("mpi4py.MPI")
HERE = Path(__file__).parent
MPIEXEC = shutil.which(
    "mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
)


def launch(ranks, *arguments):
    """With `-m mpi4py`, an error on one rank ends them all."""
    command = [MPIEXEC, "-n", str(ranks), sys.executable, "-m", "mpi4py", *arguments]
    # Every rank also runs the whole graph, on threads that would spin against the others'.
    env = os.environ | {"OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=240, env=env, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_ranks_agree_with_one_process(ranks, tmp_path):
    launch(ranks, HERE / "on_ranks.py", tmp_path, "mesh", "social", "uneven", "solves", "files")


@pytest.mark.parametrize("ranks", [2, 3])
def test_bad_input_on_one_rank_raises_on_all(ranks, tmp_path):
    launch(ranks, HERE / "on_ranks.py", tmp_path, "errors", "mixed_up")


def test_all_ranks_work_in_the_precision_that_one_needs(tmp_path):
    launch(2, HERE / "on_ranks.py", tmp_path, "accuracy")


def test_a_freed_communicator_and_arrays_that_take_several_messages(tmp_path):
    launch(2, HERE / "on_ranks.py", tmp_path, "freed", "pieces")


@pytest.mark.skipif(not os.environ.get("SPECGCN_HUGE"), reason="needs 7 GB: set SPECGCN_HUGE")
def test_counts_past_32_bits(tmp_path):
    launch(2, HERE / "on_ranks.py", tmp_path, "huge")


def test_the_caller_starts_and_ends_mpi(run_python):
    run_python("""
        import mpi4py, pytest
        mpi4py.rc.initialize = False
        from mpi4py import MPI
        from specgcn.distributed import DistributedGraph

        with pytest.raises(RuntimeError, match="not been started"):
            DistributedGraph([[0, 1], [1, 0]], MPI.COMM_WORLD)
        MPI.Init()
        G = DistributedGraph([[0, 1], [1, 0]], MPI.COMM_WORLD)
        A = G.adjacency()
        assert list(A @ [1, 2]) == [2, 1]
        MPI.Finalize()
        assert G.rows == range(2)
        with pytest.raises(RuntimeError, match="finalized"):
            A @ [1, 2]
    """)


@pytest.mark.parametrize("setting", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}], ids=str)
def test_a_rank_keeps_its_cores_when_openmp_binds_threads(run_python, setting):
    source = """
        import specgcn as sg
        from mpi4py import MPI
        from specgcn.distributed import DistributedGraph

        G = DistributedGraph([[0, 1], [1, 0]], MPI.COMM_WORLD)
        assert G.processes.threads == sg.get_num_threads()
    """
    run_python(source, **setting)


def test_the_example_computes_sgc_features(tmp_path):
    A, X = large("cloud"), signal((22_499, 5), "float32")
    for name, array in {"indptr": A.indptr, "indices": A.indices, "features": X}.items():
        np.save(tmp_path / f"{name}.npy", array)
    launch(3, HERE.parent / "examples/distributed_sgc.py", tmp_path)
    assert_close(
        np.load(tmp_path / "sgc.npy"), sg.propagate(sg.Graph(A).renormalized_adjacency(), X, 2)
    )
