"""Fixtures for the whole suite: instruction sets, thread counts, real data and subprocesses."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

import specgcn as sg
from specgcn import _core

os.environ["MPLBACKEND"] = "agg"  # On a desktop, pyplot would make windows.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(params=_core.available_isas())
def isa(request):
    """Run a test on each instruction set that this machine has."""
    before = _core.current_isa()
    _core.select_isa(request.param)
    yield request.param
    _core.select_isa(before)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    sg.set_num_threads(None)


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not os.environ.get("SPECGCN_DATA"):
        pytest.skip("needs real data: set SPECGCN_DATA to its folder")
    return Path(os.environ["SPECGCN_DATA"])


@pytest.fixture
def run_python():
    """Run source in a new interpreter, for whatever happens at import or could hang."""

    def run(source, *, check=True, **environment):
        result = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(source)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    return run
