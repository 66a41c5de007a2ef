"""The examples in the docstrings run, from the installed package."""

import doctest
import importlib
from pathlib import Path

import pytest
from extras import require, require_pyg

import specgcn as sg

EXTRAS = {"torch": "torch", "distributed": "mpi4py.MPI"}
FOLDER = Path(sg.__file__).parent
MODULES = sorted(
    ".".join(path.relative_to(FOLDER).with_suffix("").parts) for path in FOLDER.rglob("*.py")
)


@pytest.mark.parametrize("name", MODULES)
def test_examples(name):
    if extra := EXTRAS.get(name.partition(".")[0]):
        require(extra)
    if name.startswith("torch._pyg"):
        require_pyg()
    module = importlib.import_module(f"specgcn.{name}".removesuffix(".__init__"))
    assert doctest.testmod(module).failed == 0
