"""Tests of an extra skip without it, unless SPECGCN_REQUIRE_EXTRAS is set, as it is in CI."""

import importlib
import os
from unittest import mock

import pytest


def require(module):
    """Import a module of an extra, or skip."""
    try:
        return importlib.import_module(module)
    except (ImportError, RuntimeError) as error:  # mpi4py raises the second if it finds no MPI.
        if os.environ.get("SPECGCN_REQUIRE_EXTRAS"):
            raise
        pytest.skip(f"needs {module}: {error}", allow_module_level=True)


def require_pyg():
    """On import, PyG 2.8 passes two of its pooling classes to a function that torch has dropped."""
    with mock.patch.object(require("torch").jit, "script", lambda kind: kind, create=True):
        return require("torch_geometric.nn")
