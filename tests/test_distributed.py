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
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_ranks_agree_with_one_process(ranks, tmp_path):
    launch(ranks, HERE / "on_ranks.py", tmp_path, "mesh", "social", "uneven", "files")


@pytest.mark.parametrize("ranks", [2, 3])
def test_bad_input_on_one_rank_raises_on_all(ranks, tmp_path):
    launch(ranks, HERE / "on_ranks.py", tmp_path, "errors")


def test_the_example_computes_sgc_features(tmp_path):
    A, X = large("cloud"), signal((22_499, 5), "float32")
    for name, array in {"indptr": A.indptr, "indices": A.indices, "features": X}.items():
        np.save(tmp_path / f"{name}.npy", array)
    launch(3, HERE.parent / "examples/distributed_sgc.py", tmp_path)
    assert_close(
        np.load(tmp_path / "sgc.npy"), sg.propagate(sg.Graph(A).renormalized_adjacency(), X, 2)
    )
